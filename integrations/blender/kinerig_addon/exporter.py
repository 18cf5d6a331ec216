"""Writes a character's GLB, its rig, a reference bake and a report."""

import csv
import math
import os
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import kinerig

from . import preview
from .character import Character
from .conversion import Conversion, convert
from .drivers import active_constraints
from .glb import Glb
from .measure import measure
from .report import Entry, format_report
from .sweep import Sweep, SweepResult, keeping_pose, set_temporarily


@dataclass
class Export:
    model: Path
    rig: Path
    reference: Path
    report: Path
    entries: list[Entry]


def export(
    armature: Any,
    path: str | os.PathLike[str],
    *,
    scale: float | None = None,
    poses: int = 200,
    angle: float = math.radians(90),
    fbx: bool = False,
) -> Export:
    """Writes NAME.glb, NAME.xml, NAME.reference.glb and NAME.report.txt, all or none, and leaves the scene as it was.

    `scale` multiplies every length, and defaults to the scene's unit scale. The reference has `poses` frames, in which
    bones turn by up to about `angle` on each axis. With `fbx` it is also written as NAME.reference.fbx, with its inputs
    in NAME.reference.csv.
    """
    scale = bpy.context.scene.unit_settings.scale_length if scale is None else scale
    if getattr(armature, "type", None) != "ARMATURE":
        raise ValueError("select the character's armature")
    if not (0 < scale < math.inf and poses >= 2):
        raise ValueError("the scale must be positive, and the reference needs at least two poses")
    folder, name = Path(path).parent, Path(path).name.removesuffix(".glb")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch, ExitStack() as undo:
        draft = Path(scratch) / name
        undo.enter_context(preview.suspended())
        _prepare(undo, armature)
        character = Character(armature)
        _select(undo, character)
        conversion, rig = convert(character)
        text = conversion.text(scale)
        _write_model(conversion, Path(f"{draft}.glb"), scale)
        # What binds to Blender's own skeleton must bind to the file's too.
        kinerig.Rig(kinerig.Document(text, f"{name}.xml"), kinerig.Model.load(f"{draft}.glb").skeleton)
        with ExitStack() as sweeping:
            record = Sweep(sweeping, conversion, poses, angle).record()
            _write_reference(record, Path(f"{draft}.reference.glb"), scale)
            if fbx:
                _write_fbx(record, draft, scale)
        measure(conversion, rig, record, scale)
        Path(f"{draft}.xml").write_bytes(text.encode())
        Path(f"{draft}.report.txt").write_bytes(format_report(conversion.entries).encode())
        _move_into(folder, list(Path(scratch).iterdir()))
    model, rig_file, reference, report = (
        folder / f"{name}.{end}" for end in ("glb", "xml", "reference.glb", "report.txt")
    )
    return Export(model, rig_file, reference, report, conversion.entries)


def _move_into(folder: Path, files: list[Path]) -> None:
    """Moves all of the files, or none if one would replace a read-only file. A replaced file keeps its mode."""
    for file in files:
        target = folder / file.name
        if target.is_file():
            if not target.stat().st_mode & 0o222:
                raise PermissionError(f"{target} is read-only")
            shutil.copymode(target, file)
    for file in files:
        file.replace(folder / file.name)


def _prepare(undo: ExitStack, armature: Any) -> None:
    active = bpy.context.view_layer.objects.active
    if active and active.mode != "OBJECT":
        undo.callback(bpy.ops.object.mode_set, mode=active.mode)
        bpy.ops.object.mode_set(mode="OBJECT")
    set_temporarily(undo, armature.data, pose_position="POSE")
    bpy.context.view_layer.update()


def _select(undo: ExitStack, character: Character) -> None:
    for item in character.objects:
        undo.callback(item.hide_set, item.hide_get())
        item.hide_set(False)
        set_temporarily(undo, item, hide_select=False, hide_viewport=False)
    for item in bpy.context.view_layer.objects:
        undo.callback(item.select_set, item.select_get())
        item.select_set(item in character.objects)
    hidden = [item.name for item in character.objects if not item.select_get()]
    if hidden:
        raise ValueError(f"show the collections of {', '.join(hidden)}, which the character needs")
    set_temporarily(undo, bpy.context.view_layer.objects, active=character.armature)


def _write_glb(path: Path, scale: float, **options: object) -> Glb:
    bpy.ops.export_scene.gltf(
        filepath=str(path), export_format="GLB", use_selection=True, export_current_frame=True, **options
    )
    glb = Glb(path)
    if scale != 1:
        glb.scale(scale)
    return glb


def _write_model(conversion: Conversion, path: Path, scale: float) -> None:
    with keeping_pose(conversion.character), ExitStack() as undo:
        # The runtime starts an animated bone from its clip, which must not have the constraints in it already.
        animated = [group.target for group in conversion.bones if not conversion.drivers.is_static(group.target)]
        for constraint in (constraint for bone in animated for constraint in active_constraints(bone)):
            set_temporarily(undo, constraint, enabled=False)
        for target in conversion.inputs().values():
            undo.callback(target.set, target.get())
        path.write_bytes(_write_glb(path, scale, export_reset_pose_bones=False).to_bytes())


def _fps() -> float:
    return float(bpy.context.scene.render.fps / bpy.context.scene.render.fps_base)


def _write_reference(record: SweepResult, path: Path, scale: float) -> None:
    bpy.context.scene.frame_set(0)
    glb = _write_glb(
        path,
        scale,
        export_animation_mode="SCENE",
        export_anim_scene_split_object=False,
        export_reset_pose_bones=False,
        export_optimize_animation_size=False,
        export_materials="NONE",
    )
    glb.add_curves(record.inputs, _fps())
    path.write_bytes(glb.to_bytes())


def _write_fbx(record: SweepResult, draft: Path, scale: float) -> None:
    bpy.context.scene.frame_set(0)
    with ExitStack() as undo:
        set_temporarily(undo, bpy.context.scene.unit_settings, system="METRIC", scale_length=scale)
        bpy.ops.export_scene.fbx(
            filepath=f"{draft}.reference.fbx",
            use_selection=True,
            add_leaf_bones=False,
            bake_anim_use_nla_strips=False,
            bake_anim_use_all_actions=False,
            bake_anim_simplify_factor=0,
        )
    with open(f"{draft}.reference.csv", "w", encoding="utf-8", newline="") as file:
        times = [frame / _fps() for frame in range(len(record.matrices))]
        csv.writer(file).writerows([["time", *record.inputs], *zip(times, *record.inputs.values(), strict=True)])
