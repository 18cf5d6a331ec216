<rig version="2">
  <!-- A muscle that runs from a point on the bone `origin` to a point on the bone `insertion`, which ends at `end`.
       Adds the joint ID for the skin: its +y spans the two points, and it thickens as it shortens. At `volume` 1 its
       volume stays the same, and at 0 its thickness does. ID.origin and ID.insertion mark the points.
       The `-at`s are shares of each bone's length, and the `-offset`s are in the character's axes at rest, +z forward.
       ID.stretch is its length as a ratio to that at rest.
       <use template="muscle" id="biceps.L" origin="upper_arm.L" insertion="forearm.L" end="hand.L"/> -->
  <template name="muscle">
    <param name="origin"/>
    <param name="insertion"/>
    <param name="end"/>
    <param name="origin-toward" default="{insertion}"/>
    <param name="origin-at" default="0.2"/>
    <param name="insertion-at" default="0.2"/>
    <param name="origin-offset" default=""/>
    <param name="insertion-offset" default=""/>
    <param name="volume" default="1"/>

    <joint name="{id}.insertion" parent="{insertion}" toward="{end}" at="{insertion-at}"
           translate="{insertion-offset}" space="body"/>
    <joint name="{id}.origin" parent="{origin}" toward="{origin-toward}" at="{origin-at}"
           translate="{origin-offset}" space="body" look-at="{id}.insertion"/>
    <joint name="{id}" parent="{id}.origin" rotate="0 0 0 1"/>
    <source-translate id="line" joint="{id}.insertion" base="joint:{id}.origin" neutral-rotate="0 0 0 1"/>
    <expr id="stretch">max(length(line.position) / max(distance(line.position, line.offset), 1e-9), 0.01)</expr>
    <expr id="girth">stretch ^ (-0.5 * ({volume}))</expr>
    <target-rotate joint="{id}"
                   quat="quat(line.position.z, 0, -line.position.x, length(line.position) + line.position.y)"/>
    <target-scale joint="{id}" scale="vec3(girth, stretch, girth)"/>
  </template>
</rig>
