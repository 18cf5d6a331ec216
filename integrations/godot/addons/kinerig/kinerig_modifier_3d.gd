@tool
class_name KinerigModifier3D
extends SkeletonModifier3D
## Runs a Kinerig rig on the parent [Skeleton3D].
##
## The rig's inputs are the properties [code]inputs/NAME[/code], its clip curves [code]curves/NAME[/code] and the
## weights of its stages [code]stages/NAME[/code]. All can be keyed. Modifiers with one rig on equal models run together
## as a crowd.

## An event of the rig has fired, [param time] seconds into the frame. It comes once the skeleton has been updated.
signal event_fired(event: StringName, time: float)
## The rig has been bound or reloaded, or has failed to: see [method get_errors].
signal rig_bound

enum PoseSource {
	ANIMATION,  ## The pose that Godot's animation and any earlier modifiers have left.
	REST,  ## The rest pose, so that the rig runs in place of Godot's animation.
}

const Clips := preload("clips.gd")
const Controls := preload("controls.gd")
const Crowd := preload("crowd.gd")
const Ground := preload("ground.gd")
const Member := preload("member.gd")
const Model := preload("model.gd")

## A rig stays bound to this many different models, also while no character uses them.
const KEPT_CROWDS := 16

## Rig XML, or a cooked [code].krig[/code] file.
@export var rig: KinerigRig:
	set(value):
		if rig:
			rig.changed.disconnect(refresh)
		rig = value
		if rig:
			rig.changed.connect(refresh)
		refresh()
## What each frame starts from.
@export var pose_source := PoseSource.ANIMATION:
	set(value):
		pose_source = value
		_configure()
## The ancestor that root motion moves. A [CharacterBody3D] slides along what it meets, and falls.
@export var root_motion_target: Node3D:
	set(value):
		root_motion_target = value
		refresh()
## The physics layers that feet stand on.
@export_flags_3d_physics var ground_mask := 1:
	set(value):
		ground_mask = value
		_configure()
## Whether the rig runs in the editor, where a character walks on the spot.
@export var preview := true

@export_group("Cost")
## Stages whose [code]lod[/code] is lower fade out and stop.
@export_range(0, 8, 1, "or_greater") var lod := 0:
	set(value):
		lod = maxi(value, 0)
		_configure()
## Runs the rig once in so many frames, and interpolates between.
@export_range(1, 255) var update_interval := 1:
	set(value):
		update_interval = clampi(value, 1, 255)
		_configure()
## Holds the pose and stops the clock.
@export var asleep := false:
	set(value):
		asleep = value
		_configure()
## Whether it may run in a crowd, which reads all its members when the first is due. Turn it off for a rider who follows
## another character's bone.
@export var use_crowd := true:
	set(value):
		use_crowd = value
		_configure()

@export_group("Model")
## The node that stands for the model's file. By default it is the root of the imported scene.
@export var model_root: Node3D:
	set(value):
		model_root = value
		refresh()
## Has the animations that rig XML plays by name. By default it is the model's own [AnimationPlayer].
@export var animations: AnimationMixer:
	set(value):
		animations = value
		refresh()
## The Root Scale that the model was imported with. At 0 a cooked rig finds it, and rig XML takes 1.
@export_range(0.0, 100.0, 0.001, "or_greater") var import_scale := 0.0:
	set(value):
		import_scale = value
		refresh()

@export_group("Replay")
## All of the character's randomness follows from this. At -1 it comes from the node's path, so no two blink in step.
@export var random_seed := -1:
	set(value):
		random_seed = value
		_apply_seed()
## Bytes in which to record the last frames, for [method get_recording].
@export_range(0, 1 << 30, 1, "suffix:B") var recording_bytes := 0:
	set(value):
		recording_bytes = clampi(value, 0, 1 << 30)
		refresh()

var _controls := Controls.new()
var _ground := Ground.new()
var _member := Member.new()
var _model: Model
var _crowd: Crowd
var _errors := PackedStringArray()
var _recorded_bytes := 0
var _is_showing := false
var _is_saving := false


func _notification(what: int) -> void:
	match what:
		NOTIFICATION_ENTER_TREE:
			set_process_internal(true)
			refresh()
		NOTIFICATION_READY:
			_bind_if_stale()
		NOTIFICATION_EXIT_TREE:
			_release()
			_member.is_stale = true
			if _crowd:
				_crowd.remove(_member)
		NOTIFICATION_INTERNAL_PROCESS:
			if _is_showing and not _is_running():
				_release()
				_member.must_teleport = true
			if rig and OS.is_debug_build():
				rig.watch()
		NOTIFICATION_EDITOR_PRE_SAVE:
			_is_saving = true
			_release()
		NOTIFICATION_EDITOR_POST_SAVE:
			_is_saving = false


