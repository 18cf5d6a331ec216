"""Tools that work on files, as the command does, and batches of them on a Dask cluster."""

import json
import os
import signal
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ._kinerig import _main, _report

_Path = str | os.PathLike[str]


def main() -> None:
    """The `kinerig` command."""
    # Python would hold an interrupt back until the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_main(["kinerig", *sys.argv[1:]]))


def _run(command: str, *arguments: _Path, **flags: object) -> Any:
    line = ["kinerig", command]
    for name, given in flags.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                line.append("--" + name.replace("_", "-") + ("" if value is True else f"={value}"))
    return json.loads(_report([*line, "--", *(os.fspath(argument) for argument in arguments)]))


def audit(rig: _Path, model: _Path | None = None, **flags: object) -> dict[str, Any]:
    """Runs `kinerig audit` and gives its report, whose `ok` is false if it has `findings`.

    Flags are keywords, such as `clip=["walk", "run"]` or `output="report.html"`.
    """
    report: dict[str, Any] = _run("audit", rig, model=None if model is None else os.fspath(model), **flags)
    return report


def cook(rig: _Path, model: _Path, output: _Path, **flags: object) -> dict[str, Any]:
    """Runs `kinerig cook`, and gives the `bytes` and the `contents` of the file that it wrote."""
    report: dict[str, Any] = _run("cook", rig, model=os.fspath(model), output=os.fspath(output), **flags)
    return report


def helpers(model: _Path, output: _Path, *, count: int, **flags: object) -> dict[str, Any]:
    """Runs `kinerig helpers` and gives its report. Flags are keywords, such as `target="dual-quaternion"`."""
    report: dict[str, Any] = _run("helpers", model=os.fspath(model), output=os.fspath(output), count=count, **flags)
    return report


def setup(model: _Path, output: _Path, *, clips: _Path | Iterable[_Path] = (), **flags: object) -> dict[str, Any]:
    """Runs `kinerig setup`, which makes a whole character of a skinned model in the folder `output`.

    `clips` are files and folders of motion. The report lists what it `found`, `assumed` and `left_out`.
    """
    paths = [os.fspath(path) for path in ([clips] if isinstance(clips, str | os.PathLike) else clips)]
    report: dict[str, Any] = _run("setup", model=os.fspath(model), output=os.fspath(output), clips=paths, **flags)
    return report


def speech(audio: _Path, output: _Path, **flags: object) -> dict[str, Any]:
    """Runs `kinerig speech` and gives its report. Flags are keywords, such as `text="Hello"`."""
    report: dict[str, Any] = _run("speech", audio, output=os.fspath(output), **flags)
    return report


@dataclass(frozen=True)
class JobResult:
    """What became of one job of a batch."""

    job: str
    status: Literal["done", "skipped", "failed"]
    messages: list[str]
    flagged: bool = False
    """Whether it is a line of speech whose text and audio disagree."""


def _run_job(file: str, task: str, label: str, force: bool, *needed: JobResult) -> JobResult:
    if any(result.status == "failed" for result in needed):
        return JobResult(label, "failed", ["error: a job that it needs has failed"])
    return JobResult(**_run("batch", file, task=task, force=force)["jobs"][0])


def batch(jobs: _Path, *, client: Any = None, force: bool = False) -> list[JobResult]:
    """Runs a file of jobs as `kinerig batch` does, here or on the workers of a `dask.distributed.Client`.

    Workers need this package, and must see the files at the same paths. A job that reads another's output waits for it.
    """
    file = os.path.abspath(jobs)
    if client is None:
        return [JobResult(**result) for result in _run("batch", file, force=force)["jobs"]]
    listed = _run("batch", file, list=True)["jobs"]
    futures: list[Any] = []
    for job in listed:
        needed = [futures[earlier - 1] for earlier in job["needs"]]
        futures.append(client.submit(_run_job, file, job["task"], job["job"], force, *needed, pure=False))
    # A job that brings down its workers fails alone.
    errors = [future.exception() for future in futures]
    return [
        JobResult(job["job"], "failed", [f"error: {error}"]) if error else future.result()
        for job, future, error in zip(listed, futures, errors, strict=True)
    ]
