"""Whole exports, checked by `kinerig verify`."""

import locale
from collections import Counter
from math import radians

import bpy
import hero
import kinerig
import numpy as np
import pytest
from kinerig_addon import export
from mathutils import Matrix
from rigging import armature, constrain


def bake(done, rig=None, **options):
    model = kinerig.Model.load(done.model)
    bound = kinerig.Rig(kinerig.Document.load(rig or done.rig), model.skeleton)
    return kinerig.Bake(bound, model, model.clips["Flex"], **options)


def test_a_character_exports_in_one_step_and_verifies(tmp_path, verify):
    rig = hero.build()
    before = [np.array(bone.matrix) for bone in rig.pose.bones], list(bpy.data.actions), rig["effort"]
    assert bpy.ops.export_scene.kinerig(filepath=str(tmp_path / "hero.glb"), fbx=True) == {"FINISHED"}
    assert np.allclose([np.array(bone.matrix) for bone in rig.pose.bones], before[0], atol=1e-6)
    assert (list(bpy.data.actions), rig["effort"], rig.animation_data.action.name) == (*before[1:], "Flex")
    assert (tmp_path / "hero.report.txt").read_text().startswith("48 converted, 0 approximated, 0 skipped\n")

    xml, glb, fbx = (tmp_path / f"hero.{end}" for end in ("xml", "glb", "reference.fbx"))
    inputs = ["--inputs", tmp_path / "hero.reference.csv"]
    for report in [
        verify(xml, glb, tmp_path / "hero.reference.glb"),
        verify(xml, glb, fbx, *inputs),
        verify(xml, fbx, fbx, *inputs),
    ]:
        assert (report["passed"], report["frames"], report["compared"]) == (True, 200, 40), report
        print(report["position"], report["rotation"])


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [("* 0.625", "* 0.62", "arm_twist.L.rotation_euler.y"), ('weight="0.4"', 'weight="0.41"', "lid.L.Copy Transforms")],
)
def test_one_changed_coefficient_fails_and_is_named(tmp_path, verify, old, new, named):
    done = export(hero.build(), tmp_path / "hero.glb", poses=30)
    text = done.rig.read_text()
    done.rig.write_text(text.replace(old, new, 1))
    report = verify(done.rig, done.model, done.reference)
    line = text[: text.index(old)].count("\n") + 1
    blamed = (report["first_to_differ"] + report["fed_by"])[:2]
    assert not report["passed"] and (named, f"{done.rig}:{line}") in [(op["id"], op["place"]) for op in blamed]


def test_a_re_export_keeps_modes_and_changes_nothing_if_a_file_is_read_only(tmp_path):
    rig = hero.build()
    done = export(rig, tmp_path / "hero.glb", poses=2)
    done.rig.write_text("old")
    done.rig.chmod(0o600)
    done.model.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        export(rig, done.model, poses=2)
    assert done.rig.read_text() == "old"
    done.model.chmod(0o644)
    export(rig, done.model, poses=2)
    assert done.rig.read_text() != "old" and done.rig.stat().st_mode & 0o777 == 0o600


def test_a_rig_that_includes_the_export_survives_a_re_export(tmp_path):
    rig, mine = hero.build(), tmp_path / "mine.xml"
    mine.write_text(
        """<rig version="2">
             <include src="hero.xml"/>
             <joint name="badge" parent="arm_twist.L"/>
             <source-rotate id="twist" joint="arm_half.L"/>
             <output name="strain" value="twist.angle * effort + `arm_half.L.scale.z`"/>
           </rig>"""
    )
    first = bake(export(rig, tmp_path / "hero.glb", poses=5), mine).output("strain")
    constrain(rig.pose.bones["chest"], "LIMIT_SCALE")
    rig.pose.bones["chest"]["effort"] = 1.0
    second = bake(export(rig, tmp_path / "hero.glb", poses=5), mine).output("strain")
    assert np.array_equal(first, second)
    assert first[-1] == pytest.approx(radians(60) * 0.5 + 1 + 0.3 * radians(120) * 0.5, abs=1e-4)


def test_an_elbow_drives_the_shape_key_of_a_mesh_that_is_not_parented(tmp_path):
    baked = bake(export(hero.build(), tmp_path / "hero.glb", poses=5), fps=2)
    assert baked.morphs()[:, baked.skeleton.morphs.index("arm_bulge.L")] == pytest.approx([0, 0.5, 1], abs=1e-4)


