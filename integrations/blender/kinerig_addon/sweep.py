"""An action of poses that cover a rig's range, and what Blender makes of them."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import kinerig
import numpy as np
from mathutils import Matrix, Quaternion, Vector

from . import authoring
from .character import Character, Floats, decompose
from .constraints import LIMITS
from .conversion import Conversion, line_reads
from .drivers import active_constraints, rotation_property
from .properties import CHANNELS, Property

Tracks = dict[Property, Floats]


@dataclass
class SweepResult:
    """Blender's evaluation, with frames along the first axis."""

    inputs: dict[str, Floats]
    matrices: Floats
    """In model space."""
    morphs: Floats
    unconstrained: dict[int, Floats]
    """By joint, the local transforms that driven bones have from their own channels."""


def set_temporarily(undo: ExitStack, holder: Any, **values: object) -> None:
    for name, value in values.items():
        undo.callback(setattr, holder, name, getattr(holder, name))
        setattr(holder, name, value)


def _channels(holder: Any) -> list[Property]:
    return [Property(holder, name, index) for name, size in CHANNELS.items() for index in range(size)]


@contextmanager
def keeping_pose(character: Character) -> Iterator[None]:
    """Playing an action overwrites the values that it animates. This puts them back."""
    holders = [bone or item for item, bone in character.nodes]
    values = [channel for holder in holders for channel in _channels(holder)]
    values += [Property(block, "value") for block in character.morphs]
    values += [Property(constraint, "influence") for holder in holders for constraint in holder.constraints]
    before, scene = {target: target.get() for target in values}, bpy.context.scene
    frame = scene.frame_current
    try:
        yield
    finally:
        scene.frame_set(frame)
        for target, value in before.items():
            target.set(value)
        bpy.context.view_layer.update()


def _tracks(conversion: Conversion, frames: int, angle: float) -> Tracks:
    """Frame 0 is the rest pose. What the rig drives is left alone, since `verify` starts it from rest."""
    character, random = conversion.character, np.random.default_rng(0)
    text = conversion.text()
    tracks: Tracks = {}
    reach = np.minimum(np.arange(frames) / min(frames - 1, 8), 1)[:, np.newaxis]
    driven = {group.target for group in conversion.bones if not _only_limits(conversion, group.target)}
    driven |= set(authoring.helper_bones(character.armature))
    scaled = _read_for_scale(conversion)
    for item, bone in character.nodes:
        holder = bone or item
        is_read = line_reads(text, holder.name, '"') or line_reads(text, f"{holder.name}.axes", '"')
        if holder in driven and conversion.drivers.is_static(holder) or not (bone or is_read and item.type == "EMPTY"):
            continue
        noise = random.uniform(-1, 1, (3, frames, 3)) * reach * (holder not in driven)
        noise *= ~np.array([holder.lock_location, holder.lock_rotation, holder.lock_scale])[:, np.newaxis]
        moves = noise[0] * (0.25 * bone.bone.length if bone else 0.1 * max(character.armature.dimensions))
        # Under an uneven scale, a constrained child would need shear.
        is_leaf = not holder.children
        scales = np.exp(
            0.25 * (noise[2] if is_leaf else noise[2, :, :1].repeat(3, axis=1) * (not any(holder.lock_scale)))
        )
        values = {
            "location": moves * is_read + (0 if bone else np.array(item.location)),
            rotation_property(holder): _rotations(holder, noise[1] * angle),
            "scale": (scales if holder.name in scaled else np.ones((frames, 3)))
            * (1 if bone else np.array(item.scale)),
        }
        tracks |= {
            Property(holder, name, i): column for name, rows in values.items() for i, column in enumerate(rows.T)
        }

    read_keys = [block for block in character.morphs if line_reads(text, f"{block.name}.value")]
    for target in [*conversion.inputs().values(), *(Property(block, "value") for block in read_keys)]:
        low, high = target.value_range()
        values_over_time = np.append(target.get(), random.uniform(low, high, frames - 1))
        tracks[target] = values_over_time.round() if target.is_integer else values_over_time
    return {target: track for target, track in tracks.items() if target not in conversion.drivers.by_target}


def _read_for_scale(conversion: Conversion) -> set[str]:
    """Scale is swept only where a clip animates it or something reads it on purpose, since it spreads shear."""
    found = {target.holder.name for target in conversion.drivers.keyed if target.kind == "scale"}
    for bone in (group.target for group in conversion.bones):
        for c in active_constraints(bone):
            if c.type in ("COPY_SCALE", "LIMIT_SCALE") or getattr(c, "map_from", "") == "SCALE":
                found.add(bone.name if c.type == "LIMIT_SCALE" else c.subtarget or c.target.name)
    for driver in conversion.drivers.all:
        for target in (target for variable in driver.fcurve.driver.variables for target in variable.targets):
            if target.id and target.transform_type.startswith("SCALE"):
                found.add(target.bone_target or target.id.name)
    return found


def _only_limits(conversion: Conversion, bone: Any) -> bool:
    """Limits at full influence change nothing the second time, so such a bone can be posed."""
    is_plain = all(c.type in LIMITS and c.influence == 1 for c in active_constraints(bone))
    return is_plain and not conversion.drivers.channels(bone)


