extends "suite.gd"
## Godot's results against those of the other hosts.


func test_fixture_gives_its_hash() -> void:
	for folder: String in ["", "decay"]:
		var path := "res://data/fixture".path_join(folder)
		var expected := FileAccess.get_file_as_string(path.path_join("hash.txt")).strip_edges()
		check_equal(await _replay(load(path.path_join("rig.krig"))), expected, "the hash of " + path)


func test_hero_matches_the_command() -> void:
	await _compare(func(rig: String) -> bool: return "hero" in rig)


func test_other_models_match_the_command() -> void:
	await _compare(func(rig: String) -> bool: return "hero" not in rig)


func test_rig_xml_plays_the_models_animation() -> void:
	var modifier := spawn("res://character.glb", rig_of('<clip id="a" clip="wave"/><set-pose pose="a"/>'))
	var bones := step(modifier, 0.0)
	for frame in 30:
		bones = step(modifier)
	var other := spawn("res://character.glb", null)
	var player: AnimationPlayer = other.root_motion_target.get_node("AnimationPlayer")
	player.play("wave")
	player.seek(0.5, true)
	var expected := bones_of(other.get_skeleton())
	var hand := other.get_skeleton().find_bone("hand.R")
	check(expected[hand].origin.distance_to(other.get_skeleton().get_bone_global_rest(hand).origin) > 0.2, "it waves")
	for bone in bones.size():
		check_near(bones[bone].origin, expected[bone].origin, 0.001, other.get_skeleton().get_bone_name(bone))


func test_a_model_runs_alike_if_loaded_at_run_time_or_made_local() -> void:
	var rig: KinerigRig = load("res://data/armature.krig")
	var imported := spawn("res://data/armature.gltf", rig)
	var document := GLTFDocument.new()
	var state := GLTFState.new()
	document.append_from_file("res://data/armature.gltf", state)
	var loaded: Node3D = document.generate_scene(state)
	var local: Node3D = load("res://data/armature.gltf").instantiate()
	local.scene_file_path = "res://main.tscn"
	var expected := step(imported, 0.5)
	for scene: Node3D in [loaded, local]:
		# The prop is part of the model only if the model's root is known.
		var modifier := attach(scene, rig if scene == loaded else load("res://data/armature_alone.krig"))
		var found := step(modifier, 0.5)
		for bone in expected.size():
			check_near(found[bone].origin, expected[bone].origin, 1e-5, "bone %d" % bone)


func _replay(rig: KinerigRig) -> String:
	var modifier := spawn(ARM, rig)
	var skeleton := modifier.get_skeleton()
	await frames(1)
	var bytes := PackedByteArray()
	var character := modifier._member.character
	var shown := PackedFloat32Array()
	modifier.modification_processed.connect(func() -> void: shown.append_array(_pose_floats(skeleton)))
	var events := PackedStringArray()
	modifier.event_fired.connect(func(event: StringName, _time: float) -> void: events.append(event))
	for line in FileAccess.get_file_as_string("res://data/fixture/history.txt").split("\n", false):
		var numbers := PackedFloat32Array(Array(line.split_floats(" ")))
		modifier.set_input("effort", numbers[1])
		modifier.set_input("jump", numbers[2] != 0.0)
		modifier.set_input("goal", Vector3(numbers[3], numbers[4], numbers[5]))
		for bone in 4:
			var own := numbers.slice(6 + 10 * bone)
			skeleton.set_bone_pose_position(bone, Vector3(own[0], own[1], own[2]))
			skeleton.set_bone_pose_rotation(bone, Quaternion(own[3], own[4], own[5], own[6]))
			skeleton.set_bone_pose_scale(bone, Vector3(own[7], own[8], own[9]))
		shown.clear()
		events.clear()
		step(modifier, numbers[0])
		var swing: Vector3 = modifier.get_output("swing")
		# The joints that the rig adds are no bones, and a node's transform is a matrix, so those come from the runtime.
		var floats := shown + character.get_joint_floats(4) + character.get_joint_floats(5)
		floats.append_array([mesh_of(modifier).get_blend_shape_value(0), modifier.get_output("wrinkle")])
		floats.append_array([swing.x, swing.y, swing.z])
		floats.append_array(character.get_root_floats())
		await frames(1)
		bytes += floats.to_byte_array() + "".join(events).to_utf8_buffer()
	check_near(modifier.root_motion_target.position, character.get_root().origin, 1e-6, "the model's place")
	var hashed := -0x340d631b7bdddcdb
	for byte in bytes:
		hashed = (hashed ^ byte) * 0x100000001b3
	return String.num_uint64(hashed, 16).lpad(16, "0")


