<!-- The embedded character walks on whatever ground there is, and watches a point.
     Try it on `slope:20` and on `stairs:12cm,35cm`. -->
<rig version="2">
  <include src="kinerig:graphs/lib/humanoid.xml"/>
  <input name="goal" type="position" default="3 2 6"/>

  <stage name="motion">
    <clip id="walk" clip="walk" loop="true" root-motion="true"/>
    <set-pose pose="walk"/>
  </stage>

  <use template="humanoid-ik" id="body" hips="hips" spine="spine" chest="chest" neck="neck" head="head" look="goal" looks="true"/>

  <include src="kinerig:graphs/lib/outfit.xml"/>
  <use template="character-outfit" id="outfit"/>
</rig>
