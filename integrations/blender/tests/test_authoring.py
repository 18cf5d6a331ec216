"""The panel's helpers, loading a rig, and the live preview."""

import os
import subprocess
import sys
import sysconfig
from math import radians
from pathlib import Path

import bpy
import numpy as np
import pytest
from kinerig_addon import export, preview
from mathutils import Matrix
from rigging import armature, shaped_mesh

ACROSS = Matrix.Diagonal((-1, 1, 1, 1))


def arms():
    bones = [("chest", None, (0, 0, 1), (0, 0, 1.4), 0)]
    for side, x in (("L", 1), ("R", -1)):
        bones.append((f"forearm.{side}", "chest", (0.2 * x, 0, 1.4), (0.5 * x, 0.1, 1.4), 0.3 * x))
        bones.append((f"hand.{side}", f"forearm.{side}", (0.5 * x, 0.1, 1.4), (0.62 * x, 0.14, 1.4), 0.3 * x))
    return armature(bones)


def turn(rig, name, degrees, axis):
    rig.pose.bones[name].matrix_basis = Matrix.Rotation(radians(degrees), 4, axis)
    bpy.context.view_layer.update()


def shown(rig, name):
    bone = rig.pose.bones[name]
    return rig.convert_space(pose_bone=bone, matrix=bone.matrix, from_space="POSE", to_space="LOCAL")


def add(rig, kind, driver):
    rig.data.bones.active = rig.data.bones[driver]
    for bone in rig.pose.bones:
        bone.select = False
    assert bpy.ops.kinerig.add(kind=kind) == {"FINISHED"}


def test_a_twist_and_a_corrective_are_authored_mirrored_previewed_and_exported(tmp_path, verify):
    rig = arms()
    add(rig, "TWIST", "hand.L")
    add(rig, "CORRECTIVE", "hand.L")
    example = Matrix.LocRotScale((0.01, 0.02, 0), Matrix.Rotation(0.3, 3, "Z"), (1.2, 1, 1))
    rig.pose.bones["corrective_hand.L"].matrix_basis = example
    turn(rig, "hand.L", 70, "X")
    bpy.ops.kinerig.edit(index=1, step="KEY")
    for index in (0, 1):
        bpy.ops.kinerig.edit(index=index, step="MIRROR")

    rig.kinerig_preview = True
    turn(rig, "hand.R", 70, "X")
    assert np.allclose(shown(rig, "corrective_hand.L"), example, atol=1e-4)
    assert np.allclose(shown(rig, "corrective_hand.R"), ACROSS @ example @ ACROSS, atol=1e-4)
    turn(rig, "hand.R", 80, "Y")
    assert np.allclose(shown(rig, "twist_forearm.R"), Matrix.Rotation(radians(40), 4, "Y"), atol=1e-4)

    done = export(rig, tmp_path / "arms.glb", poses=20)
    report = verify(done.rig, done.model, done.reference)
    assert (report["passed"], report["compared"], done.entries) == (True, 4, [])
    rig.kinerig_preview = False
    assert not any(bone.constraints for bone in rig.pose.bones)


RIG = """<rig version="2">
  <input name="share" default="0.5"/>
  <joint name="twist" parent="forearm.L" translate="0 12cm 0"/>
  <source-rotate id="wrist" joint="hand.L" aim="+y"/>
  <target-bend-roll joint="twist" aim="+y" roll="wrist.roll * share"/>
  <target-rotate joint="hand.R" quat="wrist" mode="add"/>
  <target-morph name="bulge" value="wrist.angle / 120deg"/>
</rig>"""


def test_a_loaded_rig_runs_live_can_be_edited_and_leaves_no_trace(tmp_path):
    rig = arms()
    key = shaped_mesh("Body", rig, "bulge").data.shape_keys.key_blocks["bulge"]
    key.value = 0.1
    (tmp_path / "rig.xml").write_text(RIG)
    assert bpy.ops.import_scene.kinerig(filepath=str(tmp_path / "rig.xml")) == {"FINISHED"}
    turn(rig, "hand.R", 10, "Y")
    for _ in range(3):
        turn(rig, "hand.L", 60, "Y")
    rolls = lambda: [shown(rig, name).to_euler().y for name in ("twist", "hand.R")]
    assert (*rolls(), key.value) == pytest.approx((radians(30), radians(70), 0.5), abs=1e-4)
    assert (rig.data.bones["twist"].head_local - rig.data.bones["forearm.L"].head_local).length == pytest.approx(0.12)

    rig["share"] = 0.25
    rig.kinerig_text.from_string(RIG.replace("* share", "* share * -1"))
    turn(rig, "hand.L", 60, "Y")
    assert rolls()[0] == pytest.approx(radians(-15), abs=1e-4)
    rig.kinerig_text.from_string(RIG.replace("wrist.roll", "wrist.rol"))
    turn(rig, "hand.L", 40, "Y")
    assert (
        rolls()[0] == pytest.approx(radians(-10), abs=1e-4) and "rig.xml:5" in preview.states[rig.session_uid].problem
    )

    rig.kinerig_preview = False
    bpy.context.view_layer.update()
    assert (*rolls(), key.value) == pytest.approx((0, radians(10), 0.1), abs=1e-4)


def test_a_rig_that_does_not_fit_changes_nothing(tmp_path):
    rig = arms()
    (tmp_path / "rig.xml").write_text(RIG)
    with pytest.raises(RuntimeError, match="no morph named `bulge`"):
        bpy.ops.import_scene.kinerig(filepath=str(tmp_path / "rig.xml"))
    assert "twist" not in rig.data.bones and not rig.kinerig_text


INSTALL = """
import sys, bpy
bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default", enable_on_install=True)
bpy.ops.object.armature_add()
bpy.context.object.pose.bones[0].constraints.new("LIMIT_SCALE")
assert bpy.ops.export_scene.kinerig(filepath="clean.glb", poses=3) == {"FINISHED"}
from bl_ext.user_default.kinerig_addon import export
assert export(bpy.context.object, "scripted.glb", poses=3).entries[0].status == "converted"
print("runtime from", sys.modules["kinerig"].__file__)
"""


def test_the_zip_installs_into_a_clean_profile(tmp_path, verify):
    script, archive = Path(__file__).parents[1] / "package.py", tmp_path / "addon.zip"
    subprocess.run([sys.executable, script, "--wheel", os.environ["KINERIG_WHEEL"], "-o", archive], check=True)
    # Blender's own packages, without the runtime that the other tests use.
    packages = tmp_path / "packages"
    packages.mkdir()
    for entry in Path(sysconfig.get_path("platlib")).iterdir():
        if not entry.name.startswith("kinerig"):
            (packages / entry.name).symlink_to(entry)
    (tmp_path / "profile").mkdir()
    profile = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "profile"), "PYTHONPATH": str(packages)}
    command = [sys.executable, "-S", "-c", INSTALL, archive]
    done = subprocess.run(command, cwd=tmp_path, env=profile, capture_output=True, text=True, check=False)
    assert f"runtime from {tmp_path}/profile" in done.stdout, done.stdout + done.stderr
    assert verify(*(tmp_path / f"clean.{end}" for end in ("xml", "glb", "reference.glb")))["passed"]
