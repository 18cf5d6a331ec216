"""The search on arrays, and motion matching on captured clips."""

import os
import sys
from pathlib import Path

import kinerig
import numpy as np
import pytest
from course import Course
from scipy.spatial import cKDTree


@pytest.fixture(scope="module")
def accad(tmp_path_factory):
    data = Path(os.environ.get("KINERIG_TEST_DATA", "no data"))
    if not data.is_dir():
        pytest.skip("needs the test data")
    return Course([sys.executable, "-m", "kinerig"], data, tmp_path_factory.mktemp("accad"), 60)


def test_the_index_refuses_what_it_cannot_search():
    index = kinerig.PoseIndex(np.eye(3))
    assert [found.tolist() for found in index.nearest([[0, 0, 3], [1, 1, 0]])] == [[2, 0], [4, 1]]
    assert index.nearest(np.zeros((0, 3)))[0].shape == (0,)
    with pytest.raises(ValueError, match=r"\[1, 3\]"):
        index.nearest([[1, 2]])
    with pytest.raises(ValueError, match="query 1"):
        index.nearest([[0, 0, 0], [0, np.nan, 0]])
    with pytest.raises(ValueError, match="two axes"):
        kinerig.PoseIndex([1, 2])
    with pytest.raises(kinerig.Error, match="feature 1 of pose 0 is inf"):
        kinerig.PoseIndex([[0, np.inf]])


def test_the_index_agrees_with_scipy_on_real_features(accad):
    features, random = kinerig.motion_features(accad.folder / "locomotion.kmdb"), np.random.default_rng(0)
    queries = np.hstack([random.choice(features, 1000)[:, :15], random.choice(features, 1000)[:, 15:]])
    found, costs = kinerig.PoseIndex(features).nearest(queries)
    np.testing.assert_allclose(costs, cKDTree(features).query(queries)[0] ** 2, rtol=1e-5)
    np.testing.assert_array_equal(found, kinerig.PoseIndex(features, search="brute-force").nearest(queries)[0])
    rough = kinerig.PoseIndex(features, search="approximate").nearest(queries)[1]
    assert (rough >= costs).all() and np.median(rough / costs) < 1.05


def test_contacts_cover_much_of_a_walk(accad):
    walks = [take for take in accad.database["clips"] if take["name"].startswith("Male1_B")]
    assert min(labels.count("1") / len(labels) for take in walks for labels in take["contacts"]) > 0.4


@pytest.mark.parametrize("seed", range(3))
def test_the_feet_example_holds_planted_toes_still(accad, seed):
    (accad.folder / "locomotion.xml").write_text(accad.rig, encoding="utf-8")
    rig = (Path(os.environ["KINERIG_TEST_DATA"]).parent / "examples/feet.xml").read_text(encoding="utf-8")
    figures = accad.steer(seed, rig=rig)
    print(figures)
    assert figures.toe_speed < 0.03 and figures.acceleration < 1.5, figures


@pytest.mark.parametrize("seed", range(3))
def test_the_locomotion_example_goes_where_it_is_asked_and_keeps_its_footing(accad, seed):
    figures = accad.steer(seed)
    assert np.less(figures.worst_errors, [0.3, 0.3, 0.6]).all(), figures
    assert figures.slide < 2 and figures.acceleration < 1.5, figures
