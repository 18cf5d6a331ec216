@tool
extends RefCounted
## The joints and morphs of a scene, as the model's file had them before Godot split it into bones and nodes.

## In place of a bone's index: a node between the model's root and the skeleton, and a node that hangs on a bone.
const ABOVE := -1
const ATTACHED := -2

var skeleton: Skeleton3D
## The model's own player, if it has one.
var mixer: AnimationMixer
## These have an item for each node above the skeleton, then for each bone, and then for each attached node.
var names := PackedStringArray()
var parents := PackedInt32Array()
var bones := PackedInt32Array()
var rests: Array[Transform3D] = []
var nodes: Array = []
var first_bone := 0
## The bones that the importer has given a `_2`, since a node had their name.
var numbered := PackedInt32Array()
var meshes: Array = []
var shape_counts := PackedInt32Array()
var morphs := PackedStringArray()
var fallback_morph_names := PackedStringArray()

var _old_rests: Dictionary[int, Transform3D] = {}
var _node_rests: Dictionary[int, Transform3D] = {}
var _all_meshes: Array[MeshInstance3D] = []


## Nodes keep the rests that they had in `old`, since they may have been animated meanwhile.
func _init(of: Skeleton3D, root: Node3D, old: RefCounted) -> void:
	skeleton = of
	if old and not Engine.is_editor_hint():
		_old_rests = old._node_rests
	if not is_instance_valid(root) or not (root == skeleton or root.is_ancestor_of(skeleton)):
		root = _find_root()
	_add_nodes_above(root)
	first_bone = names.size()
	for bone in skeleton.get_bone_count():
		var parent := skeleton.get_bone_parent(bone)
		_add(skeleton.get_bone_name(bone), first_bone + parent, bone, skeleton.get_bone_rest(bone), null)
		var stem := names[-1].trim_suffix("_2")
		if stem != names[-1] and skeleton.find_bone(stem) < 0 and skeleton.find_bone(stem + "_1") < 0:
			if root.find_child(stem.validate_node_name()):
				numbered.append(first_bone + bone)
	if _is_imported(root):
		for child in skeleton.get_children():
			if child is BoneAttachment3D and child.owner == root and child.bone_idx >= 0:
				_add_attached(child, first_bone + child.bone_idx, root)
	_add_meshes(root)
	if not mixer and skeleton.owner:
		_find_mixer_above(root)


## Equal models have equal descriptions.
func describe() -> Dictionary:
	return {
		"names": names,
		"parents": parents,
		"bones": bones,
		"rests": rests,
		"numbered": numbered,
		"morphs": morphs,
		"fallback_morph_names": fallback_morph_names,
	}


## The signals after which the description may be another.
func list_changes() -> Array[Signal]:
	var changes: Array[Signal] = [skeleton.bone_list_changed, skeleton.rest_updated, skeleton.child_order_changed]
	for mesh in _all_meshes:
		changes.append(mesh.property_list_changed)
	return changes


## The index of a mesh's blend shape among the morphs, or -1.
func find_morph(mesh: Node, shape: StringName) -> int:
	var first := 0
	for index in meshes.size():
		if meshes[index] == mesh:
			var own: int = mesh.find_blend_shape_by_name(shape)
			return first + own if own >= 0 else -1
		first += shape_counts[index]
	return -1


## Whether a node is the root of a model's file, or of a scene that inherits from one.
static func _is_imported(node: Node) -> bool:
	var path := node.scene_file_path
	if path.is_empty():
		# What `GLTFDocument` makes while a game runs has no file, but owns its nodes.
		return not Engine.is_editor_hint() and node.get_class() == "Node3D" and not node.get_script() and not node.owner
	if path.get_extension() not in ["tscn", "scn"]:
		return true
	var state := (load(path) as PackedScene).get_state().get_base_scene_state() if ResourceLoader.exists(path) else null
	while state and state.get_path().get_extension() in ["tscn", "scn"]:
		state = state.get_base_scene_state()
	return state != null


func _find_root() -> Node3D:
	var scene := skeleton.owner as Node3D
	if scene and _is_imported(scene):
		return scene
	# In a scene of the game's own, only a node that scales or tilts the skeleton is sure to be part of the model.
	var root: Node3D = skeleton
	var node: Node3D = skeleton
	while node != scene and node.get_parent() is Node3D and (node == skeleton or node.get_class() == "Node3D"):
		if not node.basis.y.is_equal_approx(Vector3.UP):
			root = node.get_parent()
		node = node.get_parent()
	return root


func _add_nodes_above(root: Node3D) -> void:
	var chain: Array[Node3D] = []
	var node: Node = skeleton
	while node != root:
		if node is Node3D and (node != skeleton or _rest_of(node) != Transform3D.IDENTITY):
			chain.push_front(node)
		node = node.get_parent()
	for above in chain:
		_add(above.name, names.size() - 1, ABOVE, _rest_of(above), above)


func _add_attached(holder: Node, parent: int, root: Node3D) -> void:
	for child in holder.get_children():
		if child is Node3D and child.owner == root and child is not Skeleton3D:
			_add(child.name, parent, ATTACHED, _rest_of(child), child)
			_add_attached(child, names.size() - 1, root)


func _add_meshes(node: Node) -> void:
	if node is Skeleton3D and node != skeleton and not node.is_ancestor_of(skeleton):
		return
	if node is AnimationPlayer and not mixer:
		mixer = node
	if node is MeshInstance3D:
		_all_meshes.append(node)
		var mesh := node.mesh as ArrayMesh
		if mesh and mesh.get_blend_shape_count() > 0:
			meshes.append(node)
			shape_counts.append(mesh.get_blend_shape_count())
			for shape in mesh.get_blend_shape_count():
				morphs.append(mesh.get_blend_shape_name(shape))
				fallback_morph_names.append("%s_%d" % [node.name, shape] if morphs[-1] == "morph_%d" % shape else "")
	for child in node.get_children():
		_add_meshes(child)


func _find_mixer_above(node: Node) -> void:
	while not mixer and skeleton.owner.is_ancestor_of(node):
		node = node.get_parent()
		for child in node.get_children():
			if child is AnimationPlayer and not mixer:
				mixer = child


func _rest_of(node: Node3D) -> Transform3D:
	var id := node.get_instance_id()
	_node_rests[id] = _old_rests.get(id, node.transform)
	return _node_rests[id]


func _add(name: String, parent: int, bone: int, rest: Transform3D, node: Node3D) -> void:
	names.append(name)
	parents.append(parent)
	bones.append(bone)
	rests.append(rest)
	nodes.append(node)
