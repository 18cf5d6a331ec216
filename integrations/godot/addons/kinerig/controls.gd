@tool
extends RefCounted
## A rig's inputs, clip curves and stage weights, as properties. Values that are set outlast a rig that fails to bind.


class Entry:
	var index: int
	## `stage`, or one of the kinds of `KinerigBinding.get_inputs`.
	var kind: String
	var default: Variant
	var options: PackedStringArray
	## The last frame in which a trigger's property was set to true.
	var held_frame := -2


var _character: KinerigCharacter
var _controls: Dictionary[StringName, Entry] = {}
## Those that differ from their defaults, or that the rig does not have.
var _values: Dictionary[StringName, Variant] = {}
var _problems: Dictionary[StringName, String] = {}


static func is_control(property: StringName) -> bool:
	return property.begins_with("inputs/") or property.begins_with("curves/") or property.begins_with("stages/")


static func property_of(input: StringName) -> StringName:
	return "inputs/" + input


## Gives a character all that has been set. Both are null while no rig runs.
func attach(binding: KinerigBinding, character: KinerigCharacter) -> void:
	_character = character
	_controls.clear()
	_problems.clear()
	if not binding:
		return
	var inputs := binding.get_inputs()
	for index in inputs.size():
		var input := inputs[index]
		var default: Variant = null if input.kind == "asset" else input.default
		if input.kind == "choice":
			default = input.options[int(default)]
		var group := "curves/" if input.kind == "curve" else "inputs/"
		_add(group + input.name, index, input.kind, default).options = input.options
	var stages := binding.get_stages()
	for index in stages.size():
		if stages[index]:
			_add("stages/" + stages[index], index, "stage", 1.0)
	for property: StringName in _values.keys():
		var problem := _push(property, _values[property])
		if problem:
			_problems[property] = problem
		elif _controls[property].kind == "trigger":
			_values.erase(property)


func list_properties() -> Array[Dictionary]:
	# A group with no name ends the one that the node's last export is in.
	var properties: Array[Dictionary] = [{"name": "", "type": TYPE_NIL, "usage": PROPERTY_USAGE_GROUP}]
	for property in _controls:
		var control := _controls[property]
		var usage := PROPERTY_USAGE_DEFAULT if _values.has(property) else PROPERTY_USAGE_EDITOR
		var entry := {"name": property, "type": typeof(control.default), "usage": usage}
		match control.kind:
			"stage":
				entry.merge({"hint": PROPERTY_HINT_RANGE, "hint_string": "0,1,0.001"})
			"choice":
				entry.merge({"hint": PROPERTY_HINT_ENUM, "hint_string": ",".join(control.options)})
			"asset":
				entry.merge({"hint": PROPERTY_HINT_RESOURCE_TYPE, "hint_string": "KinerigRig,JSON"})
				entry.type = TYPE_OBJECT
		properties.append(entry)
	for property in _values:
		if not _controls.has(property):
			properties.append({"name": property, "type": typeof(_values[property]), "usage": PROPERTY_USAGE_DEFAULT})
	return properties


## What is wrong with the values that were set before this rig was bound.
func list_problems() -> PackedStringArray:
	return PackedStringArray(_problems.values())


func is_unknown(property: StringName) -> bool:
	return _problems.has(property)


func get_default(property: StringName) -> Variant:
	return _controls[property].default if _controls.has(property) else null


func get_value(property: StringName) -> Variant:
	return _values.get(property, get_default(property))


## Like [method set_value], but a trigger that an animation holds at true for several frames fires only once.
func set_property(property: StringName, value: Variant) -> String:
	var control: Entry = _controls.get(property)
	if control and control.kind == "trigger" and value is bool:
		var frame := Engine.get_physics_frames() if Engine.is_in_physics_frame() else Engine.get_process_frames()
		var is_held := frame - control.held_frame in [0, 1]
		control.held_frame = frame if value else -2
		if is_held or not value:
			return ""
	return set_value(property, value)


## Gives the cause if it is refused, or "". Null means the default.
func set_value(property: StringName, value: Variant) -> String:
	var control: Entry = _controls.get(property)
	if not control and (not _character or (value == null and _values.has(property))):
		_store(property, value, null)
		return ""
	if control and value == null:
		value = control.default
	var problem := _push(property, value)
	if problem:
		return problem
	_store(property, control.default if control.kind == "trigger" else _read(control, value), control.default)
	return ""


## Takes the values that the character has, after it has changed them itself.
func read_back() -> void:
	for property in _controls:
		var control := _controls[property]
		if control.kind == "stage":
			_store(property, _character.get_stage_weight(control.index), control.default)
		elif control.kind not in ["asset", "trigger"]:
			_store(property, _read(control, _character.get_input(control.index)), control.default)


## Sets the position inputs again, after a shift of the origin that they should not follow.
func push_positions() -> void:
	for property in _controls:
		if _controls[property].kind == "position":
			_push(property, get_value(property))


func _add(property: StringName, index: int, kind: String, default: Variant) -> Entry:
	var control := Entry.new()
	control.index = index
	control.kind = kind
	control.default = default
	_controls[property] = control
	return control


func _store(property: StringName, value: Variant, default: Variant) -> void:
	_problems.erase(property)
	if typeof(value) == typeof(default) and value == default:
		_values.erase(property)
	else:
		_values[property] = value


## A value that the character has taken, in its property's type.
func _read(control: Entry, value: Variant) -> Variant:
	if control.kind == "choice" and (value is int or value is float):
		return control.options[int(value)] if is_finite(value) else control.default
	return value if control.kind == "asset" else type_convert(value, typeof(control.default))


func _push(property: StringName, value: Variant) -> String:
	var control: Entry = _controls.get(property)
	if not control:
		return "the rig has no `%s`, but has: %s" % [property, ", ".join(_controls.keys())]
	if control.kind == "asset":
		return _push_asset(property, control.index, value)
	if control.kind == "stage" and (value is float or value is int):
		return _character.set_stage_weight(control.index, value)
	var is_option := control.kind == "choice" and (value is String or value is StringName)
	if (
		control.kind != "stage"
		and _character.set_input(control.index, control.options.find(value) if is_option else value)
	):
		return ""
	if control.kind == "choice":
		return "`%s` takes one of %s, not `%s`" % [property, ", ".join(control.options), value]
	return "`%s` takes a %s, not a %s" % [property, type_string(typeof(control.default)), type_string(typeof(value))]


func _push_asset(property: StringName, index: int, value: Variant) -> String:
	if value == null:
		return _character.clear_asset(index)
	if value is KinerigRig:
		return _character.set_clips(index, value)
	if value is not JSON:
		return "`%s` takes a cooked set of clips, or a take's JSON" % property
	var path: String = value.resource_path
	if FileAccess.file_exists(path) and path.ends_with(".json"):
		return _character.set_take(index, path, FileAccess.get_file_as_string(path))
	return _character.set_take(index, property, JSON.stringify(value.data, "", false, true))
