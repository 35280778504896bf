import math
import re

from shakedown.measure.recipes import Check, OutsideCase, Recipe

_TEMPERATURE = 1.2
_ENERGY_A_PARTICLE = -2.6  # the fluid is near its critical point, and settles slowly


def recipe(case: OutsideCase) -> Recipe:
    device = case.group.toolchain.device
    if case.input:
        return Recipe([case.program, case.input_file(".py"), device])
    counts = case.params["particles"], case.params["steps"], case.seed % 2**16
    return Recipe([case.program, f"{case.folder}/liquid.py", device, *map(str, counts)])


def checks(case: OutsideCase, log: str) -> list[Check]:
    if case.input:
        return []
    state = re.search(r"^State: (\S+) (\S+) (\S+)", log, re.M)
    ranks, temperature, energy = map(float, state.groups()) if state else [math.nan] * 3
    return [
        Check("the number of ranks", abs(ranks - case.ranks), 0, of_setup=True),
        Check("the temperature", abs(temperature / _TEMPERATURE - 1), 0.15),
        Check("the potential energy", abs(energy / _ENERGY_A_PARTICLE - 1), 0.15),
    ]
