"""What a benchmark's optional sizing.py works with.

That file may define `needs(params, target) -> Needs`, which decides what `auto` means on this
machine, and `expand(params, machine) -> list[Params]`, which turns a point of a sweep into others.
After those types come rules that several benchmarks share: steps, boxes and sparse solves.
"""

import functools
import math
from dataclasses import dataclass, field
from pathlib import Path

from shakedown.config.programs import Supplied
from shakedown.config.site import Site
from shakedown.config.sizes import Size
from shakedown.core.hooks import UnsuitableError as UnsuitableError
from shakedown.core.hooks import call_hook
from shakedown.machine import Gpu, Machine
from shakedown.machine.peak_rates import MULTIPROCESSORS
from shakedown.model import Params

USABLE_MEMORY = 0.95  # the share of a rank's memory beyond which a case is skipped
# What is unknown of a GPU is taken from a small one with few fp64 units, so that limits are ample.
_MODEST_DESIGN, _MODEST_MULTIPROCESSORS, _MODEST_MHZ = "8.9", 58, 1500
_TIMED_SECONDS = {"smoke": 0.2, "standard": 10, "full": 60, "source": 30}
Box = tuple[int, int, int]
_REACH = 600  # from the cube's side: further only boxes of billions of cells could be
Grid = tuple[int, int, int]  # of one rank

# HPCG's rules, which hold for any solver of its problem.
AXES = ("nx", "ny", "nz")
BYTES_A_ROW = 715  # in the reference HPCG, over all its levels; the official share counts these
OFFICIAL_SECONDS = 1800
OFFICIAL_MEMORY_SHARE = 0.25

_MAX_MEMORY_SHARE = 0.6
_MAX_ROWS = 2**30  # columns are counted in 32 bits, with the halo
_FLOPS_A_ROW = 382  # in one iteration
# `source` is the reference's own hpcg.dat on a CPU, and the usual published size on a GPU.
_CORE_SIDE = {"smoke": 16, "standard": 64, "source": 104}
_GPU_SIDE = {"smoke": 64, "standard": 256, "source": 256}


@dataclass(frozen=True)
class Target:
    """The share of the machine that one rank of a case gets."""

    size: Size
    machine: Machine
    threads: int
    memory_bytes: int  # its GPU's memory, or its share of the host's
    last_cache_bytes: int | None  # all that its cores can use
    gpu: Gpu | None
    gpus: int  # of the whole case, as are the next two
    ranks: int
    nodes: int
    supplied: Supplied | None = None  # the site's build of an external program
    site: Site = field(default_factory=Site)

    def gpu_flops(self, precision: str) -> float:
        """The peak of its GPU's vector units, for expected times. In fp64, GPUs differ 100-fold."""
        gpu = self.gpu or Gpu(0)
        design = MULTIPROCESSORS.get(gpu.compute_capability or "", MULTIPROCESSORS[_MODEST_DESIGN])
        per_clock = design.vector["fp64" if precision == "fp64" else "fp32"]
        multiprocessors = gpu.multiprocessors or _MODEST_MULTIPROCESSORS
        return per_clock * multiprocessors * (gpu.max_sm_mhz or _MODEST_MHZ) * 1e6

    def halved_to_fit(self, count: int, bytes_each: int) -> int:
        while self.memory_bytes and count * bytes_each > 0.8 * self.memory_bytes:
            count //= 2
        return count


@dataclass(frozen=True)
class Trial:
    """A small run of an external program, which must pass before a long one starts."""

    arguments: Params  # in place of the case's own
    advice: str = ""  # if it fails


@dataclass(frozen=True)
class Needs:
    resolved: Params = field(default_factory=dict)  # replaces `auto`, for the program too
    memory_bytes: int = 0  # of one rank
    step_seconds: float = 0.0  # roughly, for the expected time and the time limit
    timings: int = 1  # how many things it times, one after another
    trial: Trial | None = None
    any_nodes: bool = False  # it reports pairs of nodes, and can do without a node that is busy


def given_count(params: Params, name: str) -> int | None:
    """The parameter's number, or None if it is absent or a word such as `auto`."""
    value = params.get(name)
    return value if isinstance(value, int) else None


def expanded(folder: str, params: Params, machine: Machine) -> list[Params]:
    points = call_hook(Path(folder) / "sizing.py", "expand", params, machine, about=params)
    return [params] if points is None else list(points)


