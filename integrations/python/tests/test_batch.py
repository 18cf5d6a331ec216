"""Files of jobs: on one machine, killed, and on a cluster."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import kinerig
import pytest
from conftest import ROOT
from distributed import Client, LocalCluster
from limb import Limb, random_poses

JOBS = "\n".join(
    [
        "<batch>",
        *(
            f'<helpers model="limb.glb" target="dual-quaternion" count="{n}" poses="200" output="out/{n}"/>'
            for n in range(2, 8)
        ),
        '<helpers model="broken.glb" target="delta-mush" count="2" output="out/broken"/>',
        '<run rig="out/2/rig.xml" model="out/2/model.glb" clip="poses" fps="2" output="out/baked.csv"/>',
        '<check rig="out/broken/rig.xml"/>',
        '<decompose rest="limb.glb" fps="1" bones="3" output="out/decomposed.glb"/>',
        "</batch>",
    ]
)
FAILING = [6, 8]


def prepared(folder):
    Limb().save(folder / "limb.glb", {"poses": random_poses(10, 0)})
    (folder / "broken.glb").write_bytes(b"glTF")
    (folder / "jobs.xml").write_text(JOBS)
    return folder / "jobs.xml"


def files(folder):
    return {file.relative_to(folder): file.read_bytes() for file in (folder / "out").rglob("*") if file.is_file()}


def having(results, status):
    return [index for index, result in enumerate(results) if result.status == status]


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    results = kinerig.batch(prepared(folder))
    assert having(results, "failed") == FAILING and len(files(folder)) == 26, results
    assert "broken.glb" in results[6].messages[0]
    return folder


def test_only_changed_jobs_run_again(whole, tmp_path):
    shutil.copytree(whole, tmp_path, dirs_exist_ok=True)
    jobs = tmp_path / "jobs.xml"
    assert having(kinerig.batch(jobs), "done") == []
    (tmp_path / "out/4/report.html").unlink()
    jobs.write_text(JOBS.replace('count="2" poses="200"', 'count="2" poses="50"'))
    assert having(kinerig.batch(jobs), "done") == [0, 2, 7]
    Limb(20).save(tmp_path / "limb.glb", {"poses": random_poses(10, 0)})
    assert having(kinerig.batch(jobs), "skipped") == []


def test_a_faulty_job_is_named_and_fails_alone(tmp_path):
    jobs = prepared(tmp_path)
    jobs.write_text('<batch>\n<decompose rest="limb.glb" bonse="3"/>\n<dance/>\n' + JOBS.split("\n", 10)[10])
    typo, unknown, good = kinerig.batch(jobs)
    assert "jobs.xml:2" in typo.messages[0] and "`bones`" in typo.messages[0]
    assert "jobs.xml:3" in unknown.messages[0] and good.status == "done"


def test_a_killed_run_resumes_to_the_same_files(whole, tmp_path):
    line = [sys.executable, "-m", "kinerig", "batch", prepared(tmp_path)]
    with subprocess.Popen(line) as process:
        wait_for((tmp_path / "out/3/model.glb").exists)
        process.kill()
    assert len(files(tmp_path)) < 26
    resumed = subprocess.run(line, capture_output=True, text=True, check=False)
    assert resumed.returncode == 1 and "out/2: skipped" in resumed.stderr
    assert files(tmp_path) == files(whole)


@pytest.mark.parametrize("kills", [False, True])
def test_a_cluster_gives_the_same_files(whole, tmp_path, kills):
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client, ThreadPoolExecutor() as background:
        workers = client.run(os.getpid)
        running = background.submit(kinerig.batch, prepared(tmp_path), client=client)
        if kills:
            wait_for(lambda: any(tmp_path.glob("out/*/report.html")))
            busy = next(address for address, tasks in client.processing().items() if tasks)
            os.kill(workers[busy], signal.SIGKILL)
        assert having(running.result(), "failed") == FAILING
    assert files(tmp_path) == files(whole)


def chain(folder):
    """Speech, a database, and a run whose rig names both."""
    (folder / "out").mkdir(parents=True)
    shutil.copy(ROOT / "assets/character.glb", folder)
    shutil.copy(ROOT / "tests/stored/v1/hum.wav", folder)
    (folder / "rig.xml").write_text("""<rig version="2">
        <motion-matching id="moves" database="out/moves.kmdb" velocity="0 0 1"/><set-pose pose="moves"/>
        <lip-sync take="out/line.json"/>
    </rig>""")
    (folder / "jobs.xml").write_text("""<batch version="1">
        <speech audio="hum.wav" output="out/line.json"/>
        <motion-build clips="character.glb" model="character.glb" output="out/moves.kmdb"/>
        <run rig="rig.xml" model="character.glb" seconds="0.5" output="out/run.csv"/>
    </batch>""")
    return folder / "jobs.xml"


def test_a_chain_of_jobs_gives_the_same_bytes_on_a_cluster_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(chain(tmp_path / "local").parent)
    results = kinerig.batch("jobs.xml")
    assert not having(results, "failed"), results
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        monkeypatch.chdir(tmp_path)
        assert not having(kinerig.batch(chain(tmp_path / "far").relative_to(tmp_path), client=client), "failed")
    assert len(files(tmp_path / "local")) == 3 and files(tmp_path / "far") == files(tmp_path / "local")
