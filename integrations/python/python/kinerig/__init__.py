"""Kinerig evaluates rigs on NumPy arrays, with the same bits as in a game.

A transform is ten floats, ``tx ty tz qx qy qz qw sx sy sz``, and a pose has one for each joint. Matrices are indexed
``[row, column]``, with the translation in the last column. Arrays that go in may have any layout and any real dtype.
Arrays that come out are new, and their floats are float32.
"""

from ._kinerig import (
    Asset,
    Bake,
    Character,
    Clip,
    Conventions,
    Cooked,
    Crowd,
    Document,
    Element,
    Instance,
    Listener,
    Mesh,
    Model,
    Palette,
    PoseIndex,
    Rig,
    SavedState,
    Skeleton,
    Terrain,
    __version__,
    decompose,
    motion_features,
    set_limit,
    skinning_matrices,
)
from ._offline import JobResult, audit, batch, cook, helpers, setup, speech
from ._records import Diagnostic, Error, Event, Input

__all__ = [
    "Asset",
    "Bake",
    "Character",
    "Clip",
    "Conventions",
    "Cooked",
    "Crowd",
    "Diagnostic",
    "Document",
    "Element",
    "Error",
    "Event",
    "Input",
    "Instance",
    "JobResult",
    "Listener",
    "Mesh",
    "Model",
    "Palette",
    "PoseIndex",
    "Rig",
    "SavedState",
    "Skeleton",
    "Terrain",
    "__version__",
    "audit",
    "batch",
    "cook",
    "decompose",
    "helpers",
    "motion_features",
    "set_limit",
    "setup",
    "skinning_matrices",
    "speech",
]
