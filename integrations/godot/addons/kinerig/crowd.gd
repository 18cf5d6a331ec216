@tool
extends RefCounted
## The characters that have one rig and equal models.
##
## Godot updates skeletons one by one, after all nodes have been processed. The first that is due in a frame runs the
## rig for all, and the others only show their results.

const Member := preload("member.gd")

var binding: KinerigBinding

## A set, in the order of joining.
var _members: Dictionary[Member, bool] = {}
var _joined := 0
var _joints: Dictionary[String, int] = {}
## These two have an item for physics frames, and one for idle frames.
var _crowds: Array[KinerigCrowd] = [null, null]
var _last_frames := PackedInt64Array([-1, -1])


func _init(bound: KinerigBinding, scene_names: PackedStringArray) -> void:
	binding = bound
	var items := binding.get_joints_of_items()
	for item in items.size():
		_joints[scene_names[item]] = items[item]
	var joints := binding.get_joints()
	for joint in range(joints.size() - 1, -1, -1):
		_joints[joints[joint]] = joint


func add(member: Member) -> void:
	_members[member] = true
	member.phase = _joined
	_joined = (_joined + 1) % (1 << 30)


func remove(member: Member) -> void:
	_members.erase(member)


func is_empty() -> bool:
	return _members.is_empty()


## By the rig's name for it or by Godot's. It is -1 if there is none.
func find_joint(joint: String) -> int:
	return _joints.get(joint, -1)


## Brings a member's results up to date. False if it is to show a frame whose events are for a later call.
func advance(member: Member, delta: float) -> bool:
	var skeleton := member.skeleton
	var mode := skeleton.modifier_callback_mode_process
	if mode != Skeleton3D.MODIFIER_CALLBACK_MODE_PROCESS_MANUAL:
		var is_physics := mode == Skeleton3D.MODIFIER_CALLBACK_MODE_PROCESS_PHYSICS
		var frame := Engine.get_physics_frames() if is_physics else Engine.get_process_frames()
		if _last_frames[mode] != frame and delta > 0.0 and member.can_join(mode):
			if (
				delta
				== (skeleton.get_physics_process_delta_time() if is_physics else skeleton.get_process_delta_time())
			):
				_run_together(mode, frame, delta)
		if member.pending_frame == frame:
			if delta > 0.0:
				member.pending_frame = -1
			return delta > 0.0
	if not member.own_crowd:
		member.own_crowd = binding.new_crowd()
	_run(member.own_crowd, [member], delta)
	return true


func _run_together(mode: Skeleton3D.ModifierCallbackModeProcess, frame: int, delta: float) -> void:
	_last_frames[mode] = frame
	var due: Array[Member] = []
	for member in _members:
		if member.can_join(mode):
			member.pending_frame = frame
			member.own_crowd = null
			due.append(member)
	if not _crowds[mode]:
		_crowds[mode] = binding.new_crowd()
	_run(_crowds[mode], due, delta)


func _run(crowd: KinerigCrowd, members: Array[Member], delta: float) -> void:
	var characters: Array[KinerigCharacter] = []
	for member in members:
		member.crowd_size = members.size()
		member.place_root(delta)
		characters.append(member.character)
	crowd.begin_frame(characters, delta)
	for member in members:
		if not member.is_interpolated:
			member.move_root(delta)
	crowd.finish_frame(characters)
	# An update that covers several frames has its root at their end until it is finished.
	for member in members:
		if member.is_interpolated:
			member.move_root(delta)
