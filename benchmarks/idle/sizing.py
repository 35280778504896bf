from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target


def needs(params: Params, target: Target) -> Needs:
    return Needs(timings=2)  # settling, then measuring
