"""How many examples a property gets."""

import os

from hypothesis import settings

FUZZING = int(os.environ.get("SHAKEDOWN_FUZZ") or 0)


def scaled(usual):
    return usual * (FUZZING or 1)


def examples(usual):
    return settings(max_examples=scaled(usual))
