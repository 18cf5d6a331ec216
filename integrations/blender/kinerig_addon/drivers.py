"""Drivers and the properties that they read, as expressions, sources and inputs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element

import bpy

from . import fcurves, python_expression
from .character import Character, drivers_of
from .properties import CHANNELS, Property, keyed_properties
from .report import Entry, Unsupported
from .rig_text import element, identifier, number, wire
from .spaces import Spaces, euler_order, is_bone


def swing_twist(quat: str, twist_axis: str, channel: str) -> str:
    """One channel of Blender's Swing and Twist mode, from the expression of a rotation with w ≥ 0."""
    twist = f"2 * atan2({quat}.{twist_axis}, {quat}.w)"
    if channel == twist_axis:
        return f"({twist})"
    axis = ", ".join("1" if axis == twist_axis else "0" for axis in "xyz")
    swing = f"({quat} * axis_angle(vec3({axis}), -{twist}))"
    if channel == "w":
        others = ", ".join("0" if axis == twist_axis else f"{swing}.{axis}" for axis in "xyz")
        return f"(2 * atan2(length(vec3({others})), {swing}.w))"
    return f"(2 * asin(clamp({swing}.{channel}, -1, 1)))"


@dataclass
class Driver:
    fcurve: Any
    target: Property | None
    entry: Entry
    parts: list[Element] = field(default_factory=list)
    value: str | None = None
    """The expression of its result, once it is converted."""
    is_converting: bool = False


def _data_blocks(character: Character) -> Iterator[Any]:
    for item in character.objects:
        materials = [slot.material for slot in item.material_slots if slot.material]
        yield from [item, item.data, *materials, *(material.node_tree for material in materials)]
    yield from character.shape_keys
    yield bpy.context.scene


