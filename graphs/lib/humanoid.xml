<!-- Fits a humanoid's animation to the world. -->
<rig version="1">
  <!-- Adds the stages ID.lean, ID.feet, ID.look and ID.hands, in that order. It leans into changes of speed and against
       slopes, plants the feet, turns the head, and moves each hand to a goal or holds it where the animation had it.

       Joints of the two sides are named as `left` + name + `left-end`, and the same for the right.
       `look` and the `…-goal`s are points in the world, `looks` is a bool, and `…-reach` and `…-hold` are weights.
       The feet are ID.feet, with the bools `left` and `right` for whether they are planted.
       <use template="humanoid-ik" id="body" hips="hips" spine="spine" chest="chest" neck="neck" head="head"
            look="goal" looks="true"/> -->
  <template name="humanoid-ik">
    <param name="hips"/>
    <param name="spine"/>
    <param name="chest"/>
    <param name="neck"/>
    <param name="head"/>
    <param name="left" default=""/>
    <param name="right" default=""/>
    <param name="left-end" default=".L"/>
    <param name="right-end" default=".R"/>
    <param name="arm" default="upper_arm"/>
    <param name="hand" default="hand"/>
    <param name="foot" default="foot"/>
    <param name="toe" default="toe"/>

    <param name="lock" default="true"/>
    <param name="tilt" default="0.15"/>
    <param name="crouch" default="0"/>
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
        <bone joint="{spine}"/>
        <bone joint="{chest}"/>
        <hold joint="{head}" weight="0.7"/>
      </balance>
      <lean layer="1">
        <bone joint="{spine}"/>
        <bone joint="{chest}"/>
        <hold joint="{head}" weight="0.7"/>
      </lean>
    </stage>

    <stage name="{id}.feet">
      <foot-ik id="feet" pelvis="{hips}" lock="{lock}" tilt="{tilt}" side-tilt="0" hip-offset="vec3(0, -({crouch}), 0)">
        <leg name="left" foot="{left}{foot}{left-end}" toe="{left}{toe}{left-end}"/>
        <leg name="right" foot="{right}{foot}{right-end}" toe="{right}{toe}{right-end}"/>
      </foot-ik>
    </stage>

    <stage name="{id}.look">
      <look-at target="{look}" active="{looks}" yaw-limit="85deg" pitch-limit="50deg" spread="150ms">
        <bone joint="{chest}" max-speed="45deg"/>
        <bone joint="{neck}" share="2"/>
        <bone joint="{head}" share="3"/>
      </look-at>
    </stage>

    <stage name="{id}.hands" weight="({left-hold}) + ({left-reach}) + ({right-hold}) + ({right-reach}) gt 0 ? 1 : 0">
      <use template="humanoid-hand" id="left" arm="{left}{arm}{left-end}" hand="{left}{hand}{left-end}" before="{id}.lean" hold="{left-hold}" goal="{left-goal}" reach="{left-reach}"/>
      <use template="humanoid-hand" id="right" arm="{right}{arm}{right-end}" hand="{right}{hand}{right-end}" before="{id}.lean" hold="{right-hold}" goal="{right-goal}" reach="{right-reach}"/>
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
