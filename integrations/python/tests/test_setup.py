"""Making a whole character of a model."""

import kinerig
import pytest
from conftest import ROOT


def test_setup_writes_a_character_and_reports_what_it_found(tmp_path):
    model = ROOT / "assets/character.glb"
    report = kinerig.setup(model, tmp_path / "me", clips=model)
    assert report["ok"]
    assert report["inputs"] == ["velocity", "look", "voice"]
    assert report["audit"]["findings"] == []
    assert {"model.glb", "rig.xml", "report.html", "moves.kmdb"} <= {path.name for path in (tmp_path / "me").iterdir()}


def test_a_model_with_no_skin_is_an_error(tmp_path):
    with pytest.raises(kinerig.Error, match="no skin"):
        kinerig.setup(ROOT / "graphs/fish.bvh", tmp_path / "me")
