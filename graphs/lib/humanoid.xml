<!-- Fits a humanoid's animation to the world. -->
<rig version="2">
  <!-- Adds the stages ID.lean, ID.feet, ID.look and ID.hands, in that order. It leans into changes of speed and against
       slopes, plants the feet, turns the head, and moves each hand to a goal or holds it where the animation had it.

       Its joints are the body's parts, and it does without a chest, a neck or toes. To use other joints, name them as
       `head` or `left-foot`, or both sides' as `left` + `foot` + `left-end` and the same for the right. An empty name
       leaves a joint out.
       `look` and the `…-goal`s are points in the world, `looks` is a bool, and `…-reach` and `…-hold` are weights.
       The feet are ID.feet, with the bools `left` and `right` for whether they are planted.
       <use template="humanoid-ik" id="body" look="goal" looks="true"/> -->
  <template name="humanoid-ik">
    <param name="hips" default="@hips"/>
    <param name="spine" default="@spine"/>
    <param name="chest" default="@chest"/>
    <param name="neck" default="@neck"/>
    <param name="head" default="@head"/>
    <param name="left" default=""/>
    <param name="right" default=""/>
    <param name="left-end" default=".L"/>
    <param name="right-end" default=".R"/>
    <param name="arm" default="upper_arm"/>
    <param name="hand" default="hand"/>
    <param name="foot" default="foot"/>
    <param name="toe" default="toe"/>
    <param name="left-arm" default="{left}{arm}{left-end}" fallback="@left-upper-arm"/>
    <param name="left-hand" default="{left}{hand}{left-end}" fallback="@left-hand"/>
    <param name="left-foot" default="{left}{foot}{left-end}" fallback="@left-foot"/>
    <param name="left-toe" default="{left}{toe}{left-end}" fallback="@left-toes"/>
    <param name="right-arm" default="{right}{arm}{right-end}" fallback="@right-upper-arm"/>
    <param name="right-hand" default="{right}{hand}{right-end}" fallback="@right-hand"/>
    <param name="right-foot" default="{right}{foot}{right-end}" fallback="@right-foot"/>
    <param name="right-toe" default="{right}{toe}{right-end}" fallback="@right-toes"/>

    <param name="lock" default="true"/>
    <param name="tilt" default="0.15"/>
    <param name="crouch" default="0"/>
    <param name="ground-velocity" default=""/>
    <param name="ground-angular-velocity" default=""/>
    <param name="lean" default="1"/>
    <param name="look" default="0 0 0"/>
    <param name="looks" default="false"/>
    <param name="left-goal" default="0 0 0"/>
    <param name="left-reach" default="0"/>
    <param name="left-hold" default="0"/>
    <param name="right-goal" default="0 0 0"/>
    <param name="right-reach" default="0"/>
    <param name="right-hold" default="0"/>

    <stage name="{id}.lean" weight="{lean}">
      <balance pitch="0.6">
        <bone joint="{spine}?"/>
        <bone joint="{chest}?"/>
        <hold joint="{head}" weight="0.7"/>
      </balance>
      <lean layer="1">
        <bone joint="{spine}?"/>
        <bone joint="{chest}?"/>
        <hold joint="{head}" weight="0.7"/>
      </lean>
    </stage>

    <stage name="{id}.feet">
      <foot-ik id="feet" pelvis="{hips}" lock="{lock}" tilt="{tilt}" side-tilt="0" hip-offset="vec3(0, -({crouch}), 0)"
               ground-velocity="{ground-velocity}" ground-angular-velocity="{ground-angular-velocity}">
        <leg name="left" foot="{left-foot}" toe="{left-toe}?"/>
        <leg name="right" foot="{right-foot}" toe="{right-toe}?"/>
      </foot-ik>
    </stage>

    <stage name="{id}.look">
      <look-at target="{look}" active="{looks}" yaw-limit="85deg" pitch-limit="50deg" spread="150ms">
        <bone joint="{chest}?" max-speed="45deg"/>
        <bone joint="{neck}?" share="2"/>
        <bone joint="{head}" share="3"/>
      </look-at>
    </stage>

    <stage name="{id}.hands" weight="({left-hold}) + ({left-reach}) + ({right-hold}) + ({right-reach}) gt 0 ? 1 : 0">
      <use template="humanoid-hand" id="left" arm="{left-arm}" hand="{left-hand}" before="{id}.lean" hold="{left-hold}" goal="{left-goal}" reach="{left-reach}"/>
      <use template="humanoid-hand" id="right" arm="{right-arm}" hand="{right-hand}" before="{id}.lean" hold="{right-hold}" goal="{right-goal}" reach="{right-reach}"/>
    </stage>
  </template>

  <!-- One hand of the above: held where it was before a stage, and over that moved to a goal. -->
  <template name="humanoid-hand">
    <param name="arm"/>
    <param name="hand"/>
    <param name="before"/>
    <param name="hold"/>
    <param name="goal"/>
    <param name="reach"/>

    <two-bone-ik root="{arm}" tip="{hand}" before="{before}" weight="{hold}"/>
    <two-bone-ik root="{arm}" tip="{hand}" target="{goal}" softness="0.03" weight="{reach}" layer="1"/>
  </template>
</rig>
