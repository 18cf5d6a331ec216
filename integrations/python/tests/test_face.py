import kinerig
import numpy as np
import pytest

RIG = """<rig version="2">
  <input name="voice" type="asset"/>
  <lip-sync id="mouth" asset="voice"/>
  <output name="closed" value="mouth.PP"/>
</rig>"""


def test_cues_become_a_take_that_a_character_speaks(tmp_path):
    (tmp_path / "cues.tsv").write_text("0\tX\n0.2\tA\n0.4\tX\n")
    assert kinerig.speech(tmp_path / "cues.tsv", tmp_path / "take.json", emotion="joy")["emotion"] == "joy"
    rig = kinerig.Rig(kinerig.Document(RIG), kinerig.Skeleton(["head"], [-1], [[0, 0, 0, 0, 0, 0, 1, 1, 1, 1]]))
    character = kinerig.Instance(rig)
    character.set_asset("voice", rig.prepare_take("voice", tmp_path / "take.json"))
    closed = []
    for dt in (0, 0.3, 0.3):
        character.evaluate(dt)
        closed.append(character.output("closed"))
    assert closed == [0, 1, 0]


def test_a_listener_hears_a_level():
    tone = 0.04472 * np.sin(np.arange(48000) * 0.05)
    assert kinerig.Listener(48000).hear(tone)["loudness"] == pytest.approx(0.5, abs=0.01)
    assert kinerig.Listener(48000, 2).hear(np.stack([tone, tone], axis=1))["calm"] > 0.99
