"""Runs a rig on an armature in the viewport.

Results reach a bone through three limit constraints whose bounds meet, so its own channels and keys stay untouched.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
import kinerig
import numpy as np
from bpy.app.handlers import persistent
from bpy.props import BoolProperty, PointerProperty
from mathutils import Matrix, Quaternion

from . import authoring
from .character import Y_UP, Character, Floats, decompose

_PREFIX = "Kinerig preview: "
_SAVED_KEYS = "kinerig_shape_keys"
_KINDS = ("LIMIT_LOCATION", "LIMIT_ROTATION", "LIMIT_SCALE")


@dataclass
class State:
    source: object = None
    """What the rig was last bound from."""
    instance: kinerig.Instance | None = None
    problem: str = ""
    frame: int = 0
    outputs: dict[str, Any] = field(default_factory=dict)


states: dict[int, State] = {}
"""By the armature's session id."""
_busy: list[object] = []


def _document(armature: Any) -> kinerig.Document:
    """A loaded rig, else the armature's own twists and correctives."""
    text = armature.kinerig_text
    if not text:
        return kinerig.Document(authoring.rig_text(armature), "helpers")
    return kinerig.Document(text.as_string(), bpy.path.abspath(text.filepath) if text.filepath else text.name)


def _bind(character: Character) -> kinerig.Rig:
    document = _document(character.armature)
    # An export's scale is for its GLB; here lengths are still Blender's.
    document = document.expanded() if not character.armature.kinerig_text else _unscaled(document)
    return kinerig.Rig(document, character.skeleton())


def _unscaled(document: kinerig.Document) -> kinerig.Document:
    expanded = document.expanded()
    if any(stage.get("name") == "blender" for stage in expanded.root.children()):
        expanded.root.set("scale", None)
    return expanded


def load(armature: Any, path: str) -> None:
    """Opens a rig in a text block, adds its joints as bones and its inputs as properties, and starts the preview."""
    kinerig.Rig(_unscaled(document := kinerig.Document.load(path)), Character(armature).skeleton())
    text = bpy.data.texts.new(Path(path).name)
    text.from_string(str(document))
    text.filepath = path
    armature.kinerig_text = text
    add_bones(armature)
    armature.kinerig_preview = True


def add_bones(armature: Any) -> None:
    """Gives each joint that the rig adds under a bone, and each input that is a number, its place in Blender."""
    with suspended():
        rig = _bind(Character(armature))
        skeleton, bones = rig.skeleton, armature.data.bones
        rests = skeleton.rest_pose()
        for joint in range(rig.host_joints, len(skeleton)):
            parent = bones.get(skeleton.names[skeleton.parents[joint]])
            if parent:
                matrix = (parent.matrix_local @ _matrix(rests[joint])).normalized()
                authoring.add_bone(armature, skeleton.names[joint], parent.name, matrix, parent.length / 4)
        for wanted in rig.inputs:
            if wanted.kind in ("float", "bool") and _input(armature, wanted.name) is None:
                armature[wanted.name] = wanted.default


def _matrix(local: Floats) -> Any:
    return Matrix.LocRotScale(local[:3].tolist(), Quaternion(np.roll(local[3:7], 1).tolist()), local[7:].tolist())


def _input(armature: Any, name: str) -> Any:
    """The custom property that an input is named after."""
    holders = [("", armature), *((f"{h.name}.", h) for h in [*armature.pose.bones, armature.data, bpy.context.scene])]
    values = (holder.get(name[len(prefix) :]) for prefix, holder in holders if name.startswith(prefix))
    return next((value for value in values if isinstance(value, int | float)), None)


def refresh(armature: Any) -> None:
    """Evaluates the rig on the present pose. If an edit does not bind, the last rig that did goes on."""
    state, character = states.setdefault(armature.session_uid, State()), Character(armature)
    text = armature.kinerig_text.as_string() if armature.kinerig_text else authoring.rig_text(armature)
    source = (text, character.names, character.parents, [bone.matrix_local.copy() for bone in armature.data.bones])
    if source != state.source:
        state.source = source
        try:
            state.instance, state.problem = kinerig.Instance(_bind(character)), ""
            release(armature)
        except kinerig.Error as error:
            state.problem = str(error)
    if state.instance and state.instance.rig.skeleton.names[: state.instance.rig.host_joints] == character.names:
        _evaluate(character, state, state.instance)


