from shakedown.measure.pytorch_start import pytorch_recipe
from shakedown.measure.recipes import OutsideCase, Recipe


def recipe(case: OutsideCase) -> Recipe:
    return pytorch_recipe(case, "run.py")
