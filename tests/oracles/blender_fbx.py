"""Joint and vertex positions of FBX and Alembic files, as Blender reads them.

usage: blender_fbx.py REQUESTS.json RESULTS.json

A request has a `file`, the `take` to play, and `times` in seconds. Its result has `poses`, one for each time, and the
number of `images` that materials use and whose pixels Blender has. Positions are Y up, and in metres for FBX.
"""

import json
import sys
from pathlib import Path
from typing import Any

import bpy  # type: ignore[import-not-found, import-untyped, unused-ignore]
from blender_joints import clear, snapshot


def play(take: str) -> None:
    """The importer names an action `owner|take`, or `owner|take|layer`."""
    for owner in [*bpy.data.objects, *bpy.data.shape_keys]:
        names = (f"{owner.name}|{take}", f"{owner.name}|{take}|{take}")
        action = next((bpy.data.actions[name] for name in names if name in bpy.data.actions), None)
        if action:
            owner.animation_data_create().action = action
            owner.animation_data.action_slot = action.slots[0]


def read(request: dict[str, Any]) -> dict[str, Any]:
    clear()
    bpy.data.batch_remove([*bpy.data.materials, *bpy.data.images])
    scene = bpy.context.scene
    if request["file"].endswith(".abc"):
        scene.render.fps, scene.render.fps_base = 24, 1.0
        bpy.ops.wm.alembic_import(filepath=request["file"], as_background_job=False)
        first = scene.frame_start
    else:
        bpy.ops.import_scene.fbx(filepath=request["file"])
        play(request["take"])
        first = 1
    poses = []
    for time in request["times"]:
        frame = first + time * scene.render.fps / scene.render.fps_base
        scene.frame_set(int(frame + 1e-6), subframe=max(0.0, frame - int(frame + 1e-6)))
        pose = snapshot(z_up=True)
        for armature in (obj for obj in bpy.data.objects if obj.type == "ARMATURE"):
            x, y, z = armature.matrix_world.translation
            pose["joints"].setdefault(armature.name, [x, z, -y])
        poses.append(pose)
    return {"poses": poses, "images": sum(image.users > 0 and image.size[0] > 1 for image in bpy.data.images)}


def main() -> None:
    requests = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    Path(sys.argv[2]).write_text(json.dumps([read(request) for request in requests]), encoding="utf-8")


if __name__ == "__main__":
    main()
