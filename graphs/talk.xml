<!-- The embedded character looks at a listener, and speaks the takes that are given to `voice`. -->
<rig version="2">
  <include src="kinerig:graphs/lib/face.xml"/>
  <input name="voice" type="asset"/>
  <input name="listener" type="position" default="0.8 1.7 2"/>
  <input name="attention" type="float" default="1"/>

  <stage name="face">
    <use template="oculus-face" id="face" head="head" chest="upper_chest" asset="voice" target="listener" attention="attention">
      <eye joint="eye.L"/>
      <eye joint="eye.R"/>
    </use>
  </stage>
</rig>
