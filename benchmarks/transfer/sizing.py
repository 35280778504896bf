from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target


def expand(params: Params, machine: Machine) -> list[Params]:
    """A copy within the device has no host memory, and a kernel cannot reach pageable memory."""
    if params["direction"] == "d2d":
        return [{name: value for name, value in params.items() if name != "memory"}]
    return [] if (params.get("engine"), params["memory"]) == ("sm", "pageable") else [params]


def needs(params: Params, target: Target) -> Needs:
    size = int(params["bytes"])
    return Needs(memory_bytes=2 * size, step_seconds=size / 1e10)
