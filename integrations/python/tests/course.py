"""Steers a rig through starts, stops and turns with the `kinerig` command, and holds the result against its clips."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

LOCOMOTION = [
    "A1",
    "A2",
    "A4",
    *(f"B{n}" for n in [*range(1, 17), 22, 23]),
    *(f"C{n:02}" for n in [*range(1, 19), 24, 25]),
]
SPEEDS = (0.0, 1.2, 4.0)
SIDES = ("left", "right")


@dataclass
class Figures:
    """Velocity errors are of one-second means, from two seconds after each change; ratios are to the clips'."""

    worst_errors: list[float]
    mean_error: float
    slide: float
    toe_speed: float
    acceleration: float
    hips_heights: tuple[float, float]


def course(seed: int, legs: int) -> list[Floats]:
    """Velocities. Each speed comes as often, never twice running, and with any multiple of 45° of turn."""
    random, heading = np.random.default_rng(seed), 0.0
    speeds: list[float] = []
    while len(speeds) < legs:
        more = random.permutation(SPEEDS).tolist()
        speeds += more if speeds[-1:] != more[:1] else []
    goals = []
    for speed in speeds[:legs]:
        heading += np.radians(45 * random.integers(8)) * (speed > 0)
        goals.append(speed * np.array([np.sin(heading), np.cos(heading)]))
    return goals


class Course:
    """A folder with the locomotion clips of ACCAD and their database. Each goal lasts five seconds."""

    def __init__(self, command: list[str], data: Path, folder: Path, fps: int) -> None:
        self.command, self.folder, self.fps = command, folder, fps
        (folder / "clips").mkdir()
        for name in LOCOMOTION:
            shutil.copy(next((data / "locomotion/accad-male1").glob(f"Male1_{name}_*")), folder / "clips")
        self.clips = sorted((folder / "clips").iterdir())
        self.database = self.report("motion", "build", "clips", "-o", "locomotion.kmdb")
        self.rig = (data.parent / "examples/locomotion.xml").read_text(encoding="utf-8")
        takes, slides, accelerations = {take["name"]: take for take in self.database["clips"]}, [], []
        for clip in self.clips:
            (_, joints, toes), take = self.run('<rig version="2"/>', "--clip", clip), takes[clip.stem]
            times = (np.arange(len(joints) - 1) + 0.5) / fps - take["from"]
            poses = np.round(times / take["seconds"] * (take["poses"] - 1)).astype(int).clip(0, take["poses"] - 1)
            slides += [
                toe[np.array(list(labels))[poses] == "1"] for toe, labels in zip(toes, take["contacts"], strict=True)
            ]
            accelerations.append(self.accelerations(joints))
        self.slide = float(np.concatenate(slides).mean())
        self.acceleration = float(np.percentile(np.concatenate(accelerations), 99.9))

    def report(self, *arguments: object) -> Any:
        line = [*self.command, *map(str, arguments), "--json"]
        return json.loads(subprocess.run(line, cwd=self.folder, capture_output=True, check=True).stdout)

    def accelerations(self, joints: Floats) -> Any:
        return np.linalg.norm(np.diff(joints, 2, axis=0), axis=2).ravel() * self.fps**2

    def run(self, rig: str, *flags: object) -> tuple[Any, Floats, list[Floats]]:
        """The bake, each joint's path, and the toes' speeds over the ground."""
        (self.folder / "rig.xml").write_text(rig, encoding="utf-8")
        self.report("run", "rig.xml", "--model", self.clips[0], "--fps", self.fps, "-o", "out.json", *flags)
        bake = json.loads((self.folder / "out.json").read_bytes())
        joints = np.array([frame["world"] for frame in bake["frames"]])[:, :, :3]
        toes = [joints[:, bake["joints"].index(toe), ::2] for toe in self.database["feet"]]
        return bake, joints, [np.linalg.norm(np.diff(toe, axis=0), axis=1) * self.fps for toe in toes]

    def steer(
        self, seed: int, minutes: int = 1, database: str = "locomotion.kmdb", attributes: str = "", rig: str = ""
    ) -> Figures:
        goals, fps = course(seed, 12 * minutes), self.fps
        rows = [f"{5 * leg + time},{x},0,{z}\n" for leg, (x, z) in enumerate(goals) for time in (0, 4.999)]
        (self.folder / "in.csv").write_text("time,velocity.x,velocity.y,velocity.z\n" + "".join(rows), encoding="utf-8")
        rig = rig or self.rig.replace('"locomotion.kmdb"', f'"{database}" {attributes}')
        watch = [f"--watch=matched.{side}_planted" for side in SIDES]
        bake, joints, toes = self.run(rig, "--inputs", "in.csv", "--seconds", 60 * minutes, *watch)
        hips = joints[:, bake["joints"].index(self.database["hips"])]
        means = hips[fps:, ::2] - hips[:-fps, ::2]
        errors = np.array(
            [
                np.linalg.norm(means[(5 * leg + 2) * fps :][: 2 * fps + 1] - goal, axis=1)
                for leg, goal in enumerate(goals)
            ]
        )
        planted = [[frame["values"][f"matched.{side}_planted"] for frame in bake["frames"][1:]] for side in SIDES]
        return Figures(
            worst_errors=[float(errors[np.isclose(np.linalg.norm(goals, axis=1), speed)].max()) for speed in SPEEDS],
            mean_error=float(errors.mean()),
            slide=float(np.array(toes)[np.array(planted)].mean() / self.slide),
            toe_speed=float(np.array(toes)[np.array(planted)].mean()),
            acceleration=float(np.percentile(self.accelerations(joints), 99.9) / self.acceleration),
            hips_heights=(float(hips[:, 1].min()), float(hips[:, 1].max())),
        )
