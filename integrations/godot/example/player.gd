extends Node3D
## Steers the hero, who strolls in a circle until a key is pressed, and follows with the camera.

const WALK_SPEED := 1.3
const RUN_SPEED := 3.5
const CIRCLE_RADIUS := 7.0
const CAMERA_OFFSET := Vector3(2.0, 1.5, 2.6)

var _is_strolling := true
var _focus := Vector3.ZERO

@onready var _hero: CharacterBody3D = $Hero
@onready var _rig: KinerigModifier3D = $Hero.find_child("Kinerig")
@onready var _camera: Camera3D = $Camera


func _ready() -> void:
	_rig.event_fired.connect(func(event: StringName, _time: float) -> void: print(event))
	_focus = _hero.position


func _process(delta: float) -> void:
	var stick := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	_is_strolling = _is_strolling and stick == Vector2.ZERO
	var direction := Vector3(stick.x, 0.0, stick.y).rotated(Vector3.UP, _camera.rotation.y)
	if _is_strolling:
		var inwards := Vector3(CIRCLE_RADIUS, 0.0, 0.0) - _hero.position.slide(Vector3.UP)
		direction = (inwards.cross(Vector3.UP) + inwards * (inwards.length() / CIRCLE_RADIUS - 1.0)).normalized()
	_rig.set_input("velocity", direction * (RUN_SPEED if Input.is_key_pressed(KEY_SHIFT) else WALK_SPEED))
	_rig.set_input("look", _camera.position)
	if Input.is_action_just_pressed("ui_select"):
		_rig.fire("wave")
		_rig.fire("speak")

	_focus = _focus.lerp(_hero.position, 1.0 - exp(-6.0 * delta))
	_camera.look_at_from_position(_focus + CAMERA_OFFSET, _focus + Vector3.UP * 0.9)
