<rig version="2">
  <!-- The part of every face that needs no morphs: `gaze`, `lids` and `stress`. Children go to the <eyes>. -->
  <template name="face-motion">
    <param name="head" default="@head"/>
    <param name="chest" default="@chest"/>
    <param name="loudness"/>
    <param name="target" default=""/>
    <param name="target-joint" default=""/>
    <param name="attention" default=""/>

    <speech-motion id="stress" loudness="{loudness}">
      <bone joint="{chest}?"/>
      <bone joint="{head}" share="3"/>
    </speech-motion>
    <eyes id="gaze" head="{head}" body="{chest}?" target="{target}" target-joint="{target-joint}" attention="{attention}">
      <children/>
    </eyes>
    <blink id="lids" reflex="gaze.leap"/>
  </template>

  <!-- Lids, brows and expressions with ARKit's names, from the `face-motion` and the `lip-sync` of these ids. -->
  <template name="arkit-expressions">
    <param name="motion"/>
    <param name="mouth"/>
    <param name="intensity" default="1"/>

    <face-layer mode="add">
      <shape morph="browInnerUp" value="{motion}.stress.brows * 0.6"/>
      <shape morph="browOuterUpLeft" value="{motion}.stress.brows * 0.6"/>
      <shape morph="eyeBlinkLeft" value="{motion}.lids"/>
      <shape morph="eyeLookUpLeft" value="max({motion}.gaze.y, 0) * (1 - {motion}.lids)"/>
      <shape morph="eyeLookDownLeft" value="max(-{motion}.gaze.y, 0)"/>
      <shape morph="eyeLookOutLeft" value="max({motion}.gaze.x, 0)"/>
      <shape morph="eyeLookInLeft" value="max(-{motion}.gaze.x, 0)"/>
      <shape morph="browOuterUpRight" value="{motion}.stress.brows * 0.6"/>
      <shape morph="eyeBlinkRight" value="{motion}.lids"/>
      <shape morph="eyeLookUpRight" value="max({motion}.gaze.y, 0) * (1 - {motion}.lids)"/>
      <shape morph="eyeLookDownRight" value="max(-{motion}.gaze.y, 0)"/>
      <shape morph="eyeLookOutRight" value="max(-{motion}.gaze.x, 0)"/>
      <shape morph="eyeLookInRight" value="max({motion}.gaze.x, 0)"/>
    </face-layer>
    <emotion id="mood" weight="{intensity}" joy="{mouth}.joy" anger="{mouth}.anger" sorrow="{mouth}.sorrow" excitement="{mouth}.excitement * 0.5">
      <expression name="joy">
        <shape morph="mouthSmileLeft" value="0.7"/>
        <shape morph="mouthSmileRight" value="0.7"/>
        <shape morph="eyeSquintLeft" value="0.5"/>
        <shape morph="eyeSquintRight" value="0.5"/>
      </expression>
      <expression name="anger">
        <shape morph="browDownLeft" value="0.9"/>
        <shape morph="browDownRight" value="0.9"/>
        <shape morph="eyeSquintLeft" value="0.3"/>
        <shape morph="eyeSquintRight" value="0.3"/>
        <shape morph="mouthFrownLeft" value="0.3"/>
        <shape morph="mouthFrownRight" value="0.3"/>
      </expression>
      <expression name="sorrow">
        <shape morph="browInnerUp" value="0.8"/>
        <shape morph="eyeBlinkLeft" value="0.25"/>
        <shape morph="eyeBlinkRight" value="0.25"/>
        <shape morph="mouthFrownLeft" value="0.6"/>
        <shape morph="mouthFrownRight" value="0.6"/>
      </expression>
      <expression name="excitement">
        <shape morph="browInnerUp" value="0.4"/>
        <shape morph="browOuterUpLeft" value="0.5"/>
        <shape morph="browOuterUpRight" value="0.5"/>
        <shape morph="eyeWideLeft" value="0.6"/>
        <shape morph="eyeWideRight" value="0.6"/>
      </expression>
    </emotion>
    <morph-limit>
      <shape morph="eyeBlinkLeft" priority="1"/>
      <shape morph="eyeSquintLeft" cost="0.4"/>
      <shape morph="eyeLookDownLeft" cost="0.4"/>
      <shape morph="eyeWideLeft"/>
    </morph-limit>
    <morph-limit>
      <shape morph="browDownLeft" priority="1"/>
      <shape morph="browOuterUpLeft"/>
    </morph-limit>
    <morph-limit>
      <shape morph="eyeBlinkRight" priority="1"/>
      <shape morph="eyeSquintRight" cost="0.4"/>
      <shape morph="eyeLookDownRight" cost="0.4"/>
      <shape morph="eyeWideRight"/>
    </morph-limit>
    <morph-limit>
      <shape morph="browDownRight" priority="1"/>
      <shape morph="browOuterUpRight"/>
    </morph-limit>
    <morph-limit>
      <shape morph="browInnerUp"/>
    </morph-limit>
  </template>

  <!-- A whole face with ARKit's 52 morphs. Give it a `take`, which `play` may start, or an input as `asset`.
       <use template="arkit-face" id="face" asset="voice"/> -->
  <template name="arkit-face">
    <param name="head" default="@head"/>
    <param name="chest" default="@chest"/>
    <param name="take" default=""/>
    <param name="asset" default=""/>
    <param name="play" default=""/>
    <param name="target" default=""/>
    <param name="target-joint" default=""/>
    <param name="attention" default=""/>
    <param name="intensity" default="1"/>

    <lip-sync id="mouth" take="{take}" asset="{asset}" play="{play}">
      <shape viseme="PP" morph="mouthPressLeft" value="0.5"/>
      <shape viseme="PP" morph="mouthPressRight" value="0.5"/>
      <shape viseme="PP" morph="mouthRollLower" value="0.3"/>
      <shape viseme="PP" morph="mouthRollUpper" value="0.2"/>
      <shape viseme="FF" morph="jawOpen" value="0.05"/>
      <shape viseme="FF" morph="mouthRollLower" value="0.6"/>
      <shape viseme="FF" morph="mouthUpperUpLeft" value="0.3"/>
      <shape viseme="FF" morph="mouthUpperUpRight" value="0.3"/>
      <shape viseme="TH" morph="jawOpen" value="0.2"/>
      <shape viseme="TH" morph="mouthUpperUpLeft" value="0.2"/>
      <shape viseme="TH" morph="mouthUpperUpRight" value="0.2"/>
      <shape viseme="DD" morph="jawOpen" value="0.15"/>
      <shape viseme="DD" morph="mouthLowerDownLeft" value="0.2"/>
      <shape viseme="DD" morph="mouthLowerDownRight" value="0.2"/>
      <shape viseme="kk" morph="jawOpen" value="0.25"/>
      <shape viseme="kk" morph="mouthStretchLeft" value="0.15"/>
      <shape viseme="kk" morph="mouthStretchRight" value="0.15"/>
      <shape viseme="CH" morph="jawOpen" value="0.08"/>
      <shape viseme="CH" morph="mouthFunnel" value="0.55"/>
      <shape viseme="SS" morph="mouthLowerDownLeft" value="0.35"/>
      <shape viseme="SS" morph="mouthLowerDownRight" value="0.35"/>
      <shape viseme="SS" morph="mouthStretchLeft" value="0.25"/>
      <shape viseme="SS" morph="mouthStretchRight" value="0.25"/>
      <shape viseme="nn" morph="jawOpen" value="0.17"/>
      <shape viseme="RR" morph="jawOpen" value="0.12"/>
      <shape viseme="RR" morph="mouthPucker" value="0.35"/>
      <shape viseme="aa" morph="jawOpen" value="0.55"/>
      <shape viseme="E" morph="jawOpen" value="0.3"/>
      <shape viseme="E" morph="mouthStretchLeft" value="0.3"/>
      <shape viseme="E" morph="mouthStretchRight" value="0.3"/>
      <shape viseme="ih" morph="jawOpen" value="0.14"/>
      <shape viseme="ih" morph="mouthStretchLeft" value="0.35"/>
      <shape viseme="ih" morph="mouthStretchRight" value="0.35"/>
      <shape viseme="oh" morph="jawOpen" value="0.35"/>
      <shape viseme="oh" morph="mouthFunnel" value="0.5"/>
      <shape viseme="ou" morph="jawOpen" value="0.1"/>
      <shape viseme="ou" morph="mouthFunnel" value="0.3"/>
      <shape viseme="ou" morph="mouthPucker" value="0.8"/>
      <shape viseme="aa" emotion="anger" morph="jawOpen" value="0.7"/>
      <shape viseme="aa" emotion="anger" morph="mouthUpperUpLeft" value="0.4"/>
      <shape viseme="aa" emotion="anger" morph="mouthUpperUpRight" value="0.4"/>
      <shape viseme="aa" emotion="sorrow" morph="jawOpen" value="0.35"/>
    </lip-sync>
    <use template="face-motion" id="motion" loudness="mouth.loudness"
         head="{head}" chest="{chest}" target="{target}" target-joint="{target-joint}" attention="{attention}">
      <children/>
    </use>
    <use template="arkit-expressions" id="upper" motion="motion" mouth="mouth" intensity="{intensity}"/>
    <morph-limit layer="10" limit="1.8">
      <shape morph="mouthPucker" priority="1"/>
      <shape morph="mouthFunnel" priority="1"/>
      <shape morph="mouthSmileLeft"/>
      <shape morph="mouthSmileRight"/>
    </morph-limit>
  </template>

  <!-- The `lip-sync` with the id `mouth`, on Oculus's visemes. Some models end three names in I, O and U. -->
  <template name="oculus-mouth">
    <param name="take" default=""/>
    <param name="asset" default=""/>
    <param name="play" default=""/>
    <param name="prefix" default="viseme_"/>
    <param name="ih" default="ih"/>
    <param name="oh" default="oh"/>
    <param name="ou" default="ou"/>

    <lip-sync id="mouth" take="{take}" asset="{asset}" play="{play}">
      <shape viseme="PP" morph="{prefix}PP"/>
      <shape viseme="FF" morph="{prefix}FF"/>
      <shape viseme="TH" morph="{prefix}TH"/>
      <shape viseme="DD" morph="{prefix}DD"/>
      <shape viseme="kk" morph="{prefix}kk"/>
      <shape viseme="CH" morph="{prefix}CH"/>
      <shape viseme="SS" morph="{prefix}SS"/>
      <shape viseme="nn" morph="{prefix}nn"/>
      <shape viseme="RR" morph="{prefix}RR"/>
      <shape viseme="aa" morph="{prefix}aa" value="0.85"/>
      <shape viseme="E" morph="{prefix}E"/>
      <shape viseme="ih" morph="{prefix}{ih}"/>
      <shape viseme="oh" morph="{prefix}{oh}"/>
      <shape viseme="ou" morph="{prefix}{ou}"/>
      <shape viseme="aa" emotion="anger" morph="{prefix}aa"/>
      <shape viseme="aa" emotion="sorrow" morph="{prefix}aa" value="0.6"/>
      <shape viseme="aa" emotion="joy" morph="{prefix}aa" value="0.7"/>
      <shape viseme="aa" emotion="joy" morph="{prefix}E" value="0.3"/>
    </lip-sync>
  </template>

  <!-- A whole face with Oculus's visemes, and ARKit's names for the rest, as the embedded character has. -->
  <template name="oculus-face">
    <param name="head" default="@head"/>
    <param name="chest" default="@chest"/>
    <param name="take" default=""/>
    <param name="asset" default=""/>
    <param name="play" default=""/>
    <param name="target" default=""/>
    <param name="target-joint" default=""/>
    <param name="attention" default=""/>
    <param name="intensity" default="1"/>
    <param name="prefix" default="viseme_"/>
    <param name="ih" default="ih"/>
    <param name="oh" default="oh"/>
    <param name="ou" default="ou"/>

    <use template="oculus-mouth" id="lips" take="{take}" asset="{asset}" play="{play}" prefix="{prefix}" ih="{ih}" oh="{oh}" ou="{ou}"/>
    <use template="face-motion" id="motion" loudness="lips.mouth.loudness"
         head="{head}" chest="{chest}" target="{target}" target-joint="{target-joint}" attention="{attention}">
      <children/>
    </use>
    <use template="arkit-expressions" id="upper" motion="motion" mouth="lips.mouth" intensity="{intensity}"/>
    <morph-limit layer="10" limit="1.4">
      <shape morph="{prefix}{ou}" priority="1"/>
      <shape morph="{prefix}{oh}" priority="1"/>
      <shape morph="mouthSmileLeft"/>
      <shape morph="mouthSmileRight"/>
    </morph-limit>
  </template>

  <!-- A whole face with the names of VRM's presets. Give a model's own name for each, or "" for one that it lacks. -->
  <template name="vrm-face">
    <param name="head" default="@head"/>
    <param name="chest" default="@chest"/>
    <param name="take" default=""/>
    <param name="asset" default=""/>
    <param name="play" default=""/>
    <param name="target" default=""/>
    <param name="target-joint" default=""/>
    <param name="attention" default=""/>
    <param name="intensity" default="1"/>
    <param name="aa" default="aa"/>
    <param name="ih" default="ih"/>
    <param name="ou" default="ou"/>
    <param name="ee" default="ee"/>
    <param name="oh" default="oh"/>
    <param name="blinkLeft" default="blinkLeft"/>
    <param name="blinkRight" default="blinkRight"/>
    <param name="happy" default="happy"/>
    <param name="angry" default="angry"/>
    <param name="sad" default="sad"/>
    <param name="surprised" default="surprised"/>
    <param name="lookUp" default=""/>
    <param name="lookDown" default=""/>
    <param name="lookLeft" default=""/>
    <param name="lookRight" default=""/>

    <lip-sync id="mouth" take="{take}" asset="{asset}" play="{play}">
      <shape viseme="aa" morph="{aa}"/>
      <shape viseme="E" morph="{ee}"/>
      <shape viseme="ih" morph="{ih}"/>
      <shape viseme="oh" morph="{oh}"/>
      <shape viseme="ou" morph="{ou}"/>
      <shape viseme="FF" morph="{ih}" value="0.15"/>
      <shape viseme="TH" morph="{ee}" value="0.3"/>
      <shape viseme="DD" morph="{ih}" value="0.4"/>
      <shape viseme="kk" morph="{ee}" value="0.4"/>
      <shape viseme="CH" morph="{ou}" value="0.5"/>
      <shape viseme="SS" morph="{ih}" value="0.4"/>
      <shape viseme="nn" morph="{ee}" value="0.3"/>
      <shape viseme="RR" morph="{ou}" value="0.4"/>
    </lip-sync>
    <use template="face-motion" id="motion" loudness="mouth.loudness"
         head="{head}" chest="{chest}" target="{target}" target-joint="{target-joint}" attention="{attention}">
      <children/>
    </use>
    <face-layer mode="add">
      <shape morph="{blinkLeft}" value="motion.lids"/>
      <shape morph="{blinkRight}" value="motion.lids"/>
      <shape morph="{lookUp}" value="max(motion.gaze.y, 0)"/>
      <shape morph="{lookDown}" value="max(-motion.gaze.y, 0)"/>
      <shape morph="{lookLeft}" value="max(motion.gaze.x, 0)"/>
      <shape morph="{lookRight}" value="max(-motion.gaze.x, 0)"/>
    </face-layer>
    <emotion id="mood" weight="{intensity}" joy="mouth.joy" anger="mouth.anger" sorrow="mouth.sorrow" excitement="mouth.excitement * 0.5">
      <expression name="joy">
        <shape morph="{happy}" value="0.6"/>
      </expression>
      <expression name="anger">
        <shape morph="{angry}" value="0.6"/>
      </expression>
      <expression name="sorrow">
        <shape morph="{sad}" value="0.6"/>
      </expression>
      <expression name="excitement">
        <shape morph="{surprised}" value="0.6"/>
      </expression>
    </emotion>
    <!-- A VRM's expression moves the whole face, so it gives way to both the lids and the mouth. -->
    <morph-limit>
      <shape morph="{blinkLeft}" priority="1" cost="0.5"/>
      <shape morph="{blinkRight}" priority="1" cost="0.5"/>
      <shape morph="{happy}"/>
    </morph-limit>
    <morph-limit layer="10" limit="1.3">
      <shape morph="{aa}" priority="1"/>
      <shape morph="{ih}" priority="1"/>
      <shape morph="{ou}" priority="1"/>
      <shape morph="{ee}" priority="1"/>
      <shape morph="{oh}" priority="1"/>
      <shape morph="{happy}"/>
      <shape morph="{angry}"/>
      <shape morph="{sad}"/>
      <shape morph="{surprised}"/>
    </morph-limit>
  </template>

  <!-- The same with the names that VRoid Studio gives. -->
  <template name="vroid-face">
    <param name="head" default="@head"/>
    <param name="chest" default="@chest"/>
    <param name="take" default=""/>
    <param name="asset" default=""/>
    <param name="play" default=""/>
    <param name="target" default=""/>
    <param name="target-joint" default=""/>
    <param name="attention" default=""/>
    <param name="intensity" default="1"/>
    <param name="prefix" default="Fcl_"/>

    <use template="vrm-face" id="vrm" take="{take}" asset="{asset}" play="{play}" intensity="{intensity}"
         head="{head}" chest="{chest}" target="{target}" target-joint="{target-joint}" attention="{attention}"
         aa="{prefix}MTH_A" ih="{prefix}MTH_I" ou="{prefix}MTH_U" ee="{prefix}MTH_E" oh="{prefix}MTH_O"
         blinkLeft="{prefix}EYE_Close_L" blinkRight="{prefix}EYE_Close_R" happy="{prefix}ALL_Joy"
         angry="{prefix}ALL_Angry" sad="{prefix}ALL_Sorrow" surprised="{prefix}ALL_Surprised">
      <children/>
    </use>
  </template>
</rig>
