extends "suite.gd"
## Characters that share a rig.

const CLOCK := """
<output name="clock" value="time"/><source-translate id="hips" joint="hips"/><output name="seen" value="hips"/>"""


class Lift:
	extends SkeletonModifier3D

	func _process_modification_with_delta(_delta: float) -> void:
		get_skeleton().set_bone_pose_position(0, Vector3(0, 5, 0))


func test_a_crowd_gives_the_bits_of_single_characters() -> void:
	add_box(Vector3(20, 1, 20), Vector3(0, -0.45, 0)).rotation.x = 0.1
	await frames(2)
	var modifiers: Array[KinerigModifier3D] = []
	for index in 12:
		var modifier := spawn("res://character.glb", load("res://hero.krig"), false)
		modifier.use_crowd = index < 9
		modifier.lod = index % 3
		modifier.set_input("velocity", Vector3(index % 3, 0, 1))
		modifiers.append(modifier)
	await frames(20)
	for index in 12:
		check_equal(modifiers[index].get_crowd_size(), 9 if index < 9 else 1, "a crowd's size")
		for joint: String in ["toe.L", "ponytail5"]:
			var alone := modifiers[9 + index % 3].get_joint_transform(joint)
			check_equal(modifiers[index].get_joint_transform(joint), alone, joint)
	check(modifiers[0].get_joint_transform("hips") != modifiers[1].get_joint_transform("hips"), "they differ")


func test_members_can_pause_leave_and_move() -> void:
	var rig := rig_of(CLOCK)
	var modifiers: Array[KinerigModifier3D] = []
	for index in 7:
		modifiers.append(spawn(ARM, rig, false))
	await frames(10)
	var start: float = modifiers[0].get_output("clock")
	modifiers[0].root_motion_target.process_mode = Node.PROCESS_MODE_DISABLED
	modifiers[1].active = false
	modifiers[2].asleep = true
	modifiers[3].root_motion_target.free()
	var holder := Node3D.new()
	add_child(holder)
	modifiers[4].root_motion_target.reparent(holder)
	await frames(10)
	for index: int in [0, 1, 2, 4, 5, 6]:
		var expected := start + (10.0 * STEP if index > 2 else 0.0)
		check_near(modifiers[index].get_output("clock"), expected, 1e-5, "clock %d" % index)
	check_equal(modifiers[6].get_crowd_size(), 4, "the crowd's size")


func test_an_earlier_modifier_is_seen() -> void:
	var rig := rig_of(CLOCK)
	var plain := spawn(ARM, rig, false)
	var lifted := spawn(ARM, rig, false)
	var lift := Lift.new()
	lifted.get_skeleton().add_child(lift)
	lifted.get_skeleton().move_child(lift, 0)
	await frames(3)
	check_near(lifted.get_output("seen").distance_to(plain.get_output("seen")), 4.0, 1e-5, "the lift")
