"""Exact search against nanoflann, kiddo and faiss, on one thread, on features of the ACCAD clips.

Usage: python benches/search/run.py PATH_OF_TEST_DATA, with a release build of the Python package, `faiss-cpu`, Cargo,
g++ and Debian's `libnanoflann-dev`. The peers are built for this processor.
"""

import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import faiss
import kinerig
import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float32]
# From queries to their squared distances.
Search = Callable[[Rows], Rows]

HERE = Path(__file__).parent
QUERIES = 500
POSE_COLUMNS = 15
# Poses, poses a second, and speeds at which every clip is played.
SIZES = [(50_000, 30, [0.85, 1, 1.15]), (500_000, 120, [0.8, 0.87, 0.93, 1, 1.07, 1.13, 1.2])]


def grown(data: Path, folder: Path, rate: int, speeds: list[float]) -> tuple[Rows, Rows]:
    """The features of most clips, and those of every eighth, which is left out at every speed and in its mirror."""
    (folder / "clips").mkdir(parents=True)
    for number, clip in enumerate(sorted((data / "locomotion/accad-male1").glob("*.bvh"))):
        before, step, after = re.split(r"(?<=Frame Time:)\s*(\S+)", clip.read_text(encoding="utf-8"))
        for speed in speeds:
            name = f"{'out' if number % 8 == 3 else 'in'}-{number}-{speed}.bvh"
            (folder / "clips" / name).write_text(f"{before} {float(step) / speed}{after}", encoding="utf-8")
    (folder / "all.xml").write_text(
        f'<database version="1" rate="{rate}"><clip src="clips"/></database>', encoding="utf-8"
    )
    line = [sys.executable, "-m", "kinerig", "motion", "build", "all.xml", "-o", "all.kmdb", "--json"]
    takes = json.loads(subprocess.run(line, cwd=folder, capture_output=True, check=True).stdout)["clips"]
    is_out = np.repeat([take["name"].startswith("out") for take in takes], [take["poses"] for take in takes])
    features = kinerig.motion_features(folder / "all.kmdb")
    return features[~is_out], features[is_out]


def peer(library: Path, features: Rows) -> Search:
    def arguments(rows: Rows) -> tuple[ctypes.c_void_p, ctypes.c_size_t]:
        return ctypes.c_void_p(rows.ctypes.data), ctypes.c_size_t(len(rows))

    def search(queries: Rows) -> Rows:
        costs = np.empty(len(queries), np.float32)
        code.nearest(tree, *arguments(queries), arguments(costs)[0])
        return costs

    code = ctypes.CDLL(str(library))
    code.build.restype = ctypes.c_void_p
    tree = ctypes.c_void_p(code.build(*arguments(features)))
    return search


def compare(features: Rows, left_out: Rows, libraries: dict[str, Path]) -> None:
    ours, flat, random = kinerig.PoseIndex(features), faiss.IndexFlatL2(features.shape[1]), np.random.default_rng(0)
    flat.add(features)
    searches: dict[str, Search] = {name: peer(library, features) for name, library in libraries.items()}
    searches["faiss"] = lambda queries: np.concatenate([flat.search(query[None], 1)[0][0] for query in queries])
    searches["faiss in one batch"] = lambda queries: flat.search(queries, 1)[0][:, 0]
    searches["kinerig"] = lambda queries: ours.nearest(queries)[1]
    poses, courses = random.choice(features, (2, QUERIES))
    hard = np.hstack([poses[:, :POSE_COLUMNS], courses[:, POSE_COLUMNS:]])
    for kind, queries in [("easy", random.choice(left_out, QUERIES)), ("hard", hard)]:
        wanted = kinerig.PoseIndex(features, search="brute-force").nearest(queries)
        np.testing.assert_array_equal(ours.nearest(queries), wanted)
        best = dict.fromkeys(searches, np.inf)
        for name, search in 3 * list(searches.items()):
            start, costs = time.perf_counter(), search(queries)
            best[name] = min(best[name], (time.perf_counter() - start) / QUERIES * 1e6)
            np.testing.assert_allclose(costs, wanted[1], rtol=1e-3, atol=1e-3, err_msg=name)
        times, own = ", ".join(f"{name} {micros:.1f}" for name, micros in best.items()), best.pop("kinerig")
        print(
            f"{len(features)} poses, {kind}: {min(best.values()) / own:.1f}x the fastest peer; µs: {times}", flush=True
        )


def main(data: Path, folder: Path) -> None:
    faiss.omp_set_num_threads(1)
    libraries = {"nanoflann": folder / "nanoflann.so", "kiddo": folder / "release/libkiddo_peer.so"}
    flags = ["-O3", "-march=native", "-shared", "-fPIC", "-o", str(libraries["nanoflann"])]
    subprocess.run(["g++", *flags, "nanoflann.cpp"], cwd=HERE, check=True)
    native = os.environ | {"RUSTFLAGS": "-C target-cpu=native", "CARGO_TARGET_DIR": str(folder)}
    subprocess.run(["cargo", "build", "--quiet", "--release", "--locked"], cwd=HERE, env=native, check=True)
    for size, rate, speeds in SIZES:
        features, left_out = grown(data, folder / str(size), rate, speeds)
        compare(
            features[np.sort(np.random.default_rng(0).choice(len(features), size, replace=False))], left_out, libraries
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
