"""Measures each case on the command line, and prints the lines that docs/extending.md describes."""

import argparse
import gc
import json
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import torch

from .checks import Check
from .compiler import use_cache
from .rank_info import describe_rank, listen_to_nccl
from .timing import Copies, Timer
from .world import UnsupportedError, World

Line = dict[str, Any]

# From PyTorch's allocators, oneDNN, cuDNN and cuBLAS.
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "bad_alloc", "ALLOC_FAILED")


@dataclass(frozen=True)
class Measured:
    metrics: Line
    checks: list[Check]
    notes: Line


Measure = Callable[[Line, argparse.Namespace, Timer], Measured]


def argument_parser(description: str | None, keys: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--interface", help="for Gloo, unless GLOO_SOCKET_IFNAME names one")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--min-samples", type=int, default=3)
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("cases", nargs="*", type=json.loads, help=f"JSON objects with {keys}")
    return parser


def main(arguments: argparse.Namespace, measure: Measure) -> None:
    try:
        _measure_all(arguments, measure)
    except Exception as error:
        # The first line that says "error" becomes the reason. A loader's has its traceback first.
        lines = str(error).strip().splitlines() or [repr(error)]
        print("error:", lines[-1 if "DataLoader worker" in lines[0] else 0], file=sys.stderr)
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)  # without waiting for the other ranks


def _measure_all(arguments: argparse.Namespace, measure: Measure) -> None:
    compiled_code = use_cache()
    if "OMP_NUM_THREADS" in os.environ:  # or MKL would keep to the physical cores
        torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
    if arguments.interface:
        os.environ.setdefault("GLOO_SOCKET_IFNAME", arguments.interface)
    listen_to_nccl()
    world = World(arguments.ranks, arguments.device)
    timer = Timer(world, Copies(world), arguments.seconds, arguments.min_samples)

    def say(kind: str, line: Line) -> None:
        if world.rank == 0:
            print("SHAKEDOWN", kind, json.dumps(line, allow_nan=False), flush=True)

    try:
        for number, case in enumerate(arguments.cases):
            if number:
                torch.compiler.reset()
                gc.collect()
                torch.cuda.empty_cache()
            torch.manual_seed((arguments.seed + world.rank) % 2**63)
            say("case", _outcome(measure, number, arguments, timer) | {"params": case})
    finally:
        timer.copies.leave()
    previous = None
    for rank in world.gather(describe_rank(world, compiled_code)):
        # Thousands of ranks load the same libraries, so only a list that differs is printed.
        libraries = rank.pop("libraries")
        say("rank", rank if libraries == previous else rank | {"libraries": libraries})
        previous = libraries
    world.finish()


def _outcome(measure: Measure, number: int, arguments: argparse.Namespace, timer: Timer) -> Line:
    case = arguments.cases[number]
    try:
        found = measure(case, arguments, timer)
    except UnsupportedError as why:  # which all the ranks raise together
        return {"unsupported": str(why)}
    except Exception as error:
        if not (isinstance(error, MemoryError) or any(s in str(error) for s in _OUT_OF_MEMORY)):
            raise
    else:
        line = asdict(found)
        line["notes"]["version"] = str(torch.__version__)
        return line if all(check.passed for check in found.checks) else line | {"metrics": {}}
    where = "GPU" if timer.world.on_gpu else "host"
    reason = f"a batch of {case['batch']} does not fit in the {where}'s memory"
    if not timer.world.all_give_up(number):
        raise MemoryError(f"on rank {timer.world.rank}, {reason}")
    return {"unsupported": reason}
