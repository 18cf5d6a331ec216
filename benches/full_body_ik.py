"""Times `full-body-ik` against Momentum's Gauss-Newton solver, on four effectors in random poses.

Usage: python benches/full_body_ik.py PATH_OF_KINERIG, with `pymomentum-core` installed, which needs Python 3.12.

Both start each solve from the rest pose, and stop within a millimetre. Momentum is told beforehand how many iterations
each pose needs. It gets a line search, and the fastest of several dampings and weights of its limits, which are soft.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymomentum import geometry, solver2

POSES = 1000
Floats = NDArray[np.float32]
Ranges = dict[str, tuple[float, float]]
# A name, the parent's, an offset in metres, and the range in degrees about each free axis.
Joint = tuple[str, str, tuple[float, float, float], Ranges]

BALL: Ranges = {axis: (-20, 20) for axis in "xyz"}
JOINTS: list[Joint] = [
    ("Hips", "", (0, 0.95, 0), {"x": (-30, 30), "y": (-90, 90), "z": (-30, 30)}),
    ("Spine", "Hips", (0, 0.1, 0), BALL),
    ("Spine1", "Spine", (0, 0.15, 0), BALL),
    ("Spine2", "Spine1", (0, 0.15, 0), BALL),
    ("Neck", "Spine2", (0, 0.15, 0), {}),
    ("Head", "Neck", (0, 0.1, 0), {}),
]
for side, x in (("Left", 1), ("Right", -1)):
    forwards = [(-20, 20), (-90, 30), (-140, 0)] if x > 0 else [(-20, 20), (-30, 90), (0, 140)]
    JOINTS += [
        (f"{side}Shoulder", "Spine2", (0.04 * x, 0.1, 0), {"y": forwards[0], "z": (-20, 20)}),
        (f"{side}Arm", f"{side}Shoulder", (0.14 * x, 0, 0), {"x": (-60, 60), "y": forwards[1], "z": (-70, 70)}),
        (f"{side}ForeArm", f"{side}Arm", (0.28 * x, 0, 0), {"y": forwards[2]}),
        (f"{side}Hand", f"{side}ForeArm", (0.26 * x, 0, 0), {}),
        (f"{side}UpLeg", "Hips", (0.09 * x, -0.05, 0), {"x": (-110, 30), "y": (-35, 35), "z": (-30, 30)}),
        (f"{side}Leg", f"{side}UpLeg", (0, -0.42, 0), {"x": (0, 140)}),
        (f"{side}Foot", f"{side}Leg", (0, -0.41, 0), {}),
        (f"{side}ToeBase", f"{side}Foot", (0, -0.06, 0.14), {}),
    ]
NAMES = [name for name, *_ in JOINTS]
TIPS = [NAMES.index(name) for name in ("LeftHand", "RightHand", "LeftFoot", "RightFoot")]


def bvh(name: str) -> str:
    offset = " ".join(map(str, JOINTS[NAMES.index(name)][2]))
    children = "".join(bvh(child) for child, parent, *_ in JOINTS if parent == name)
    return f"JOINT {name}\n{{\nOFFSET {offset}\nCHANNELS 3 Zrotation Yrotation Xrotation\n{children}}}\n"


def character() -> tuple[Any, Floats]:
    """Momentum's character, and the range of each of its parameters."""
    identity = np.array([0, 0, 0, 1], np.float32)
    joints = [
        geometry.Joint(name, NAMES.index(parent) if parent else -1, identity, np.array(offset, np.float32))
        for name, parent, offset, _ in JOINTS
    ]
    rows = [0, 1, 2]
    ranges = [(-0.4, 0.4)] * 3
    for index, (*_, axes) in enumerate(JOINTS):
        rows += [7 * index + 3 + "xyz".index(axis) for axis in axes]
        ranges += [(np.radians(low), np.radians(high)) for low, high in axes.values()]
    matrix = np.zeros((7 * len(JOINTS), len(rows)), np.float32)
    matrix[rows, range(len(rows))] = 1
    skeleton = geometry.Skeleton(joints)
    transform = geometry.ParameterTransform([f"p{row}" for row in rows], skeleton, matrix)
    limits = [geometry.ParameterLimit.create_minmax(index, *ranges[index]) for index in range(3, len(ranges))]
    return geometry.Character("human", skeleton, transform).with_parameter_limits(limits), np.array(ranges, np.float32)


