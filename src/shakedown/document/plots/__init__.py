"""Draws the charts of `document.charts`. Altair is imported only when one is described."""

from shakedown.document.plots.drawing import colours_for, height_mm, picture, records, specification
from shakedown.document.plots.palette import Colours

__all__ = ["Colours", "colours_for", "height_mm", "picture", "records", "specification"]
