<rig version="1">
  <functions>fn ease(x) = let t = clamp(x, 0, 1); t * t;</functions>
  <input name="velocity" type="direction" default="0.3 0 1.1"/>
  <joint name="tail" parent="hips" translate="0 0 -12cm"/>
  <joint name="tail2" parent="tail" translate="0 -5cm -15cm"/>

  <stage name="motion">
    <motion-matching id="matched" database="moves.kmdb" velocity="velocity"/>
    <clip id="played" clip="body" loop="true"/>
    <state-machine id="states">
      <state name="free" pose="matched"/>
      <state name="set" pose="played"/>
      <transition from="free" to="set" when="time gt 1.4"/>
    </state-machine>
    <set-pose pose="states"/>
  </stage>

  <stage name="fit">
    <two-bone-ik root="arm.R" tip="hand.R" target="-20cm 10cm 30cm" target-joint="chest" weight="ease(time)"/>
    <look-at target="2 1.6 4"><bone joint="head"/></look-at>
  </stage>

  <template name="twist">
    <param name="side"/>
    <joint name="twist.{side}" parent="forearm.{side}" translate="0 -12cm 0"/>
    <source-rotate id="wrist" joint="hand.{side}" aim="-y"/>
    <smooth id="roll" x="wrist.roll" half-life="50ms"/>
    <target-bend-roll joint="twist.{side}" aim="-y" roll="roll * 0.5"/>
  </template>

  <stage name="helpers" lod="1">
    <mirror><use template="twist" id="twist.L" side="L"/></mirror>
    <source-rotate id="knee" joint="shin.L" aim="-y"/>
    <curve id="flex" x="knee.bend_angle" interpolation="bezier"><key x="0" y="0"/><key x="60deg" y="1"/></curve>
    <rbf id="shape">
      <in name="flex" value="flex"/>
      <out name="size" type="float"/>
      <key flex="0" size="1"/>
      <key flex="0.5" size="1.3"/>
      <key flex="1" size="1.1"/>
    </rbf>
    <output name="swell" value="shape.size"/>
  </stage>

  <stage name="extras">
    <dynamics>
      <chain root="tail" preset="tail" end="0 -5cm -15cm"/>
      <sphere joint="hips" radius="10cm"/>
    </dynamics>
    <lip-sync id="mouth" take="line.json"><shape viseme="aa" morph="jaw"/></lip-sync>
  </stage>
</rig>
