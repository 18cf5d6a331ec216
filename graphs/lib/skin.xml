<!-- Twist and volume joints for a whole body. `kinerig helpers` and `kinerig setup` give them their weights. -->
<rig version="2">
  <include src="half-angle.xml"/>
  <include src="twist.xml"/>

  <!-- Keeps a humanoid's limbs thick where they roll and bend. Its joints are the body's parts.
       On each side, `L` and `R`, it adds the twist joints ID.upper_arm.L.1 and .2, ID.forearm.L.1 to .3 and
       ID.thigh.L.1 and .2, and the volume joints ID.shoulder.L, ID.elbow.L, ID.wrist.L, ID.hip.L and ID.knee.L.
       <use template="humanoid-skin" id="skin"/> -->
  <template name="humanoid-skin">
    <use template="humanoid-skin-side" id="left" name="{id}" side="left" mark="L"/>
    <use template="humanoid-skin-side" id="right" name="{id}" side="right" mark="R"/>
  </template>

  <!-- One side of `humanoid-skin`. -->
  <template name="humanoid-skin-side">
    <param name="name"/>
    <param name="side"/>
    <param name="mark"/>

    <use template="limb-segment" id="upper_arm" twist="{name}.upper_arm.{mark}" volume="{name}.shoulder.{mark}"
         bone="@{side}-upper-arm" child="@{side}-lower-arm"/>
    <use template="limb-segment" id="forearm" twist="{name}.forearm.{mark}" volume="{name}.elbow.{mark}"
         bone="@{side}-lower-arm" child="@{side}-hand" count="3" follow="1"/>
    <use template="half-angle" id="wrist" name="{name}.wrist.{mark}" joint="@{side}-hand"
         base="joint:{name}.forearm.{mark}.3"/>
    <use template="limb-segment" id="thigh" twist="{name}.thigh.{mark}" volume="{name}.hip.{mark}"
         bone="@{side}-upper-leg" child="@{side}-lower-leg"/>
    <use template="half-angle" id="knee" name="{name}.knee.{mark}" joint="@{side}-lower-leg"/>
  </template>

  <!-- One bone of a limb. Adds the twist joints TWIST.1 … TWIST.count, evenly spaced from the bone's origin. The first
       undoes the bone's own roll. Towards the child they undo less, and take more of the child's roll, times `follow`.
       Also adds the joint VOLUME, which makes half of the bone's bend and none of its roll.
       <use template="limb-segment" id="forearm.L" bone="forearm.L" child="hand.L" count="3" follow="1"/> -->
  <template name="limb-segment">
    <param name="bone"/>
    <param name="child"/>
    <param name="count" default="2"/>
    <param name="follow" default="0"/>
    <param name="twist" default="{id}"/>
    <param name="volume" default="{id}.volume"/>

    <source-rotate id="turn" joint="{bone}"/>
    <source-rotate id="child_turn" joint="{child}" base="joint:{bone}"/>
    <!-- Measured from the bone's origin, `position` is the bone in its own axes and `offset` in the child's. -->
    <source-translate id="line" joint="{child}" base="joint:{bone}" neutral-translate="0 0 0"/>
    <expr id="axis">normalize(line.position)</expr>
    <expr id="roll">2 * atan2(dot(vec3(turn.quat.x, turn.quat.y, turn.quat.z), axis), turn.quat.w)</expr>
    <expr id="child_roll">
      let q = child_turn.quat;
      2 * atan2(dot(vec3(q.x, q.y, q.z), normalize(line.offset)), q.w) * ({follow})
    </expr>
    <repeat count="{count}" from="1">
      <joint name="{twist}.{i}" parent="{bone}" toward="{child}" at="{(i - 1) / count}" rotate="0 0 0 1"/>
      <target-expmap joint="{twist}.{i}" expmap="axis * lerp(-roll, child_roll, {(i - 1) / count})"/>
    </repeat>

    <joint name="{volume}" parent="{twist}.1" rotate="0 0 0 1"/>
    <target-rotate joint="{volume}" quat="turn.quat * from_expmap(axis * -roll)" amount="-0.5"/>
  </template>
</rig>
