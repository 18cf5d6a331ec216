"""Cooked rigs and sets."""

import kinerig
import numpy as np
import pytest
from conftest import ROOT

MODEL = ROOT / "assets/character.glb"
STYLED = ROOT / "integrations/c/tests/styled.xml"


def test_a_cooked_rig_gives_the_bits_of_its_source_and_takes_a_cooked_set(model, tmp_path):
    path = tmp_path / "rig.krig"
    assert kinerig.cook(STYLED, MODEL, path)["bytes"] == path.stat().st_size
    cooked = kinerig.Cooked(path.read_bytes())
    rigs = [
        kinerig.Rig(kinerig.Document.load(STYLED), model.skeleton, clips=model.clips),
        kinerig.Rig(kinerig.Document.load(path), model.skeleton),
        kinerig.Rig(cooked.document(), cooked.skeleton, conventions=cooked.conventions),
    ]
    characters = [kinerig.Instance(rig) for rig in rigs]
    for character in characters:
        character.evaluate(0.3)
        np.testing.assert_array_equal(character.local_pose(), characters[0].local_pose())

    kinerig.cook(STYLED, MODEL, tmp_path / "set.krig", asset=f"style={MODEL}")
    runner = characters[2]
    runner.set_asset("style", rigs[2].prepare_cooked("style", kinerig.Cooked.load(tmp_path / "set.krig")))
    runner.reload(rigs[1])
    runner.evaluate(0.72)
    assert runner.root_motion()[2] == pytest.approx(3.8 * 0.72, abs=0.01)

    with pytest.raises(kinerig.Error, match=r"cut\.krig"):
        kinerig.Cooked(path.read_bytes()[:-1], "cut.krig")
