<!-- A skirt for the Quaternius mannequin. It has no mesh, so draw it with the `colliders` flag of `kinerig run`. -->
<rig version="2">
  <include src="kinerig:graphs/lib/skirt.xml"/>

  <use template="skirt" id="skirt" hips="DEF-hips" waist="0 19cm 4cm" width="13cm" depth="10.5cm" hip="6cm" flare="9cm" length="50cm" rows="5">
    <capsule joint="DEF-thigh.L" to="DEF-shin.L" radius="8.5cm" to-radius="6.5cm"/>
    <capsule joint="DEF-thigh.R" to="DEF-shin.R" radius="8.5cm" to-radius="6.5cm"/>
    <capsule joint="DEF-shin.L" to="DEF-foot.L" radius="6.5cm" to-radius="4.5cm"/>
    <capsule joint="DEF-shin.R" to="DEF-foot.R" radius="6.5cm" to-radius="4.5cm"/>
    <sphere joint="DEF-hips" offset="0 3cm 2cm" radius="11cm"/>
    <ground/>
  </use>
</rig>