def _rotations(holder: Any, vectors: Floats) -> Floats:
    if rotation_property(holder) == "rotation_euler":
        # A clip holds rotations, which give their Euler angles back only within ±90°.
        angles: Floats = np.clip(vectors, -math.radians(85), math.radians(85))
        return angles
    turns = [Quaternion(Vector(vector) * 0.8) for vector in vectors]
    return np.array([_rotation_values(holder, turn) for turn in turns])


def _rotation_values(holder: Any, turn: Any) -> tuple[float, ...]:
    if holder.rotation_mode == "AXIS_ANGLE":
        return (turn.angle, *turn.axis)
    return tuple(turn if holder.rotation_mode == "QUATERNION" else turn.to_euler(holder.rotation_mode))


class Sweep:
    """Plays the poses on frames 0 and up until `undo` closes, and then leaves the scene as it was."""

    def __init__(self, undo: ExitStack, conversion: Conversion, frames: int, angle: float) -> None:
        self.conversion, self.character, self.frames = conversion, conversion.character, frames
        self._undo, self._blocks = undo, set[Any]()
        undo.enter_context(keeping_pose(self.character))
        self._action = bpy.data.actions.new("reference")
        undo.callback(bpy.data.actions.remove, self._action)
        set_temporarily(undo, bpy.context.scene, frame_start=0, frame_end=frames - 1, frame_step=1)
        for block in [*self.character.objects, *self.character.shape_keys]:
            self._suspend_animation(block)
        tracks = _tracks(conversion, frames, angle)
        self._inputs = {name: tracks[target] for name, target in conversion.inputs().items()}
        self._key(tracks)
        if authoring.elements(self.character.armature):
            self._key(self._authored_tracks())

    def _suspend_animation(self, block: Any) -> None:
        if block in self._blocks:
            return
        self._blocks.add(block)
        if not block.animation_data:
            self._undo.callback(block.animation_data_clear)
        data = block.animation_data_create()
        if data.action:
            self._undo.callback(setattr, data, "action_slot", data.action_slot)
        set_temporarily(self._undo, data, action=None, use_nla=False, action_influence=1.0, action_blend_type="REPLACE")

    def _key(self, tracks: Tracks) -> None:
        for target, values in tracks.items():
            block = target.holder.id_data
            self._suspend_animation(block)
            self._undo.callback(target.set, target.get())
            if not block.animation_data.action:
                block.animation_data.action = self._action
                block.animation_data.action_slot = self._action.slots.new(block.id_type, block.name)
            points = self._action.fcurve_ensure_for_datablock(
                block, target.path, index=target.index or 0
            ).keyframe_points
            points.clear()
            points.add(self.frames)
            points.foreach_set("co", np.column_stack([np.arange(self.frames), values]).ravel())
            points.foreach_set("interpolation", [0] * self.frames)

    def _authored_tracks(self) -> Tracks:
        """Blender cannot evaluate twists and correctives, so the runtime poses their helpers."""
        character = self.character
        rig = kinerig.Rig(kinerig.Document(authoring.rig_text(character.armature)), character.skeleton())
        crowd = kinerig.Crowd(rig, self.frames)
        crowd.evaluate(0, decompose(character.in_parents(self.record().matrices)))
        poses = crowd.local_poses()
        tracks: Tracks = {}
        for bone in authoring.helper_bones(character.armature):
            rows = [
                basis_of(character, bone, local).decompose()
                for local in poses[:, character.index(bone.id_data, bone.name)]
            ]
            values = {
                "location": [location for location, _, _ in rows],
                rotation_property(bone): [_rotation_values(bone, turn) for _, turn, _ in rows],
                "scale": [scale for _, _, scale in rows],
            }
            for name, track in values.items():
                tracks |= {Property(bone, name, i): column for i, column in enumerate(np.array(track).T)}
        return tracks

    def record(self) -> SweepResult:
        character, bones = self.character, [group.target for group in self.conversion.bones]
        matrices, morphs, unconstrained = [], [], []
        for frame in range(self.frames):
            bpy.context.scene.frame_set(frame)
            matrices.append(character.matrices())
            morphs.append(character.morph_values())
            unconstrained.append([character.unconstrained(bone) for bone in bones])
        own = {
            character.index(b.id_data, b.name): np.array([row[i] for row in unconstrained]) for i, b in enumerate(bones)
        }
        return SweepResult(self._inputs, np.array(matrices), np.array(morphs), own)


def basis_of(character: Character, bone: Any, local: Floats) -> Any:
    """The matrix of the channels that give a bone this local transform."""
    matrix = Matrix.LocRotScale(local[:3].tolist(), Quaternion(np.roll(local[3:7], 1).tolist()), local[7:].tolist())
    model = (bone.parent.matrix if bone.parent else Matrix.Identity(4)) @ _in_parent(character, bone, matrix)
    return bone.id_data.convert_space(pose_bone=bone, matrix=model, from_space="POSE", to_space="LOCAL")


def _in_parent(character: Character, bone: Any, matrix: Any) -> Any:
    """A top bone's parent joint has other axes than its armature."""
    return matrix if bone.parent else bone.bone.matrix_local @ character.rest_matrix(bone).inverted() @ matrix
