from shakedown.measure.pytorch_start import pytorch_recipe
from shakedown.measure.recipes import OutsideCase, Recipe
from shakedown.plan.sizing import UnsuitableError


def recipe(case: OutsideCase) -> Recipe:
    if case.dataset and case.dataset.is_file():
        raise UnsuitableError(f"{case.dataset} is a file, and not a folder of images by class")
    return pytorch_recipe(case, "train.py", *(["--images", case.input] if case.input else []))