class Drivers:
    """`refused` has the reason for each entry, by owner and name, that must be left out."""

    def __init__(self, spaces: Spaces, refused: dict[tuple[str, str], str]) -> None:
        self.spaces, self.character = spaces, spaces.character
        self.inputs: dict[str, Property] = {}
        self.sources: dict[str, Element] = {}
        self.all: list[Driver] = []
        self.keyed = keyed_properties(self.character)
        for block in dict.fromkeys(filter(None, _data_blocks(self.character))):
            for fcurve in drivers_of(block):
                target = Property.find(block, fcurve.data_path, fcurve.array_index)
                owner, name = (target.owner_name, target.label) if target else (block.name, fcurve.data_path)
                driver = Driver(fcurve, target, Entry("driver", owner, name))
                self.all.append(driver)
                if fcurve.mute or not target:
                    driver.entry.skip("it is muted" if target else "what it drives does not exist")
                    driver.target = None
                elif (owner, name) in refused:
                    driver.entry.skip(refused[owner, name])
        self.by_target = {driver.target: driver for driver in self.all if driver.target}

    def value(self, target: Property) -> str:
        """The expression of a property's value, before any constraint."""
        if target in self.by_target:
            driver = self.by_target[target]
            self.convert(driver)
            if driver.value is None:
                raise Unsupported(f"it needs the driver of {target.label} on {target.owner_name}, which is skipped")
            return driver.value
        if target.kind in CHANNELS:
            return self._channel(target)
        if target.kind == "shape key":
            return wire(self._source(f"{target.holder.name}.value", "source-morph", name=target.holder.name))
        if target.kind == "custom" or target in self.keyed:
            name = identifier(target.input_name(self.character.armature))
            self.inputs[name] = target
            return wire(name)
        return number(target.get())

    def convert(self, driver: Driver) -> None:
        """Gives it its value, or the reason why it has none."""
        if driver.is_converting:
            raise Unsupported("it is part of a cycle of drivers")
        if driver.value is not None or driver.entry.status == "skipped" or driver.target is None:
            return
        driver.is_converting = True
        try:
            name = identifier(f"{driver.target.owner_name}.{driver.target.label}")
            expression = element("expr", id=name)
            expression.text = self._expression(driver.fcurve.driver)
            curves, value = fcurves.convert(
                driver.fcurve, f"{name}.curve", wire(name), driver.target.kind == "location"
            )
            driver.parts, driver.value = [expression, *curves], driver.target.stored(value)
        except Unsupported as reason:
            driver.entry.skip(reason)
        finally:
            driver.is_converting = False

    def _expression(self, driver: Any) -> str:
        if driver.type == "SCRIPTED":
            variables = {variable.name: variable for variable in driver.variables}
            return python_expression.translate(
                driver.expression, lambda name: self._variable(variables[name]) if name in variables else None
            )
        values = [self._variable(variable) for variable in driver.variables]
        if len(values) < 2:
            return values[0] if values else "0"
        if driver.type in ("MIN", "MAX"):
            return f"{driver.type.lower()}({', '.join(values)})"
        return " + ".join(values) if driver.type == "SUM" else f"({' + '.join(values)}) / {len(values)}"

    def _variable(self, variable: Any) -> str:
        targets = list(variable.targets)
        if variable.type in ("SINGLE_PROP", "CONTEXT_PROP"):
            target = targets[0]
            block = target.id if variable.type == "SINGLE_PROP" else bpy.context.scene
            found = Property.find(block, target.data_path) if block else None
            if found is None and target.use_fallback_value:
                return number(target.fallback_value)
            if found is None or found.kind == "other":
                raise Unsupported(f"its variable `{variable.name}` reads `{target.data_path}`, which a game lacks")
            return self.value(found)
        holders = [self.spaces.holder(target.id, target.bone_target) for target in targets]
        if variable.type == "TRANSFORMS":
            return self._transform(holders[0], targets[0])
        if variable.type == "LOC_DIFF":
            places = (self._reader(h, t.transform_space, "location") for h, t in zip(holders, targets, strict=True))
            return f"distance({', '.join(wire(place, 'location') for place in places)})"
        # Blender compares bones in their armatures' spaces.
        a, b = (
            wire(self._reader(h, "POSE_SPACE" if is_bone(h) else "WORLD_SPACE", "rotation"), "quat") for h in holders
        )
        return f"length(expmap(inverse({a}) * {b}))"

    def _transform(self, holder: Any, target: Any) -> str:
        kind, _, channel = target.transform_type.lower().partition("_")
        mode, space = target.rotation_mode, target.transform_space
        name = {"loc": "location", "rot": "rotation_euler", "scale": "scale"}[kind]
        is_own_euler = mode == "AUTO" and euler_order(holder).upper() == holder.rotation_mode
        if space == "TRANSFORM_SPACE" and channel in "xyz" and (kind != "rot" or is_own_euler):
            value = self.value(Property(holder, name, "xyz".index(channel)))
            return f"abs({value})" if kind == "scale" else value
        if kind != "rot":
            port = "average_scale" if channel == "avg" else f"{name}.{channel}"
            return wire(self._reader(holder, space, name), port)
        if mode == "QUATERNION" or mode.startswith("SWING_TWIST"):
            quat = wire(self._reader(holder, space, "rotation"), "quat")
            return f"{quat}.{channel}" if mode == "QUATERNION" else swing_twist(quat, mode[-1].lower(), channel)
        if channel == "w":
            return "0"
        # Blender keeps the angles near the bone's own.
        near = None
        if is_own_euler:
            near = f"vec3({', '.join(self.value(Property(holder, name, axis)) for axis in range(3))})"
        return wire(self._reader(holder, space, "rotation", euler_order(holder, mode), near), f"angles.{channel}")

    def _channel(self, target: Property) -> str:
        """A channel that no driver sets, as the host's pose has it."""
        holder, axis = target.holder, target.index or 0
        if self.is_static(holder):
            return number(target.get())
        if target.name in ("location", "scale"):
            return wire(self._reader(holder, "INPUT_SPACE", target.name), f"{target.name}.{'xyz'[axis]}")
        if target.name != rotation_property(holder):
            return number(target.get())
        source = self._reader(holder, "INPUT_SPACE", "rotation", euler_order(holder))
        if target.name == "rotation_axis_angle":
            turn = f"expmap({wire(source, 'quat')})"
            return f"normalize({turn}).{'wxyz'[axis]}" if axis else f"length({turn})"
        return wire(source, f"angles.{'xyz'[axis]}" if target.name == "rotation_euler" else f"quat.{'wxyz'[axis]}")

    def channels(self, holder: Any, prefix: str = "") -> list[Driver]:
        """The drivers on a bone's or an object's own channels."""
        channels = (Property(holder, name, i) for name, size in CHANNELS.items() for i in range(size))
        return [self.by_target[c] for c in channels if c.name.startswith(prefix) and c in self.by_target]

    def is_static(self, holder: Any) -> bool:
        """Whether it is a bone that only the rig moves, so that it starts each frame from its present channels."""
        if holder.id_data != self.character.armature or not is_bone(holder):
            return False
        is_moved = self.channels(holder) or any(not c.type.startswith("LIMIT") for c in active_constraints(holder))
        channels = (Property(holder, name, i) for name, size in CHANNELS.items() for i in range(size))
        return bool(is_moved) and not any(channel in self.keyed for channel in channels)

    def _reader(self, holder: Any, space: str, channel: str, order: str = "xyz", near: str | None = None) -> str:
        """The id of a source. `INPUT_SPACE` is local space before drivers, and `TRANSFORM_SPACE` after them."""
        if space == "TRANSFORM_SPACE" and active_constraints(holder):
            if self.channels(holder, channel) or self.is_static(holder) and not holder.matrix_basis.is_identity:
                raise Unsupported(f"it reads `{holder.name}` in this mode between its drivers and its constraints")
            space = "INPUT_SPACE"
        word = space.removesuffix("_SPACE")
        settings = self.spaces.space(holder, word if word in ("WORLD", "POSE") else "LOCAL")
        if word == "INPUT":
            settings["read"] = "input"
            if self.is_static(holder):
                # It enters the stage at rest, which its ways to inherit have not yet touched.
                settings = {"space": "local", "read": "input"}
        name = f"{holder.name}.{word.lower()}.{order}{'.near' if near else ''}"
        return self._source(name, "blender-source", joint=self.spaces.joint(holder), **settings, order=order, near=near)

    def _source(self, key: str, tag: str, /, **attributes: object) -> str:
        self.sources[identifier(key)] = element(tag, id=identifier(key), **attributes)
        return identifier(key)


def rotation_property(holder: Any) -> str:
    names = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
    return names.get(holder.rotation_mode, "rotation_euler")


def active_constraints(holder: Any) -> list[Any]:
    """Those that are valid, and not muted unless a driver mutes them."""
    return [c for c in holder.constraints if c.is_valid and (c.enabled or _is_switched(c))]


def _is_switched(constraint: Any) -> bool:
    data = constraint.id_data.animation_data
    return bool(data and data.drivers.find(constraint.path_from_id("mute")))
