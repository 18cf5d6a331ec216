@tool
extends RefCounted
## Answers a rig's rays from Godot's physics.

var query := PhysicsRayQueryParameters3D.new()

var _space: RID


## Rays pass through the character's own body, and the bodies that it carries.
func attach(skeleton: Skeleton3D) -> void:
	_space = skeleton.get_world_3d().space
	var body: Node = skeleton
	while body and body is not PhysicsBody3D:
		body = body.get_parent()
	# A static body above the skeleton is more likely what it stands on.
	var top := body if body and body is not StaticBody3D else skeleton
	var own: Array[RID] = []
	for node: Node in [top] + top.find_children("*", "PhysicsBody3D", true, false):
		if node is PhysicsBody3D:
			own.append(node.get_rid())
	query.exclude = own


## The ground's normal and its distance, or null.
func cast(from: Vector3, to: Vector3) -> Variant:
	var state := PhysicsServer3D.space_get_direct_state(_space)
	if not state or from == to:
		return null
	query.from = from
	query.to = to
	var hit := state.intersect_ray(query)
	if hit.is_empty():
		return null
	var normal: Vector3 = hit.normal
	return Vector4(normal.x, normal.y, normal.z, from.distance_to(hit.position))
