"""Twists and pose-driven correctives, which Blender lacks. They are stored on the armature and run by the runtime."""

from typing import Any
from xml.etree.ElementTree import Element

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, FloatProperty, FloatVectorProperty, StringProperty
from mathutils import Matrix, Quaternion

from .rig_text import RIG_START, element, identifier, line, number, numbers, quaternion, wire


class KinerigKey(bpy.types.PropertyGroup):  # type: ignore[misc]
    """The driver's rotation from rest, and the helper's channels there."""

    __annotations__ = {
        "pose": FloatVectorProperty(size=4, subtype="QUATERNION"),
        "offset": FloatVectorProperty(size=3),
        "rotate": FloatVectorProperty(size=4, subtype="QUATERNION"),
        "scale": FloatVectorProperty(size=3),
    }


class KinerigHelper(bpy.types.PropertyGroup):  # type: ignore[misc]
    __annotations__ = {
        "kind": EnumProperty(items=[("TWIST", "Twist", ""), ("CORRECTIVE", "Corrective", "")]),
        "driver": StringProperty(name="Driver", description="The bone whose rotation is read"),
        "helper": StringProperty(name="Helper", description="The bone that is moved"),
        "roll": FloatProperty(name="Roll", description="Its share of the driver's roll", default=0.5),
        "bend": FloatProperty(name="Bend", description="Its share of the driver's bend"),
        "keys_": CollectionProperty(type=KinerigKey),
        "is_mirrored": BoolProperty(name="Mirrored", description="The other side does the same, mirrored"),
    }


def add_bone(armature: Any, name: str, parent: str | None, matrix: Any, length: float) -> str:
    """`matrix` is in the armature's space. Blender may choose another name, which is returned."""
    view_layer = bpy.context.view_layer
    active, mode = view_layer.objects.active, armature.mode
    view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    bone = armature.data.edit_bones.new(name)
    bone.tail = (0, length, 0)
    bone.matrix, bone.parent, name = matrix, armature.data.edit_bones[parent] if parent else None, bone.name
    bpy.ops.object.mode_set(mode=mode)
    view_layer.objects.active = active or armature
    return str(name)


def add(armature: Any, kind: str, driver: str, helper: str = "") -> Any:
    """Without a helper, one is made: a twist halfway along the driver's parent, or a corrective at the driver."""
    if not helper:
        bone = armature.data.bones[driver]
        base = bone.parent if kind == "TWIST" and bone.parent else bone
        matrix = base.matrix_local @ Matrix.Translation((0, base.length / 2 * (kind == "TWIST"), 0))
        helper = add_bone(armature, f"{kind.lower()}_{base.name}", base.name, matrix, base.length / 4)
    item = armature.kinerig_helpers.add()
    item.kind, item.driver, item.helper = kind, driver, helper
    return item


def add_key(armature: Any, item: Any) -> None:
    """Stores the present pose of the driver and the helper, in place of a key at the same pose."""
    driver, helper = (armature.pose.bones[name] for name in (item.driver, item.helper))
    rest = (driver.parent.bone.matrix_local.inverted() if driver.parent else Matrix()) @ driver.bone.matrix_local
    pose = ((driver.parent.matrix if driver.parent else Matrix()) @ rest).inverted_safe() @ driver.matrix
    offset, rotate, scale = helper.matrix_basis.decompose()
    if min(scale) <= 0:
        raise ValueError("the helper's scale must be positive")
    key = next((key for key in item.keys_ if _is_same(key.pose, pose.to_quaternion())), None) or item.keys_.add()
    key.pose, key.offset, key.rotate, key.scale = pose.to_quaternion(), offset, rotate, scale


def _is_same(a: Any, b: Any) -> bool:
    return bool(abs(a.dot(b)) > 0.99999)


def mirror(armature: Any, item: Any) -> None:
    """Makes the other side's helper bone, if that is missing."""
    bones, flip = armature.data.bones, bpy.utils.flip_name
    helper = bones[item.helper]
    for name in (item.driver, item.helper):
        if flip(name) == name:
            raise ValueError(f"`{name}` has no side in its name, such as .L")
    parent = flip(helper.parent.name) if helper.parent else None
    for name in filter(None, (flip(item.driver), parent)):
        if name not in bones:
            raise ValueError(f"the armature has no bone `{name}`")
    if flip(item.helper) not in bones:
        across = Matrix.Diagonal((-1, 1, 1, 1))
        add_bone(armature, flip(item.helper), parent, across @ helper.matrix_local @ across, helper.length)
    item.is_mirrored = True


def helper_bones(armature: Any) -> list[Any]:
    names = [item.helper for item in armature.kinerig_helpers]
    names += [bpy.utils.flip_name(item.helper) for item in armature.kinerig_helpers if item.is_mirrored]
    return [bone for bone in armature.pose.bones if bone.name in names]


def elements(armature: Any) -> list[Element]:
    found = []
    for item in armature.kinerig_helpers:
        name = identifier(f"{item.kind.lower()}.{item.helper}")
        parts = [element("source-rotate", id=name, joint=item.driver, aim="+y")]
        parts += _twist(armature, item, name) if item.kind == "TWIST" else _corrective(item, name)
        found += [element("mirror", *parts)] if item.is_mirrored else parts
    return found


def _twist(armature: Any, item: Any, source: str) -> list[Element]:
    roll = f"{wire(source, 'roll')} * {number(item.roll)}"
    bend: dict[str, Any] = {}
    driver, helper = (armature.data.bones.get(name) for name in (item.driver, item.helper))
    if item.bend and driver and helper:
        # The bend is about the driver's axes, which the helper need not share.
        turn = helper.matrix_local.to_quaternion().rotation_difference(driver.matrix_local.to_quaternion())
        axes = f"quat({quaternion(turn).replace(' ', ', ')})"
        bend = {"bend": f"{axes} * {wire(source, 'bend')} * inverse({axes})", "amount": item.bend}
    return [element("target-bend-roll", joint=item.helper, aim="+y", roll=roll, **bend)]


def _corrective(item: Any, source: str) -> list[Element]:
    keys = [(key.pose, key.offset, key.rotate, key.scale) for key in item.keys_]
    if not any(_is_same(key[0], Quaternion()) for key in keys):
        keys.insert(0, (Quaternion(), (0, 0, 0), Quaternion(), (1, 1, 1)))
    name = f"keys.{source}"
    ports = [element("in", name="pose", value=wire(source, "quat"))]
    ports += [element("out", name=n, type=t) for n, t in (("offset", "vec3"), ("rotate", "quat"), ("scale", "scale"))]
    ports += [
        element("key", pose=quaternion(pose), offset=numbers(offset), rotate=quaternion(rotate), scale=numbers(scale))
        for pose, offset, rotate, scale in keys
    ]
    return [
        element("rbf", *ports, id=name, blend="pose-weights"),
        element("target-translate", joint=item.helper, offset=wire(name, "offset")),
        element("target-rotate", joint=item.helper, quat=wire(name, "rotate")),
        element("target-scale", joint=item.helper, scale=wire(name, "scale")),
    ]


def rig_text(armature: Any) -> str:
    return "\n".join([f"{RIG_START}>", *(line(part, 1) for part in elements(armature)), "</rig>"])


def register() -> None:
    bpy.utils.register_class(KinerigKey)
    bpy.utils.register_class(KinerigHelper)
    bpy.types.Object.kinerig_helpers = CollectionProperty(type=KinerigHelper)


def unregister() -> None:
    del bpy.types.Object.kinerig_helpers
    bpy.utils.unregister_class(KinerigHelper)
    bpy.utils.unregister_class(KinerigKey)
