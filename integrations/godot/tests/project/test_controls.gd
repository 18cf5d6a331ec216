extends "suite.gd"
## Inputs, events, morphs and the pose that a rig starts from.

const HERO := preload("res://hero.krig")
const RIG := """
<input name="lift" default="0.25"/><input name="goal" type="position"/><input name="kick" type="trigger"/>
<input name="gait" type="choice"><option name="walk"/><option name="run"/></input>
<stage name="main">
  <target-translate joint="hips" offset="vec3(0, lift, 0)" mode="add"/>
  <target-morph name="bulge" value="lift" mode="add"/>
  <event name="kicked" when="kick"/>
  <output name="runs" value="gait == 1"/>
</stage>"""


func test_inputs_are_properties_that_a_scene_stores() -> void:
	rig_of(RIG)
	var modifier := spawn(ARM, ResourceLoader.load("user://rig.xml", "", ResourceLoader.CACHE_MODE_REPLACE))
	var types := {}
	for property in modifier.get_property_list():
		if "/" in property.name:
			types[property.name] = property.type
	var expected := {"lift": TYPE_FLOAT, "goal": TYPE_VECTOR3, "kick": TYPE_BOOL, "gait": TYPE_STRING}
	for input: String in expected:
		check_equal(types.get("inputs/" + input), expected[input], "the type of " + input)
	check_equal(modifier.get("inputs/lift"), 0.25, "the default")
	modifier.set("inputs/gait", "run")
	modifier.set("stages/main", 0.5)
	check_near(step(modifier)[0].origin.y, 1.125, 1e-6, "the hips at half weight")
	check_equal(modifier.get_output("runs"), true, "the choice")

	var holder := Node3D.new()
	var copy := modifier.duplicate()
	holder.add_child(copy)
	copy.owner = holder
	copy.root_motion_target = null
	var scene := PackedScene.new()
	scene.pack(holder)
	holder.free()
	ResourceSaver.save(scene, "user://scene.tscn")
	var text := FileAccess.get_file_as_string("user://scene.tscn")
	check('inputs/gait = "run"' in text and "stages/main = 0.5" in text and "inputs/lift" not in text, text)


func test_an_animation_keys_inputs_and_fires_a_trigger_once() -> void:
	var modifier := spawn(ARM, rig_of(RIG), false)
	var animation := Animation.new()
	for property: String in ["lift", "kick"]:
		animation.track_set_path(
			animation.add_track(Animation.TYPE_VALUE), "%s:inputs/%s" % [get_path_to(modifier), property]
		)
	for key: Array in [[0, 0.0, 0.0], [0, 0.5, 1.0], [1, 0.0, false], [1, 0.2, true]]:
		animation.track_insert_key(key[0], key[1], key[2])
	var player := AnimationPlayer.new()
	player.add_animation_library("", AnimationLibrary.new())
	player.get_animation_library("").add_animation("test", animation)
	add_child(player)
	var events := []
	modifier.event_fired.connect(func(event: StringName, _time: float) -> void: events.append(event))
	player.play("test")
	await frames(15)
	check_near(
		modifier.get_joint_transform("hips").origin.y, 1.0 + 2.0 * player.current_animation_position, 1e-5, "lift"
	)
	await frames(20)
	check_equal(events, [&"kicked"], "the events")


func test_a_wrong_input_is_an_error_and_changes_nothing() -> void:
	var modifier := spawn(ARM, rig_of(RIG))
	await check_error(modifier.set_input.bind("lfit", 1.0), "has no `inputs/lfit`")
	await check_error(modifier.set_input.bind("lift", Vector3.ONE), "takes a float")
	await check_error(modifier.set_input.bind("gait", "fly"), "one of walk, run")
	await check_error(modifier.get_joint_transform.bind("tail"), "no joint `tail`")
	check_near(step(modifier)[0].origin.y, 1.25, 1e-6, "the hips")


func test_it_runs_after_the_animation_or_in_its_place() -> void:
	var modifier := spawn(ARM, rig_of(RIG))
	modifier.get_skeleton().set_bone_pose_position(0, Vector3(0, 3, 0))
	for frame in 2:
		check_near(step(modifier)[0].origin.y, 3.25, 1e-6, "the hips over the animation")
	modifier.pose_source = KinerigModifier3D.PoseSource.REST
	check_near(step(modifier)[0].origin.y, 1.25, 1e-6, "the hips over the rest")


func test_morphs_add_to_the_games_weights_and_give_them_back() -> void:
	var modifier := spawn(ARM, rig_of(RIG))
	var mesh := mesh_of(modifier)
	mesh.set_blend_shape_value(0, 0.5)
	for frame in 3:
		step(modifier)
		check_equal(mesh.get_blend_shape_value(0), 0.75, "the weight")
	modifier.influence = 0.5
	check_near(step(modifier)[0].origin.y, 1.125, 1e-6, "the hips at half influence")
	check_equal(mesh.get_blend_shape_value(0), 0.625, "the weight at half influence")
	modifier.active = false
	await frames(2)
	check_equal(mesh.get_blend_shape_value(0), 0.5, "the weight with no rig")


func test_a_mesh_can_go_while_the_rig_runs() -> void:
	var modifier := spawn(ARM, rig_of('<target-translate joint="hips" offset="0 1 0" mode="add"/>'), false)
	await frames(2)
	mesh_of(modifier).free()
	await frames(2)
	check_near(modifier.get_joint_transform("hips").origin.y, 2.0, 1e-6, "the hips")


func test_assets_take_a_take_or_a_cooked_set() -> void:
	var modifier := spawn("res://character.glb", HERO)
	var mesh := mesh_of(modifier)
	modifier.set_input("voice", load("res://data/graphs/lib/hello.json"))
	var widest := 0.0
	for frame in 40:
		step(modifier)
		for shape in mesh.get_blend_shape_count():
			if "viseme" in mesh.mesh.get_blend_shape_name(shape) and "sil" not in mesh.mesh.get_blend_shape_name(shape):
				widest = maxf(widest, mesh.get_blend_shape_value(shape))
	check(widest > 0.3, "the mouth opens by %s" % widest)
	var styled := spawn("res://character.glb", load("res://data/style.krig"))
	styled.set_input("style", load("res://data/set.krig"))
	check_equal(styled._member.character.get_input(0), true, "whether it has a set")
	await check_error(styled.set_input.bind("style", load("res://data/style.xml")), "not a cooked set")


func test_a_snapshot_replays_and_a_recording_is_made() -> void:
	var modifier := spawn("res://character.glb", HERO)
	modifier.recording_bytes = 1 << 20
	modifier.set_input("velocity", Vector3(1, 0, 1))
	for frame in 20:
		step(modifier)
	var saved := modifier.snapshot()
	var ends := []
	for attempt in 2:
		for frame in 10:
			step(modifier)
		ends.append(step(modifier))
		modifier.set_input("velocity", Vector3.ZERO)
		check(modifier.restore(saved), "it restores")
	check(ends[0] == ends[1], "the replay has the same bits")
	check_equal(modifier.get_input("velocity"), Vector3(1, 0, 1), "the restored input")
	check_equal(modifier.get_recording().slice(0, 8).get_string_from_ascii(), "KINERECD", "the recording's start")
	await check_error(modifier.restore.bind(saved.slice(0, 100)), "snapshot")