def places(body: Any, parameters: Floats) -> Floats:
    return np.asarray(geometry.model_parameters_to_skeleton_state(body, parameters)[..., TIPS, :3], np.float32)


def time_momentum(body: Any, targets: Floats, damping: float, limit_weight: float) -> tuple[int, float]:
    """The poses that it misses, and its microseconds for a pose."""
    rest = np.zeros(body.parameter_transform.size, np.float32)
    missed = 0
    seconds = 0.0
    for goals in targets:
        effectors = solver2.PositionErrorFunction(body)
        for tip, goal in zip(TIPS, goals, strict=True):
            effectors.add_constraint(tip, target=goal)
        limits = solver2.LimitErrorFunction(body, weight=limit_weight)
        function = solver2.SkeletonSolverFunction(body, [effectors, limits])
        options = solver2.GaussNewtonSolverOptions()
        options.regularization = damping
        options.do_line_search = True
        for iterations in [*range(2, 16), 20, 25, 32, 48, 64]:
            options.min_iterations = options.max_iterations = iterations
            solver = solver2.GaussNewtonSolver(function, options)
            start = time.process_time()
            solved = solver.solve(rest)
            taken = time.process_time() - start
            if np.linalg.norm(places(body, solved) - goals, axis=1).max() < 1e-3:
                break
        else:
            missed += 1
        seconds += taken
    return missed, 1e6 * seconds / len(targets)


def time_kinerig(folder: Path, targets: Floats) -> tuple[int, list[float]]:
    """The poses that it misses, and its microseconds for a pose, alone and in a crowd."""
    rest = " ".join(["0"] * 3 * len(JOINTS))
    skeleton = bvh("Hips").replace("JOINT", "ROOT", 1)
    (folder / "body.bvh").write_text(f"HIERARCHY\n{skeleton}MOTION\nFrames: 1\nFrame Time: 1\n{rest}\n")
    inputs = "".join(f'<input name="t{tip}" type="position"/>' for tip in TIPS)
    effectors = "".join(f'<effector joint="{NAMES[tip]}" target="t{tip}"/>' for tip in TIPS)
    operator = f'<full-body-ik id="ik" tolerance="0.99mm">{effectors}</full-body-ik>'
    (folder / "rig.xml").write_text(f'<rig version="2">{inputs}{operator}<output name="gap" value="ik.gap"/></rig>')
    # A new pose in each frame is a jump, from which it starts afresh.
    header = ",".join(["time", *(f"t{tip}.{axis}" for tip in TIPS for axis in "xyz")])
    table = np.column_stack([np.arange(POSES) / 60, targets.reshape(POSES, -1)])
    np.savetxt(folder / "targets.csv", table, delimiter=",", header=header, comments="")

    def run(*flags: str) -> Any:
        shared = ["rig.xml", "--model", "body.bvh", "--model-unit", "m", "--inputs", "targets.csv", "--json"]
        line = [str(Path(sys.argv[1]).resolve()), flags[0], *shared, *flags[1:]]
        return json.loads(subprocess.run(line, cwd=folder, check=True, capture_output=True).stdout)

    run("run", "--fps", "60", "--seconds", str((POSES - 1) / 60), "-o", "out.csv")
    missed = int((np.genfromtxt(folder / "out.csv", delimiter=",", names=True)["gap"] > 1e-3).sum())
    reports = [run("bench", "--until", "local", "--characters", count) for count in ("1", "64")]
    return missed, [report["ns_per_character"] / 1e3 for report in reports]


if __name__ == "__main__":
    human, bounds = character()
    poses = np.random.default_rng(0).uniform(bounds[:, 0], bounds[:, 1], (POSES, len(bounds))).astype(np.float32)
    wanted = places(human, poses)
    trials = [time_momentum(human, wanted, damping, weight) for damping in (3e-4, 1e-3, 3e-3) for weight in (1e-3, 0.1)]
    peer_missed, peer = min(trials, key=lambda trial: trial[1])
    with tempfile.TemporaryDirectory() as name:
        own_missed, (alone, crowd) = time_kinerig(Path(name), wanted)
    print(f"Momentum: {peer:.0f} µs, and {peer_missed} of {POSES} missed")
    print(f"Kinerig: {alone:.1f} µs alone, {crowd:.1f} µs in a crowd, and {own_missed} missed")
    print(f"ratio: {peer / alone:.1f}x and {peer / crowd:.1f}x the speed")
