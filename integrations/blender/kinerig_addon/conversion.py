"""A character's drivers and constraints as one rig file."""

import re
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element

import kinerig
from mathutils import Matrix

from . import authoring, constraints
from .character import Y_UP, Character
from .drivers import Driver, Drivers, active_constraints, rotation_property
from .properties import CHANNELS, Property
from .report import Entry, Unsupported
from .rig_text import RIG_START, element, line, number, numbers, quaternion
from .spaces import Spaces, euler_order, inheritance, is_bone

STAGE = "blender"
_BAKED = "so the bone's whole motion is baked into the clips"


@dataclass
class OperatorGroup:
    """What moves one bone, shape key or property. It is converted whole or not at all."""

    target: Any
    entries: list[Entry] = field(default_factory=list)
    parts: list[Element] = field(default_factory=list)


class Conversion:
    """`refused` has the reason for each entry, by owner and name, that must be left out."""

    def __init__(self, character: Character, refused: dict[tuple[str, str], str]) -> None:
        self.character, self._refused = character, refused
        self.spaces = Spaces(character)
        self.drivers = Drivers(self.spaces, refused)
        self.entries = [driver.entry for driver in self.drivers.all]
        self.bones: list[OperatorGroup] = []
        self.morphs: list[OperatorGroup] = []
        self._solved = _moved_by_solvers(character.armature)
        for item, bone in character.nodes:
            if bone and item == character.armature:
                self._convert_bone(bone)
            else:
                for constraint in (bone or item).constraints:
                    self._entry(bone or item, constraint).skip("it is not on one of the armature's bones")
        for driver in self.drivers.all:
            self._convert_other(driver)

    def _entry(self, holder: Any, constraint: Any) -> Entry:
        self.entries.append(Entry("constraint", holder.name, constraint.name))
        return self.entries[-1]

    def _convert_bone(self, bone: Any) -> None:
        group, drivers = OperatorGroup(bone), self.drivers.channels(bone)
        for layer, constraint in enumerate(bone.constraints, start=2):
            entry = self._entry(bone, constraint)
            if constraint not in active_constraints(bone):
                entry.skip("Blender finds it invalid" if constraint.enabled else "it is muted")
                continue
            group.entries.append(entry)
            drivers += filter(None, map(self.drivers.by_target.get, constraints.settings_of(constraint)))
            try:
                if (bone.name, constraint.name) in self._refused:
                    raise Unsupported(self._refused[bone.name, constraint.name])
                group.parts += constraints.convert(self.drivers, bone, constraint, layer)
            except Unsupported as reason:
                entry.skip(reason)
        for driver in drivers:
            self.drivers.convert(driver)
            group.entries.append(driver.entry)
        failed = next((entry for entry in group.entries if entry.status == "skipped"), None)
        if failed or bone.name in self._solved:
            cause = f"its {failed.kind} {failed.name} is skipped" if failed else self._solved[bone.name]
            for entry in group.entries:
                entry.skip(f"{cause}, {_BAKED}")
        elif group.entries:
            group.parts = self._own_channels(bone) + group.parts
            if bone.bone.use_connect and active_constraints(bone):
                # Blender keeps a connected bone on its parent, whatever its constraints say.
                group.parts.append(element("target-translate", joint=bone.name, layer=len(bone.constraints) + 2))
            self.bones.append(group)

    def _own_channels(self, bone: Any) -> list[Element]:
        """What sets a bone up for its constraints: its drivers, and a pose that no clip gives."""
        parts, is_static = [], self.drivers.is_static(bone)
        for name in ("location", rotation_property(bone), "scale"):
            channels = [Property(bone, name, index) for index in range(CHANNELS[name])]
            is_posed = [channel.get() for channel in channels] != list(bone.bl_rna.properties[name].default_array)
            is_set = self.drivers.channels(bone, name) or (is_static and is_posed)
            if is_set and not (name == "location" and bone.bone.use_connect):
                parts.append(_target(bone, name, [self.drivers.value(channel) for channel in channels], is_static))
        if is_static and inheritance(bone):
            parts.append(element("blender-inherit", joint=bone.name, layer=1, **inheritance(bone)))
        return parts

    def _convert_other(self, driver: Driver) -> None:
        target = driver.target
        if target is None:
            return
        if target.kind == "shape key" and target.holder in self.character.morphs:
            self.drivers.convert(driver)
            if driver.value is not None:
                # Meshes that share a key's name move together, so the first driver serves them all.
                is_first = all(group.target.name != target.holder.name for group in self.morphs)
                parts = [element("target-morph", name=target.holder.name, value=driver.value)] * is_first
                self.morphs.append(OperatorGroup(target.holder, [driver.entry], parts))
        elif target.kind == "custom":
            self.drivers.convert(driver)
        elif target.kind in CHANNELS and not (
            is_bone(target.holder) and target.holder.id_data == self.character.armature
        ):
            driver.entry.skip("it is not on one of the armature's bones")
        elif target.kind not in CHANNELS and driver.value is None:
            is_idle = target.kind == "influence"
            driver.entry.skip(
                "its constraint is skipped" if is_idle else f"the runtime has no `{target.name}` to drive"
            )

    def inputs(self) -> dict[str, Property]:
        used = "".join(text for text, _ in self._operators())
        return {name: target for name, target in self.drivers.inputs.items() if line_reads(used, name)}

    def _operators(self) -> list[tuple[str, list[Entry]]]:
        """Each line that the result needs, with the entries that it comes from."""
        groups = [(part, group.entries) for group in self.bones + self.morphs for part in group.parts]
        spare = {part.get("id"): (part, [driver.entry]) for driver in self.drivers.all for part in driver.parts}
        spare |= {name: (part, []) for name, part in self.drivers.sources.items()}
        found: list[tuple[str, list[Entry]]] = []

        def add(part: Element, entries: list[Entry]) -> None:
            texts = [text for node in part.iter() for text in [node.text or "", *node.attrib.values()]]
            for name in (name for text in texts for name in re.findall("`([^`]*)`", text)):
                if name in spare:
                    needed, own = spare.pop(name)
                    add(needed, own or entries)
            found.append((line(part, 2), entries))

        for part, entries in groups:
            add(part, entries)
        return found

    def lines(self, scale: float = 1.0) -> list[tuple[str, list[Entry]]]:
        """The rig file, with the entries that each line comes from."""
        operators, authored = self._operators(), authoring.elements(self.character.armature)
        text = "".join(text for text, _ in operators)
        inputs = [element("input", name=name, default=target.get()) for name, target in self.inputs().items()]
        joints = [part for name, part in self.spaces.axes.items() if line_reads(text, name, '"')]
        # A declared joint starts each frame at rest, so a clip that has its motion baked in does not count twice.
        static = [group.target for group in self.bones if self.drivers.is_static(group.target)]
        joints += map(self._declared, static)
        head = [
            "<!-- Exported from Blender. Each export overwrites this file: to add to it, include it in another. -->",
            f"{RIG_START}>" if scale == 1 else f'{RIG_START} scale="{number(scale)}">',
            *(line(part, 1) for part in inputs + joints),
            f'  <stage name="{STAGE}">',
        ]
        tail = [*(line(part, 2) for part in authored), "  </stage>", "</rig>"]
        return [(text, []) for text in head] + operators + [(text, []) for text in tail]

    def _declared(self, bone: Any) -> Element:
        """With its rest pose, since an FBX has a constrained bone where its constraints had put it."""
        rest = self.character.rest_matrix(bone)
        if not bone.parent:
            world = bone.id_data.matrix_world
            rest = Y_UP @ Matrix.Translation(-world.translation) @ world @ bone.bone.matrix_local
        place = {"translate": numbers(rest.translation), "rotate": quaternion(rest.decompose()[1]), "scale": "1 1 1"}
        space = None if bone.parent else "model"
        return element("joint", name=bone.name, parent=(bone.parent or bone.id_data).name, space=space, **place)

    def text(self, scale: float = 1.0) -> str:
        return "".join(f"{text}\n" for text, _ in self.lines(scale))


