<!-- The embedded character flinches at two light hits, and is then knocked down. Run it with knock-down.csv as inputs. -->
<rig version="2">
  <include src="kinerig:graphs/lib/ragdoll.xml"/>
  <input name="jab" type="trigger"/>
  <input name="shot" type="trigger"/>
  <input name="get_up" type="trigger"/>
  <input name="wound" type="position" default="6cm 1.15 20cm"/>
  <input name="push" type="direction" default="0 0 -3"/>

  <stage name="motion">
    <clip id="idle" clip="idle" loop="true"/>
    <set-pose pose="idle"/>
  </stage>

  <stage name="flinch">
    <hit-reaction root="spine">
      <hit joint="upper_chest" offset="8cm 12cm 10cm" when="jab" impulse="push"/>
    </hit-reaction>
  </stage>

  <use template="humanoid-ragdoll" id="body" hips="hips" spine="spine" chest="upper_chest" neck="neck" head="head" when="shot" wound="wound" impulse="push" recover="get_up"/>

  <include src="kinerig:graphs/lib/outfit.xml"/>
  <use template="character-outfit" id="outfit"/>
</rig>