func _process_modification_with_delta(delta: float) -> void:
	_bind_if_stale()
	if _member.is_stale or not _is_running() or _is_saving:
		return
	var has_advanced := _crowd.advance(_member, delta)
	_member.character.show(influence)
	_is_showing = true
	var events: Variant = _member.character.get_events() if has_advanced else null
	if events != null:
		for index in range(0, events.size(), 2):
			_emit_event.call_deferred(events[index], events[index + 1])


func _get_property_list() -> Array[Dictionary]:
	return _controls.list_properties()


func _set(property: StringName, value: Variant) -> bool:
	if not Controls.is_control(property):
		return false
	var is_unknown := _controls.is_unknown(property)
	_report(_controls.set_property(property, value))
	if is_unknown:
		update_configuration_warnings()
	return true


func _get(property: StringName) -> Variant:
	return _controls.get_value(property)


func _property_can_revert(property: StringName) -> bool:
	return Controls.is_control(property)


func _property_get_revert(property: StringName) -> Variant:
	return _controls.get_default(property)


func _get_configuration_warnings() -> PackedStringArray:
	if not rig:
		return ["Give it a rig: an XML or a .krig file."]
	var warnings := _errors + _controls.list_problems()
	if _crowd:
		warnings += _crowd.binding.get_warnings()
	var skeleton := get_skeleton()
	var is_threaded: bool = ProjectSettings.get_setting("physics/3d/run_on_separate_thread")
	var physics := Skeleton3D.MODIFIER_CALLBACK_MODE_PROCESS_PHYSICS
	if skeleton and is_threaded and skeleton.modifier_callback_mode_process != physics:
		warnings.append("Physics runs on its own thread, so set the skeleton's modifier callback mode to Physics.")
	return warnings


## Sets an input until it is set again. A choice takes an option's name, and an asset a cooked set of clips or the
## [JSON] of a take.
func set_input(input: StringName, value: Variant) -> void:
	_bind_if_stale()
	_report(_controls.set_value(Controls.property_of(input), value))


## What an input is set to.
func get_input(input: StringName) -> Variant:
	_bind_if_stale()
	return _controls.get_value(Controls.property_of(input))


## Fires a trigger in the next frame.
func fire(trigger: StringName) -> void:
	set_input(trigger, true)


## The last frame's value of an output, or null if the rig has none of this name.
func get_output(output: String) -> Variant:
	return _member.character.get_output(output) if _has_character() else null


## The states and actions that are active.
func get_states() -> PackedStringArray:
	return _member.character.get_states() if _has_character() else PackedStringArray()


## How the last frame moved the model, in the space that the model had before.
func get_root_motion() -> Transform3D:
	if not _has_character():
		return Transform3D.IDENTITY
	var motion := _member.character.get_root_motion()
	return Transform3D(motion.basis, motion.origin * _member.import_scale)


## Where a joint is in the world after the rig. It may be one that the rig adds, which is no bone.
func get_joint_transform(joint: String) -> Transform3D:
	var index := -1
	if _has_character():
		index = _crowd.find_joint(joint)
	if index < 0 or not is_inside_tree():
		_report("there is no joint `%s`" % joint)
		return Transform3D.IDENTITY
	var world := _member.get_root() * _member.character.get_joint_in_model(index)
	return world.scaled_local(Vector3.ONE / _member.import_scale)


## Call it when the character jumps to another place, so that hair and feet start afresh there.
func teleport() -> void:
	_member.must_teleport = true


## Call it as the game subtracts [param origin] from everything in the world. Position inputs move along.
func shift_origin(origin: Vector3) -> void:
	if _has_character():
		_member.character.shift_origin(origin)
		_controls.read_back()


## All that the character holds but its assets, for a saved game.
func snapshot() -> PackedByteArray:
	return _member.character.snapshot() if _has_character() else PackedByteArray()


## Goes back to a snapshot, and puts [member root_motion_target] where it was then. False if the snapshot is refused.
func restore(bytes: PackedByteArray) -> bool:
	var problem: String = _member.character.restore(bytes) if _has_character() else "no rig is running"
	_report(problem)
	if problem:
		return false
	_controls.read_back()
	_member.resume()
	_configure()
	return true


## The content of a [code].krec[/code] file, which Kinerig's editor replays. It needs [member recording_bytes].
func get_recording() -> PackedByteArray:
	return _member.character.get_recording() if _has_character() else PackedByteArray()


## Why the rig does not run, or why its last edit was not taken.
func get_errors() -> PackedStringArray:
	_bind_if_stale()
	return _errors


## How many characters ran together with this one in its last frame, itself included.
func get_crowd_size() -> int:
	return _member.crowd_size


## Looks at the scene again. Changes to the bones and to the skeleton's children do so by themselves.
func refresh() -> void:
	_member.is_stale = true
	_bind_if_stale.call_deferred()


