<rig version="2">
  <!-- Adds the stage ID, which swings the ponytail and the skirt of the embedded character. Use it after the stages
       that pose the body. <use template="character-outfit" id="outfit" wind="2 0 0"/> -->
  <template name="character-outfit">
    <param name="wind" default=""/>

    <stage name="{id}">
      <dynamics wind="{wind}">
        <chain root="ponytail1" preset="hair" end="0 73mm 0" radius="25mm" tip-radius="1cm" max-angle="80deg">
          <bone joint="ponytail1" stiffness="12"/>
        </chain>
        <sphere joint="head" offset="0 8cm 5mm" radius="9cm"/>
        <capsule joint="neck" to="head" radius="5cm"/>
        <capsule joint="chest" to="upper_chest" to-offset="0 6cm 0" radius="10cm"/>
        <capsule joint="upper_arm.L" to="upper_arm.R" radius="65mm"/>
        <ground/>
      </dynamics>

      <dynamics wind="{wind}" inertia="0.7">
        <repeat count="6" from="1">
          <chain root="skirt{i}_1.L" preset="skirt" end="0 96mm 0"/>
          <chain root="skirt{i}_1.R" preset="skirt" end="0 96mm 0"/>
        </repeat>
        <repeat count="5" from="1">
          <link from="skirt{i}_1.L" to="skirt{i + 1}_1.L" stretch="0.3" stiffness="12"/>
          <link from="skirt{i}_1.R" to="skirt{i + 1}_1.R" stretch="0.3" stiffness="12"/>
        </repeat>
        <link from="skirt1_1.L" to="skirt1_1.R" stretch="0.3" stiffness="12"/>
        <link from="skirt6_1.L" to="skirt6_1.R" stretch="0.3" stiffness="12"/>
        <capsule joint="thigh.L" offset="0 6cm 0" to="shin.L" radius="85mm" to-radius="65mm"/>
        <capsule joint="thigh.R" offset="0 6cm 0" to="shin.R" radius="85mm" to-radius="65mm"/>
        <capsule joint="hips" offset="5cm -4cm -3cm" to-offset="-5cm -4cm -3cm" radius="9cm"/>
        <ground/>
      </dynamics>
    </stage>
  </template>
</rig>
