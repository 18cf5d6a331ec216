extends "suite.gd"
## Loading and reloading.


func test_a_saved_include_reloads_and_state_stays() -> void:
	write("user://part.xml", '<rig version="2"><output name="y" value="x + 1"/></rig>')
	var rig := rig_of('<input name="x"/><include src="part.xml"/><output name="clock" value="time"/>')
	var modifier := spawn(ARM, rig, false)
	modifier.set_input("x", 10.0)
	await frames(10)
	write("user://part.xml", '<rig version="2"><output name="y" value="x + 2"/></rig>')
	await modifier.rig_bound
	await frames(2)
	check_equal(modifier.get_output("y"), 12.0, "the edited output")
	check(modifier.get_output("clock") > 10.0 * STEP, "the clock runs on")


func test_a_broken_edit_is_a_warning_and_the_old_rig_runs_on() -> void:
	var rig := rig_of('<output name="clock" value="time"/>')
	var modifier := spawn(ARM, rig)
	check_equal(modifier._get_configuration_warnings(), PackedStringArray(), "the warnings")
	for body: String in ['<source-rotate id="a" joint="hnad"/>', "<unclosed", '<include src="none.xml"/>']:
		write(rig.file, '<rig version="2">%s</rig>' % body)
		rig.reload_if_changed()
		var before: float = modifier._member.character.get_output("clock")
		await check_error(step.bind(modifier), "rig.xml:1")
		check("rig.xml:1" in "".join(modifier._get_configuration_warnings()), "the warning has the place")
		check_near(modifier.get_output("clock"), before + STEP, 1e-6, "the old rig's clock")
	write("user://none.xml", '<rig version="2"><output name="y" value="3"/></rig>')
	rig.reload_if_changed()
	step(modifier)
	DirAccess.remove_absolute("user://none.xml")
	check_equal(modifier.get_output("y"), 3.0, "the output of the file that was missing")
	check_equal(modifier.get_errors(), PackedStringArray(), "the errors")


func test_a_damaged_file_is_an_error_and_inputs_are_kept() -> void:
	FileAccess.open("user://cut.krig", FileAccess.WRITE).store_buffer(
		FileAccess.get_file_as_bytes("res://hero.krig").slice(0, 999)
	)
	var modifier := spawn("res://character.glb", null)
	modifier.rig = load("user://cut.krig")
	await check_error(modifier.set_input.bind("reach", 0.5), "cut.krig")
	check_equal(step(modifier), bones_of(modifier.get_skeleton()), "the pose")
	modifier.rig = load("res://hero.krig")
	check_equal(modifier.get_input("reach"), 0.5, "the input")


func test_a_rig_follows_its_file_when_the_editor_moves_it() -> void:
	var modifier := spawn(ARM, rig_of('<output name="y" value="1"/>', "user://old.xml"))
	DirAccess.rename_absolute("user://old.xml", "user://new.xml")
	modifier.rig.take_over_path("user://new.xml")
	modifier.rig.reload_if_changed()
	check_equal(modifier.get_errors(), PackedStringArray(), "the errors")


func test_other_xml_is_no_rig() -> void:
	write("user://other.xml", '<?xml version="1.0"?><!-- <rig> --><map/>')
	write("user://rig.xml", '<?xml version="1.0"?><!-- <map> --><rig version="2"/>')
	check(not ResourceLoader.exists("user://other.xml") and ResourceLoader.exists("user://rig.xml"), "only a rig loads")
