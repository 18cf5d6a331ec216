<rig version="2">
  <!-- Adds a skirt's joints, and the stage ID that simulates them. ID.C.R is row R of chain C, both from 0, with the
       first chain in front and the next to its left. The waist is an ellipse with the half axes `width` and `depth`
       around `waist`, which is from `hips` in the character's axes. It widens by `hip` in the first row, and by `flare`
       down to the hem. The elements inside the <use> go into the <dynamics>: give it the legs' capsules there.
       <use template="skirt" id="skirt"> <capsule joint="thigh.L" to="shin.L" radius="8cm"/> … </use> -->
  <template name="skirt">
    <param name="hips" default="@hips"/>
    <param name="waist" default="0 6cm 0"/>
    <param name="width" default="15cm"/>
    <param name="depth" default="12cm"/>
    <param name="hip" default="5cm"/>
    <param name="flare" default="8cm"/>
    <param name="length" default="40cm"/>
    <param name="chains" default="12"/>
    <param name="rows" default="4"/>
    <param name="preset" default="skirt"/>
    <param name="wind" default=""/>

    <joint name="{id}" parent="{hips}" translate="{waist}" space="body"/>
    <repeat count="{chains}" var="c">
      <joint name="{id}.{c}.0" parent="{id}" translate="vec3(({width}) * sin({c / chains} * 2 * pi), 0, ({depth}) * cos({c / chains} * 2 * pi))"/>
      <repeat count="{rows}" var="r" from="1">
        <joint name="{id}.{c}.{r}" parent="{id}.{c}.{r - 1}" translate="let out = {r} == 1 ? ({hip}) : ({flare}) / max({rows} - 1, 1); vec3(out * sin({c / chains} * 2 * pi), -({length}) / {rows}, out * cos({c / chains} * 2 * pi))"/>
      </repeat>
    </repeat>

    <stage name="{id}">
      <dynamics wind="{wind}" inertia="0.7">
        <repeat count="{chains}" var="c">
          <chain root="{id}.{c}.0" preset="{preset}"/>
          <link from="{id}.{c}.0" to="{id}.{(c + 1) % chains}.0" stretch="0.3" stiffness="12"/>
        </repeat>
        <children/>
      </dynamics>
    </stage>
  </template>
</rig>
