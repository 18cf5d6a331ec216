"""Spelling values, names and elements of a rig file."""

import math
from collections.abc import Iterable
from xml.etree.ElementTree import Element, tostring

import numpy as np

from .report import Unsupported

# Blender's lengths are in each bone's own units, which a scaled armature multiplies.
RIG_START = '<rig version="2" lengths="local"'


def number(value: float) -> str:
    """The shortest text of the nearest 32-bit float, whatever the locale."""
    if not (math.isfinite(value) and abs(value) < 3e38):
        raise Unsupported(f"the number {value} is out of range")
    return repr(float(str(np.float32(value))) + 0.0).removesuffix(".0")


def numbers(values: Iterable[float]) -> str:
    return " ".join(map(number, values))


def quaternion(wxyz: Iterable[float]) -> str:
    w, x, y, z = wxyz
    return numbers((x, y, z, w))


def identifier(name: str) -> str:
    return name.replace("`", "'")


def wire(name: str, port: str = "") -> str:
    """How an expression reads an input or an operator."""
    return f"`{name}`.{port}" if port else f"`{name}`"


def axes(flags: Iterable[bool]) -> str:
    return "".join(axis for axis, flag in zip("xyz", flags, strict=True) if flag) or "none"


def element(tag: str, /, *children: Element, **attributes: object) -> Element:
    """Leaves out attributes that are `None`. Underscores in names become hyphens, but for the bend ports."""
    made = Element(tag)
    for name, value in attributes.items():
        if value is not None:
            text = (
                str(value).lower() if isinstance(value, bool) else number(value) if isinstance(value, float) else value
            )
            made.set(name if name.startswith("bend_") else name.replace("_", "-"), str(text))
    made.extend(children)
    return made


def line(part: Element, depth: int) -> str:
    """An element on one line, so that a line number names it."""
    return "  " * depth + tostring(part, encoding="unicode").replace(" />", "/>")
