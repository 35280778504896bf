"""What a benchmark's optional sizing.py works with.

That file may define `needs(params, target) -> Needs`, which decides what `auto` means on this
machine, and `expand(params, machine) -> list[Params]`, which turns a point of a sweep into others.
"""

import functools
import runpy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shakedown.config.sizes import Size
from shakedown.errors import InputError
from shakedown.machine import Gpu, Machine
from shakedown.model import Params


class UnsuitableError(Exception):
    """The case cannot run on this machine, and is skipped with this reason."""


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

    def halved_to_fit(self, count: int, bytes_each: int) -> int:
        while self.memory_bytes and count * bytes_each > 0.8 * self.memory_bytes:
            count //= 2
        return count


@dataclass(frozen=True)
class Needs:
    resolved: Params = field(default_factory=dict)  # replaces `auto`, for the program too
    memory_bytes: int = 0  # of one rank
    step_seconds: float = 0.0  # roughly, for the expected time and the time limit
    timings: int = 1  # how many things it times, one after another


def expanded(folder: str, params: Params, machine: Machine) -> list[Params]:
    points: list[Params] = _call(folder, "expand", params, machine, [params])
    return points


def needs_of(folder: str, params: Params, target: Target) -> Needs:
    needs: Needs = _call(folder, "needs", params, target, Needs())
    return needs


@functools.cache
def _definitions(path: Path) -> dict[str, Any]:
    return runpy.run_path(str(path)) if path.exists() else {}


def _call(folder: str, name: str, params: Params, context: object, otherwise: object) -> Any:
    path = Path(folder) / "sizing.py"
    try:
        hook = _definitions(path).get(name)
        return hook(params, context) if hook else otherwise
    except UnsuitableError:
        raise
    except Exception as error:
        raise InputError(f"{path}: {name}() failed for {params}: {error!r}") from error
