"""Clips, states and assets."""

from pathlib import Path

import kinerig
import pytest

CHARACTER = Path(__file__).parents[3] / "assets" / "character.glb"
RIG = """<rig version="2">
  <input name="style" type="asset"/>
  <clip id="walk" clip="walk" set="style" loop="true" root-motion="true"><event name="step" time="0"/></clip>
  <state-machine id="body"><state name="walking" pose="walk"/></state-machine>
  <set-pose pose="body" swap="0"/>
</rig>"""


def test_a_rig_plays_the_models_clips_and_those_swapped_in():
    model = kinerig.Model.load(CHARACTER)
    rig = kinerig.Rig(kinerig.Document(RIG), model.skeleton, clips=model.clips)
    character = kinerig.Instance(rig)
    character.evaluate(1.08)
    assert (character.states(), character.events()) == (["walking"], ["step"])
    assert character.root_motion()[2] == pytest.approx(1.3 * 1.08, abs=0.01)

    character.set_asset("style", rig.prepare_clips("style", {"walk": model.clips["run"]}))
    character.evaluate(0.72)
    assert character.root_motion()[2] == pytest.approx(3.8 * 0.72, abs=0.01)
    with pytest.raises(kinerig.Error, match="it looks for `walk`"):
        rig.prepare_clips("style", [model.clips["run"]])
