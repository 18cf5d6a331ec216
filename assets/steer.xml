<!-- Moves at `velocity`, in world space, which steer.csv gives over time. `kinerig motion build` makes moves.kmdb of
     moves.xml, and `kinerig run` takes this rig with character.glb as its model and steer.csv as its inputs. -->
<rig version="2">
  <input name="velocity" type="direction" default="0 0 0"/>

  <motion-matching id="matched" database="moves.kmdb" velocity="velocity"/>
  <set-pose pose="matched"/>

  <include src="kinerig:graphs/lib/outfit.xml"/>
  <use template="character-outfit" id="outfit"/>
</rig>
