<!-- Helper bones for the whole body of the mannequin in Quaternius's Universal Animation Library.
     The left side is written out, and `<mirror>` adds the right. -->
<rig version="2">
  <include src="kinerig:graphs/lib/all.xml"/>

  <stage name="helpers">
    <use template="half-angle" id="waist" joint="DEF-spine.002"/>
    <use template="twist-chain" id="neck_twist" bone="DEF-neck" child="DEF-head" count="1"/>

    <mirror>
      <!-- Arm -->
      <use template="half-angle" id="shoulder.L" joint="DEF-upper_arm.L"/>
      <use template="counter-twist" id="arm_twist.L" bone="DEF-upper_arm.L" child="DEF-forearm.L"/>
      <use template="volume-keeper" id="elbow.L" joint="DEF-forearm.L" child="DEF-hand.L"/>
      <use template="twist-chain" id="forearm_twist.L" bone="DEF-forearm.L" child="DEF-hand.L"/>
      <use template="half-angle" id="wrist.L" joint="DEF-hand.L"/>
      <use template="muscle" id="biceps.L" origin="DEF-upper_arm.L" insertion="DEF-forearm.L" end="DEF-hand.L"
           origin-offset="0 0 3cm" insertion-offset="0 0 2cm"/>
      <use template="muscle" id="pectoral.L" origin="DEF-spine.003" origin-toward="DEF-neck" origin-at="0.3"
           origin-offset="3cm 0 11cm" insertion="DEF-upper_arm.L" end="DEF-forearm.L" insertion-offset="0 0 3cm"/>
      <use template="corrective" id="deltoid.L" driver="DEF-upper_arm.L" translate="0 5cm 0">
        <key pose="euler(0, 0, 70deg)" offset="-1cm 0 0"/>
        <key pose="euler(0, 0, -70deg)" offset="1cm 0 0"/>
        <key pose="euler(80deg, 0, 0)" offset="0 0 -1cm"/>
      </use>

      <!-- Leg -->
      <use template="half-angle" id="hip.L" joint="DEF-thigh.L"/>
      <use template="counter-twist" id="thigh_twist.L" bone="DEF-thigh.L" child="DEF-shin.L"/>
      <use template="volume-keeper" id="knee.L" joint="DEF-shin.L" child="DEF-foot.L"/>
      <use template="twist-chain" id="shin_twist.L" bone="DEF-shin.L" child="DEF-foot.L" count="1"/>
      <use template="half-angle" id="ankle.L" joint="DEF-foot.L"/>
      <use template="muscle" id="calf.L" origin="DEF-shin.L" insertion="DEF-foot.L" end="DEF-toe.L"
           origin-offset="0 0 -4cm" insertion-at="0" insertion-offset="0 -3cm -5cm"/>

      <!-- The panels of a coat -->
      <repeat count="3">
        <use template="skirt-lift" id="coat{i}.L" hips="DEF-hips" thigh="DEF-thigh.L" knee="DEF-shin.L"
             heading="{i * 90}deg" offset="vec3(sin({i * 90}deg), 0, cos({i * 90}deg)) * 10cm"/>
      </repeat>

      <output name="sleeve_wrinkle.L" value="smoothstep(30deg, 120deg, elbow.L.turn.angle)"/>
    </mirror>
  </stage>
</rig>
