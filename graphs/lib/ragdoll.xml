<rig version="1">
  <!-- Adds the stage ID, with a <knock-down> for a humanoid of about 1.75 m times `size`. Its outputs are ID.fall's.

       Joints of the two sides are named as `left` + name + `left-end`, and the same for the right. The rest pose is a
       T or an A that faces +z. `legs`, `trunk`, `arms` and `skull` blend each part from the animation.
       <use template="humanoid-ragdoll" id="body" hips="hips" spine="spine" chest="upper_chest" neck="neck" head="head"
            when="hit" wound="where" impulse="push"/> -->
  <template name="humanoid-ragdoll">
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
    <param name="forearm" default="forearm"/>
    <param name="hand" default="hand"/>
    <param name="thigh" default="thigh"/>
    <param name="shin" default="shin"/>
    <param name="foot" default="foot"/>
    <param name="toe" default="toe"/>
    <param name="size" default="1"/>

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
      <knock-down id="fall" when="{when}" wound="{wound}" wound-joint="{wound-joint}" impulse="{impulse}" recover="{recover}" stagger="{stagger}" tone="{tone}" hold="{hold}">
        <body joint="{hips}" to="{spine}" radius="{11 * size}cm" weight="{legs}"/>
        <body joint="{spine}" to="{chest}" radius="{11 * size}cm" max-forward="45deg" max-backward="20deg" max-sideways="25deg" max-roll="25deg" weight="{trunk}"/>
        <body joint="{chest}" to="{neck}" radius="{11.5 * size}cm" max-forward="30deg" max-backward="20deg" max-sideways="20deg" max-roll="25deg" weight="{trunk}"/>
        <body joint="{head}" length="{13 * size}cm" radius="{9 * size}cm" max-forward="45deg" max-backward="40deg" max-sideways="30deg" max-roll="60deg" strength="4" weight="{skull}"/>
        <use template="ragdoll-side" id="left" arm="{left}{arm}{left-end}" forearm="{left}{forearm}{left-end}" hand="{left}{hand}{left-end}" thigh="{left}{thigh}{left-end}" shin="{left}{shin}{left-end}" foot="{left}{foot}{left-end}" toe="{left}{toe}{left-end}" size="{size}" arms="{arms}" legs="{legs}"/>
        <use template="ragdoll-side" id="right" arm="{right}{arm}{right-end}" forearm="{right}{forearm}{right-end}" hand="{right}{hand}{right-end}" thigh="{right}{thigh}{right-end}" shin="{right}{shin}{right-end}" foot="{right}{foot}{right-end}" toe="{right}{toe}{right-end}" size="{size}" arms="{arms}" legs="{legs}"/>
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
    <param name="size"/>
    <param name="arms"/>
    <param name="legs"/>

    <body joint="{arm}" to="{forearm}" radius="{5 * size}cm" max-forward="130deg" max-backward="55deg" max-sideways="105deg" max-roll="95deg" strength="2" weight="{arms}"/>
    <body joint="{forearm}" to="{hand}" radius="{4 * size}cm" max-forward="145deg" max-backward="3deg" max-sideways="3deg" max-roll="45deg" strength="2" weight="{arms}"/>
    <body joint="{hand}" length="{12 * size}cm" radius="{3 * size}cm" role="hand" max-forward="25deg" max-backward="25deg" max-sideways="60deg" max-roll="45deg" strength="5" weight="{arms}"/>
    <body joint="{thigh}" to="{shin}" radius="{7.5 * size}cm" max-forward="115deg" max-backward="25deg" max-sideways="35deg" max-roll="35deg" strength="1.5" weight="{legs}"/>
    <body joint="{shin}" to="{foot}" radius="{5.5 * size}cm" max-forward="3deg" max-backward="140deg" max-sideways="3deg" max-roll="8deg" strength="1.5" weight="{legs}"/>
    <body joint="{foot}" to="{toe}" radius="{4 * size}cm" role="foot" front="+y" max-forward="30deg" max-backward="40deg" max-sideways="20deg" max-roll="20deg" weight="{legs}"/>
  </template>
</rig>
