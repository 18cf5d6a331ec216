<!-- The demo's helper bones, and one output for the skin's material. -->
<rig version="2">
  <include src="../../../graphs/demo.xml"/>

  <source-rotate id="left_arm" joint="forearm.L"/>
  <source-rotate id="right_arm" joint="forearm.R"/>
  <smooth id="strain" half-life="100ms"
          x="smoothstep(20deg, 110deg, max(left_arm.bend_angle, right_arm.bend_angle))"/>
  <output name="flush" value="strain * effort"/>
</rig>
