<!-- The embedded character starts, walks or runs at `speed` while it turns at `turn`, and stops. -->
<rig version="2">
  <input name="speed" type="float" default="1.3"/>
  <input name="turn" type="float" default="0"/>

  <template name="gait">
    <param name="clip"/>
    <clip id="right" clip="{clip}_right" loop="true" root-motion="true"/>
    <clip id="ahead" clip="{clip}" loop="true" root-motion="true"/>
    <clip id="left" clip="{clip}_left" loop="true" root-motion="true"/>
    <blend-space id="pose" x="paced.steer">
      <sample pose="right" x="-1"/>
      <sample pose="ahead" x="0"/>
      <sample pose="left" x="1"/>
    </blend-space>
  </template>

  <stage name="motion">
    <use template="gait" id="walk" clip="walk"/>
    <use template="gait" id="run" clip="run"/>
    <state-machine id="gait">
      <state name="walk" pose="walk.pose"/>
      <state name="run" pose="run.pose"/>
      <transition from="walk" to="run" when="speed gt 2.3" duration="400ms" start="phase"/>
      <transition from="run" to="walk" when="speed lt 2.1" duration="400ms" start="phase"/>
    </state-machine>
    <speed-control id="paced" pose="gait" speed="speed" turn="turn"/>

    <clip id="idle" clip="idle" loop="true"/>
    <clip id="start" clip="start" to="1.08s" root-motion="true"/>
    <clip id="stop" clip="stop" root-motion="true"/>
    <pose-match id="stopping">
      <candidate pose="stop" latest="0.4"/>
    </pose-match>
    <state-machine id="body">
      <state name="idle" pose="idle"/>
      <state name="start" pose="start"/>
      <state name="move" pose="paced"/>
      <state name="stop" pose="stopping"/>
      <transition from="idle" to="start" when="speed gt 0.1"/>
      <transition from="start" to="move" when="finished"/>
      <transition from="move" to="stop" when="speed le 0.1" duration="400ms"/>
      <transition from="stop" to="start" when="speed gt 0.1" duration="300ms"/>
      <transition from="stop" to="idle" when="finished" duration="300ms"/>
    </state-machine>
    <set-pose pose="body"/>
  </stage>

  <output name="rate" value="paced.rate"/>
  <output name="limited" value="paced.limited"/>

  <include src="kinerig:graphs/lib/outfit.xml"/>
  <use template="character-outfit" id="outfit"/>
</rig>
