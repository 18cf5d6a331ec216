"""Generated helpers, measured with NumPy on the files that were written."""

import kinerig
import numpy as np
import pytest
from conftest import assert_valid, data
from limb import Limb, local_pose, random_poses, write_obj
from scipy.spatial.transform import Rotation

LIMB = Limb()


class Result:
    def __init__(self, model, folder, **flags):
        self.folder = folder / "out"
        self.report = kinerig.helpers(model, self.folder, **flags)
        self.old, self.model = kinerig.Model.load(model), kinerig.Model.load(self.folder / "model.glb")
        self.character = kinerig.Instance(
            kinerig.Rig(kinerig.Document.load(self.folder / "rig.xml"), self.model.skeleton)
        )

    def pose(self, old_pose):
        pose, skeleton = self.model.skeleton.rest_pose(), self.model.skeleton
        pose[[skeleton.index(name) for name in self.old.skeleton.names]] = old_pose
        self.character.evaluate(0, pose)
        return self.character.local_pose()

    def skin(self, turns):
        return self.model.meshes[0].deform(self.pose(local_pose(turns)))

    def weights(self, joint):
        mesh = self.model.meshes[0]
        return mesh.weights()[:, mesh.skin_joints.index(self.model.skeleton.index(joint))]

    def share_left(self, poses, goal=LIMB.sculpted):
        left = rms([self.skin(turns) - goal(turns) for turns in poses])
        return left / rms([LIMB.skinned(turns, LIMB.rest) - goal(turns) for turns in poses])


def rms(vectors):
    return np.sqrt(np.square(vectors).sum(-1).mean())


def fitted(folder, poses, sculpt=None, **flags):
    model, table = LIMB.examples(folder, poses, sculpt)
    return Result(model, folder, examples=table, **flags)


def test_hidden_helpers_and_their_drivers_are_found(tmp_path):
    result = fitted(tmp_path, random_poses(60, 0), count=2)
    assert result.share_left(random_poses(40, 1)) < 0.1
    found = sorted((helper["parent"], helper["drivers"]) for helper in result.report["helpers"])
    assert found == [("elbow", ["wrist"]), ("shoulder", ["elbow"])]
    training = result.report["training"]
    assert training["driven"]["rms"] / training["plain"]["rms"] == pytest.approx(
        result.share_left(random_poses(60, 0)), 0.02
    )
    assert abs(result.skin(np.zeros((3, 3))) - LIMB.rest).max() < 1e-6
    weights = result.model.meshes[0].weights()
    assert weights.min() >= 0 and np.allclose(weights.sum(1), 1, atol=1e-6) and (weights > 0).sum(1).max() <= 4
    assert_valid(result.folder / "model.glb")


@pytest.mark.parametrize("count", [2, 6])
def test_eight_sculpts_give_no_pop_and_no_runaway(tmp_path, count):
    poses = random_poses(8, 2)
    result = fitted(tmp_path, poses, count=count)
    assert result.share_left(poses) < 0.15

    def correction(turns):
        return np.linalg.norm(result.skin(turns) - LIMB.skinned(turns, LIMB.rest), axis=1)

    largest = max(correction(turns).max() for turns in poses)
    for start, end in zip(poses, np.roll(poses, 1, 0), strict=True):
        steps = int(np.degrees(np.linalg.norm(end - start, axis=1).max())) + 2
        path = np.array([correction(turns) for turns in np.linspace(start, end, steps)])
        assert path.max() < 1.3 * largest and abs(np.diff(path, axis=0)).max() < 0.03 * largest
    aside = np.random.default_rng(3).normal(size=(20, 8, 3, 3))
    beyond = poses + np.radians(30) * aside / np.linalg.norm(aside, axis=-1, keepdims=True)
    assert max(correction(turns).max() for turns in beyond.reshape(-1, 3, 3)) < 1.6 * largest


