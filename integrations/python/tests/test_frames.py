"""Evaluating characters."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

import kinerig
import numpy as np
import pytest
from conftest import FIXTURE, ROOT
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def results(character: kinerig.Character) -> bytes:
    outputs = [character.output("wrinkle"), character.output("swing")]
    floats = [character.local_pose(), character.morphs(), *outputs, character.root(), character.root_motion()]
    return b"".join(np.asarray(x, "<f4").tobytes() for x in floats) + "".join(character.events()).encode()


def set_inputs(target: kinerig.Character | kinerig.Crowd, frame: Floats) -> None:
    target.set_input("effort", frame[1])
    target.set_input("jump", bool(frame[2]))
    target.set_input("goal", frame[3:6])


def play(character: kinerig.Instance, frame: Floats) -> bytes:
    set_inputs(character, frame)
    character.evaluate(frame[0], frame[6:].reshape(-1, 10))
    return results(character)


def assert_shared_hash(frames: list[bytes]) -> None:
    state = 0xCBF29CE484222325
    for byte in b"".join(frames):
        state = (state ^ byte) * 0x100000001B3 % 2**64
    assert f"{state:016x}" == (FIXTURE / "hash.txt").read_text().strip()


def test_an_instance_has_the_shared_bits(rig: kinerig.Rig, history: Floats) -> None:
    character = kinerig.Instance(rig)
    assert_shared_hash([play(character, frame) for frame in history])


def test_a_crowd_in_two_ranges_has_the_shared_bits(rig: kinerig.Rig, history: Floats) -> None:
    crowd, frames = kinerig.Crowd(rig, 19, threads=2), []
    for frame in history:
        set_inputs(crowd, frame)
        crowd.evaluate(np.full(19, frame[0]), np.broadcast_to(frame[6:].reshape(-1, 10), (19, 4, 10)), stages=range(1))
        crowd.evaluate(0, crowd.local_poses()[:, : rig.host_joints], stages=range(1, len(rig.stages)))
        frames.append(results(crowd[-1]))
    assert_shared_hash(frames)
    assert [character.time for character in crowd] == [history[:, 0].sum()] * 19
    assert np.array_equal(crowd.model_poses()[3], crowd[3].model_pose())
    assert np.array_equal(crowd.output("swing")[3], crowd[3].output("swing"))


def unaligned(pose: Floats) -> Floats:
    return np.frombuffer(b"\0" + pose.tobytes(), np.float32, offset=1).reshape(pose.shape)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        unaligned,
        lambda pose: pose.tolist(),
        lambda pose: pose.astype(">f8"),
        lambda pose: pose.astype(np.longdouble),
        lambda pose: pose.astype(np.float16),
        lambda pose: pose[::-1].copy()[::-1],
        lambda pose: pose.repeat(2, axis=1)[:, ::2],
    ],
)
def test_any_layout_and_dtype(rig: kinerig.Rig, history: Floats, convert: Callable[[Floats], Any]) -> None:
    pose = history[9, 6:].reshape(-1, 10).astype(np.float16).astype(np.float32)
    plain, other = kinerig.Instance(rig), kinerig.Instance(rig)
    plain.evaluate(0.1, pose)
    other.evaluate(0.1, convert(pose))
    assert results(plain) == results(other)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda one, many: one.evaluate(0.1, np.zeros((3, 10))), ValueError),
        (lambda one, many: one.evaluate(0.1, np.zeros((10, 4))), ValueError),
        (lambda one, many: one.evaluate(0.1, np.zeros((0, 10))), ValueError),
        (lambda one, many: one.evaluate(0.1, np.zeros((4, 10), complex)), TypeError),
        (lambda one, many: one.evaluate(0.1, [[None] * 10] * 4), TypeError),
        (lambda one, many: one.evaluate(None), TypeError),
        (lambda one, many: one.evaluate(0.1, stages=range(3)), IndexError),
        (lambda one, many: one.evaluate(0.1, stages=range(0, 2, 2)), IndexError),
        (lambda one, many: one.set_input("effort", None), TypeError),
        (lambda one, many: one.set_input("effort", "1"), TypeError),
        (lambda one, many: one.set_input("goal", [1, 2]), ValueError),
        (lambda one, many: one.set_input("jump", 0.5), ValueError),
        (lambda one, many: one.set_input("efort", 1), KeyError),
        (lambda one, many: one.set_root(None), TypeError),
        (lambda one, many: one.set_morphs([0, 0]), ValueError),
        (lambda one, many: one.set_stage_weight("face", 1), KeyError),
        (lambda one, many: one.output("none"), KeyError),
        (lambda one, many: one.restore(None), TypeError),
        (lambda one, many: one.reload(None), TypeError),
        (lambda one, many: many.evaluate([0.1]), ValueError),
        (lambda one, many: many.evaluate(0.1, np.zeros((4, 2, 10))), ValueError),
        (lambda one, many: many.set_input("effort", [1, 2, 3]), ValueError),
        (lambda one, many: many.resize(10**12), ValueError),
        (lambda one, many: many[2], IndexError),
        (lambda one, many: many[-3], IndexError),
    ],
)
def test_misuse_raises_and_changes_nothing(
    rig: kinerig.Rig, call: Callable[[Any, Any], object], error: type[Exception]
) -> None:
    one, many = kinerig.Instance(rig), kinerig.Crowd(rig, 2)
    before = one.snapshot()
    with pytest.raises(error):
        call(one, many)
    assert one.snapshot() == many[0].snapshot() == before


def test_a_crowd_takes_a_row_for_each_character(rig: kinerig.Rig) -> None:
    crowd = kinerig.Crowd(rig, 3)
    crowd.set_input("effort", [0, 1, 2])
    crowd.evaluate(0.5)
    turns = [2 * np.arcsin(character.root()[4]) for character in crowd]
    assert np.degrees(turns) == pytest.approx([0, 20, 40], abs=1e-4)
    last = crowd[2]
    crowd.resize(1)
    with pytest.raises(IndexError):
        last.root()


def test_snapshots_replay_and_bad_ones_are_refused(rig: kinerig.Rig, history: Floats) -> None:
    character = kinerig.Instance(rig)
    play(character, history[1])
    snapshot = character.snapshot()
    first = [play(character, frame) for frame in np.tile(history, (25, 1))]
    character.restore(snapshot)
    assert first == [play(character, frame) for frame in np.tile(history, (25, 1))]
    with pytest.raises(kinerig.Error, match="damaged"):
        character.restore(snapshot[:-1])


def test_matrices_are_indexed_by_row_and_column(rig: kinerig.Rig, history: Floats) -> None:
    character = kinerig.Instance(rig)
    play(character, history[9])
    model_pose = character.model_pose()
    assert np.array_equal(model_pose[0, :, 3], [*character.local_pose()[0, :3], 1])
    inverse_bind = np.linalg.inv(rig.skeleton.model_pose(rig.skeleton.rest_pose()))[[4, 2]]
    skinning = kinerig.skinning_matrices(model_pose, np.array([4, 2]), inverse_bind)
    assert np.allclose(skinning, model_pose[[4, 2]] @ inverse_bind, atol=1e-6)

    palette = rig.skinning_palette([4, 2], inverse_bind)
    assert np.array_equal(character.matrices(palette), skinning)
    assert np.array_equal(character.matrices(rig.model_palette(), rows=3), model_pose[:, :3])
    crowd = kinerig.Crowd(rig, 9)
    crowd[5].restore(character.snapshot())
    assert crowd.matrices(palette).shape == (9, len(palette), 4, 4)
    assert np.array_equal(crowd.matrices(palette, rows=3)[5], skinning[:, :3])
    with pytest.raises(ValueError, match="3 or 4"):
        crowd.matrices(palette, rows=2)


@pytest.mark.parametrize("work", ["load", "bind", "warm_up", "evaluate", "bake"])
def test_long_calls_release_the_gil(model: kinerig.Model, work: str) -> None:
    document = kinerig.Document('<rig version="2"><output name="t" value="time"/></rig>')
    skeleton, path = model.skeleton, str(ROOT / "assets/character.glb")
    rig = kinerig.Rig(document, skeleton)
    one, many = kinerig.Instance(rig), kinerig.Crowd(rig, 500)
    dt = np.array(0.1, np.float32)
    calls: dict[str, Callable[[], object]] = {
        "load": lambda: kinerig.Model.load(path),
        "bind": lambda: kinerig.Rig(document, skeleton),
        "warm_up": lambda: one.warm_up(60),
        "evaluate": lambda: many.evaluate(dt),
        "bake": lambda: kinerig.Bake(rig, model),
    }
    calls[work]()
    gate, has_run = threading.Event(), threading.Event()

    def follow() -> None:
        gate.wait()
        has_run.set()

    other = threading.Thread(target=follow)
    interval = sys.getswitchinterval()
    # With no forced switches, the other thread can run only while a call has let go of the GIL.
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.set()
        for _ in range(100_000):
            calls[work]()
            if has_run.is_set():
                break
        assert has_run.is_set()
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_recording_replays_in_the_command(document, skeleton, history, tmp_path) -> None:
    with pytest.raises(kinerig.Error, match="recordable"):
        kinerig.Instance(kinerig.Rig(document, skeleton)).record(1 << 20)
    character = kinerig.Instance(kinerig.Rig(document, skeleton, recordable=True))
    character.record(1 << 20)
    assert character.recording() is None
    assert_shared_hash([play(character, frame) for frame in history])
    (tmp_path / "bug.krec").write_bytes(character.recording("arm.glb"))
    command = [sys.executable, "-m", "kinerig", "inspect", "bug.krec", "--json"]
    report = json.loads(subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout)
    assert (report["frames"], report["model"], report["first_difference"]) == (len(history), "arm.glb", None)
