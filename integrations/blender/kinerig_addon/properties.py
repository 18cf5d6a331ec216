"""Single numbers in Blender's data, which drivers read and write."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import bpy
from bpy.utils import escape_identifier, unescape_identifier

from .character import Character
from .rig_text import number

CHANNELS = {"location": 3, "rotation_euler": 3, "rotation_quaternion": 4, "rotation_axis_angle": 4, "scale": 3}

_PATH = re.compile(r'(?P<holder>.*?)(?:\["(?P<key>(?:[^"\\]|\\.)*)"\]|\.?(?P<name>\w+))(?:\[(?P<index>\d+)\])?')


@dataclass(frozen=True)
class Property:
    holder: Any
    name: str
    index: int | None = None
    is_custom: bool = False

    @staticmethod
    def find(block: Any, path: str, index: int | None = None) -> "Property | None":
        """`None` unless the path leads to a number. `index` counts if it leads to an array."""
        path = re.sub(r"\b(location|scale|rotation_euler)\.([xyz])$", lambda m: f"{m[1]}[{'xyz'.index(m[2])}]", path)
        path = re.sub(r"\b(rotation_quaternion)\.([wxyz])$", lambda m: f"{m[1]}[{'wxyz'.index(m[2])}]", path)
        parts = _PATH.fullmatch(path)
        if not parts:
            return None
        try:
            holder = block.path_resolve(parts["holder"]) if parts["holder"] else block
            name, is_custom = parts["name"] or unescape_identifier(parts["key"]), not parts["name"]
            is_array = hasattr(holder[name] if is_custom else getattr(holder, name), "__len__")
            index = int(parts["index"]) if parts["index"] else index
            found = Property(holder, name, index if is_array else None, is_custom)
            found.get()
        except (ValueError, LookupError, TypeError, AttributeError):
            return None
        return found

    def _raw(self) -> Any:
        value = self.holder[self.name] if self.is_custom else getattr(self.holder, self.name)
        return value if self.index is None else value[self.index]

    def get(self) -> float:
        value = self._raw()
        if not isinstance(value, int | float):
            raise TypeError(f"{self.label} is no number")
        return float(value)

    def set(self, value: float) -> None:
        value = type(self._raw())(value)
        if self.index is not None:
            (self.holder[self.name] if self.is_custom else getattr(self.holder, self.name))[self.index] = value
        elif self.is_custom:
            self.holder[self.name] = value
        else:
            setattr(self.holder, self.name, value)

    @property
    def is_integer(self) -> bool:
        return isinstance(self._raw(), int)

    @property
    def path(self) -> str:
        """From its data block."""
        if not self.is_custom:
            return str(self.holder.path_from_id(self.name))
        start = "" if self.holder == self.holder.id_data else self.holder.path_from_id()
        return f'{start}["{escape_identifier(self.name)}"]'

    @property
    def kind(self) -> str | Literal["custom", "shape key", "influence", "other"]:
        """A channel's name, or one of these words."""
        if self.is_custom:
            return "custom"
        if self.name in CHANNELS and isinstance(self.holder, bpy.types.PoseBone | bpy.types.Object):
            return self.name
        if self.name == "value" and isinstance(self.holder, bpy.types.ShapeKey):
            return "shape key"
        is_share = self.name in ("influence", "weight")
        return (
            "influence"
            if is_share and isinstance(self.holder, bpy.types.Constraint | bpy.types.ConstraintTargetBone)
            else "other"
        )

    @property
    def owner_name(self) -> str:
        """The bone that it belongs to, else its data block."""
        bone = re.match(r'(?:pose\.)?bones\["((?:[^"\\]|\\.)*)"\]', self.path)
        return str(unescape_identifier(bone[1]) if bone else self.holder.id_data.name)

    @property
    def label(self) -> str:
        """Its name within its owner."""
        is_nested = not isinstance(self.holder, bpy.types.PoseBone | bpy.types.Bone | bpy.types.ID)
        # A constraint's target has no name of its own.
        holder = getattr(self.holder, "name", None) or ".".join(re.findall(r'\["?([^]"]*)', self.path)[1:])
        name = f"{holder}.{self.name}" if is_nested else self.name
        if self.index is None:
            return name
        return f"{name}.{'wxyz'[self.index + 4 - CHANNELS[self.name]] if self.kind in CHANNELS else self.index}"

    def input_name(self, armature: Any) -> str:
        """It depends on nothing else in the scene, so it stays from one export to the next."""
        return self.label if self.holder == armature else f"{self.owner_name}.{self.label}"

    def value_range(self) -> tuple[float, float]:
        """The range of its slider, or a little around its value if that has no ends."""
        if self.kind == "shape key":
            return self.holder.slider_min, self.holder.slider_max
        if not self.is_custom or isinstance(self._raw(), bool):
            return 0, 1
        settings, value = self.holder.id_properties_ui(self.name).as_dict(), self.get()
        low, high = settings.get("soft_min", 0), settings.get("soft_max", 1)
        return low if low > -1e4 else min(0, 2 * value), high if high < 1e4 else max(1, 2 * value)

    def stored(self, value: str) -> str:
        """The expression of what it holds once a driver has given it `value`."""
        if self.kind in ("shape key", "influence"):
            return f"clamp({value}, {', '.join(map(number, self.value_range()))})"
        if isinstance(self._raw(), bool):
            return f"({value} gt 0.9999999 ? 1 : 0)"
        return f"(sign({value}) * floor(abs({value})))" if self.is_integer else value


def keyed_properties(character: Character) -> set[Property]:
    """What any action would animate if it were played on the armature, or does animate on another object."""
    found = set()
    for action in bpy.data.actions:
        users = [item for item in character.objects if item.animation_data and item.animation_data.action == action]
        strips = (strip for layer in action.layers for strip in layer.strips)
        for fcurve in (fcurve for strip in strips for bag in strip.channelbags for fcurve in bag.fcurves):
            blocks = [*users, character.armature] if fcurve.data_path.startswith("pose.") else users
            found |= {Property.find(block, fcurve.data_path, fcurve.array_index) for block in blocks}
    return {target for target in found if target}