def line_reads(text: str, name: str, quote: str = "`") -> bool:
    """Whether XML has a name between these quotes, in an attribute or as text."""
    in_text = name.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return any(f"{quote}{spelling}{quote}" in text for spelling in (in_text, in_text.replace('"', "&quot;")))


def _target(bone: Any, name: str, values: list[str], is_static: bool) -> Element:
    if name == "location":
        offset, axes = f"vec3({', '.join(values)})", inheritance(bone).get("location_axes")
        if axes and not is_static:
            offset = f"quat({axes.replace(' ', ', ')}) * {offset}"
        return element("target-translate", joint=bone.name, offset=offset)
    if name == "scale":
        return element("target-scale", joint=bone.name, scale=f"vec3({', '.join(values)})")
    if name == "rotation_euler":
        angles = ", ".join(value if "`" in value else f"{value}rad" for value in values)
        return element("target-euler", joint=bone.name, angles=f"vec3({angles})", order=euler_order(bone))
    w, vector = values[0], ", ".join(values[1:])
    quat = f"quat({vector}, {w})" if name == "rotation_quaternion" else f"axis_angle(vec3({vector}), {w} * 1rad)"
    return element("target-rotate", joint=bone.name, quat=quat)


def _moved_by_solvers(armature: Any) -> dict[str, str]:
    """The bones that an IK on a descendant moves, each with a phrase that says so."""
    moved: dict[str, str] = {}
    for bone in armature.pose.bones:
        for solver in (c for c in active_constraints(bone) if c.type in ("IK", "SPLINE_IK")):
            chain = [bone] * getattr(solver, "use_tail", True) + bone.parent_recursive
            moved |= {link.name: f"the IK on {bone.name} moves it" for link in chain[: solver.chain_count or None]}
    return moved


def convert(character: Character) -> tuple[Conversion, kinerig.Rig]:
    """Leaves out whatever the runtime refuses, such as a cycle, and gives its message as the reason."""
    refused: dict[tuple[str, str], str] = {}
    skeleton = character.skeleton()
    while True:
        conversion = Conversion(character, refused)
        try:
            return conversion, kinerig.Rig(kinerig.Document(conversion.text()), skeleton)
        except kinerig.Error as error:
            lines, known = conversion.lines(), len(refused)
            for problem in (problem for problem in error.diagnostics if problem.severity == "error" and problem.line):
                text, entries = lines[problem.line - 1]
                # A joint's own line belongs to what uses it.
                named = re.match(r'\s*<joint name=("[^"]*")', text)
                users = [entry for other, entries in lines if named and named[1] in other for entry in entries]
                for entry in entries + users:
                    refused.setdefault((entry.owner, entry.name), problem.message)
            if len(refused) == known:
                raise
