"""The ranks of a launch. They meet through a file in the working folder, and need no MPI."""

import os
import time
from typing import Any

import torch
import torch.distributed as dist

# mpirun's own numbers come first: under it, Slurm's are those of its daemons.
_RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID")
_SECONDS_TO_GIVE_UP = 30


class UnsupportedError(Exception):
    """The case cannot run here, and is skipped with this reason."""


class World:
    def __init__(self, size: int, device: str) -> None:
        self.size, self.rank = size, _launchers_rank() if size > 1 else 0
        self.device = torch.device("cpu")
        if device == "gpu":
            if not torch.cuda.is_available():
                raise RuntimeError(f"PyTorch {torch.__version__} finds no GPU that it can use")
            self.device = torch.device("cuda", int(os.environ.get("SHAKEDOWN_GPUS", "0")))
            torch.cuda.set_device(self.device)
        if size > 1:
            self._store = dist.FileStore("rendezvous", size)
            dist.init_process_group("gloo", store=self._store, rank=self.rank, world_size=size)
            # Gradients have a group of their own, so our small talk never queues behind them.
            self.gradients = dist.new_group(backend="nccl" if self.on_gpu else "gloo")

    @property
    def on_gpu(self) -> bool:
        return bool(self.device.type == "cuda")

    def alone(self) -> "World":
        """This rank, as if there were no others."""
        return World(1, "gpu" if self.on_gpu else "cpu")

    def gather(self, value: Any) -> list[Any]:
        """Every rank gets every rank's."""
        values = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values

    def max(self, value: float) -> float:
        """It is a barrier too."""
        held = torch.tensor(value, dtype=torch.float64)
        if self.size > 1:
            dist.all_reduce(held, dist.ReduceOp.MAX)
        return float(held)

    def mean(self, value: float) -> float:
        return float(sum(self.gather(value)) / self.size)

    def first(self, problem: str | None) -> str | None:
        """The problem of the first rank that has one."""
        return next(filter(None, self.gather(problem)), None)

    def all_give_up(self, case: int) -> bool:
        """False if some rank goes on, and so waits for this one in a collective."""
        if self.size == 1:
            return True
        key, deadline = f"gave-up-{case}", time.monotonic() + _SECONDS_TO_GIVE_UP
        self._store.add(key, 1)
        while self._store.add(key, 0) < self.size:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.2)
        return True

    def wait_for_device(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def finish(self) -> None:
        if self.size > 1:
            self.max(0)
            dist.destroy_process_group()


def _launchers_rank() -> int:
    for name in _RANK_VARIABLES:
        if name in os.environ:
            return int(os.environ[name])
    raise RuntimeError("several ranks must be started by mpirun or srun")
