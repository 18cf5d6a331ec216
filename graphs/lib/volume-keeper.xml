<rig version="2">
  <!-- Adds the half-angle joint ID at `joint`, and widens it across the bend by 1 / cos(bend / 2), up to `most`, as a
       mitre keeps a pipe's thickness. `child` gives the bone's direction.
       A scale runs along a joint's own axes: it is exact for a hinge about one of them, and is shared between them
       for other bends.
       <use template="volume-keeper" id="knee.L" joint="shin.L" child="foot.L"/> -->
  <template name="volume-keeper">
    <param name="joint"/>
    <param name="child"/>
    <param name="amount" default="1"/>
    <param name="most" default="1.6"/>

    <joint name="{id}" parent="{joint}" rotate="0 0 0 1"/>
    <source-rotate id="turn" joint="{joint}"/>
    <source-translate id="line" joint="{child}" base="joint:{joint}"/>
    <target-rotate joint="{id}" quat="turn.quat" amount="-0.5"/>
    <!-- It points across the bend, and its length is the sine of half the bend. -->
    <expr id="across">cross(vec3(turn.quat.x, turn.quat.y, turn.quat.z), normalize(line.position))</expr>
    <expr id="width">min(1 / sqrt(max(1 - dot(across, across), 1e-4)), {most})</expr>
    <target-scale joint="{id}"
                  scale="vec3(1, 1, 1) + across * across * ((width - 1) * ({amount}) / max(dot(across, across), 1e-12))"/>
  </template>
</rig>