def needs_of(folder: str, params: Params, target: Target) -> Needs:
    needs = call_hook(Path(folder) / "sizing.py", "needs", params, target, about=params)
    return needs or Needs()


def io_seconds(target: Target, volume: int, files: int) -> float:
    """Roughly how long each node takes for these bytes and files, within the site's caps."""
    caps, nodes = target.site.storage, target.nodes
    # A modest disk, or a file system that is five times as fast when many nodes share it.
    whole = min(volume * nodes, 2 * caps.max_bytes) / 2e9 + min(files * nodes, caps.max_files) / 2e3
    return 1 + whole / min(nodes, 5) + (5 if nodes > 1 else 0)


def without_generated(params: Params, generated: str, *names: str) -> Params:
    """The parameters, without `names` unless the dataset is the generated one."""
    is_ours = params["dataset"] == generated
    return {name: value for name, value in params.items() if is_ours or name not in names}


def steps_for(params: Params, target: Target, step_seconds: float, multiple: int) -> int:
    """The steps that were asked for, or as many as should fill the time that suits the size."""
    if isinstance(asked := params["steps"], int):
        return asked
    return multiple * math.ceil(_TIMED_SECONDS[target.size] / step_seconds / multiple)


@functools.cache
def box_of(cells: float, longest_over_shortest: float = 2) -> Box:
    """The box nearest to that many cells, and then to a cube. Longest side first."""
    side = max(1.0, cells) ** (1 / 3)
    lengths = range(int(max(1, side / longest_over_shortest, side - _REACH)), math.ceil(side) + 1)
    boxes = (
        (max(middle, round(cells / (short * middle))), middle, short)
        for short in lengths
        for middle in range(short, int(min(short * longest_over_shortest, side + _REACH)) + 1)
    )
    fitting = (box for box in boxes if box[0] <= longest_over_shortest * box[2])
    return min(fitting, key=lambda box: (abs(math.prod(box) - cells), box[0] / box[2]))


def local_grid(params: Params, target: Target) -> Grid:
    """One rank's grid. An `auto` axis copies the first given one, or suits the run's size."""
    given = [value for axis in AXES if isinstance(value := params.get(axis), int)]
    side = given[0] if given else _automatic_side(target)
    nx, ny, nz = (value if isinstance(value := params.get(axis), int) else side for axis in AXES)
    grid = nx, ny, nz
    if any(length < 16 or length % 8 for length in grid):
        raise UnsuitableError("nx, ny and nz must be multiples of 8, and at least 16")
    if max(grid) > 8 * min(grid):
        raise UnsuitableError("the longest of nx, ny and nz may be at most 8 times the shortest")
    if math.prod(grid) > _MAX_ROWS:
        raise UnsuitableError("a rank can have at most 2^30 rows; use more ranks")
    return grid


def reference_bytes(grid: Grid) -> int:
    return BYTES_A_ROW * math.prod(grid)


def flops_of_a_set(grid: Grid) -> float:
    """The rough work of one rank's 50 iterations: for expected times, never for a rating."""
    return 50.0 * _FLOPS_A_ROW * math.prod(grid)


def is_official_size(grid: Grid, memory_bytes: int) -> bool:
    """Whether the grid fills enough of one rank's memory, which is 0 if unknown."""
    return 0 < OFFICIAL_MEMORY_SHARE * memory_bytes <= reference_bytes(grid)


def _automatic_side(target: Target) -> int:
    if target.size == "full" and target.memory_bytes:
        side, step = 16, 32 if target.gpu else 8
        while not is_official_size((side, side, side), target.memory_bytes):
            side = (side // step + 1) * step
        return side
    size = "source" if target.size == "full" else target.size
    if target.gpu:
        side = _GPU_SIDE[size]
    else:
        side = round(_CORE_SIDE[size] * target.threads ** (1 / 3) / 8) * 8
    # A matrix that the cache holds would measure the cache.
    while size != "smoke" and BYTES_A_ROW * side**3 < 4 * _cache_share(target):
        side += 8
    while side > 16 and 0 < _MAX_MEMORY_SHARE * target.memory_bytes < BYTES_A_ROW * side**3:
        side -= 8
    return side


def _cache_share(target: Target) -> int:
    """One rank's share of the last-level cache."""
    if target.gpu:
        return 0
    return (target.last_cache_bytes or 0) * target.nodes // target.ranks
