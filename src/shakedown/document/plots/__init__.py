"""Draws the charts of `document.charts`. Altair is imported only when one is described."""

from shakedown.document.plots.drawing import height_mm, picture, records, specification

__all__ = ["height_mm", "picture", "records", "specification"]
