<rig version="2">
  <include src="kinerig:graphs/lib/twist.xml"/>
  <input name="velocity" type="direction" default="0.3 0 1.1"/>
  <input name="style" type="asset"/>

  <motion-matching id="matched" database="moves.kmdb" velocity="velocity"/>
  <clip id="played" clip="body" set="style" loop="true" root-motion="true">
    <curve name="effort"><key time="0" value="0"/><key time="0.5s" value="1"/></curve>
  </clip>
  <blend id="both"><sample pose="matched"/><sample pose="played"/></blend>
  <set-pose pose="both"/>

  <source-curve id="effort" name="effort"/>
  <output name="effort" value="effort"/>
  <lip-sync id="mouth" take="line.json"><shape viseme="aa" morph="jaw"/></lip-sync>
</rig>
