"""A bone's constraint as operators."""

from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element

from mathutils import Euler, Matrix

from .drivers import Drivers, swing_twist
from .properties import Property
from .report import Unsupported
from .rig_text import axes, element, identifier, number, numbers, wire
from .spaces import Attributes, euler_order, is_bone

LIMITS = ("LIMIT_LOCATION", "LIMIT_ROTATION", "LIMIT_SCALE")


def _per_axis(constraint: Any, name: str) -> list[Any]:
    """A setting for x, y and z, whose name has `{}` for the axis."""
    return [getattr(constraint, name.format(axis)) for axis in "xyz"]


def _aim(c: Any) -> str:
    return ("-" if "NEGATIVE" in c.track_axis else "+") + str(c.track_axis[-1].lower())


def _copy_axes(c: Any) -> Attributes:
    return {"axes": axes(_per_axis(c, "use_{}")), "invert": axes(_per_axis(c, "invert_{}"))}


def _bounds(c: Any) -> Attributes:
    def side(name: str, unbounded: float) -> str:
        pairs = zip(_per_axis(c, f"use_{name}_{{}}"), _per_axis(c, f"{name}_{{}}"), strict=True)
        return numbers(bound if is_used else unbounded for is_used, bound in pairs)

    return {"min": side("min", -1e30), "max": side("max", 1e30)}


def _limit_rotation(c: Any, bone: Any) -> Attributes:
    low, high = _per_axis(c, "min_{}"), _per_axis(c, "max_{}")
    if not c.use_legacy_behavior:
        high = list(map(max, low, high))
    settings = {"axes": axes(_per_axis(c, "use_limit_{}")), "order": euler_order(bone, c.euler_order)}
    return {"min": numbers(low), "max": numbers(high), **settings, "wrap": not c.use_legacy_behavior}


def _stretch(c: Any, _: Any) -> Attributes:
    return {
        "length": c.rest_length,
        "bulge": c.bulge,
        "min_bulge": c.bulge_min if c.use_bulge_min else None,
        "max_bulge": c.bulge_max if c.use_bulge_max else None,
        "smooth": c.bulge_smooth,
        "volume": {"VOLUME_XZX": "xz", "VOLUME_X": "x", "VOLUME_Z": "z", "NO_VOLUME": "none"}[c.volume],
        "keep": {"PLANE_X": "x", "PLANE_Z": "z", "SWING_Y": "swing"}[c.keep_axis],
    }


def _copy_scale(c: Any, _: Any) -> Attributes:
    mix = ("add" if c.use_add else "multiply") if c.use_offset else "replace"
    return {"axes": axes(_per_axis(c, "use_{}")), "power": c.power, "uniform": c.use_make_uniform, "mix": mix}


# The operator's name, and its settings from the constraint and its bone.
_SETTINGS: dict[str, tuple[str, Callable[[Any, Any], Attributes]]] = {
    "COPY_LOCATION": ("copy-location", lambda c, _: {**_copy_axes(c), "mix": "add" if c.use_offset else "replace"}),
    "COPY_ROTATION": (
        "copy-rotation",
        lambda c, bone: {**_copy_axes(c), "order": euler_order(bone, c.euler_order), "mix": c.mix_mode.lower()},
    ),
    "COPY_SCALE": ("copy-scale", _copy_scale),
    "COPY_TRANSFORMS": (
        "copy-transforms",
        lambda c, _: {"mix": c.mix_mode.lower().replace("_", "-"), "remove_shear": c.remove_target_shear},
    ),
    "DAMPED_TRACK": ("damped-track", lambda c, _: {"aim": _aim(c)}),
    "TRACK_TO": ("track-to", lambda c, _: {"aim": _aim(c), "up": c.up_axis[-1].lower(), "target_z": c.use_target_z}),
    "LOCKED_TRACK": ("locked-track", lambda c, _: {"aim": _aim(c), "lock": c.lock_axis[-1].lower()}),
    "STRETCH_TO": ("stretch-to", _stretch),
    "LIMIT_LOCATION": ("limit-location", lambda c, _: _bounds(c)),
    "LIMIT_ROTATION": ("limit-rotation", _limit_rotation),
    "LIMIT_SCALE": ("limit-scale", lambda c, _: _bounds(c)),
}


def settings_of(c: Any) -> list[Property]:
    """The numbers of a constraint that drivers and inputs can set."""
    weights = [Property(target, "weight") for target in c.targets] if c.type == "ARMATURE" else []
    return [Property(c, "influence"), Property(c, "mute"), *weights]


