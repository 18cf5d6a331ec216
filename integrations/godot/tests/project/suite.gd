@tool
extends Node3D
## What the tests share. A test fails if a check does, or if it logs an error that it does not expect.

const ARM := "res://data/fixture/arm.gltf"
const STEP := 1.0 / 60.0

var _log := Log.new()
var _failures := PackedStringArray()


class Log:
	extends Logger
	var errors := PackedStringArray()

	func _log_error(
		_function: String,
		_file: String,
		_line: int,
		code: String,
		rationale: String,
		_editor_notify: bool,
		type: int,
		_backtraces: Array[ScriptBacktrace]
	) -> void:
		if type != ERROR_TYPE_WARNING:
			errors.append(code + rationale)


func run(test: String) -> bool:
	OS.add_logger(_log)
	await call(test)
	OS.remove_logger(_log)
	_failures.append_array(_log.errors)
	print("ok " if _failures.is_empty() else "FAILED ", test)
	for failure in _failures.slice(0, 20):
		print("    ", failure)
	return _failures.is_empty()


func check(is_true: bool, what: String) -> void:
	if not is_true:
		_failures.append(what)


func check_equal(found: Variant, expected: Variant, what: String) -> void:
	check(found == expected, "%s is %s, not %s" % [what, found, expected])


func check_near(found: Variant, expected: Variant, tolerance: float, what: String) -> void:
	var distance: float = absf(found - expected) if found is float else found.distance_to(expected)
	check(distance <= tolerance, "%s is %s, not %s" % [what, found, expected])


## Checks that an action logs one error with this text in it. The printed lines tell `run.py` to let it pass.
func check_error(action: Callable, text: String) -> void:
	OS.remove_logger(_log)
	var caught := Log.new()
	OS.add_logger(caught)
	print("expecting an error")
	await action.call()
	print("expected no more")
	OS.remove_logger(caught)
	OS.add_logger(_log)
	check(caught.errors.size() == 1 and text in caught.errors[0], "`%s` is not in %s" % [text, caught.errors])


func frames(count: int) -> void:
	for frame in count:
		await get_tree().process_frame


func write(path: String, text: String) -> void:
	FileAccess.open(path, FileAccess.WRITE).store_string(text)


func rig_of(body: String, path := "user://rig.xml") -> KinerigRig:
	write(path, '<rig version="2">%s</rig>' % body)
	var rig := KinerigRig.new()
	rig.file = path
	return rig


## Adds a model with a modifier that is not active yet if it is `manual`, and that then runs only by [method step].
func spawn(model: String, rig: KinerigRig, manual := true, parent: Node = self) -> KinerigModifier3D:
	return attach(load(model).instantiate(), rig, manual, parent)


func attach(scene: Node3D, rig: KinerigRig, manual := true, parent: Node = self) -> KinerigModifier3D:
	var skeleton: Skeleton3D = scene.find_children("*", "Skeleton3D")[0]
	var modifier := KinerigModifier3D.new()
	modifier.rig = rig
	modifier.random_seed = 0
	modifier.root_motion_target = scene
	if manual:
		modifier.active = false
		skeleton.modifier_callback_mode_process = Skeleton3D.MODIFIER_CALLBACK_MODE_PROCESS_MANUAL
	skeleton.add_child(modifier)
	parent.add_child(scene)
	return modifier


## Runs a frame at once, and gives each bone's transform in the world as the skin gets it.
func step(modifier: KinerigModifier3D, delta := STEP) -> Array[Transform3D]:
	var skeleton := modifier.get_skeleton()
	var bones: Array[Transform3D] = []
	var keep := func() -> void: bones.assign(bones_of(skeleton))
	modifier.active = true
	skeleton.skeleton_updated.connect(keep)
	skeleton.advance(delta)
	skeleton.set_bone_pose_scale(0, skeleton.get_bone_pose_scale(0))
	skeleton.notification(Skeleton3D.NOTIFICATION_UPDATE_SKELETON)
	skeleton.skeleton_updated.disconnect(keep)
	return bones


func bones_of(skeleton: Skeleton3D) -> Array[Transform3D]:
	var bones: Array[Transform3D] = []
	for bone in skeleton.get_bone_count():
		bones.append(skeleton.global_transform * skeleton.get_bone_global_pose(bone))
	return bones


func mesh_of(modifier: KinerigModifier3D) -> MeshInstance3D:
	return modifier.get_skeleton().find_children("*", "MeshInstance3D")[0]


func add_box(size: Vector3, centre: Vector3) -> StaticBody3D:
	var body := StaticBody3D.new()
	var collision := CollisionShape3D.new()
	collision.shape = BoxShape3D.new()
	collision.shape.size = size
	body.position = centre
	body.add_child(collision)
	add_child(body)
	return body
