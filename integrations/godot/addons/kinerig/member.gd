@tool
extends RefCounted
## One character of a crowd, and the tie between its root and its nodes.

## Root motion that rises or sinks faster than this, in metres a second, takes the place of falling.
const MIN_CLIMB_SPEED := 0.01

var character: KinerigCharacter
var skeleton: Skeleton3D
## The rig's model space, in the skeleton's.
var root_offset := Transform3D.IDENTITY
var import_scale := 1.0
## Called after each frame in the editor.
var previewed: Callable
## Whether the scene or the rig has changed since it was bound.
var is_stale := true
var must_teleport := false
var use_crowd := true
var is_asleep := false
var is_interpolated := false
var phase := 0
var crowd_size := 0
## The frame that its crowd has run for it, until it has shown that.
var pending_frame := -1
## Its working memory while it runs alone.
var own_crowd: KinerigCrowd

var _modifier: SkeletonModifier3D
var _earlier_modifiers: Array[SkeletonModifier3D] = []
var _is_on_main_thread := true
var _target: Node3D
var _moves_root := false
## Where the nodes were when the character's root last agreed with them.
var _agreed_root := Transform3D.IDENTITY
var _is_new := true


func begin(new_character: KinerigCharacter) -> void:
	character = new_character
	_agreed_root = Transform3D.IDENTITY
	_is_new = true


func attach(modifier: SkeletonModifier3D, binding: KinerigBinding, target: Node3D) -> void:
	skeleton = modifier.get_parent()
	root_offset = binding.get_root_offset()
	import_scale = binding.get_import_scale()
	own_crowd = null
	_modifier = modifier
	_target = target
	_moves_root = binding.moves_root()
	_earlier_modifiers.clear()
	for sibling in skeleton.get_children(true).slice(0, modifier.get_index(true)):
		if sibling is SkeletonModifier3D:
			_earlier_modifiers.append(sibling)
	var node: Node = skeleton
	while node and node.process_thread_group == Node.PROCESS_THREAD_GROUP_INHERIT:
		node = node.get_parent()
	_is_on_main_thread = not node


func get_root() -> Transform3D:
	return skeleton.global_transform * root_offset


## Whether it is due in this kind of frame, with a pose that is complete before its own skeleton is updated.
func can_join(mode: Skeleton3D.ModifierCallbackModeProcess) -> bool:
	if is_stale or not use_crowd or not _is_on_main_thread or not _modifier.active or Engine.is_editor_hint():
		return false
	for earlier in _earlier_modifiers:
		if earlier.active:
			return false
	return skeleton.modifier_callback_mode_process == mode and skeleton.can_process()


## Tells the character where the game has put it.
func place_root(delta: float) -> void:
	var root := get_root()
	# A game often places a character just after adding it.
	if must_teleport or (_is_new and root != _agreed_root):
		character.teleport(root)
	elif root != _agreed_root:
		character.set_root(root)
	_agreed_root = root
	_is_new = _is_new and delta <= 0.0
	must_teleport = false


## Moves the target by the frame's root motion, and tells the character where it really went.
func move_root(delta: float) -> void:
	if not _moves_root or is_asleep or delta <= 0.0:
		return
	if Engine.is_editor_hint():
		character.shift_origin(character.get_root().origin - _agreed_root.origin)
		previewed.call()
	elif _target is CharacterBody3D:
		_slide(_target)
		_agreed_root = get_root()
		character.set_root(_agreed_root)
	elif _target:
		_follow_root()
	else:
		character.set_root(_agreed_root)


## Goes on from a state that has been restored.
func resume() -> void:
	must_teleport = false
	_is_new = false
	if not is_stale:
		_follow_root()


func _follow_root() -> void:
	if _target:
		# From local transforms, so that no rounding of world coordinates builds up.
		var in_target := root_offset
		var node: Node = skeleton
		while node != _target:
			if node is Node3D:
				in_target = node.transform * in_target
			node = node.get_parent()
		_target.global_transform = character.get_root() * in_target.affine_inverse()
	_agreed_root = get_root() if _target else character.get_root()


func _slide(body: CharacterBody3D) -> void:
	# `move_and_slide` takes the engine's time step, whichever the skeleton was advanced by.
	var delta := (
		body.get_physics_process_delta_time() if Engine.is_in_physics_frame() else body.get_process_delta_time()
	)
	if delta <= 0.0:
		return
	var motion := character.get_root_motion()
	var body_in_root := _agreed_root.affine_inverse() * body.global_transform
	var velocity := _agreed_root.basis * (motion * body_in_root.origin - body_in_root.origin) / delta
	var turn := (body_in_root.basis.inverse() * motion.basis * body_in_root.basis).get_rotation_quaternion()
	body.quaternion = (body.quaternion * turn).normalized()
	var up := body.up_direction
	if body.motion_mode == CharacterBody3D.MOTION_MODE_GROUNDED and absf(velocity.dot(up)) < MIN_CLIMB_SPEED:
		velocity = velocity.slide(up) + body.velocity.project(up)
		if not body.is_on_floor():
			velocity += body.get_gravity() * delta
	body.velocity = velocity
	body.move_and_slide()
