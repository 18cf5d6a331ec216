<rig version="2">
  <!-- Adds the joint ID for one panel of a skirt or a coat. It hangs from `hips` at the top of `thigh`, is pushed out
       when the thigh swings towards it by more than `slack`, and stays put when the thigh swings away.
       `heading` is where the panel lies: 0deg in front, 90deg to the character's left, 180deg behind. `offset` moves
       its hinge, in the character's axes at rest. ID.pivot marks the top of the thigh, and ID.lift is the angle.
       <use template="skirt-lift" id="skirt_front.L" thigh="thigh.L" knee="shin.L"/> -->
  <template name="skirt-lift">
    <param name="hips" default="@hips"/>
    <param name="thigh"/>
    <param name="knee"/>
    <param name="heading" default="0deg"/>
    <param name="slack" default="5deg"/>
    <param name="amount" default="1"/>
    <param name="offset" default=""/>

    <joint name="{id}.pivot" parent="{hips}" toward="{thigh}" at="1" space="body"/>
    <joint name="{id}" parent="{id}.pivot" translate="{offset}" rotate="0 0 0 1"/>
    <source-translate id="line" joint="{knee}" base="joint:{id}.pivot" neutral-rotate="0 0 0 1"/>
    <expr id="down">normalize(line.position - line.offset)</expr>
    <expr id="hinge">normalize(cross(down, vec3(sin({heading}), 0, cos({heading}))))</expr>
    <!-- The stereographic angle, which stays smooth when the leg points sideways. -->
    <expr id="swing">
      let leg = normalize(line.position);
      2 * atan2(dot(cross(down, leg), hinge), 1 + dot(down, leg))
    </expr>
    <expr id="lift">max(swing - ({slack}), 0) * ({amount})</expr>
    <target-expmap joint="{id}" expmap="hinge * lift"/>
  </template>
</rig>
