"""What became of each driver and constraint."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


class Unsupported(Exception):
    """Why something cannot be converted."""


@dataclass
class Entry:
    """One driver or constraint. The errors are the worst over the sweep, of the bone or shape key that it moves."""

    kind: Literal["driver", "constraint"]
    owner: str
    name: str
    status: Literal["converted", "approximated", "skipped"] = "converted"
    reason: str = ""
    error_mm: float = 0.0
    error_degrees: float = 0.0
    error_number: float = 0.0
    """Of a scale or a shape key's value."""

    def skip(self, reason: object) -> None:
        if self.status != "skipped":
            self.status, self.reason = "skipped", str(reason)

    def __str__(self) -> str:
        line = f"{self.status}: {self.kind} {self.name} on {self.owner}"
        if self.status == "approximated":
            line += f", off by {self.error_mm:.3f} mm, {self.error_degrees:.3f}° and {self.error_number:.4f} in value"
        return f"{line}: {self.reason}" if self.reason else line


def summary(entries: Sequence[Entry]) -> str:
    counts = Counter(entry.status for entry in entries)
    return f"{counts['converted']} converted, {counts['approximated']} approximated, {counts['skipped']} skipped"


def format_report(entries: Sequence[Entry]) -> str:
    """All of them, those that need attention first."""
    order = ["skipped", "approximated", "converted"]
    lines = [str(entry) for entry in sorted(entries, key=lambda entry: order.index(entry.status))]
    return "\n".join([summary(entries), *lines]) + "\n"
