"""Plain data that the extension module hands out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Diagnostic:
    """One problem. ``line`` and ``column`` count from 1, and are 0 where it has no place within a file."""

    severity: Literal["error", "warning"]
    message: str
    file: str | None
    line: int
    column: int
    notes: list[str]
    help: str | None
    text: str
    """All of it, laid out for a terminal."""

    def __str__(self) -> str:
        return self.text


class Error(Exception):
    """A rig, model or snapshot that cannot be used, with every problem that was found in it."""

    def __init__(self, text: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(text)
        self.diagnostics = list(diagnostics)


@dataclass(frozen=True)
class Input:
    """A value that the host sets. ``kind`` is its type in the rig file, and ``options`` are those of a choice."""

    name: str
    kind: str
    default: float | bool | NDArray[np.float32]
    options: list[str]


class Event(NamedTuple):
    """One firing of an event, ``time`` seconds after the start of its frame."""

    name: str
    time: float
