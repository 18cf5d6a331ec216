@tool
extends RefCounted
## Godot's animations, as the clips that rig XML plays by name.

const Model := preload("model.gd")

const CHANNELS := {
	Animation.TYPE_POSITION_3D: "position",
	Animation.TYPE_ROTATION_3D: "rotation",
	Animation.TYPE_SCALE_3D: "scale",
	Animation.TYPE_BLEND_SHAPE: "morph",
}
## Samples a second, of a track that is neither linear nor stepped.
const SAMPLE_RATE := 120.0


## The animation for each name that has one. The importer drops `loop` from a name, and changes its punctuation.
static func find(mixer: AnimationMixer, names: PackedStringArray) -> Dictionary:
	var found := {}
	for name in names if mixer else PackedStringArray():
		if mixer.has_animation(name):
			found[name] = mixer.get_animation(name)
			continue
		for own in mixer.get_animation_list():
			if _plain(own.get_file()) == _plain(name):
				found[name] = mixer.get_animation(own)
	return found


## For each clip, the keys of those tracks that move the model.
static func list_keys(clips: Dictionary, mixer: AnimationMixer, model: Model) -> Dictionary:
	var listed := {}
	for name: String in clips:
		var animation: Animation = clips[name]
		var root := mixer.get_node_or_null(mixer.root_node)
		listed[name] = []
		for track in animation.get_track_count() if root else 0:
			var item := _find_item(animation, track, root, model)
			if item >= 0 and animation.track_is_enabled(track) and animation.track_get_key_count(track) > 0:
				listed[name].append(_list_track(animation, track, item, model))
	return listed


static func _plain(name: String) -> String:
	return RegEx.create_from_string("^(loop|cycle)|(loop|cycle)$|[\\s_.:/,@%\\[\\-]").sub(name.to_lower(), "", true)


## A track's index among the model's joints or morphs, or -1.
static func _find_item(animation: Animation, track: int, root: Node, model: Model) -> int:
	var path := animation.track_get_path(track)
	var node := root.get_node_or_null(NodePath(path.get_concatenated_names()))
	if not node or not CHANNELS.has(animation.track_get_type(track)):
		return -1
	if path.get_subname_count() == 0:
		return model.nodes.find(node)
	if animation.track_get_type(track) == Animation.TYPE_BLEND_SHAPE:
		return model.find_morph(node, path.get_concatenated_subnames())
	var bone := model.skeleton.find_bone(path.get_concatenated_subnames()) if node == model.skeleton else -1
	return model.first_bone + bone if bone >= 0 else -1


static func _list_track(animation: Animation, track: int, item: int, model: Model) -> Dictionary:
	var channel: String = CHANNELS[animation.track_get_type(track)]
	var bone := -1 if channel == "morph" else model.bones[item]
	var interpolation := animation.track_get_interpolation_type(track)
	var times := PackedFloat32Array()
	var keys := []
	if interpolation in [Animation.INTERPOLATION_LINEAR, Animation.INTERPOLATION_NEAREST]:
		for key in animation.track_get_key_count(track):
			if animation.track_get_key_time(track, key) < animation.length + 0.5 / SAMPLE_RATE:
				times.append(animation.track_get_key_time(track, key))
				keys.append(animation.track_get_key_value(track, key))
	else:
		for sample in ceili(animation.length * SAMPLE_RATE):
			times.append(sample / SAMPLE_RATE)
			keys.append(_sample(animation, track, times[-1]))
	if times.is_empty() or times[-1] < animation.length - 1e-4:
		times.append(animation.length)
		keys.append(_sample(animation, track, animation.length))

	var values := PackedFloat32Array()
	for key: Variant in keys:
		if key is Quaternion:
			values.append_array([key.x, key.y, key.z, key.w])
		elif key is Vector3:
			var vector: Vector3 = key * (model.skeleton.motion_scale if channel == "position" and bone >= 0 else 1.0)
			values.append_array([vector.x, vector.y, vector.z])
		else:
			values.append(key)
	var steps := interpolation == Animation.INTERPOLATION_NEAREST
	return {"channel": channel, "item": item, "bone": bone, "steps": steps, "times": times, "values": values}


static func _sample(animation: Animation, track: int, time: float) -> Variant:
	match animation.track_get_type(track):
		Animation.TYPE_POSITION_3D:
			return animation.position_track_interpolate(track, time)
		Animation.TYPE_ROTATION_3D:
			return animation.rotation_track_interpolate(track, time)
		Animation.TYPE_SCALE_3D:
			return animation.scale_track_interpolate(track, time)
	return animation.blend_shape_track_interpolate(track, time)
