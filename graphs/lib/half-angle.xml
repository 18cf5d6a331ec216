<rig version="2">
  <!-- Adds the joint `name` at `joint`, which makes only `share` of that joint's rotation from rest, as measured in
       `base`. Skin that is bound to it keeps its shape where blending the two bones would collapse it.
       <use template="half-angle" id="elbow.L" joint="forearm.L"/> -->
  <template name="half-angle">
    <param name="joint"/>
    <param name="share" default="0.5"/>
    <param name="name" default="{id}"/>
    <param name="base" default=""/>

    <joint name="{name}" parent="{joint}" rotate="0 0 0 1"/>
    <source-rotate id="turn" joint="{joint}" base="{base}"/>
    <target-rotate joint="{name}" quat="turn.quat" amount="({share}) - 1"/>
  </template>
</rig>
