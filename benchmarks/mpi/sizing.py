from shakedown.machine import Machine
from shakedown.machine.fabric import rails_of
from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target, UnsuitableError

WINDOWED = ("bandwidth", "bibandwidth", "message_rate")
BY_PORT = ("few", "once")
# Both directions of each round; but for all pairs, whose rounds grow with the nodes.
TIMINGS = {"few": 10, "once": 4, "bisection": 2}


def expand(params: Params, machine: Machine) -> list[Params]:
    if params["device"] == "cpu":
        params = params | {"buffer": "host"}
    elif params["buffer"] == "host":
        return []
    if params.get("rail", "each" if params.get("pairs") in BY_PORT else None) == "each":
        return [params | {"rail": rail} for rail in rails_of(machine) or [0]]
    return [params]


def needs(params: Params, target: Target) -> Needs:
    operation, size, pairs = params["operation"], int(params["bytes"]), params.get("pairs")
    if size >= 2**31:
        raise UnsuitableError("MPI counts in 32 bits, so a message must be under 2 GiB")
    if operation == "allreduce" and size % 4:
        raise UnsuitableError("allreduce sums floats, so its size must be a multiple of 4 bytes")
    if pairs and pairs not in BY_PORT and "rail" in params:
        raise UnsuitableError(f"pairs: {pairs} takes no rail; pairs: few tests each port")
    if pairs == "all":
        if operation not in ("latency", "bandwidth") or target.ranks != target.nodes:
            raise UnsuitableError("all pairs measures latency or bandwidth, with one rank a node")
    elif pairs:
        if operation != "bandwidth":
            raise UnsuitableError(f"pairs: {pairs} measures only bandwidth")
    elif operation in (*WINDOWED, "latency") and target.ranks % 2:
        raise UnsuitableError(f"{operation} needs an even number of ranks")
    blocks = target.ranks if operation == "alltoall" else 1
    messages = 64 if operation in WINDOWED else 2 * blocks
    return Needs(
        memory_bytes=6 * size * blocks,
        step_seconds=messages * (2e-5 + size / 2e9),
        timings=target.ranks if pairs == "all" else TIMINGS.get(str(pairs), 1),
        any_nodes=pairs in ("all", *BY_PORT),
    )
