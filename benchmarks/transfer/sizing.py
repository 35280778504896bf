from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target, UnsuitableError


def expand(params: Params, machine: Machine) -> list[Params]:
    """A copy within the device has no host memory to choose."""
    if params["direction"] == "d2d":
        return [{name: value for name, value in params.items() if name != "memory"}]
    return [params]


def needs(params: Params, target: Target) -> Needs:
    if (params.get("engine"), params.get("memory")) == ("sm", "pageable"):
        raise UnsuitableError("a kernel cannot reach pageable memory")
    size = int(params["bytes"])
    return Needs(memory_bytes=2 * size, step_seconds=size / 1e10)
