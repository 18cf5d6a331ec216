<!-- The character's locomotion, as a motion database. Turns to the right are mirrors of those to the left. -->
<database version="1">
  <clip src="character.glb" clip="idle"/>
  <clip src="character.glb" clip="walk"/>
  <clip src="character.glb" clip="walk_left"/>
  <clip src="character.glb" clip="walk_corner"/>
  <clip src="character.glb" clip="walk_about"/>
  <clip src="character.glb" clip="run"/>
  <clip src="character.glb" clip="run_left"/>
  <clip src="character.glb" clip="run_about"/>
  <clip src="character.glb" clip="start"/>
  <clip src="character.glb" clip="start_about"/>
  <clip src="character.glb" clip="stop"/>
  <clip src="character.glb" clip="run_start"/>
  <clip src="character.glb" clip="run_stop"/>
  <clip src="character.glb" clip="walk_to_run"/>
  <clip src="character.glb" clip="run_to_walk"/>
  <clip src="character.glb" clip="turn_left"/>
</database>
