"""Documents, models and bakes."""

import shutil
from pathlib import Path

import kinerig
import numpy as np
import pytest
from conftest import FIXTURE, ROOT


def test_a_document_is_edited_in_place(document: kinerig.Document, skeleton: kinerig.Skeleton) -> None:
    assert str(document) == (FIXTURE / "rig.xml").read_text()
    include, effort, *_, motion, helpers = document.root.children()
    include.remove()
    effort.set("default", "0.25")
    for element in helpers.children():
        element.remove()
    helpers.append("expr", {"id": "double"}).text = "effort < 1 ? 2 * effort : 0"
    helpers.append("output", {"name": "twice"}).set("value", "double")
    assert motion.items() == [("name", "motion")]
    assert [element.name for element in helpers.children()] == ["expr", "output"]
    with pytest.raises(ValueError, match="removed"):
        include.get("src")
    with pytest.raises(ValueError, match="no name"):
        motion.set('a="b" c', "d")

    character = kinerig.Instance(kinerig.Rig(kinerig.Document(str(document)), skeleton, watch=["double gt 0"]))
    character.evaluate(0)
    assert character.output("twice") == 0.5
    assert character.output("double gt 0") is True


def test_errors_carry_every_diagnostic(skeleton: kinerig.Skeleton) -> None:
    text = '<rig version="2">\n<source-rotate id="a" joint="hnd"/>\n<source-rotate id="b" joint="toe"/></rig>'
    with pytest.raises(kinerig.Error, match="no joint named `hnd`") as raised:
        kinerig.Rig(kinerig.Document(text, "arm.xml"), skeleton)
    errors = [problem for problem in raised.value.diagnostics if problem.severity == "error"]
    assert [(error.file, error.line) for error in errors] == [("arm.xml", 2), ("arm.xml", 3)]
    assert errors[0].help == "the skeleton has `hand`"


def test_includes_come_from_a_callback(skeleton: kinerig.Skeleton) -> None:
    text = '<rig version="2"><include src="a.expr"/><output name="x" value="half(3)"/></rig>'
    document = kinerig.Document(text, "rigs/arm.xml")
    files = {"rigs/a.expr": "fn half(x) = x / 2;"}
    character = kinerig.Instance(kinerig.Rig(document, skeleton, includes=files.__getitem__))
    character.evaluate(0)
    assert character.output("x") == 1.5
    files.clear()
    with pytest.raises(kinerig.Error, match=r"rigs/a\.expr") as raised:
        kinerig.Rig(document, skeleton, includes=files.__getitem__)
    assert isinstance(raised.value.__cause__, KeyError)


def test_conventions_convert_at_the_boundary() -> None:
    skeleton = kinerig.Skeleton(["root"], [-1], [[0, 0, 0, 0, 0, 0, 1, 1, 1, 1]])
    document = kinerig.Document('<rig version="2"><joint name="tip" parent="root" translate="1cm 2cm 3cm"/></rig>')
    host = kinerig.Conventions(unit=0.01, up="+z", forward="+x", left_handed=True)
    assert kinerig.Rig(document, skeleton, conventions=host).skeleton.rest_pose()[1, :3] == pytest.approx([3, -1, 2])


def test_a_mesh_at_rest_is_undeformed(model: kinerig.Model) -> None:
    mesh = model.meshes[0]
    assert np.allclose(mesh.deform(model.skeleton.rest_pose()), mesh.positions(), atol=1e-5)
    assert mesh.triangles().max() == len(mesh.positions()) - 1
    assert mesh.inverse_bind().shape == (len(mesh.skin_joints), 4, 4)


def test_a_bake_is_saved_with_its_rig(tmp_path: Path) -> None:
    source = shutil.copy(ROOT / "assets/character.glb", tmp_path)
    model = kinerig.Model.load(source)
    document = kinerig.Document(f"""<rig version="2">
        <input name="lift"/>
        <joint name="probe" parent="{model.skeleton.names[-1]}"/>
        <target-translate joint="probe" offset="vec3(0, lift, 0)"/>
        <output name="height" value="lift"/>
    </rig>""")
    clip = next(iter(model.clips.values()))
    bake = kinerig.Bake(kinerig.Rig(document, model.skeleton), model, clip, fps=8, seconds=1, set={"lift": "2 * time"})
    assert np.array_equal(bake.output("height"), np.arange(9) / 4)
    assert np.array_equal(bake.local_poses()[4, :-1], clip.sample(0.5)[0])

    bake.save(tmp_path / "out.glb", embed=document)
    saved = kinerig.Model.load(tmp_path / "out.glb")
    pose, _ = list(saved.clips.values())[-1].sample(0.5)
    assert pose[saved.skeleton.index("probe"), :3] == pytest.approx([0, 1, 0])
    assert saved.rig is not None
    assert kinerig.Rig(kinerig.Document(saved.rig), saved.skeleton).outputs == ["height"]
    for path, cause in [(source, "overwrite"), (tmp_path / "out.usd", "saved as")]:
        with pytest.raises(kinerig.Error, match=cause):
            bake.save(path)

    bake.save(tmp_path / "out.fbx")
    saved = kinerig.Model.load(tmp_path / "out.fbx")
    pose, _ = list(saved.clips.values())[-1].sample(0.5)
    assert pose[saved.skeleton.index("probe"), :3] * saved.unit == pytest.approx([0, 1, 0], abs=1e-5)


def test_an_embedded_rig_brings_its_files_and_a_crowd_has_a_limit(tmp_path: Path) -> None:
    model = kinerig.Model.load(ROOT / "assets/character.glb")
    document = kinerig.Document.load(ROOT / "graphs/hero.xml")
    before = kinerig.Bake(kinerig.Rig(document, model.skeleton, clips=model.clips), model, seconds=0.2)
    before.save(tmp_path / "out.glb", embed=document)
    saved = kinerig.Model.load(tmp_path / "out.glb")
    assert saved.rig is not None
    rig = kinerig.Rig(kinerig.Document(saved.rig), model.skeleton, clips=model.clips, files_of=saved)
    assert np.array_equal(kinerig.Bake(rig, model, seconds=0.2).local_poses(), before.local_poses())

    with pytest.raises(ValueError, match="crowd_bytes"):
        kinerig.Crowd(rig, 10**6)
    default = kinerig.set_limit("crowd_bytes", 1000)
    try:
        with pytest.raises(ValueError, match="crowd_bytes"):
            kinerig.Crowd(rig, 2)
    finally:
        kinerig.set_limit("crowd_bytes", default)
    assert len(kinerig.Crowd(rig, 2)) == 2


def test_the_guide_runs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    guide = (ROOT / "docs/engines.md").read_text(encoding="utf-8")
    shutil.copytree(ROOT / "assets", tmp_path / "assets")
    monkeypatch.chdir(tmp_path)
    exec(guide.split("```python\n")[1].split("```")[0], {})  # noqa: S102
    assert kinerig.Model.load("rigged.glb").skeleton.names[-1] == "twist"


def test_a_model_reads_another_folder_only_if_it_is_allowed(tmp_path: Path) -> None:
    (tmp_path / "shared.bin").write_bytes(b"1234")
    model = tmp_path / "model" / "a.gltf"
    model.parent.mkdir()
    buffers = '[{"uri": "../shared.bin", "byteLength": 4}]'
    model.write_text(f'{{"asset": {{"version": "2.0"}}, "nodes": [{{}}], "buffers": {buffers}}}')
    with pytest.raises(kinerig.Error, match="allowed_folders"):
        kinerig.Model.load(model)
    assert kinerig.Model.load(model, allowed_folders=[tmp_path]).clips == {}
