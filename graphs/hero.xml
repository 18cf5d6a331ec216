<!-- One whole character, from a stick's direction to the last strand of hair. Model: assets/character.glb; hero.csv
     takes it through its paces. At level of detail 1 it loses its hair, skirt and face, and at 2 it only gets about. -->
<rig version="2">
  <include src="kinerig:graphs/lib/humanoid.xml"/>
  <include src="kinerig:graphs/lib/face.xml"/>

  <input name="velocity" type="direction" default="0 0 0"/>
  <input name="wave" type="trigger"/>
  <input name="look" type="position" default="0.8 1.6 2"/>
  <input name="looks" type="bool" default="true"/>
  <input name="grip" type="position" default="0.3 1.2 0.35"/>
  <input name="reach" type="float" default="0"/>
  <input name="speak" type="trigger"/>
  <input name="voice" type="asset"/>
  <!-- Of a belt or a turntable that it stands on: the velocity at the root, and radians a second to the left. -->
  <input name="ground_velocity" type="direction" default="0 0 0"/>
  <input name="ground_turn" type="float" default="0"/>

  <stage name="motion">
    <motion-matching id="matched" database="../assets/moves.kmdb" velocity="velocity" anchor-lod="1"/>
    <clip id="waving" clip="wave"/>
    <action-slot id="actions" pose="matched">
      <action name="wave" pose="waving" when="wave" enter="400ms" leave="600ms" lod="1"/>
      <mask joint="shoulder.R"/>
    </action-slot>
    <set-pose pose="actions"/>
  </stage>

  <!-- Lean, balance, feet, gaze and hands. -->
  <use template="humanoid-ik" id="body" hips="hips" spine="spine" chest="chest" neck="neck" head="head"
       look="look" looks="looks" left-goal="grip" left-reach="reach"
       ground-velocity="ground_velocity" ground-angular-velocity="vec3(0, ground_turn, 0)"/>
  <stage name="body.lean" lod="1"/>
  <stage name="body.feet" lod="1"/>
  <stage name="body.look" lod="1"/>
  <stage name="body.hands" lod="1"/>

  <!-- Helper bones, and then the hair and the skirt. -->
  <include src="demo.xml"/>
  <stage name="helpers" lod="1"/>
  <stage name="outfit" lod="0"/>

  <stage name="face" lod="0">
    <use template="oculus-face" id="face" head="head" chest="upper_chest" target="look" attention="looks ? 1 : 0"
         take="kinerig:graphs/lib/hello.json" play="speak" asset="voice">
      <eye joint="eye.L"/>
      <eye joint="eye.R"/>
    </use>
  </stage>
</rig>