def test_a_small_patch_ends_with_the_count_reached(tmp_path):
    def sculpt(turns):
        return LIMB.skinned(turns, LIMB.rest + (LIMB.biceps > 0.9)[:, None] * [0, 0, 0.01] * turns[1][0])

    result = fitted(tmp_path, random_poses(12, 0), sculpt, count=64)
    made = len(result.report["helpers"])
    assert 0 < made < 16 and f"{made} of 64" in result.report["shortfall"]
    assert result.share_left(random_poses(12, 0), sculpt) < 0.05


def test_examples_without_a_residual_are_said_to_have_none(tmp_path):
    model, table = LIMB.examples(tmp_path, random_poses(6, 0), lambda turns: LIMB.skinned(turns, LIMB.rest))
    with pytest.raises(kinerig.Error, match="0 of 20 .* no residual"):
        kinerig.helpers(model, tmp_path / "out", examples=table, count=20, strict=True)
    assert not (tmp_path / "out").exists()
    result = Result(model, tmp_path, examples=table, count=20)
    assert result.report["helpers"] == [] and "no residual" in result.report["shortfall"]
    assert np.array_equal(result.model.meshes[0].weights(), result.old.meshes[0].weights())


def test_helpers_that_only_turn_keep_their_places(tmp_path):
    result = fitted(tmp_path, random_poses(20, 0), count=4, rotation_only=True)
    rest, others = result.model.skeleton.rest_pose(), [0, 1, 2, 7, 8, 9]
    assert len(rest) == 8 and result.share_left(random_poses(20, 0)) < 0.9
    for turns in random_poses(20, 0):
        assert np.array_equal(result.pose(local_pose(turns))[:, others], rest[:, others])


def test_locks_regions_and_limits_hold(tmp_path):
    poses = random_poses(20, 0)
    result = fitted(tmp_path, poses, count=2, lock_bone="shoulder", influences=2)
    assert np.allclose(result.weights("shoulder"), LIMB.weights[:, 0], atol=1e-6)
    assert (result.model.meshes[0].weights() > 0).sum(1).max() == 2 and result.share_left(poses) < 0.95
    for flags, kept in [({"lock_vertices": "0-159"}, np.arange(160)), ({"region": "elbow"}, LIMB.weights[:, 0] == 1)]:
        result = fitted(tmp_path, poses, count=2, **flags)
        assert np.all(result.weights("shoulder")[kept] == 1) and result.share_left(poses) < 0.95
    result = fitted(tmp_path, poses, count=8, stop_at="0.3mm")
    *_, before, last = result.report["rms_by_count"]
    assert last <= 0.3 < before and "stop" in result.report["shortfall"]


def test_a_hand_written_rig_gets_its_weights(tmp_path):
    (tmp_path / "start.xml").write_text("""<rig version="2">
      <joint name="flexor" parent="elbow"/>
      <source-rotate id="hand" joint="wrist"/>
      <target-translate joint="flexor" offset="vec3(12mm, 8mm, 0) * sin(hand.expmap.z)"/>
    </rig>""")
    result = fitted(tmp_path, random_poses(20, 0), count=0, rig=tmp_path / "start.xml", smoothing=0)
    forearm = LIMB.weights[:, 1] == 1
    assert abs(result.weights("flexor") - LIMB.flexor)[forearm].max() < 0.01


def test_a_morph_target_is_a_sculpt(tmp_path):
    poses, bulge = np.zeros((2, 3, 3)), LIMB.biceps[:, None] * [0, 0, 0.02]
    poses[1, 1, 0] = 1.5
    (tmp_path / "table.csv").write_text("clip,time,sculpt\nbend,1,bulge\n")
    model = LIMB.save(tmp_path / "limb.glb", {"bend": poses}, bulge)
    result = Result(model, tmp_path, examples=tmp_path / "table.csv", count=1)
    assert result.share_left(poses[1:], lambda turns: LIMB.skinned(turns, LIMB.rest + bulge)) < 0.1


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda points: points * 100, "100 times the size"),
        (lambda points: points[:-1], "799 vertices, but the mesh has 800"),
        (np.random.default_rng(0).permutation, "another order"),
        (lambda points: points + 1, "far from the model"),
    ],
)
def test_a_mismatched_sculpt_is_named(tmp_path, spoil, said):
    poses = random_poses(3, 0)
    model, table = LIMB.examples(tmp_path, poses)
    write_obj(tmp_path / "1.obj", spoil(LIMB.sculpted(poses[1])))
    with pytest.raises(kinerig.Error, match=said) as caught:
        kinerig.helpers(model, tmp_path / "out", examples=table, count=2)
    assert "examples.csv:3" in str(caught.value) and not (tmp_path / "out").exists()


