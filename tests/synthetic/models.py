"""Plausible figures for each benchmark, from formulas. They describe no real machine or program.

Each model takes a `ModelledCase` and gives the true values of its metrics.
"""

import math

from shakedown.analysis.ceilings import cpu_arithmetic, gpu_arithmetic, gpu_memory
from shakedown.analysis.dimms import population_of
from shakedown.analysis.topology import path_between
from synthetic.network import LINK_GBS, road_of, step_of
from synthetic.systems import CHANNELS

# Atom-steps a second, of a core and of a GPU; and the atoms of the site's datasets.
_ATOM_STEPS = {
    "md": (3e6, 1.2e9),
    "lammps": (2.6e6, 1e9),
    "hoomd": (1.5e6, 1.1e9),
    "gromacs": (5e5, 1.6e8),
    "namd": (2e5, 9e7),
    "amber": (1e5, 1.3e8),
}
_DATASETS = {"small-protein": 92e3, "large-protein": 1e6}


def _arithmetic(case, *, tensor=True):
    precision = case.settings.get("precision", "fp64")
    if case.gpus:
        one = gpu_arithmetic(case.node, case.node.gpus[0], precision, tensor=tensor)
        return one.value * case.gpus
    return cpu_arithmetic(case.node, precision, 1).value * case.cores


def _memory(case):
    """What its GPUs or cores can draw, in GB/s."""
    if case.gpus:
        return 0.92 * gpu_memory(case.node, case.node.gpus[0]).value * case.gpus
    fitted = [dimm for dimm in case.node.dimms if dimm.size_bytes]
    channels = len({(dimm.socket, dimm.channel) for dimm in fitted})
    balance = population_of(case.node).balance
    share = {"unbalanced": 0.55 if channels == CHANNELS else 1, "near-balanced": 0.95}
    node = 31 * channels * share.get(balance, 1) * (0.98 if fitted[CHANNELS:] else 1)
    return min(30 * case.cores, node * case.layout.nodes)


def _of_a_rank(case, core, gpu):
    if case.gpus:
        return gpu * case.node.gpus[0].multiprocessors / 132
    return core * case.node.cpu.max_mhz / 3000 * (case.cores / case.layout.ranks) ** 0.93


def step(case):
    """Of an application."""
    settings, name = case.settings, case.group.benchmark
    floor = 2.5e-5 * bool(case.gpus)
    if name in _ATOM_STEPS:
        speed = _of_a_rank(case, *_ATOM_STEPS[name])
        exchanges = 1 if name in ("md", "lammps", "hoomd") else 8  # PME communicates much more
        return step_of(case, _atoms(case), speed, exchanges=exchanges, floor=floor)
    if name in ("wave", "specfem3d"):
        parts = case.layout.ranks if settings.get("scaling") == "weak" else 1
        speed = _memory(case) * 1e9 / case.layout.ranks / (14e3 if name == "wave" else 30e3)
        return step_of(case, parts * settings.get("elements", 163840), speed, floor=floor)
    return step_of(case, settings.get("cells", 2.4e6), _of_a_rank(case, 4e5, 0), exchanges=40)


def _atoms(case):
    settings = case.settings
    return settings.get("atoms") or settings.get("particles") or _DATASETS[settings["dataset"]]


def _application(case):
    seconds, settings = step(case).seconds, case.settings
    figures = {"step_rate": 1 / seconds, "elapsed": settings.get("steps", 5000) * seconds}
    match case.benchmark.metrics["rate"].unit:
        case "atom-steps/s":
            rate = _atoms(case) / seconds
            return figures | {"rate": rate, "force_rate": rate * 2e-6}
        case "ns/day":
            return figures | {"rate": 2e-6 * 86400 / seconds}
    parts = case.layout.ranks if settings.get("scaling") == "weak" else 1
    moved = 9328 * parts * settings.get("elements", 0) / seconds / 1e9
    return figures | {"rate": 1 / seconds, "bandwidth": moved, "zone_cycle": seconds / 2.4}


def _dense_solve(case):
    settings, share = case.settings, 0.72 if case.group.benchmark == "hpl" else 0.66
    oblong = max(settings["p"], settings["q"]) / min(settings["p"], settings["q"])
    rate = share * _arithmetic(case) * case.layout.ranks**-0.025 * oblong**-0.04
    return {"rate": rate, "elapsed": 2 / 3 * settings["n"] ** 3 / rate / 1e9}


def _sparse_solve(case):
    rate = _memory(case) / (6 if case.group.benchmark == "hpcg" else 6.6)
    seconds = case.settings.get("duration", 60)
    return {"rate": rate * case.layout.ranks**-0.02, "elapsed": seconds, "setup": 2}


def _transfer(case):
    settings, node = case.settings, case.node
    peak = 15 if settings.get("memory") == "pageable" else 54
    if settings["direction"] == "d2d":
        peak = 0.93 * _memory(case)
    elif case.layout.copies > 1:
        peak *= 0.55  # pairs of GPUs share a switch
    elif "core" in settings and settings["core"] not in node.gpus[settings["gpu"]].near_cpus:
        peak *= 0.62 if settings["direction"] == "d2h" else 0.82
    return {"bandwidth": peak / (1 + peak * 2500 / settings["bytes"])}


def _p2p(case):
    settings = case.settings
    path = path_between(case.node, settings["src"], settings["dst"])
    direct = settings["peer_access"] == "on" and path != "SYS"
    rate = LINK_GBS[path if direct else "SYS"]
    if settings["direction"] == "bi":
        return {"bandwidth": 1.9 * rate}
    return {"bandwidth": rate, "latency": 1.4 if direct else 11}


