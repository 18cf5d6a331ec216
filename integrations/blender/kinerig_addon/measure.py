"""Runs the converted rig on the sweep, and marks what differs from Blender's own evaluation."""

from typing import Any

import kinerig
import numpy as np

from .character import Floats, decompose, in_parents
from .conversion import Conversion, OperatorGroup
from .sweep import SweepResult

MILLIMETRES, DEGREES, NUMBER = 0.1, 0.05, 0.001


def _errors(found: Floats, wanted: Floats) -> Floats:
    """For matrices over time: the distance, the largest turn of an axis in degrees, and the largest stretch."""
    ours, theirs = found[:, :3, :3], wanted[:, :3, :3]
    turns = np.arctan2(np.linalg.norm(np.cross(ours, theirs, axis=1), axis=1), (ours * theirs).sum(axis=1))
    lengths = [np.linalg.norm(axes, axis=1) for axes in (ours, theirs)]
    stretch = abs(lengths[0] - lengths[1]) / np.maximum(lengths[1], np.median(lengths[1]) + 1e-12)
    distance = np.linalg.norm(found[:, :3, 3] - wanted[:, :3, 3], axis=1)
    return np.column_stack([distance, np.degrees(turns).max(axis=1), stretch.max(axis=1)])


def _has_shear(matrices: Floats) -> bool:
    axes = matrices[:, :3, :3] / (np.linalg.norm(matrices[:, :3, :3], axis=1, keepdims=True) + 1e-30)
    return bool(abs(np.triu(axes.transpose(0, 2, 1) @ axes, 1)).max() > 5e-4)


def measure(conversion: Conversion, rig: kinerig.Rig, record: SweepResult, metres: float) -> None:
    """`metres` is the length of Blender's unit."""
    character, count = conversion.character, rig.host_joints
    wanted_locals = character.in_parents(record.matrices)
    poses, weights = decompose(wanted_locals), record.morphs.copy()
    for joint, own in record.unconstrained.items():
        poses[:, joint] = own
    weights[:, [character.morphs.index(group.target) for group in conversion.morphs]] = 0
    crowd = kinerig.Crowd(rig, len(poses))
    for name, values in record.inputs.items():
        crowd.set_input(name, values)
    for one, morphs in zip(crowd, weights, strict=True):
        one.set_morphs(morphs)
    crowd.evaluate(0, poses)
    found = crowd.model_poses()[:, :count].astype(float)
    found_locals = in_parents(found, character.parents)

    for group in conversion.bones:
        joint = character.index(character.armature, group.target.name)
        local = _errors(found_locals[:, joint], wanted_locals[:, joint])
        local[:, 0] *= np.linalg.norm(record.matrices[:, character.parents[joint], :3, :3], axis=1).max(axis=1)
        # A bone that is right in either space only inherits its error from above.
        distance, degrees, stretch = np.minimum(local, _errors(found[:, joint], record.matrices[:, joint])).max(axis=0)
        reason = _reason(group.target, _has_shear(wanted_locals[:, joint]))
        _record_error(group, 1000 * metres * distance, degrees, stretch, reason)
    morph_errors = abs(np.array([one.morphs() for one in crowd]) - record.morphs)
    for group in conversion.morphs:
        reason = "" if group.parts else "it shares its name, and so its value, with another mesh's shape key"
        _record_error(group, 0, 0, morph_errors[:, character.morphs.index(group.target)].max(), reason)


def _reason(bone: Any, has_shear: bool) -> str:
    if has_shear:
        return "Blender shears the bone against its parent, which a joint cannot hold"
    for constraint in bone.constraints:
        if getattr(constraint, "use_bone_envelopes", False):
            return "the runtime has no envelopes"
        targets = getattr(constraint, "targets", [constraint] if getattr(constraint, "use_bbone_shape", False) else [])
        if any(
            t.target and t.target.pose and t.target.data.bones[t.subtarget].bbone_segments > 1
            for t in targets
            if t.subtarget
        ):
            return "the runtime has no bendy bones"
    return ""


def _record_error(group: OperatorGroup, millimetres: float, degrees: float, number: float, reason: str) -> None:
    for entry in group.entries:
        entry.error_mm, entry.error_degrees, entry.error_number = float(millimetres), float(degrees), float(number)
        if not (millimetres <= MILLIMETRES and degrees <= DEGREES and number <= NUMBER):
            entry.status = "approximated"
            entry.reason = reason or "something that it reads differs, or a pose of the sweep lies on a flip"