func _pose_floats(skeleton: Skeleton3D) -> PackedFloat32Array:
	var floats := PackedFloat32Array()
	for bone in skeleton.get_bone_count():
		var t := skeleton.get_bone_pose_position(bone)
		var q := skeleton.get_bone_pose_rotation(bone)
		var s := skeleton.get_bone_pose_scale(bone)
		floats.append_array([t.x, t.y, t.z, q.x, q.y, q.z, q.w, s.x, s.y, s.z])
	return floats


func _compare(is_wanted: Callable) -> void:
	add_box(Vector3(1000, 1, 1000), Vector3(0, -0.5, 0))
	var count := 0
	for comparison: Dictionary in load("res://data/comparisons.json").data:
		if is_wanted.call(comparison.rig):
			await _compare_one(comparison)
			count += 1
	check(count > 0, "something is compared")


func _compare_one(comparison: Dictionary) -> void:
	var reference: Dictionary = load("res://" + comparison.reference).data
	var modifier := spawn("res://" + comparison.model, load("res://" + comparison.rig))
	var skeleton := modifier.get_skeleton()
	var times := float(comparison.get("scale", 1))
	await frames(2)
	check_equal(modifier.get_errors(), PackedStringArray(), comparison.rig + "'s errors")
	if modifier.get_errors():
		return
	if modifier.get_input("velocity") != null:
		modifier.set_input("velocity", Vector3(0.3, 0, 1))
	modifier.pose_source = KinerigModifier3D.PoseSource.REST
	var bones := step(modifier, 0.0)
	for frame: int in reference.frames.size() - 1:
		bones = step(modifier)

	# Names may have changed, so each bone and each node on a bone must be where some joint of the reference is.
	var world: Array = reference.frames[-1].world
	var expected: Array[Vector3] = []
	var bounds := AABB()
	for joint: Array in world:
		expected.append(Vector3(joint[0], joint[1], joint[2]))
		bounds = bounds.expand(expected[-1])
	var found := {}
	for bone in bones.size():
		found[skeleton.get_bone_name(bone)] = bones[bone].origin
	for attachment: BoneAttachment3D in skeleton.find_children("*", "BoneAttachment3D"):
		for node: Node3D in attachment.get_children():
			found[node.name] = bones[attachment.bone_idx] * node.position
	var worst := 0.0
	for joint: String in found:
		var place: Vector3 = found[joint]
		var named: int = reference.joints.find(joint) if reference.joints.count(joint) == 1 else -1
		var candidates := expected if named < 0 else expected.slice(named, named + 1)
		worst = maxf(worst, candidates.map(place.distance_to).min() if times == 1.0 else 0.0)
		check_near(modifier.get_joint_transform(joint).origin, place, 1e-4 * bounds.size.length(), joint)
	if times != 1.0:
		var last := skeleton.find_bone("hips")
		worst = absf(bones[last].origin.y / times - expected[reference.joints.find("hips")].y)
	var weights: Array = reference.frames[-1].morphs.values()
	var shown := []
	for mesh: MeshInstance3D in skeleton.find_children("*", "MeshInstance3D"):
		shown.append_array(range(mesh.get_blend_shape_count()).map(mesh.get_blend_shape_value))
	check_near(
		float(shown.max()) if shown else 0.0, weights.max() if weights else 0.0, 1e-4, "the largest morph weight"
	)
	print("ok   %s is within %.4f mm" % [comparison.rig, worst * 1000.0])
	check(worst < 2e-4 * bounds.size.length(), "%s is off by %s m" % [comparison.rig, worst])
	modifier.root_motion_target.free()
