"""Auditing a rig."""

import kinerig
from conftest import ROOT

RIG = """<rig version="2">
  <joint name="twist" parent="forearm.L"/>
  <source-rotate id="wrist" joint="hand.L" aim="+y" roll-seam="70deg"/>
  <target-bend-roll id="turn" joint="twist" aim="+y" roll="wrist.roll * 0.5"/>
</rig>"""


def test_findings_come_back_as_data(tmp_path):
    rig = tmp_path / "rig.xml"
    rig.write_text(RIG)
    report = kinerig.audit(rig, ROOT / "assets/character.glb", clip=["walk", "run"], output=tmp_path / "report.html")
    assert not report["ok"]
    assert [(found["kind"], found["operators"]) for found in report["findings"]] == [("flip", ["wrist", "turn"])]
    assert (tmp_path / "report-1.krec").exists()
