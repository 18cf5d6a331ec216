<!-- Joints that spread a roll along a bone, so that the skin does not wring like a sweet wrapper.
     The roll is taken about the line from `bone` to `child`, whatever their own axes are, and jumps at ±180°. -->
<rig version="2">
  <!-- For a forearm or a shin: follows the child's roll.
       Adds the joints ID.1 … ID.count, evenly spaced inside the bone. Each takes as much of the roll as it lies
       along the bone, times `amount`.
       <use template="twist-chain" id="forearm_twist.L" bone="forearm.L" child="hand.L"/> -->
  <template name="twist-chain">
    <param name="bone"/>
    <param name="child"/>
    <param name="count" default="2"/>
    <param name="amount" default="1"/>

    <source-rotate id="turn" joint="{child}" base="joint:{bone}"/>
    <!-- Measured from the bone's origin, `position` is the bone in its own axes and `offset` in the child's. -->
    <source-translate id="line" joint="{child}" base="joint:{bone}" neutral-translate="0 0 0"/>
    <expr id="roll">2 * atan2(dot(vec3(turn.quat.x, turn.quat.y, turn.quat.z), normalize(line.offset)), turn.quat.w)</expr>
    <expr id="twist">normalize(line.position) * (roll * ({amount}))</expr>
    <repeat count="{count}" from="1">
      <joint name="{id}.{i}" parent="{bone}" toward="{child}" at="{i / (count + 1)}" rotate="0 0 0 1"/>
      <target-expmap joint="{id}.{i}" expmap="twist * {i / (count + 1)}"/>
    </repeat>
  </template>

  <!-- For an upper arm or a thigh: undoes the bone's own roll.
       Adds the joints ID.1 … ID.count. The first lies at the bone's origin and undoes the whole roll, times `amount`;
       the others undo less as they near the child.
       <use template="counter-twist" id="arm_twist.L" bone="upper_arm.L" child="forearm.L"/> -->
  <template name="counter-twist">
    <param name="bone"/>
    <param name="child"/>
    <param name="count" default="2"/>
    <param name="amount" default="1"/>

    <source-rotate id="turn" joint="{bone}"/>
    <source-translate id="line" joint="{child}" base="joint:{bone}"/>
    <expr id="axis">normalize(line.position)</expr>
    <expr id="roll">2 * atan2(dot(vec3(turn.quat.x, turn.quat.y, turn.quat.z), axis), turn.quat.w)</expr>
    <expr id="twist">axis * (roll * ({amount}))</expr>
    <repeat count="{count}" from="1">
      <joint name="{id}.{i}" parent="{bone}" toward="{child}" at="{(i - 1) / count}" rotate="0 0 0 1"/>
      <target-expmap joint="{id}.{i}" expmap="twist * {(i - 1) / count - 1}"/>
    </repeat>
  </template>
</rig>