def convert(drivers: Drivers, bone: Any, c: Any, layer: int) -> list[Element]:
    spaces, weight = drivers.spaces, drivers.value(Property(c, "influence"))
    if Property(c, "mute") in drivers.by_target:
        weight = f"{weight} * (1 - {drivers.value(Property(c, 'mute'))})"
    name = identifier(f"{bone.name}.{c.name}")
    own: Attributes = {"id": name, "joint": bone.name, "layer": layer, "weight": None if weight == "1" else weight}
    if c.type == "ARMATURE":
        return [_armature(drivers, c, own)]
    if c.type not in (*_SETTINGS, "TRANSFORM", "CHILD_OF"):
        kind = c.bl_rna.properties["type"].enum_items[c.type].name
        raise Unsupported(f"the runtime has no {kind} constraint")
    own |= spaces.space(bone, "POSE" if c.type == "CHILD_OF" else c.owner_space, c)
    if c.type in LIMITS:
        operator, settings = _SETTINGS[c.type]
        return [element(f"blender-{operator}", **own, **settings(c, bone))]

    holder = spaces.holder(c.target, c.subtarget)
    target: Attributes = {"joint": spaces.joint(holder), **spaces.space(holder, c.target_space, c)}
    if getattr(c, "head_tail", 0) and is_bone(holder):
        target["point"] = numbers((0, c.head_tail * holder.bone.length, 0))
    if c.type == "TRANSFORM":
        return _transformation(c, bone, own, target)
    if c.type == "CHILD_OF":
        return [element("blender-child-of", element("from", **target), **own, **_child_of(c, bone, holder))]
    operator, settings = _SETTINGS[c.type]
    return [element(f"blender-{operator}", element("from", **target), **own, **settings(c, bone))]


def _armature(drivers: Drivers, c: Any, own: Attributes) -> Element:
    sources = []
    for target in c.targets:
        holder = drivers.spaces.holder(target.target, target.subtarget)
        if not is_bone(holder):
            raise Unsupported("one of its targets is no bone")
        weight = drivers.value(Property(target, "weight"))
        sources.append(element("from", joint=holder.name, weight=weight, armature=holder.id_data.name))
    settings = {"preserve_volume": c.use_deform_preserve_volume, "current_location": c.use_current_location}
    return element("blender-armature", *sources, **own, **settings, armature=c.id_data.name)


def _child_of(c: Any, bone: Any, target: Any) -> Attributes:
    moves, turns, scales = masks = [_per_axis(c, f"use_{kind}_{{}}") for kind in ("location", "rotation", "scale")]
    inverse, settings = c.inverse_matrix, {}
    if not all(map(all, masks)):
        order = euler_order(bone).upper()
        location = [x * is_used for x, is_used in zip(inverse.translation, moves, strict=True)]
        angles = [x * is_used for x, is_used in zip(inverse.to_euler(order), turns, strict=True)]
        scale = [axis.length if is_used else 1 for axis, is_used in zip(inverse.to_3x3().col, scales, strict=True)]
        inverse = Matrix.LocRotScale(location, Euler(angles, order), scale)
        settings = {"location_mask": axes(moves), "rotation_mask": axes(turns), "scale_mask": axes(scales)}
        settings["order"] = euler_order(target)
    names = ("inverse_x", "inverse_y", "inverse_z", "inverse_origin")
    return {**{name: numbers(column[:3]) for name, column in zip(names, inverse.col, strict=True)}, **settings}


def _transformation(c: Any, bone: Any, own: Attributes, target: Attributes) -> list[Element]:
    source, mode = f"{own['id']}.target", c.from_rotation_mode
    if target.get("space") == "local-owner-orient":
        raise Unsupported("a Transformation cannot read in Local Space (Owner Orientation)")
    if c.map_from == "LOCATION":
        read = wire(source, "location")
    elif c.map_from == "SCALE":
        read = f"{wire(source, 'scale')} * sign({wire(source, 'average_scale')})"
    elif mode == "QUATERNION":
        read = f"2 * vec3({', '.join(f'asin({wire(source, axis)})' for axis in ('quat.x', 'quat.y', 'quat.z'))})"
    elif mode.startswith("SWING_TWIST"):
        read = f"vec3({', '.join(swing_twist(wire(source, 'quat'), mode[-1].lower(), axis) for axis in 'xyz')})"
    else:
        read = wire(source, "angles")

    suffixes = {"LOCATION": "", "ROTATION": "_rot", "SCALE": "_scale"}
    start, end = (_per_axis(c, f"from_{side}_{{}}{suffixes[c.map_from]}") for side in ("min", "max"))
    low, high = (_per_axis(c, f"to_{side}_{{}}{suffixes[c.map_to]}") for side in ("min", "max"))
    values = []
    for axis, driver in enumerate(_per_axis(c, "map_to_{}_from")):
        a, b, x = start["XYZ".index(driver)], end["XYZ".index(driver)], f"v.{driver.lower()}"
        x = x if c.use_motion_extrapolate else f"clamp({x}, {number(a)}, {number(b)})"
        ranges = ", ".join(map(number, (a, b, low[axis], high[axis])))
        values.append(number(low[axis]) if a == b or low[axis] == high[axis] else f"remap({x}, {ranges})")
    value = f"let v = {read}; vec3({', '.join(values)})"
    settings: dict[str, Attributes] = {
        "LOCATION": {"location": value, "mix": c.mix_mode.lower()},
        "ROTATION": {"angles": value, "mix": c.mix_mode_rot.lower(), "order": euler_order(bone, c.to_euler_order)},
        "SCALE": {"scale": value, "mix": "replace" if c.mix_mode_scale == "REPLACE" else "after"},
    }
    reader = element("blender-source", id=source, **target, order=euler_order(bone, mode))
    return [reader, element("blender-transform", **own, **settings[c.map_to])]