def _evaluate(character: Character, state: State, instance: kinerig.Instance) -> None:
    armature, rig, scene = character.armature, instance.rig, bpy.context.scene
    nodes = [(joint, *character.nodes[joint]) for joint in rig.helpers if joint < rig.host_joints]
    driven = [(joint, bone) for joint, item, bone in nodes if bone and item == armature]
    pose = decompose(character.in_parents(character.matrices()))
    for joint, bone in driven:
        pose[joint] = character.unconstrained(bone)
    for wanted in rig.inputs:
        if wanted.kind in ("float", "bool") and (value := _input(armature, wanted.name)) is not None:
            instance.set_input(wanted.name, bool(value) if wanted.kind == "bool" else float(value))
    saved = dict(armature.get(_SAVED_KEYS, {}))
    weights = np.array([saved.get(block.name, block.value) for block in character.morphs], dtype=np.float32)
    instance.set_morphs(weights)
    steps, state.frame = scene.frame_current - state.frame, scene.frame_current
    if steps not in (0, 1):
        instance.teleport(instance.root())
    instance.evaluate((steps == 1) * scene.render.fps_base / scene.render.fps, pose)

    to_armature = (Y_UP @ armature.matrix_world).inverted_safe()
    matrices = instance.model_pose()
    for joint, bone in driven:
        _pin_bone(bone, to_armature @ Matrix(matrices[joint].tolist()))
    for block, before, after in zip(character.morphs, weights, instance.morphs(), strict=True):
        if after != before or block.name in saved:
            if block.name not in saved:
                armature[_SAVED_KEYS] = saved = saved | {block.name: float(before)}
            _set(block, "value", float(np.clip(after, block.slider_min, block.slider_max)))
    state.outputs = {name: instance.output(name) for name in rig.outputs}


def _set(holder: Any, name: str, value: float) -> None:
    """Writing even the same value would make Blender update, and call this again."""
    if abs(getattr(holder, name) - value) > 1e-6 * max(1, abs(value)):
        setattr(holder, name, value)


def _pin_bone(bone: Any, matrix: Any) -> None:
    """Keeps a bone at a matrix in its armature's space."""
    location, rotation, scale = matrix.decompose()
    for kind, values in zip(_KINDS, (location, rotation.to_euler("XYZ"), scale), strict=True):
        limit = bone.constraints.get(_PREFIX + kind)
        if not limit:
            limit = bone.constraints.new(kind)
            limit.name, limit.owner_space = _PREFIX + kind, "POSE"
            switches = ["limit"] if kind == "LIMIT_ROTATION" else ["min", "max"]
            for switch in (f"use_{switch}_{axis}" for switch in switches for axis in "xyz"):
                setattr(limit, switch, True)
            if kind == "LIMIT_ROTATION":
                limit.euler_order = "XYZ"
        for axis, value in zip("xyz", values, strict=True):
            _set(limit, f"min_{axis}", value)
            _set(limit, f"max_{axis}", value)


def release(armature: Any) -> None:
    """Takes the preview's results off an armature."""
    for bone in armature.pose.bones:
        for limit in [constraint for constraint in bone.constraints if constraint.name.startswith(_PREFIX)]:
            bone.constraints.remove(limit)
    if _SAVED_KEYS in armature:
        saved = armature[_SAVED_KEYS].to_dict()
        for block in Character(armature).morphs:
            block.value = saved.get(block.name, block.value)
        del armature[_SAVED_KEYS]


def _previewed() -> list[Any]:
    objects = bpy.context.view_layer.objects
    return [item for item in objects if item.type == "ARMATURE" and item.kinerig_preview and item.mode != "EDIT"]


@contextmanager
def suspended() -> Iterator[None]:
    _busy.append(None)
    try:
        for armature in _previewed():
            release(armature)
        yield
    finally:
        _busy.pop()
        _update()


@persistent  # type: ignore[untyped-decorator]
def _update(*_: object) -> None:
    if not _busy:
        _busy.append(None)
        try:
            for armature in _previewed():
                refresh(armature)
                bpy.context.view_layer.update()
        finally:
            _busy.pop()


def _watch_text() -> float:
    """Typing in the text editor updates nothing by itself."""
    if any(item.kinerig_text for item in _previewed()):
        _update()
    return 0.5


def _on_preview_change(armature: Any, _: object) -> None:
    states.pop(armature.session_uid, None)
    release(armature)
    _update()


def register() -> None:
    bpy.types.Object.kinerig_text = PointerProperty(name="Rig", type=bpy.types.Text, update=_on_preview_change)
    bpy.types.Object.kinerig_preview = BoolProperty(
        name="Preview", description="Run the rig live", update=_on_preview_change
    )
    bpy.app.handlers.depsgraph_update_post.append(_update)
    bpy.app.handlers.frame_change_post.append(_update)
    bpy.app.timers.register(_watch_text, persistent=True)


def unregister() -> None:
    bpy.app.timers.unregister(_watch_text)
    bpy.app.handlers.frame_change_post.remove(_update)
    bpy.app.handlers.depsgraph_update_post.remove(_update)
    for armature in _previewed():
        release(armature)
    del bpy.types.Object.kinerig_preview, bpy.types.Object.kinerig_text
