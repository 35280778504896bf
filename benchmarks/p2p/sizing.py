from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target, UnsuitableError, given_count

_MAX_SHARING = 64  # devices on fewer GPUs; their pairs grow as the square


def device_names(params: Params, machine: Machine) -> list[int]:
    """By position in the launch: the GPUs' own indices, unless several devices share one GPU."""
    if "gpu_set" in params:
        indices = [int(index) for index in str(params["gpu_set"]).split("+")]
        return indices if len(set(indices)) == len(indices) else list(range(len(indices)))
    count = params["gpus"] if isinstance(params["gpus"], int) else len(machine.gpus)
    indices = [gpu.index for gpu in machine.gpus]
    return indices[:count] if count <= len(indices) else list(range(count))


def expand(params: Params, machine: Machine) -> list[Params]:
    params = {"gpus": "all", **params}
    if (given_count(params, "gpus") or 0) > max(len(machine.gpus), _MAX_SHARING):
        raise UnsuitableError(
            f"it needs {params['gpus']} GPUs on a node, which has {len(machine.gpus)}"
        )
    names = device_names(params, machine)
    sources, destinations = (
        names if params[end] == "each" else [params[end]] for end in ("src", "dst")
    )
    # A two-way copy is the same from either end.
    once = params["direction"] == "bi" and params["src"] == params["dst"] == "each"
    pairs = [
        params | {"src": source, "dst": destination}
        for source in sources
        for destination in destinations
        if (int(source) < int(destination) if once else source != destination)
    ]
    return pairs or [params]


def needs(params: Params, target: Target) -> Needs:
    names = device_names(params, target.machine)
    if params["src"] == params["dst"] or not {params["src"], params["dst"]} <= set(names):
        raise UnsuitableError(f"src and dst must be two of the GPUs {names}")
    if (params.get("engine"), params["peer_access"]) == ("sm", "off"):
        raise UnsuitableError("a kernel reaches another GPU only with peer access")
    positions: Params = {f"{end}_position": names.index(int(params[end])) for end in ("src", "dst")}
    size = int(params["bytes"])
    return Needs(positions, memory_bytes=2 * size, step_seconds=size / 2e10, timings=2)
