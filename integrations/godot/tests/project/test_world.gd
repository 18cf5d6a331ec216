extends "suite.gd"
## Root motion, and feet on Godot's physics.

const Terrain := preload("res://terrain.gd")
const WALK := '<input name="goal" type="position" default="1 2 3"/><move-root velocity="0 0 2"/>'


func test_planted_feet_stay_on_a_collision_mesh() -> void:
	add_child(Terrain.new())
	for mode: int in [
		Skeleton3D.MODIFIER_CALLBACK_MODE_PROCESS_IDLE, Skeleton3D.MODIFIER_CALLBACK_MODE_PROCESS_PHYSICS
	]:
		var walk := await _walk_hero(mode, 1)
		print("ok   ", walk)
		check(walk.distance > 5.0 and walk.climb > 0.4, "it walks over a hill")
		check(walk.planted > 250, "feet are planted")
		check(walk.gap < 0.02, "planted toes are on the ground")
		check(walk.slide < 0.01, "planted toes stay in place")
	var blind := await _walk_hero(Skeleton3D.MODIFIER_CALLBACK_MODE_PROCESS_IDLE, 0)
	print("ok   with no ground ", blind)
	check(blind.gap > 0.05, "without rays the feet miss the ground")


func test_root_motion_slides_a_body_which_falls_and_stops_at_a_wall() -> void:
	add_box(Vector3(20, 1, 20), Vector3(0, -0.5, 0))
	add_box(Vector3(1, 5, 20), Vector3(-3.5, 0, 0))
	for interval: int in [1, 4]:
		var body := CharacterBody3D.new()
		var collision := CollisionShape3D.new()
		collision.shape = CapsuleShape3D.new()
		collision.position.y = 1.0
		body.add_child(collision)
		body.position.y = 0.5
		body.rotation.y = PI / 2.0
		add_child(body)
		var modifier := spawn(ARM, rig_of(WALK), false, body)
		# As in a game whose characters face -Z.
		modifier.root_motion_target.rotation.y = PI
		modifier.root_motion_target = body
		modifier.update_interval = interval
		await frames(60)
		check_near(body.position, Vector3(-2, 0, 0), 0.05, "the body after a second")
		check_near(modifier.get_root_motion().origin, Vector3(0, 0, 2.0 * STEP), 1e-5, "the root motion")
		await frames(40)
		check_near(body.position, Vector3(-2.5, 0, 0), 0.01, "the body at the wall")
		body.free()


func test_root_motion_turns_a_body_as_it_does_a_node() -> void:
	var rig := rig_of('<move-root velocity="0 0 2" turn="90deg"/>')
	var body := CharacterBody3D.new()
	body.motion_mode = CharacterBody3D.MOTION_MODE_FLOATING
	add_child(body)
	var targets: Array[Node3D] = [body, Node3D.new()]
	add_child(targets[1])
	for target in targets:
		var modifier := spawn(ARM, rig, false, target)
		modifier.root_motion_target.position.x = 1.0
		modifier.root_motion_target = target
	await frames(60)
	# A quarter of a circle.
	check_near(targets[1].to_global(Vector3.RIGHT), Vector3(1.0 + 4.0 / PI, 0, 4.0 / PI), 0.04, "the model")
	check_near(body.position, targets[1].position, 1e-4, "the body")
	check_near(body.rotation.y, targets[1].rotation.y, 1e-4, "the body's turn")


func test_with_no_target_nothing_moves_and_the_origin_can_shift() -> void:
	var modifier := spawn(ARM, rig_of(WALK))
	var model := modifier.root_motion_target
	modifier.root_motion_target = null
	step(modifier)
	check_equal(model.position, Vector3.ZERO, "the model's place")
	modifier.shift_origin(Vector3(100, 0, 0))
	check_equal(modifier.get_input("goal"), Vector3(-99, 2, 3), "a position input")


func test_a_teleport_starts_filters_afresh() -> void:
	var modifier := spawn(
		ARM, rig_of('<input name="x"/><smooth id="s" x="x" half-life="1s"/><output name="y" value="s"/>')
	)
	step(modifier)
	modifier.set_input("x", 1.0)
	step(modifier)
	check(modifier.get_output("y") < 0.1, "the filter lags")
	modifier.teleport()
	step(modifier)
	check_equal(modifier.get_output("y"), 1.0, "the filter after a teleport")


## Walks the example's hero with outputs for its contacts added, and measures its toes' bones against rays of its own.
func _walk_hero(mode: int, ground_mask: int) -> Dictionary:
	var text := FileAccess.get_file_as_string("res://data/graphs/hero.xml")
	var outputs := '<output name="L" value="body.feet.left"/><output name="R" value="body.feet.right"/>'
	write(
		"res://data/graphs/contacts.xml",
		text.replace('<stage name="face" lod="0">', '<stage name="face" lod="0">' + outputs)
	)
	var hero: CharacterBody3D = load("res://hero.tscn").instantiate()
	var modifier: KinerigModifier3D = hero.find_child("Kinerig")
	var skeleton: Skeleton3D = modifier.get_parent()
	modifier.rig = load("res://data/graphs/contacts.xml")
	modifier.ground_mask = ground_mask
	modifier.random_seed = 0
	modifier.set_input("velocity", Vector3(1.2, 0, 0.5))
	skeleton.modifier_callback_mode_process = mode as Skeleton3D.ModifierCallbackModeProcess
	add_child(hero)
	var bones: Array[Transform3D] = []
	skeleton.skeleton_updated.connect(func() -> void: bones.assign(bones_of(skeleton)))
	var walk := {"planted": 0, "gap": 0.0, "slide": 0.0, "climb": 0.0}
	var plants := {"L": [], "R": []}
	await frames(30)
	for frame in 330:
		await frames(1)
		walk.climb = maxf(walk.climb, absf(hero.position.y))
		for side: String in plants:
			var toe := skeleton.find_bone("toe." + side)
			var place := bones[toe].origin
			if not modifier.get_output(side):
				plants[side].clear()
				continue
			plants[side].append(place)
			# The first frames of a contact are the heel's.
			if plants[side].size() <= 6:
				continue
			var query := PhysicsRayQueryParameters3D.create(place + Vector3.UP, place + Vector3.DOWN, 1)
			var ground: Vector3 = get_world_3d().direct_space_state.intersect_ray(query).position
			walk.planted += 1
			walk.gap = maxf(walk.gap, absf(place.y - ground.y - skeleton.get_bone_global_rest(toe).origin.y))
			walk.slide = maxf(walk.slide, (place - plants[side][6]).slide(Vector3.UP).length())
	walk.distance = hero.position.length()
	hero.free()
	return walk
