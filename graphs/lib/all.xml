<!-- Every template of the library. -->
<rig version="2">
  <include src="corrective.xml"/>
  <include src="face.xml"/>
  <include src="half-angle.xml"/>
  <include src="humanoid.xml"/>
  <include src="muscle.xml"/>
  <include src="outfit.xml"/>
  <include src="ragdoll.xml"/>
  <include src="skin.xml"/>
  <include src="skirt.xml"/>
  <include src="skirt-lift.xml"/>
  <include src="twist.xml"/>
  <include src="volume-keeper.xml"/>
</rig>
