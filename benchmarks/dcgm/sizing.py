from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target

_SECONDS = {"1": 10, "2": 120, "3": 900, "4": 5400}


def expand(params: Params, machine: Machine) -> list[Params]:
    return [{"gpus": "all"} | params]


def needs(params: Params, target: Target) -> Needs:
    return Needs(step_seconds=_SECONDS[str(params["level"])])
