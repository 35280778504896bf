"""The kinds of figure. Each is imported on first use, so that findings need no matplotlib."""

import importlib
from typing import TYPE_CHECKING

from shakedown.document.plots.drawing import height_mm as height_mm
from shakedown.document.plots.drawing import picture as picture
from shakedown.document.plots.drawing import records as records
from shakedown.document.plots.drawing import specification as specification

# ruff: noqa: F403
if TYPE_CHECKING:
    from shakedown.document.plots.bars import *
    from shakedown.document.plots.changes import *
    from shakedown.document.plots.curves import *
    from shakedown.document.plots.heatmaps import *
    from shakedown.document.plots.profiles import *
    from shakedown.document.plots.style import *
    from shakedown.document.plots.topology import *
    from shakedown.document.plots.trends import *

_OLD = ("style", "bars", "changes", "curves", "heatmaps", "profiles", "topology", "trends")


def __getattr__(name: str) -> object:
    for found in [] if name.startswith("_") else _OLD:
        if hasattr(module := importlib.import_module(f"{__name__}.{found}"), name):
            globals()[name] = getattr(module, name)
            return globals()[name]
    raise AttributeError(name)
