"""The time that a device spends in some parts of a step, read without making it wait."""

import time
from typing import Any

import torch
from pytorch_harness.world import World
from torch import Tensor, nn


class Stopwatch:
    def __init__(self, world: World) -> None:
        self._on_gpu, self._total = world.on_gpu, 0.0
        self._marks: list[Any] = []

    def press(self) -> None:
        """Start it, or stop it, when the device gets this far."""
        if self._on_gpu:
            self._marks.append(torch.cuda.Event(enable_timing=True))
            self._marks[-1].record()
        else:
            self._marks.append(time.perf_counter())

    def seconds(self) -> float:
        """The total so far. Only for when the device has caught up."""
        for start, stop in zip(self._marks[::2], self._marks[1::2], strict=True):
            self._total += start.elapsed_time(stop) / 1000 if self._on_gpu else stop - start
        self._marks.clear()
        return self._total

    def time_within(self, module: nn.Module) -> None:
        """Time both of its passes inside FSDP's hooks, and so without the waits for other ranks."""
        module.register_forward_pre_hook(lambda _, xs: (_Press.apply(xs[0], self), *xs[1:]))
        module.register_forward_hook(lambda _, __, out: _Press.apply(out, self), prepend=True)


class _Press(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(saved: Any, x: Tensor, watch: Stopwatch) -> Tensor:
        saved.watch = watch
        watch.press()
        return x.detach()

    @staticmethod
    def backward(saved: Any, gradient: Tensor) -> tuple[Tensor, None]:
        saved.watch.press()
        return gradient, None
