extends SceneTree
## Runs each `test_…` method whose name contains the first argument after `--`.

const Suite := preload("suite.gd")
const SUITES: Array[GDScript] = [
	preload("test_results.gd"),
	preload("test_controls.gd"),
	preload("test_world.gd"),
	preload("test_crowd.gd"),
	preload("test_files.gd"),
]


func _initialize() -> void:
	await process_frame
	var only := "".join(OS.get_cmdline_user_args())
	var has_passed := true
	var count := 0
	for script in SUITES:
		for method in script.get_script_method_list():
			if method.name.begins_with("test_") and (only.is_empty() or only in method.name):
				var suite: Suite = script.new()
				root.add_child(suite)
				has_passed = await suite.run(method.name) and has_passed
				suite.free()
				count += 1
	if has_passed and count > 0:
		print("all passed")
	quit(0 if has_passed else 1)
