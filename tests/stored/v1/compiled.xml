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
      <transition from="free" to="set" when="asm 1; x1 = float time; r1 = gt x1 1.4; ret r1"/>
    </state-machine>
    <set-pose pose="states"/>
  </stage>

  <stage name="fit">
    <two-bone-ik root="arm.R" tip="hand.R" target="-20cm 10cm 30cm" target-joint="chest" weight="asm 1; x1 = float time; r1 = clamp x1 0 1; r2 = mul r1 r1; ret r2"/>
    <look-at target="2 1.6 4">
      <bone joint="head"/>
    </look-at>
  </stage>

  <stage name="helpers" lod="1">
    <joint name="twist.L" parent="forearm.L" translate="0 -12cm 0"/>
    <source-rotate id="twist.L.wrist" joint="hand.L" aim="-y"/>
    <smooth id="twist.L.roll" x="twist.L.wrist.roll" half-life="50ms"/>
    <target-bend-roll joint="twist.L" aim="-y" roll="asm 1; x1 = float twist.L.roll.value; r1 = mul x1 0.5; ret r1"/>
    <joint name="twist.R" parent="forearm.R" translate="0 -12cm 0" mirrored="true"/>
    <source-rotate id="twist.R.wrist" joint="hand.R" aim="-y" mirrored="true"/>
    <smooth id="twist.R.roll" x="twist.R.wrist.roll" half-life="50ms"/>
    <target-bend-roll joint="twist.R" aim="-y" roll="asm 1; x1 = float twist.R.roll.value; r1 = mul x1 0.5; ret r1" mirrored="true"/>
    <source-rotate id="knee" joint="shin.L" aim="-y"/>
    <curve id="flex" x="knee.bend_angle" interpolation="bezier">
      <key x="0" y="0"/>
      <key x="60deg" y="1"/>
    </curve>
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
    <lip-sync id="mouth" take="line.json">
      <shape viseme="aa" morph="jaw"/>
    </lip-sync>
  </stage>
</rig>
