from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target

# The source size is SHOC's largest: 64 MiB of fp64, which a modern L2 cache nearly holds.
ELEMENTS = {"smoke": 2**24, "standard": 2**28, "full": 2**30, "source": 2**23}


def needs(params: Params, target: Target) -> Needs:
    n = params["n"]
    if not isinstance(n, int):
        n = target.halved_to_fit(ELEMENTS[target.size], 8)
    size = n * (8 if params["precision"] == "fp64" else 4)
    return Needs({"n": n}, memory_bytes=size, step_seconds=size / 1e12)
