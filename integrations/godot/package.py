"""Builds the Godot add-on as a zip to unpack into a project, and on request the example project."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parent.parent
ADDON = Path("addons/kinerig")
SYSTEMS = {"android": "android", "linux": "linux", "windows": "windows", "darwin": "macos"}
PROCESSORS = {"x86_64": "x86_64", "aarch64": "arm64"}


def host_target() -> str:
    return subprocess.run(["rustc", "--print", "host-tuple"], check=True, capture_output=True, text=True).stdout.strip()


def folder_of(target: str) -> str:
    """The folder in which `kinerig.gdextension` looks for a Rust target's library."""
    system = next((name for part, name in SYSTEMS.items() if part in target), None)
    processor = PROCESSORS.get(target.split("-")[0])
    if not system or not processor:
        sys.exit(f"error: the add-on has no place for the target {target}")
    return f"{system}-{processor}"


def build(target: str, profile: str) -> Path:
    command = ["cargo", "build", "--locked", "--profile", profile, "--message-format", "json-render-diagnostics"]
    if target != host_target():
        command += ["--target", target]
    output = subprocess.run(command, cwd=HERE, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
    files = [file for line in output.splitlines() for file in json.loads(line).get("filenames", [])]
    return next(Path(file) for file in reversed(files) if file.endswith((".so", ".dll", ".dylib")))


def package(libraries: dict[str, Path], output: Path) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as folder:
        draft = Path(folder, output.name)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in [*sorted((HERE / ADDON).glob("*.*")), *sorted(TOP.glob("LICENSE-*"))]:
                archive.write(file, ADDON / file.name)
            for platform, library in libraries.items():
                archive.write(library, ADDON / "bin" / platform / library.name)
        draft.replace(output)


def write_example(folder: Path, addon: Path, kinerig: Path | None) -> None:
    shutil.copytree(HERE / "example", folder, dirs_exist_ok=True)
    shutil.unpack_archive(addon, folder, "zip")
    model = TOP / "assets/character.glb"
    shutil.copy(model, folder)
    command = [str(kinerig)] if kinerig else ["cargo", "run", "--manifest-path", str(TOP / "Cargo.toml"), "--"]
    cook = ["cook", str(TOP / "graphs/hero.xml"), "--model", str(model), "-o", str(folder / "hero.krig")]
    subprocess.run(command + cook, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("kinerig_godot.zip"))
    parser.add_argument("--target", action="append", help="a Rust target; may be repeated; by default this machine's")
    parser.add_argument("--profile", default="release", help="Cargo's profile; `dev` builds quickly and runs slowly")
    parser.add_argument("--example", type=Path, metavar="FOLDER", help="also write the example into this new folder")
    parser.add_argument("--kinerig", type=Path, help="the command that cooks the example; by default it is built")
    arguments = parser.parse_args()
    if arguments.example and arguments.example.exists() and any(arguments.example.iterdir()):
        sys.exit(f"error: {arguments.example} is not empty")
    targets = {folder_of(target): target for target in arguments.target or [host_target()]}
    try:
        package({folder: build(target, arguments.profile) for folder, target in targets.items()}, arguments.output)
        if arguments.example:
            write_example(arguments.example, arguments.output, arguments.kinerig)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    print(f"wrote {arguments.output}")


if __name__ == "__main__":
    main()
