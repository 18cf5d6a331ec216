<!-- Pose-driven correctives. Each `<key>` inside the `<use>` gives a `pose`, which is the rotation of `driver` from
     rest, and what should happen there. The key for the rest pose, where nothing happens, is built in.
     `blend` and `radius` are those of `<rbf>`. A key with an `id` gives its weight as ID.poses.KEY. -->
<rig version="2">
  <!-- Adds the joint ID and moves it by each key's `offset`.
       <use template="corrective" id="deltoid.L" driver="upper_arm.L">
         <key pose="euler(0, 0, 90deg)" offset="2cm 0 0"/>
       </use> -->
  <template name="corrective">
    <param name="driver"/>
    <param name="parent" default="{driver}"/>
    <param name="translate" default=""/>
    <param name="blend" default="pose-weights"/>
    <param name="radius" default=""/>

    <joint name="{id}" parent="{parent}" translate="{translate}"/>
    <source-rotate id="turn" joint="{driver}"/>
    <rbf id="poses" blend="{blend}" radius="{radius}">
      <in name="pose" value="turn.quat"/>
      <out name="offset" type="vec3"/>
      <key pose="0 0 0 1" offset="0 0 0"/>
      <children/>
    </rbf>
    <target-translate joint="{id}" offset="poses.offset"/>
  </template>

  <!-- The same, with an `offset`, a `rotate` and a `scale` in each key. -->
  <template name="corrective-transform">
    <param name="driver"/>
    <param name="parent" default="{driver}"/>
    <param name="translate" default=""/>
    <param name="blend" default="pose-weights"/>
    <param name="radius" default=""/>

    <joint name="{id}" parent="{parent}" translate="{translate}"/>
    <source-rotate id="turn" joint="{driver}"/>
    <rbf id="poses" blend="{blend}" radius="{radius}">
      <in name="pose" value="turn.quat"/>
      <out name="offset" type="vec3"/>
      <out name="rotate" type="quat"/>
      <out name="scale" type="scale"/>
      <key pose="0 0 0 1" offset="0 0 0" rotate="0 0 0 1" scale="1 1 1"/>
      <children/>
    </rbf>
    <target-translate joint="{id}" offset="poses.offset"/>
    <target-rotate joint="{id}" quat="poses.rotate"/>
    <target-scale joint="{id}" scale="poses.scale"/>
  </template>

  <!-- Sets the model's `morph` to each key's `weight`.
       <use template="corrective-morph" id="fold.L" driver="shin.L" morph="knee_fold.L">
         <key pose="euler(120deg, 0, 0)" weight="1"/>
       </use> -->
  <template name="corrective-morph">
    <param name="driver"/>
    <param name="morph"/>
    <param name="blend" default="pose-weights"/>
    <param name="radius" default=""/>

    <source-rotate id="turn" joint="{driver}"/>
    <rbf id="poses" blend="{blend}" radius="{radius}">
      <in name="pose" value="turn.quat"/>
      <out name="weight"/>
      <key pose="0 0 0 1" weight="0"/>
      <children/>
    </rbf>
    <target-morph name="{morph}" value="poses.weight"/>
  </template>
</rig>
