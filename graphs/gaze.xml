<!-- Eyes that follow from the motion of the head and the body, to bake into clips. Model: assets/character.glb. -->
<rig version="2">
  <eyes id="gaze" head="head" body="hips">
    <eye joint="eye.L"/>
    <eye joint="eye.R"/>
  </eyes>
  <blink id="lids" reflex="gaze.leap"/>
  <target-morph name="eyeBlinkLeft" value="lids"/>
  <target-morph name="eyeBlinkRight" value="lids"/>
</rig>