func _has_character() -> bool:
	_bind_if_stale()
	return _member.character != null


func _is_running() -> bool:
	return active and _member.character and (preview or not Engine.is_editor_hint())


func _emit_event(event: StringName, time: float) -> void:
	event_fired.emit(event, time)


func _release() -> void:
	_is_showing = false
	if _member.character:
		_member.character.release()


func _report(problem: String) -> void:
	if problem:
		var has_path := is_inside_tree() and not Engine.is_editor_hint()
		push_error("%s: %s" % [str(get_path()) if has_path else str(name), problem])


func _bind_if_stale() -> void:
	if not _member.is_stale or not is_inside_tree() or not is_node_ready():
		return
	_member.is_stale = false
	_release()
	var skeleton := get_parent() as Skeleton3D
	var old_crowd := _crowd
	var old_errors := _errors
	_errors = []
	if old_crowd:
		old_crowd.remove(_member)
	if rig and skeleton:
		_bind(skeleton)
	else:
		_crowd = null
	if _crowd:
		_join(skeleton, old_crowd)
	else:
		_member.character = null
		_controls.attach(null, null)
	update_configuration_warnings()
	if _crowd != old_crowd or _errors != old_errors:
		notify_property_list_changed()
		rig_bound.emit()


## Finds the crowd for this rig and model. If the rig does not bind, the old one runs on while the model is the same.
func _bind(skeleton: Skeleton3D) -> void:
	var old_model := _model
	_model = Model.new(skeleton, model_root, old_model)
	for change: Signal in _model.list_changes():
		if not change.is_connected(refresh):
			change.connect(refresh)
	var description := _model.describe()
	description.import_scale = import_scale
	description.recordable = recording_bytes > 0
	var mixer := animations if is_instance_valid(animations) else _model.mixer
	var clips := Clips.find(mixer, rig.get_clip_names())
	var key := [description, clips]
	if not rig.crowds.has(key):
		_forget_unused_crowds()
		var bound: Variant = rig.bind(description, Clips.list_keys(clips, mixer, _model))
		rig.crowds[key] = Crowd.new(bound, _model.names) if bound is KinerigBinding else bound
		if not Engine.is_editor_hint():
			if bound is KinerigBinding:
				for warning: String in bound.get_warnings():
					push_warning(warning)
			else:
				_report("\n".join(bound))
	if rig.crowds[key] is Crowd:
		_crowd = rig.crowds[key]
		return
	_errors = rig.crowds[key]
	if not old_model or old_model.describe() != _model.describe():
		_crowd = null


func _forget_unused_crowds() -> void:
	if rig.crowds.size() < KEPT_CROWDS:
		return
	for key: Array in rig.crowds.keys():
		if rig.crowds[key] is not Crowd or rig.crowds[key].is_empty():
			rig.crowds.erase(key)


func _join(skeleton: Skeleton3D, old_crowd: Crowd) -> void:
	if not _member.character:
		_member.begin(_crowd.binding.new_character())
		_apply_seed()
	elif _crowd != old_crowd:
		_member.character.rebind(_crowd.binding)
	_member.character.attach(skeleton, _model.nodes, _model.meshes, _model.shape_counts)
	var target := root_motion_target if is_instance_valid(root_motion_target) else null
	if target and target != skeleton and not target.is_ancestor_of(skeleton):
		_errors = _errors + PackedStringArray(["The root motion target must be above the skeleton, and is ignored."])
		if not Engine.is_editor_hint():
			_report(_errors[-1])
		target = null
	_member.attach(self, _crowd.binding, target)
	_ground.attach(skeleton)
	_crowd.add(_member)
	if _crowd != old_crowd:
		_controls.attach(_crowd.binding, _member.character)
		if not Engine.is_editor_hint():
			for problem in _controls.list_problems():
				_report(problem)
	if _crowd != old_crowd or recording_bytes != _recorded_bytes:
		_recorded_bytes = recording_bytes
		_report(_member.character.record(recording_bytes) if recording_bytes > 0 else "")
	_member.previewed = _controls.push_positions
	_configure()


func _configure() -> void:
	if not _member or not _member.character:
		return
	_ground.query.collision_mask = ground_mask
	_member.use_crowd = use_crowd
	_member.is_asleep = asleep
	_member.is_interpolated = update_interval > 1
	var character := _member.character
	character.ground = _ground.cast if ground_mask != 0 else Callable()
	character.reads_pose = pose_source == PoseSource.ANIMATION
	character.set_detail(lod, update_interval, _member.phase, asleep)


func _apply_seed() -> void:
	if _member and _member.character and (random_seed != -1 or is_inside_tree()):
		_member.character.set_seed(random_seed if random_seed != -1 else String(get_path()).hash())
