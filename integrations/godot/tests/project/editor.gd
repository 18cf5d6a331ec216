@tool
extends "suite.gd"
## Runs when the editor opens its scene, and quits.


func _ready() -> void:
	if Engine.is_editor_hint():
		await frames(10)
		var has_passed := await run("test_the_editor_previews_and_saves_nothing_of_it")
		print("all passed" if has_passed else "")
		get_tree().quit()


func test_the_editor_previews_and_saves_nothing_of_it() -> void:
	var hero: CharacterBody3D = $Hero
	var modifier: KinerigModifier3D = hero.find_child("Kinerig")
	var skeleton := modifier.get_skeleton()
	check_equal(modifier._get_configuration_warnings(), PackedStringArray(), "the warnings")
	var toe := skeleton.find_bone("toe.L")
	var places := []
	skeleton.skeleton_updated.connect(func() -> void: places.append(skeleton.get_bone_global_pose(toe).origin.z))
	modifier.set("inputs/velocity", Vector3(0, 0, 1.3))
	modifier.fire("speak")
	await frames(120)
	check(places.max() - places.min() > 0.4, "the toe swings")
	check_equal(hero.transform, Transform3D.IDENTITY, "the body's transform")

	EditorInterface.save_scene_as("res://tests/saved.tscn", false)
	var text := FileAccess.get_file_as_string("res://tests/saved.tscn")
	check("inputs/velocity" in text and "blend_shapes" not in text and "bones/" not in text, text)

	modifier.rig = rig_of('<input name="velocity" type="direction"/><source-rotate id="a" joint="hnad.L"/>')
	await frames(2)
	check("hnad.L" in "".join(modifier._get_configuration_warnings()), "an error is a warning of the node")
	write(modifier.rig.file, '<rig version="2"><input name="velocity" type="direction"/><input name="added"/></rig>')
	await modifier.rig_bound
	check_equal(modifier.get("inputs/added"), 0.0, "an input of the saved rig")
	check_equal(modifier._get_configuration_warnings(), PackedStringArray(), "the warnings")
