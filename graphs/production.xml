<!-- A rig of production size, which the benchmarks run: twists, half-angle joints, knuckles, muscles, pose-driven
     correctives, straps and a skirt. benches/runtime/by_hand.rs is the same rig as straight Rust.
     Model: assets/character.glb, whose bones run along +y. -->
<rig version="2">
  <include src="kinerig:exprs/muscle.expr"/>
  <input name="effort" type="float" default="0.5"/>

  <template name="twist">
    <param name="parent"/> <param name="roll"/> <param name="count"/> <param name="first"/> <param name="step"/>
    <repeat count="{count}">
      <joint name="{id}.{i}" parent="{parent}" translate="0 {0.07 + 0.07 * i} 0"/>
      <target-bend-roll joint="{id}.{i}" aim="+y" roll="{roll} * {first + step * i}"/>
    </repeat>
  </template>

  <template name="half">
    <param name="joint"/> <param name="source"/> <param name="amount" default="-0.5"/>
    <joint name="{id}" parent="{joint}"/>
    <target-rotate joint="{id}" quat="{source}.quat" amount="{amount}"/>
    <target-scale joint="{id}" scale="vec3(1, 1, mitre({source}.bend_angle, 1.5))"/>
  </template>

  <template name="finger">
    <param name="side"/> <param name="finger"/>
    <repeat count="3" from="1">
      <joint name="{id}.{i}" parent="{finger}{i}.{side}"/>
      <source-rotate id="joint{i}" joint="{finger}{i}.{side}" aim="+y"/>
      <curve id="curl{i}" x="joint{i}.bend_angle">
        <key x="5deg" y="0"/> <key x="45deg" y="0.7"/> <key x="90deg" y="1"/>
      </curve>
      <target-rotate joint="{id}.{i}" quat="joint{i}.quat" amount="-0.5"/>
      <target-translate joint="{id}.{i}" offset="vec3(-3mm * curl{i}, 1mm * curl{i}, 0)"/>
    </repeat>
  </template>

  <template name="muscle">
    <param name="parent"/> <param name="angle"/> <param name="gain"/>
    <joint name="{id}" parent="{parent}" translate="0 12cm 2cm"/>
    <curve id="flex" x="{angle}" interpolation="bezier">
      <key x="10deg" y="0"/> <key x="130deg" y="1"/>
    </curve>
    <expr id="girth">1 + {gain} * flex * (0.5 + effort)</expr>
    <target-scale joint="{id}" scale="swell(girth)"/>
    <target-translate joint="{id}" offset="vec3(0, -2cm * flex, 1cm * (girth - 1))"/>
  </template>

  <template name="corrective">
    <param name="parent"/> <param name="source"/> <param name="kernel"/> <param name="radius" default=""/>
    <joint name="{id}.front" parent="{parent}" translate="0 5cm 4cm"/>
    <joint name="{id}.back" parent="{parent}" translate="0 5cm -4cm"/>
    <rbf id="shape" kernel="{kernel}" radius="{radius}">
      <in name="h" value="{source}.bend_h"/>
      <in name="v" value="{source}.bend_v"/>
      <out name="front" type="vec3"/> <out name="back" type="vec3"/> <out name="turn" type="vec3"/>
      <repeat var="a" count="3" from="-1">
        <repeat var="b" count="3" from="-1">
          <key h="{a * 1.2}rad" v="{b * 1.2}rad" front="{0.01 * a * a} {0.004 * b} {0.01 * a * b}"
               back="{0.01 * a * b} {0.006 * a} {-0.01 * b * b}" turn="{0.2 * a * b} {0.1 * b * b} {0.3 * a}"/>
        </repeat>
      </repeat>
    </rbf>
    <target-translate joint="{id}.front" offset="shape.front"/>
    <target-translate joint="{id}.back" offset="shape.back"/>
    <target-expmap joint="{id}.back" expmap="shape.turn"/>
  </template>

  <!-- Gear that spans a joint: a strap that points across it, a buckle between, a pad and a plate. -->
  <template name="gear">
    <param name="upper"/> <param name="lower"/> <param name="tip"/>
    <joint name="{id}.strap" parent="{upper}" translate="3cm 8cm 0"/>
    <joint name="{id}.buckle" parent="{upper}" translate="0 20cm 3cm"/>
    <joint name="{id}.pad" parent="{upper}" translate="0 24cm -3cm"/>
    <joint name="{id}.plate" parent="{upper}" translate="-3cm 22cm 0"/>
    <constraint-aim joint="{id}.strap" aim="+y"><from joint="{tip}"/></constraint-aim>
    <constraint-position joint="{id}.buckle"><from joint="{upper}" weight="3"/><from joint="{tip}"/></constraint-position>
    <constraint-orientation joint="{id}.pad"><from joint="{upper}"/><from joint="{lower}" weight="2"/></constraint-orientation>
    <constraint-parent joint="{id}.plate"><from joint="{lower}"/></constraint-parent>
  </template>

  <template name="side">
    <param name="side"/>
    <source-rotate id="clavicle" joint="shoulder.{side}" aim="+y"/>
    <source-rotate id="shoulder" joint="upper_arm.{side}" aim="+y"/>
    <source-rotate id="elbow" joint="forearm.{side}" aim="+y"/>
    <source-rotate id="wrist" joint="hand.{side}" aim="+y"/>
    <source-rotate id="hip" joint="thigh.{side}" aim="+y"/>
    <source-rotate id="knee" joint="shin.{side}" aim="+y"/>
    <source-rotate id="ankle" joint="foot.{side}" aim="+y"/>
    <source-rotate id="toe" joint="toe.{side}" aim="+y"/>

    <use id="arm_twist" template="twist" parent="upper_arm.{side}" roll="shoulder.roll" count="3" first="-0.75" step="0.25"/>
    <use id="forearm_twist" template="twist" parent="forearm.{side}" roll="wrist.roll" count="3" first="0.25" step="0.25"/>
    <use id="thigh_twist" template="twist" parent="thigh.{side}" roll="hip.roll" count="3" first="-0.75" step="0.25"/>
    <use id="shin_twist" template="twist" parent="shin.{side}" roll="ankle.roll" count="3" first="0.25" step="0.25"/>

    <use id="shoulder_half" template="half" joint="upper_arm.{side}" source="shoulder" amount="-0.6"/>
    <use id="elbow_half" template="half" joint="forearm.{side}" source="elbow"/>
    <use id="wrist_half" template="half" joint="hand.{side}" source="wrist"/>
    <use id="hip_half" template="half" joint="thigh.{side}" source="hip" amount="-0.6"/>
    <use id="knee_half" template="half" joint="shin.{side}" source="knee"/>
    <use id="ankle_half" template="half" joint="foot.{side}" source="ankle"/>
    <use id="toe_half" template="half" joint="toe.{side}" source="toe"/>

    <use id="thumb" template="finger" side="{side}" finger="thumb"/>
    <use id="index" template="finger" side="{side}" finger="index"/>
    <use id="middle" template="finger" side="{side}" finger="middle"/>
    <use id="ring" template="finger" side="{side}" finger="ring"/>
    <use id="little" template="finger" side="{side}" finger="little"/>

    <use id="trapezius" template="muscle" parent="shoulder.{side}" angle="clavicle.bend_angle" gain="0.2"/>
    <use id="biceps" template="muscle" parent="upper_arm.{side}" angle="elbow.bend_angle" gain="0.3"/>
    <use id="flexor" template="muscle" parent="forearm.{side}" angle="wrist.bend_angle" gain="0.1"/>
    <use id="quadriceps" template="muscle" parent="thigh.{side}" angle="hip.bend_angle" gain="0.15"/>
    <use id="hamstring" template="muscle" parent="thigh.{side}" angle="knee.bend_angle" gain="0.2"/>
    <use id="calf" template="muscle" parent="shin.{side}" angle="ankle.bend_angle" gain="0.25"/>

    <use id="deltoid" template="corrective" parent="upper_arm.{side}" source="shoulder" kernel="thin-plate"/>
    <use id="carpus" template="corrective" parent="hand.{side}" source="wrist" kernel="cubic"/>
    <use id="gluteus" template="corrective" parent="thigh.{side}" source="hip" kernel="gaussian" radius="1.2"/>

    <use id="collar_gear" template="gear" upper="shoulder.{side}" lower="upper_arm.{side}" tip="forearm.{side}"/>
    <use id="arm_gear" template="gear" upper="upper_arm.{side}" lower="forearm.{side}" tip="hand.{side}"/>
    <use id="leg_gear" template="gear" upper="thigh.{side}" lower="shin.{side}" tip="foot.{side}"/>

    <repeat count="4">
      <joint name="{id}.skirt.{i}" parent="hips" translate="{0.05 * i} 0 10cm"/>
      <target-bend-roll joint="{id}.skirt.{i}" aim="+y" bend_h="hip.bend_h * {0.1 + 0.2 * i}"
                        bend_v="max(hip.bend_v, 0) * {0.9 - 0.2 * i} + 0.1 * knee.bend_angle"/>
    </repeat>

    <output name="{id}.armpit" value="smoothstep(40deg, 140deg, shoulder.bend_angle)"/>
    <output name="{id}.shoe" value="smoothstep(0, 60deg, toe.bend_angle)"/>
    <output name="{id}.sleeve" value="smoothstep(30deg, 120deg, elbow.bend_angle)"/>
    <output name="{id}.trouser" value="smoothstep(20deg, 100deg, knee.bend_angle) * effort"/>
  </template>

  <stage name="helpers">
    <use id="left" template="side" side="L"/>
    <use id="right" template="side" side="R"/>
  </stage>
</rig>
