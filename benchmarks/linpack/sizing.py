import math

from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.dense_solve import (
    block_size,
    largest_order,
    largest_share,
    operations,
    process_grid,
)
from shakedown.plan.sizing import USABLE_MEMORY, Needs, Target, UnsuitableError, given_count

# The side of the matrix for one core, and for one GPU. Each further one brings as many elements.
CORE_SIDE = {"smoke": 1536, "standard": 6144}
GPU_SIDE = {"smoke": 8192, "standard": 65536}
STANDARD_SHARE = 0.5  # of the memory, at most
SOURCE_N, SOURCE_GPU_NB = 38400, 1920  # STFC's report on the WS-Tesla x8
# One H100 gains from deeper products: nb, from each n on. Several would share the work unevenly.
DEEP_NB = {65536: 4096, 32768: 2048}
# In one row of GPUs, no row swap and no panel's factoring needs a message.
MAX_GPUS_IN_A_ROW = 8
# The planner expects seven steps or more, and a long solve runs once.
STEPS_A_SOLVE = 5
GPU_LIBRARY_BYTES = 2**30  # and as much again for NCCL
TOURNAMENT_GROUP = 16  # as in panel.hpp


def expand(params: Params, machine: Machine) -> list[Params]:
    """A case that does not say how much of the machine to use gets its grid, or all of it."""
    counted = "gpus" if params["device"] == "gpu" else "ranks"
    p, q = given_count(params, "p"), given_count(params, "q")
    if counted in params:
        return [params]
    if p and q:
        return [params | {counted: p * q}]
    shares_a_node = "copies" in params or "threads" in params
    if shares_a_node or params.get("solver") == "cusolver":
        return [params]
    return [params | {counted: "all"}]


def needs(params: Params, target: Target) -> Needs:
    _check_solver(params, target)
    n = given_count(params, "n")
    nb = given_count(params, "nb") or _block_size(target, n)
    n = n or _order(target, nb)
    p, q = given_count(params, "p"), given_count(params, "q")
    if target.gpu and not (p or q) and target.ranks <= MAX_GPUS_IN_A_ROW:
        p = 1
    p, q = process_grid(target.ranks, p, q)

    # On hundreds of GPUs, the buffers outgrow what the matrix's share leaves for them.
    usable = USABLE_MEMORY * target.memory_bytes if not given_count(params, "n") else 0
    while usable and n > nb and _memory(n, nb, p, q, target) > usable:
        n -= nb
    return Needs(
        {"n": n, "nb": nb, "p": p, "q": q},
        memory_bytes=_memory(n, nb, p, q, target),
        step_seconds=operations(n) / (target.ranks * _rate(target)) / STEPS_A_SOLVE,
    )


def _memory(n: int, nb: int, p: int, q: int, target: Target) -> int:
    rows, columns = (largest_share(n, nb, parts) for parts in (p, q))
    # Two panels and U; with several rows of ranks, the rows in transit and a GPU's tournament.
    buffer_lines = 2 * (rows + nb) + columns
    if p > 1:
        buffer_lines += 2 * columns + (2 * nb * (min(p, TOURNAMENT_GROUP) + 1) if target.gpu else 0)
    library = GPU_LIBRARY_BYTES * min(target.ranks, 2) if target.gpu else 0
    return 8 * (rows * columns + min(n, nb) * buffer_lines) + library


def _check_solver(params: Params, target: Target) -> None:
    solver = params.get("solver", "shakedown")
    if solver == "scalapack" and target.gpu:
        raise UnsuitableError("ScaLAPACK runs on CPUs")
    if solver == "cusolver" and not (target.gpu and target.ranks == 1):
        raise UnsuitableError("cuSOLVER runs on one GPU")
    if params.get("carrier") == "nccl" and not target.gpu:
        raise UnsuitableError("NCCL carries data between GPUs")
    if solver != "shakedown" and ("chunk" in params or "look_ahead" in params):
        raise UnsuitableError(f"chunk and look_ahead tune our own solver, not {solver}")


def _block_size(target: Target, n: int | None) -> int:
    if target.gpu and target.size == "source":
        return SOURCE_GPU_NB
    is_hopper = target.gpu and target.gpu.compute_capability == "9.0"
    order = n or GPU_SIDE.get(target.size) or math.inf
    deep = [nb for least, nb in DEEP_NB.items() if order >= least]
    if is_hopper and target.ranks == 1 and deep:
        return max(deep)
    return block_size(target.machine.cpu, target.gpu)


def _order(target: Target, nb: int) -> int:
    if target.size == "source":
        return SOURCE_N
    if target.size == "full":
        return largest_order(target.memory_bytes, target.ranks, nb)
    side = (GPU_SIDE if target.gpu else CORE_SIDE)[target.size]
    units = target.ranks * (1 if target.gpu else target.threads)
    # A smoke test keeps its time, rather than its memory, as the machine grows.
    growth = math.cbrt(units) if target.size == "smoke" else math.sqrt(units)
    n = max(1, round(side * growth / nb)) * nb
    if not target.memory_bytes:
        return n
    return min(n, largest_order(target.memory_bytes, target.ranks, nb, STANDARD_SHARE))


def _rate(target: Target) -> float:
    """Roughly, of one rank. Only the GPUs made for computing have many fp64 units."""
    if not target.gpu:
        return 2.5e10 * target.threads
    by_capability = {"6.0": 3e12, "7.0": 5e12, "8.0": 1.2e13, "9.0": 3e13, "10.0": 2.5e13}
    return by_capability.get(target.gpu.compute_capability or "", 4e11)