@pytest.mark.parametrize("target", ["dual-quaternion", "delta-mush"])
def test_a_model_without_clips_gives_the_same_bytes_on_any_threads(tmp_path, target):
    model, files = Limb(120, 24).save(tmp_path / "limb.glb", {}), []
    for threads in (1, 3):
        report = kinerig.helpers(model, tmp_path / str(threads), target=target, count=4, poses=100, threads=threads)
        files.append([file.read_bytes() for file in sorted((tmp_path / str(threads)).iterdir())])
    assert files[0] == files[1] and len(files[0]) == 4
    assert report["held_out"]["driven"]["rms"] < 0.5 * report["held_out"]["plain"]["rms"]


def dual_quaternion(mesh, skeleton, pose):
    """Kavan's blend, on rotations and translations."""
    matrices = kinerig.skinning_matrices(skeleton.model_pose(pose), mesh.skin_joints, mesh.inverse_bind()).astype(float)
    real, shift, weights = Rotation.from_matrix(matrices[:, :3, :3]).as_quat(), matrices[:, :3, 3], mesh.weights()
    dual = np.c_[real[:, 3:] * shift + np.cross(shift, real[:, :3]), -(shift * real[:, :3]).sum(1)]
    weights = weights * np.sign(real[weights.argmax(1)] @ real.T)
    real, dual = weights @ real, weights @ dual
    moved = real[:, 3:] * dual[:, :3] - dual[:, 3:] * real[:, :3] + np.cross(real[:, :3], dual[:, :3])
    return Rotation.from_quat(real).apply(mesh.positions()) + moved / np.square(real).sum(1, keepdims=True)


@pytest.mark.parametrize(
    ("file", "held_out"),
    [
        ("quaternius/AnimationLibrary_Godot_Standard.gltf", None),
        ("kaykit/Knight.glb", None),
        ("khronos/Fox.glb", "Run"),
    ],
)
def test_sixteen_helpers_leave_a_third_of_the_error_on_unseen_clips(tmp_path, file, held_out):
    result = Result(data("gltf") / file, tmp_path, target="dual-quaternion", count=16, hold_out=held_out, threads=2)
    old, new, plain, driven = result.old, result.model, [], []
    names = [held_out] if held_out else list(old.clips)[2::3]
    assert result.report["held_out_clips"] == names and list(new.clips) == list(old.clips)
    pairs = [(a, b) for a, b in zip(old.meshes, new.meshes, strict=True) if a.skin_joints]
    for clip in map(old.clips.get, names):
        for time in np.linspace(0, clip.duration, 7):
            pose = clip.sample(time)[0]
            pose[:, 7:] = old.skeleton.rest_pose()[:, 7:]
            for before, after in pairs:
                goal = dual_quaternion(before, old.skeleton, pose)
                plain.append(before.deform(pose) - goal)
                driven.append(after.deform(result.pose(pose)) - goal)
    assert rms(np.concatenate(driven)) <= rms(np.concatenate(plain)) / 3
    assert kinerig.audit(result.folder / "rig.xml", result.folder / "model.glb")["findings"] == []
    rest = old.skeleton.rest_pose()
    for before, after in pairs:
        assert np.array_equal(before.positions(), after.positions())
        assert abs(after.deform(result.pose(rest)) - before.deform(rest)).max() < 1e-5 * np.ptp(before.positions())
    assert_valid(result.folder / "model.glb")
