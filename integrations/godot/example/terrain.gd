@tool
extends StaticBody3D
## Rolling ground with a collision mesh.

const CELLS := 96
const CELL_SIZE := 0.5


static func height_at(x: float, z: float) -> float:
	return 0.55 * sin(0.45 * x) * cos(0.35 * z) + 0.22 * sin(0.9 * z + 0.6 * x) + 0.05 * sin(2.3 * x) * sin(1.9 * z)


func _ready() -> void:
	var surface := SurfaceTool.new()
	surface.begin(Mesh.PRIMITIVE_TRIANGLES)
	surface.set_smooth_group(-1)
	for row in CELLS:
		for column in CELLS:
			surface.set_color(Color(0.36, 0.5, 0.3) if (row + column) % 2 else Color(0.39, 0.53, 0.32))
			for corner: Vector2i in [
				Vector2i(0, 0), Vector2i(1, 0), Vector2i(1, 1), Vector2i(0, 0), Vector2i(1, 1), Vector2i(0, 1)
			]:
				var point := (Vector2(column, row) + Vector2(corner) - Vector2.ONE * CELLS / 2.0) * CELL_SIZE
				surface.add_vertex(Vector3(point.x, height_at(point.x, point.y), point.y))
	surface.generate_normals()
	var material := StandardMaterial3D.new()
	material.vertex_color_use_as_albedo = true
	material.vertex_color_is_srgb = true
	surface.set_material(material)

	var instance := MeshInstance3D.new()
	instance.mesh = surface.commit()
	add_child(instance)
	var collision := CollisionShape3D.new()
	collision.shape = instance.mesh.create_trimesh_shape()
	add_child(collision)
