"""Feet on a terrain."""

from pathlib import Path

import kinerig
import numpy as np
import pytest

CHARACTER = Path(__file__).parents[3] / "assets" / "character.glb"
RIG = '<rig version="2"><foot-ik pelvis="hips"><leg foot="foot.L"/><leg foot="foot.R"/></foot-ik></rig>'


def test_instances_crowds_and_bakes_stand_on_a_terrain(tmp_path):
    model, stairs = kinerig.Model.load(CHARACTER), kinerig.Terrain("stairs:20cm,10m,-1")
    rig = kinerig.Rig(kinerig.Document(RIG), model.skeleton)
    level, alone, crowd = kinerig.Instance(rig), kinerig.Instance(rig), kinerig.Crowd(rig, 3)
    level.evaluate(0)
    for characters in (alone, crowd):
        characters.warm_up(0.1, ground=stairs)
        characters.evaluate(0.1, ground=stairs)
    np.testing.assert_array_equal(crowd.local_poses()[2], alone.local_pose())
    assert stairs.height(0, 0) == pytest.approx(0.2)
    foot = model.skeleton.index("foot.L")
    assert (alone.model_pose() - level.model_pose())[foot, 1, 3] == pytest.approx(0.2, abs=1e-3)

    bake = kinerig.Bake(rig, model, seconds=0, ground=stairs)
    baked = model.skeleton.model_pose(bake.local_poses()[0])
    assert (baked - level.model_pose())[foot, 1, 3] == pytest.approx(0.2, abs=1e-3)
    bake.save(tmp_path / "stairs.png")
    with pytest.raises(kinerig.Error, match="slope:ANGLE"):
        kinerig.Terrain("hill")
