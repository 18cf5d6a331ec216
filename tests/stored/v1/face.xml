<rig version="1">
  <joint name="eye" parent="head" translate="3cm 10cm 8cm"/>
  <eyes id="gaze" head="head" target="vec3(2 * sin(3 * time), 1.6, 3)" min-glance-interval="1.3s" max-glance-interval="1.4s">
    <eye joint="eye"/>
  </eyes>
  <blink id="lids" min-interval="0.3s" max-interval="0.5s" reflex="time gt 0.1"/>
  <lip-sync id="mouth" take="line.json" play="time gt 0.3 and time lt 1.3 or time gt 1.45" release="400ms">
    <shape viseme="aa" morph="jaw"/>
  </lip-sync>
  <speech-motion id="stress" loudness="mouth.loudness" threshold="0.1"><bone joint="head"/></speech-motion>
  <emotion joy="1" half-life="1s" valence="-time / 4"><expression name="joy"><shape morph="jaw" value="0.2"/></expression></emotion>
  <emotion sorrow="time / 3" half-life="2s" layer="3"><expression name="sorrow"><shape morph="jaw" value="0.5"/></expression></emotion>
  <output name="closure" value="lids"/>
  <output name="brows" value="stress.brows"/>
  <output name="spoken" value="mouth.time"/>
</rig>