def test_a_scene_in_centimetres_exports_in_metres_and_its_fbx_verifies(tmp_path, verify):
    bpy.context.scene.unit_settings.scale_length = 0.01
    rig = armature([("a", None, (0, 0, 100), (30, 0, 100), 0), ("b", None, (0, 20, 80), (0, 20, 90), 1)])
    constrain(rig.pose.bones["b"], "COPY_LOCATION", "a", head_tail=1)
    constrain(rig.pose.bones["b"], "LIMIT_LOCATION", use_max_z=True, max_z=105)
    done = export(rig, tmp_path / "small.glb", fbx=True)
    model, fbx = kinerig.Model.load(done.model), tmp_path / "small.reference.fbx"
    assert model.skeleton.model_pose(model.skeleton.rest_pose())[model.skeleton.index("a"), 1, 3] == pytest.approx(1)
    assert kinerig.Model.load(fbx).unit == pytest.approx(0.01)
    assert all(
        verify(done.rig, *files)["passed"] for files in [(done.model, done.reference), (done.model, fbx), (fbx, fbx)]
    )


def test_an_export_scale_multiplies_meshes_and_motion(tmp_path, verify):
    rig = hero.build()
    plain, large = (export(rig, tmp_path / f"{scale}.glb", scale=scale, poses=20) for scale in (1, 100))
    assert verify(large.rig, large.model, large.reference, "--tolerance", "1cm")["passed"]
    skins = []
    for done in (plain, large):
        baked, mesh = bake(done), kinerig.Model.load(done.model).meshes[0]
        joints = len(kinerig.Model.load(done.model).skeleton)
        skins.append(mesh.deform(baked.local_poses()[-1, :joints], baked.morphs()[-1]))
    assert np.allclose(skins[0] * 100, skins[1], atol=1e-3)


@pytest.mark.parametrize("roll", [90, -90])
def test_a_twist_reaches_a_bone_of_any_roll(tmp_path, verify, roll):
    rig = armature([("source", None, (0, 0, 0), (0, 1, 0), 0), ("target", None, (1, 0, 0), (1, 1, 0), radians(roll))])
    constrain(rig.pose.bones["target"], "COPY_ROTATION", "source", owner_space="LOCAL", target_space="LOCAL")
    rig.pose.bones["source"].matrix_basis = Matrix.Rotation(radians(60), 4, "Y")
    done = export(rig, tmp_path / "twist.glb", poses=50)
    assert verify(done.rig, done.model, done.reference, "--angle-tolerance", "0.01")["passed"]


def test_the_rig_has_the_same_bytes_under_a_french_locale(tmp_path):
    rig = hero.build()
    plain = export(rig, tmp_path / "plain.glb", poses=2)
    before = locale.setlocale(locale.LC_ALL)
    try:
        locale.setlocale(locale.LC_ALL, "fr_FR.UTF-8")
        assert locale.str(0.5) == "0,5"
        french = export(rig, tmp_path / "french.glb", poses=2)
        poses = bake(french).local_poses()
    finally:
        locale.setlocale(locale.LC_ALL, before)
    assert french.rig.read_bytes() == plain.rig.read_bytes() and np.array_equal(poses, bake(plain).local_poses())


def test_shear_is_reported_as_an_approximation_with_its_error(tmp_path):
    rig = armature(
        [
            ("a", None, (0, 0, 0), (0, 1, 0), 0),
            ("b", "a", (0, 1, 0), (0, 2, 0), 0),
            ("c", None, (1, 1, 1), (1, 2, 1), 0),
        ]
    )
    constrain(rig.pose.bones["a"], "STRETCH_TO", "c", rest_length=1)
    constrain(rig.pose.bones["b"], "COPY_TRANSFORMS", "c")
    stretch, copy = export(rig, tmp_path / "shear.glb", poses=20).entries
    assert (stretch.status, copy.status) == ("converted", "approximated")
    assert "shear" in copy.reason and copy.error_degrees > 1


def test_rigify_human(tmp_path):
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    rig = bpy.data.objects["rig"]
    done = export(rig, tmp_path / "rigify.glb", poses=20, angle=radians(30))
    constraints = sum(len(bone.constraints) for bone in rig.pose.bones)
    assert len(done.entries) == constraints + len(rig.animation_data.drivers) + len(
        getattr(rig.data.animation_data, "drivers", [])
    )
    assert all(entry.reason for entry in done.entries if entry.status != "converted")
    # These are the figures of docs/blender.md.
    assert Counter(entry.status for entry in done.entries) == {"converted": 260, "approximated": 351, "skipped": 120}
