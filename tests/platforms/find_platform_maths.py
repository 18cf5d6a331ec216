"""Fails if a crate calls a function whose bits differ between platforms. It reads an unoptimised build for x86-64.

Clippy's `disallowed-methods` would miss operators such as `Quat * Vec3`, and what glam and nalgebra call in turn.
"""

import re
import subprocess
import sys
from pathlib import Path

C_LIBRARY = r"_?(a?(sin|cos|tan)h?|atan2|sincos|exp(2|m1)?|log(2|10|1p)?|pow|cbrt|hypot)f?|__powi[sd]f2"
GLAM = r".*glam::.*(::dot4\w*|m128_sin|Vec3A>?::(cross|lerp)|Vec4>?::lerp)(::h\w{16})?"


def calls_in(library: Path) -> set[str]:
    """The forbidden functions that it holds or imports."""
    command = ["x86_64-w64-mingw32-nm", "--demangle", "--format=just-symbols", str(library)]
    symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return {symbol for symbol in symbols if re.fullmatch(f"{C_LIBRARY}|{GLAM}", symbol)}


def main() -> None:
    """Checks the newest build of each crate in the folder that is given."""
    by_age = sorted(Path(sys.argv[1]).glob("libkinerig_*.rlib"), key=lambda path: path.stat().st_mtime)
    libraries = {path.stem.split("-")[0]: path for path in by_age}
    found = {name: calls_in(path) for name, path in libraries.items()}
    # Pixels never reach a frame.
    if not found.pop("libkinerig_picture", None):
        sys.exit("the symbols cannot be read: not even the known calls were found")
    # rstar chooses the shape of its tree with these, which decides only between two hits at one distance.
    found["libkinerig_formats"] -= {"logf", "powf"}
    faults = [f"{name} calls {', '.join(sorted(calls))}" for name, calls in found.items() if calls]
    if faults:
        sys.exit("\n".join([*faults, "use `libm` or `kinerig_anim::portable` instead"]))


if __name__ == "__main__":
    main()
