<rig version="2">
  <!-- Adds the stage ID, with a <knock-down> for a humanoid. Its outputs are ID.fall's.

       Its joints are the body's parts, or are named as for `humanoid-ik`. The rest pose is a T or an A. Its capsules
       are as thick as the body's height suggests, or `size` times those of an adult of 1.75 m. `legs`, `trunk`, `arms`
       and `skull` blend each part from the animation.
       <use template="humanoid-ragdoll" id="body" when="hit" wound="where" impulse="push"/> -->
  <template name="humanoid-ragdoll">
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
    <param name="forearm" default="forearm"/>
    <param name="hand" default="hand"/>
    <param name="thigh" default="thigh"/>
    <param name="shin" default="shin"/>
    <param name="foot" default="foot"/>
    <param name="toe" default="toe"/>
    <param name="left-arm" default="{left}{arm}{left-end}" fallback="@left-upper-arm"/>
    <param name="left-forearm" default="{left}{forearm}{left-end}" fallback="@left-lower-arm"/>
    <param name="left-hand" default="{left}{hand}{left-end}" fallback="@left-hand"/>
    <param name="left-thigh" default="{left}{thigh}{left-end}" fallback="@left-upper-leg"/>
    <param name="left-shin" default="{left}{shin}{left-end}" fallback="@left-lower-leg"/>
    <param name="left-foot" default="{left}{foot}{left-end}" fallback="@left-foot"/>
    <param name="left-toe" default="{left}{toe}{left-end}" fallback="@left-toes"/>
    <param name="right-arm" default="{right}{arm}{right-end}" fallback="@right-upper-arm"/>
    <param name="right-forearm" default="{right}{forearm}{right-end}" fallback="@right-lower-arm"/>
    <param name="right-hand" default="{right}{hand}{right-end}" fallback="@right-hand"/>
    <param name="right-thigh" default="{right}{thigh}{right-end}" fallback="@right-upper-leg"/>
    <param name="right-shin" default="{right}{shin}{right-end}" fallback="@right-lower-leg"/>
    <param name="right-foot" default="{right}{foot}{right-end}" fallback="@right-foot"/>
    <param name="right-toe" default="{right}{toe}{right-end}" fallback="@right-toes"/>
    <param name="size" default="auto"/>

    <param name="when"/>
    <param name="wound"/>
    <param name="wound-joint" default=""/>
    <param name="impulse" default=""/>
    <param name="recover" default=""/>
    <param name="stagger" default=""/>
    <param name="tone" default=""/>
    <param name="hold" default=""/>
    <param name="legs" default="1"/>
    <param name="trunk" default="1"/>
    <param name="arms" default="1"/>
    <param name="skull" default="1"/>

    <stage name="{id}">
      <knock-down id="fall" when="{when}" wound="{wound}" wound-joint="{wound-joint}" impulse="{impulse}" recover="{recover}" stagger="{stagger}" tone="{tone}" hold="{hold}" size="{size}">
        <body joint="{hips}" to="{spine}?" radius="11cm" weight="{legs}"/>
        <body joint="{spine}?" to="{chest}?" radius="11cm" max-forward="45deg" max-backward="20deg" max-sideways="25deg" max-roll="25deg" weight="{trunk}"/>
        <body joint="{chest}?" to="{neck}?" radius="11.5cm" max-forward="30deg" max-backward="20deg" max-sideways="20deg" max-roll="25deg" weight="{trunk}"/>
        <body joint="{head}" length="13cm" radius="9cm" max-forward="45deg" max-backward="40deg" max-sideways="30deg" max-roll="60deg" strength="4" weight="{skull}"/>
        <use template="ragdoll-side" id="left" arm="{left-arm}" forearm="{left-forearm}" hand="{left-hand}" thigh="{left-thigh}" shin="{left-shin}" foot="{left-foot}" toe="{left-toe}" arms="{arms}" legs="{legs}"/>
        <use template="ragdoll-side" id="right" arm="{right-arm}" forearm="{right-forearm}" hand="{right-hand}" thigh="{right-thigh}" shin="{right-shin}" foot="{right-foot}" toe="{right-toe}" arms="{arms}" legs="{legs}"/>
      </knock-down>
    </stage>
  </template>

  <!-- The bodies of one arm and one leg of the above. -->
  <template name="ragdoll-side">
    <param name="arm"/>
    <param name="forearm"/>
    <param name="hand"/>
    <param name="thigh"/>
    <param name="shin"/>
    <param name="foot"/>
    <param name="toe"/>
    <param name="arms"/>
    <param name="legs"/>

    <body joint="{arm}" to="{forearm}" radius="5cm" max-forward="130deg" max-backward="55deg" max-sideways="105deg" max-roll="95deg" strength="2" weight="{arms}"/>
    <body joint="{forearm}" to="{hand}" radius="4cm" max-forward="145deg" max-backward="3deg" max-sideways="3deg" max-roll="45deg" strength="2" weight="{arms}"/>
    <body joint="{hand}" length="12cm" radius="3cm" role="hand" max-forward="25deg" max-backward="25deg" max-sideways="60deg" max-roll="45deg" strength="5" weight="{arms}"/>
    <body joint="{thigh}" to="{shin}" radius="7.5cm" max-forward="115deg" max-backward="25deg" max-sideways="35deg" max-roll="35deg" strength="1.5" weight="{legs}"/>
    <body joint="{shin}" to="{foot}" radius="5.5cm" max-forward="3deg" max-backward="140deg" max-sideways="3deg" max-roll="8deg" strength="1.5" weight="{legs}"/>
    <body joint="{foot}" to="{toe}?" radius="4cm" role="foot" front="+y" max-forward="30deg" max-backward="40deg" max-sideways="20deg" max-roll="20deg" weight="{legs}"/>
  </template>
</rig>
