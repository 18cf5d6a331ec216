"""Unpacks the add-on's archive into a project outside the checkout, and tests it in a game, the editor and an exported pack."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from models import arm_rig, write_arm

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[2]
FIXTURE = TOP / "integrations/fixture"
PRESET = """[preset.0]
name="Game"
platform="Linux"
runnable=false
export_filter="all_resources"
include_filter=""
exclude_filter=""
[preset.0.options]
binary_format/architecture="x86_64"
"""


class Project:
    def __init__(self, folder: Path, godot: str, kinerig: Path) -> None:
        self.folder = folder
        self.data = folder / "data"
        self.godot_command = godot
        self.kinerig_command = kinerig
        self.comparisons: list[dict[str, str]] = []

    def kinerig(self, *arguments: str | Path) -> None:
        result = subprocess.run([self.kinerig_command, *arguments], capture_output=True, text=True, check=False)
        if result.returncode:
            sys.exit(result.stderr)

    def godot(self, *arguments: str | Path, folder: Path | None = None, expect: str = "") -> None:
        """Fails if Godot does, or if it prints an error, or not `expect`."""
        home = {f"XDG_{kind}_HOME": str(self.folder.parent / "home") for kind in ("CONFIG", "DATA", "CACHE")}
        result = subprocess.run(
            [self.godot_command, "--headless", *arguments],
            cwd=folder or self.folder,
            env=os.environ | home,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
            check=False,
        )
        unexpected = re.sub("expecting an error.*?expected no more", "", result.stdout, flags=re.DOTALL)
        if result.returncode or "ERROR" in unexpected or expect not in result.stdout:
            sys.exit(f"{result.stdout}\ngodot {' '.join(map(str, arguments))} failed with status {result.returncode}")
        for line in result.stdout.splitlines():
            if line.startswith("ok "):
                print(line, flush=True)

    def compare(self, model: Path, rig: Path, forms: tuple[str, ...] = (".xml", ".krig")) -> None:
        """Has the tests compare Godot's bones with what the command gives."""
        reference = rig.with_suffix(".json")
        inputs = ["--set", "velocity=0.3,0,1"] if 'name="velocity"' in rig.read_text() else []
        self.kinerig("cook", rig, "--model", model, "-o", rig.with_suffix(".krig"))
        self.kinerig("run", rig, "--model", model, *inputs, "--seconds", "1", "-o", reference)
        for form in forms:
            files = {"model": model, "rig": rig.with_suffix(form), "reference": reference}
            self.comparisons.append({key: file.relative_to(self.folder).as_posix() for key, file in files.items()})

    def add_arm(self, name: str, names: dict[str, str], centimetres: bool = False, more: str = "") -> tuple[Path, Path]:
        model, rig = self.data / f"{name}.gltf", self.data / f"{name}.xml"
        write_arm(model, FIXTURE / "skeleton.txt", names, centimetres)
        rig.write_text(arm_rig({own: name for own, name in names.items() if name}, more))
        return model, rig

    def add_fixture(self) -> None:
        shutil.copytree(FIXTURE, self.data / "fixture")
        model = self.data / "fixture/arm.gltf"
        write_arm(model, FIXTURE / "skeleton.txt")
        for rig in (self.data / "fixture/rig.xml", self.data / "fixture/decay/rig.xml"):
            self.kinerig("cook", rig, "--model", model, "-o", rig.with_suffix(".krig"))

    def add_hero(self) -> None:
        for file in ("graphs/hero.xml", "graphs/demo.xml", "graphs/lib/hello.json", "assets/moves.kmdb"):
            (self.data / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(TOP / file, self.data / file)
        model = self.folder / "character.glb"
        self.compare(model, self.data / "graphs/hero.xml")
        rig = self.data / "style.xml"
        rig.write_text(
            '<rig version="2"><input name="style" type="asset"/><clip id="a" clip="wave" set="style"/>'
            '<set-pose pose="a"/></rig>'
        )
        self.compare(model, rig, (".krig",))
        self.kinerig("cook", rig, "--model", model, "--asset", f"style={model}", "-o", self.data / "set.krig")

    def add_awkward_models(self) -> None:
        spaced = {name: f"mixamorig:{name}" for name in ("hips", "arm", "forearm", "hand")}
        prop = '<target-translate joint="prop.L" offset="vec3(10cm * time, 0, 0)" mode="add"/>'
        self.compare(*self.add_arm("armature", spaced, centimetres=True, more=prop))
        self.compare(*self.add_arm("armature_alone", spaced, centimetres=True))
        hand = '<target-translate joint="hips/arm/forearm/hand" offset="0 10cm 0" mode="add"/>'
        self.compare(*self.add_arm("repeated", {"mesh": "hand"}, more=hand))
        self.compare(
            *self.add_arm("unnamed", {"hand": "", "bulge": ""}, more='<target-morph name="mesh_0" value="0.4"/>')
        )
        model, rig = self.add_arm("compensated", {})
        self.kinerig("run", rig, "--model", model, "--seconds", "0", "-o", model.with_suffix(".glb"))
        self.compare(model.with_suffix(".glb"), rig)
        model, rig = self.add_arm("doubled", {})
        Path(f"{model}.import").write_text(
            '[remap]\nimporter="scene"\n[params]\nnodes/root_scale=2.0\nmeshes/ensure_tangents=false\n'
        )
        self.compare(model, rig, (".krig",))
        self.comparisons[-1]["scale"] = "2"

    def add_setup(self, source: Path) -> None:
        folder = self.data / f"setup_{source.stem}"
        if source.is_dir():
            shutil.copytree(source, folder)
        else:
            self.kinerig("setup", "--model", source, "-o", folder)
        self.compare(min(folder.glob("model.*")), folder / "rig.xml")

    def test(self, only: str) -> None:
        (self.data / "comparisons.json").write_text(json.dumps(self.comparisons))
        self.godot("--import")
        self.godot("--fixed-fps", "60", "--quit-after", "30")
        self.godot("--fixed-fps", "60", "--script", "tests/main.gd", "--", only, expect="all passed")

    def test_editor(self) -> None:
        self.godot("--editor", "--fixed-fps", "60", "tests/editor.tscn", expect="all passed")

    def test_export(self) -> None:
        game = self.folder.parent / "game"
        game.mkdir()
        (self.folder / "export_presets.cfg").write_text(PRESET)
        self.godot("--export-pack", "Game", game / "game.pck")
        # A whole export, which needs templates, copies the library too.
        shutil.copytree(self.folder / "addons/kinerig/bin", game / "addons/kinerig/bin")
        run = ["--main-pack", "game.pck", "--fixed-fps", "60", "--script", "res://tests/main.gd"]
        self.godot(*run, "--", "hero_matches", folder=game, expect="all passed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--godot", default="godot")
    parser.add_argument("--kinerig", type=Path, required=True, help="the `kinerig` command")
    parser.add_argument("--profile", default="dev", help="Cargo's profile for the add-on")
    parser.add_argument("--setup", type=Path, nargs="*", default=[], help="models to set up, or folders that have been")
    parser.add_argument("--only", default="", help="run only the game's tests whose names contain this")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        top = (arguments.keep or Path(temporary)).resolve()
        project = Project(top / "project", arguments.godot, arguments.kinerig.resolve())
        package = [str(HERE.parent / "package.py"), "--profile", arguments.profile, "--kinerig", str(arguments.kinerig)]
        subprocess.run([sys.executable, *package, "-o", top / "addon.zip", "--example", project.folder], check=True)
        shutil.copytree(HERE / "project", project.folder / "tests")
        project.add_fixture()
        project.add_hero()
        project.add_awkward_models()
        for source in arguments.setup:
            project.add_setup(source)
        project.test(arguments.only)
        if not arguments.only:
            project.test_editor()
            project.test_export()


if __name__ == "__main__":
    main()
