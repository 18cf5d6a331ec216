<!-- A fish that swims along whatever path its root takes. Run it on fish.bvh, with fish.csv as inputs. -->
<rig version="2">
  <input name="effort" type="float" default="1"/>

  <stage name="stroke">
    <repeat count="6" from="1">
      <target-expmap joint="spine{i}" expmap="vec3(0, effort * {2 * i}deg * sin(9 * time - {0.9 * i}), 0)"/>
    </repeat>
  </stage>

  <stage name="path">
    <follow-path root="head" tip="tail"/>
  </stage>

  <stage name="fins">
    <dynamics gravity="0 0 0">
      <chain root="fin.L" preset="tail" drag="0.6"/>
      <chain root="fin.R" preset="tail" drag="0.6"/>
    </dynamics>
  </stage>
</rig>
