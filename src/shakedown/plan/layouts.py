"""The shared parameters: what `each` and `sweep` come to here, and the layout that they ask for."""

from shakedown.machine import Machine
from shakedown.model import Params, Scalar
from shakedown.plan.model import Layout
from shakedown.plan.placement import no_gpu_reason
from shakedown.plan.sizing import UnsuitableError

_ONLY_FOR = {"threads": "cpu", "numa": "cpu", "gpu": "gpu"}
_DEFAULTS: dict[Scalar, Params] = {"cpu": {"threads": "all"}, "gpu": {"gpu": "each"}}


def concrete_points(point: Params, machine: Machine) -> list[Params]:
    """Without the parameters of the other device, and with each word that is a sweep expanded."""
    device = point["device"]
    applying = {name: v for name, v in point.items() if _ONLY_FOR.get(name, device) == device}
    points = [{"device": device} | _DEFAULTS[device] | applying]
    for name in ("numa", "threads", "gpu"):
        points = [
            point | {name: value} if name in point else point
            for point in points
            for value in _values(name, point, machine)
        ]
    return points


def layout_of(point: Params, machine: Machine) -> Layout:
    if point["device"] == "gpu" and not machine.gpus:
        raise UnsuitableError(no_gpu_reason(machine))
    gpu = _integer(point, "gpu")
    return Layout(
        each_node=point.get("nodes") == "each",
        threads=_integer(point, "threads"),
        gpus=[] if gpu is None else [[gpu]],
        numa=_integer(point, "numa"),
    )


def doubling_below(limit: int) -> list[int]:
    return [2**power for power in range((limit - 1).bit_length())]


def _integer(point: Params, name: str) -> int | None:
    value = point.get(name)
    return value if isinstance(value, int) else None


def _values(name: str, point: Params, machine: Machine) -> list[Scalar]:
    cores = machine.usable_cores
    match name, point.get(name, ""):
        case "numa", "each":
            return [*sorted({core.numa for core in cores})]
        case "threads", "sweep":
            available = sum(point.get("numa", core.numa) == core.numa for core in cores)
            return [*doubling_below(available), "all"]
        case "gpu", "each" if machine.gpus:
            return [gpu.index for gpu in machine.gpus]
    return [point.get(name, "")]
