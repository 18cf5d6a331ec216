<!-- Stands, walks, jogs and fights, for the Quaternius mannequin. fighter.csv takes it through all of that. -->
<rig version="2">
  <input name="speed" type="float" default="0"/>
  <input name="slash" type="trigger"/>
  <input name="punch" type="trigger"/>

  <stage name="motion">
    <clip id="idle" clip="Idle_Loop" loop="true"/>
    <clip id="walk" clip="Walk_Loop" loop="true"/>
    <clip id="jog" clip="Jog_Fwd_Loop" loop="true"/>
    <!-- The walk is entered where its legs are most like those that are left. -->
    <pose-match id="matched_walk">
      <candidate pose="walk"/>
      <bone joint="DEF-foot.L"/>
      <bone joint="DEF-foot.R"/>
    </pose-match>
    <pose-match id="matched_jog">
      <candidate pose="jog"/>
    </pose-match>

    <state-machine id="legs">
      <state name="idle" pose="idle"/>
      <state name="walk" pose="matched_walk"/>
      <state name="jog" pose="matched_jog"/>
      <transition from="idle" to="walk" when="speed gt 0.1" duration="900ms" blend="fade"/>
      <transition from="walk" to="idle" when="speed le 0.1" duration="900ms" blend="fade"/>
      <transition from="walk" to="jog" when="speed gt 3" duration="700ms" blend="spring"/>
      <transition from="jog" to="walk" when="speed le 3" duration="700ms" blend="spring"/>
    </state-machine>

    <clip id="sword" clip="Sword_Attack">
      <event name="swinging" time="0.2s" until="0.7s"/>
    </clip>
    <clip id="cross" clip="Punch_Cross">
      <event name="hit" time="0.3s"/>
    </clip>
    <action-slot id="fight" pose="legs">
      <action name="slash" pose="sword" when="slash" enter="500ms" leave="500ms"/>
      <action name="punch" pose="cross" when="punch" enter="500ms" leave="1s"/>
    </action-slot>
    <set-pose pose="fight"/>
  </stage>
</rig>
