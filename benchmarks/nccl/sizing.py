from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target


def needs(params: Params, target: Target) -> Needs:
    size = int(params["bytes"])
    return Needs(memory_bytes=2 * size, step_seconds=1e-4 + size / 1e10)
