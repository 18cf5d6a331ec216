extends SceneTree
## Times a frame of many heroes: `godot --headless --fixed-fps 60 --script bench.gd`.

const COUNT := 100
const FRAMES := 200
const SETTINGS := {
	"no rig": {"active": false},
	"crowd": {},
	"each alone": {"use_crowd": false},
	"crowd, no rays or body": {"ground_mask": 0, "root_motion_target": null},
	"crowd at LOD 2": {"lod": 2},
}


func _initialize() -> void:
	root.add_child(preload("terrain.gd").new())
	for label: String in SETTINGS:
		var heroes := Node3D.new()
		root.add_child(heroes)
		for index in COUNT:
			var hero: Node3D = preload("hero.tscn").instantiate()
			hero.position = Vector3(index % 10 * 2.0 - 10.0, 1.0, index / 5.0 - 10.0)
			var rig: KinerigModifier3D = hero.find_child("Kinerig")
			for property: String in SETTINGS[label]:
				rig.set(property, SETTINGS[label][property])
			rig.set_input("velocity", Vector3.BACK.rotated(Vector3.UP, index) * 1.3)
			heroes.add_child(hero)
		var times: Array[int] = []
		for frame in FRAMES:
			var start := Time.get_ticks_usec()
			await process_frame
			times.append(Time.get_ticks_usec() - start)
		times.sort()
		print("%s: %.1f µs for each character" % [label, times[FRAMES >> 1] / float(COUNT)])
		heroes.free()
	quit()