def _mpi(case):
    size, operation = case.settings["bytes"], case.settings["operation"]
    road = road_of(case, size)
    each = road.seconds(size) - 0.85e-6 * road.latency_us  # a window hides most of the latency
    if operation == "latency":
        return {"latency": 1e6 * road.seconds(size)}
    if operation == "message_rate":
        return {"message_rate": case.layout.ranks / 2 / each}
    return {"bandwidth": size / each / 1e9 * (1.95 if operation == "bibandwidth" else 1)}


def _nccl(case):
    size, ranks = case.settings["bytes"], case.layout.ranks
    seconds = 2 * (ranks - 1) * road_of(case, size).seconds(size / ranks)
    busbw, part = 2 * (ranks - 1) / ranks * size / seconds / 1e9, (ranks - 1) / ranks
    if case.settings["operation"] == "alltoall" and case.layout.nodes > 1:
        own = case.layout.ranks_per_node  # which all send through the node's ports
        busbw *= (ranks - 1) / (own * (ranks - own))
    factors = {"all_reduce": 2 * part, "broadcast": 1, "sendrecv": 1}
    algbw = busbw / factors.get(case.settings["operation"], part)
    return {"busbw": busbw, "algbw": algbw, "latency": size / algbw / 1e3}


def _spread_array(case):
    loss = case.gpus**-0.06 if case.settings["communication"] == "on" else 1
    traffic = _memory(case) * loss
    if case.group.benchmark == "reduce":
        return {"bandwidth": traffic}
    return {"bandwidth": 0.45 * traffic, "traffic": 0.9 * traffic}


def _nbody(case):
    rate = 0.7 * _arithmetic(case, tensor=False) * max(case.gpus, 1) ** -0.04
    operations = 30 if case.settings["precision"] == "fp64" else 20
    return {"rate": rate, "interactions": rate * 1e9 / operations}


def _training(case):
    settings, layout = case.settings, case.layout
    boost = {"fp32": 1, "tf32": 2.1}.get(settings["precision"], 4.4)
    speed = _of_a_rank(case, 4, 1200 * boost) * (0.7 if settings["model"] == "inception3" else 1)
    speed /= 1 + 8 / settings["batch"] + settings["batch"] / (4000 if case.gpus else 500)
    waiting = 0
    if "prefetch" in settings:
        in_place = 0.3 * layout.nodes**0.25  # the nodes share a file server
        waiting = (0.05 if settings["storage"] == "shm" else in_place) / settings["prefetch"]
    gradients = 0.3 * math.log2(layout.ranks) * road_of(case).seconds(1e8)
    rate = settings["global_batch"] / (settings["batch"] / speed + gradients) * (1 - waiting)
    return {"rate": rate} | ({"input_wait": 100 * waiting} if waiting else {})


def _burn(case):
    rate = 0.63 * _arithmetic(case)
    return {
        "rate": rate,
        "first_minute_rate": 1.01 * rate,
        "sustained_rate": rate,
        "errors": 0,
        "ecc_errors": 0,
        "settling_time": 410,
        "throttled_share": 0,
        "power_limit_share": 98,
    }


MODELS = {
    **dict.fromkeys([*_ATOM_STEPS, "wave", "specfem3d", "openfoam", "lsdyna"], _application),
    **dict.fromkeys(["hpl", "linpack"], _dense_solve),
    **dict.fromkeys(["hpcg", "cg"], _sparse_solve),
    **dict.fromkeys(["reduce", "scan"], _spread_array),
    "transfer": _transfer,
    "p2p": _p2p,
    "mpi": _mpi,
    "nccl": _nccl,
    "nbody": _nbody,
    "burn": _burn,
    "training": _training,
    "stream": lambda case: dict.fromkeys(case.benchmark.metrics, _memory(case)),
    "gemm": lambda case: {"rate": 0.86 * _arithmetic(case)},
    "montecarlo": lambda case: {"rate": 12 * _arithmetic(case, tensor=False) * case.gpus**-0.005},
    "idle": lambda case: {"power": 70 if case.settings["context"] == "none" else 118},
}


def profile(case):
    """Each call's share of the time, each rank's in all of them, and the messages by size."""
    one, ranks = step(case), case.layout.ranks
    halos, sums = (100 * part / one.seconds for part in (one.halos, one.sums))
    calls = {"MPI_Waitall": 0.93 * halos, "MPI_Isend": 0.07 * halos}
    calls |= {"MPI_Allreduce": 0.7 * sums, "MPI_Bcast": 0.3 * sums}
    for call, share in calls.items():
        yield {"call": call}, "time_share", share
    for rank in range(ranks):  # the root does not wait for its own broadcasts
        yield {"rank": rank}, "time_share", halos + sums * (1 if rank else 0.7)
    yield {"call": "MPI_Allreduce", "message_bytes": 8}, "messages", 200 * ranks
    face = 2 ** math.ceil(math.log2(one.message_bytes))
    for size, count in ((face // 16, 300), (face // 2, 400), (face, 1200)):
        yield {"call": "MPI_Isend", "message_bytes": size}, "messages", count * ranks


def watts(case):
    """By meter, for all its copies together."""
    copies, nodes = case.layout.copies, case.layout.nodes
    boards = case.gpus * copies * (686 if case.group.benchmark == "burn" else 520)
    resting = 70 * (nodes * len(case.node.gpus) - case.gpus * copies)
    processors = 130 * nodes + 20 * (case.gpus or case.cores) * copies
    meters = {
        "nvml": boards,
        "rapl": processors,
        "ipmi": 300 * nodes + boards + resting + processors,
    }
    return {meter: draw for meter, draw in meters.items() if draw}
