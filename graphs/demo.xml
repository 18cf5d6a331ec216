<!-- Helper bones that mend linear skinning: twist is spread along each limb, and a joint at half the angle keeps each
     bend thick. Model: assets/character.glb, any clip. Its skin is already weighted to these joints. -->
<rig version="2">
  <input name="effort" type="float" default="0.5"/>

  <mirror>
    <joint name="shoulder_half.L" parent="upper_arm.L"/>
    <joint name="upper_arm_twist1.L" parent="upper_arm.L"/>
    <joint name="upper_arm_twist2.L" parent="upper_arm.L"/>
    <joint name="biceps.L" parent="upper_arm_twist2.L"/>
    <joint name="elbow_half.L" parent="forearm.L"/>
    <joint name="forearm_twist1.L" parent="forearm.L"/>
    <joint name="forearm_twist2.L" parent="forearm.L"/>
    <joint name="forearm_twist3.L" parent="forearm.L"/>
    <joint name="wrist_half.L" parent="hand.L"/>
    <joint name="hip_half.L" parent="thigh.L"/>
    <joint name="thigh_twist1.L" parent="thigh.L"/>
    <joint name="thigh_twist2.L" parent="thigh.L"/>
    <joint name="knee_half.L" parent="shin.L"/>
  </mirror>

  <stage name="helpers">
    <mirror>
      <source-rotate id="shoulder" joint="upper_arm.L" aim="+y" up="+z"/>
      <source-rotate id="elbow" joint="forearm.L" aim="+y" up="+z"/>
      <source-rotate id="wrist" joint="hand.L" aim="+y" up="+z"/>
      <source-rotate id="hip" joint="thigh.L" aim="+y" up="+z"/>
      <source-rotate id="knee" joint="shin.L" aim="+y" up="+z"/>

      <!-- Shoulder. The upper arm's helpers undo most of its roll near the body, and less towards the elbow. -->
      <target-bend-roll joint="shoulder_half.L" base="joint:shoulder.L" aim="+y" up="+z"
                        bend="shoulder.bend" amount="0.5" roll="shoulder.roll * 0.2"/>
      <target-bend-roll joint="upper_arm_twist1.L" aim="+y" up="+z" roll="shoulder.roll * -0.6"/>
      <target-bend-roll joint="upper_arm_twist2.L" aim="+y" up="+z" roll="shoulder.roll * -0.3"/>
      <!-- A blend across a bend shrinks the skin by cos(bend / 2), which this gives back. -->
      <expr id="shoulder_swell">vec3(2 - cos(shoulder.bend_h / 2), 1, 2 - cos(shoulder.bend_v / 2))</expr>
      <target-scale joint="shoulder_half.L" scale="shoulder_swell"/>
      <target-scale joint="upper_arm_twist1.L" scale="shoulder_swell"/>

      <!-- Elbow. The helper bisects the joint, trades length for depth, and fills the crease. -->
      <expr id="elbow_fold">1 - cos(elbow.bend_angle / 2)</expr>
      <target-rotate joint="elbow_half.L" quat="elbow.quat" amount="-0.5"/>
      <target-scale joint="elbow_half.L" scale="vec3(1, 1 / (1 + 2.4 * elbow_fold), 1 + 2.4 * elbow_fold)"/>
      <target-translate joint="elbow_half.L"
                        offset="vec3(0, sin(elbow.bend_v / 2), cos(elbow.bend_v / 2)) * 4cm * elbow_fold"/>

      <curve id="flex" x="elbow.bend_angle" interpolation="linear">
        <key x="20deg" y="0"/>
        <key x="130deg" y="1"/>
      </curve>
      <expr id="bulge">
        let swell = 1 + 0.3 * flex * (0.5 + effort);
        vec3(swell, 1 / swell ^ 2, swell)   # keeps its volume
      </expr>
      <target-scale joint="biceps.L" scale="bulge"/>

      <!-- Wrist. The hand's roll is shared out along the forearm. -->
      <target-bend-roll joint="forearm_twist1.L" aim="+y" up="+z" roll="wrist.roll * 0.26"/>
      <target-bend-roll joint="forearm_twist2.L" aim="+y" up="+z" roll="wrist.roll * 0.52"/>
      <target-bend-roll joint="forearm_twist3.L" aim="+y" up="+z" roll="wrist.roll * 0.78"/>
      <target-bend-roll joint="wrist_half.L" base="joint:forearm.L" aim="+y" up="+z"
                        bend="wrist.bend" amount="0.5" roll="wrist.roll * 0.9"/>
      <target-scale joint="wrist_half.L" scale="vec3(2 - cos(wrist.bend_h / 2), 1, 2 - cos(wrist.bend_v / 2))"/>

      <!-- Hip, like the shoulder. -->
      <expr id="hip_swell">1 + 1.5 * (1 - cos(hip.bend_v / 2))</expr>
      <target-bend-roll joint="hip_half.L" base="joint:hips" aim="+y" up="+z"
                        bend="hip.bend" amount="0.5" roll="hip.roll * 0.15"/>
      <target-bend-roll joint="thigh_twist1.L" aim="+y" up="+z" roll="hip.roll * -0.6"/>
      <target-bend-roll joint="thigh_twist2.L" aim="+y" up="+z" roll="hip.roll * -0.3"/>
      <target-scale joint="hip_half.L" scale="vec3(2 - cos(hip.bend_h / 2), 1 / hip_swell, hip_swell)"/>

      <!-- Knee, like the elbow but bending backwards. -->
      <expr id="knee_fold">1 - cos(knee.bend_angle / 2)</expr>
      <target-rotate joint="knee_half.L" quat="knee.quat" amount="-0.5"/>
      <target-scale joint="knee_half.L" scale="vec3(1, 1 / (1 + 2 * knee_fold), 1 + 2 * knee_fold)"/>
      <target-translate joint="knee_half.L"
                        offset="vec3(0, sin(knee.bend_v / 2), cos(knee.bend_v / 2)) * -3cm * knee_fold"/>
    </mirror>
  </stage>

  <include src="kinerig:graphs/lib/outfit.xml"/>
  <use template="character-outfit" id="outfit"/>
</rig>
