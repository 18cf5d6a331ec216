<!-- It walks until it gets a set of clips, and then runs. -->
<rig version="2">
  <input name="style" type="asset"/>
  <clip id="walk" clip="walk" loop="true" root-motion="true"/>
  <clip id="run" clip="run" set="style" loop="true" root-motion="true"/>
  <layer id="both" pose="walk" over="run" weight="style ? 1 : 0"/>
  <set-pose pose="both" swap="0"/>
</rig>
