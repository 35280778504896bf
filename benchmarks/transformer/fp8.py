"""A linear layer whose three products are in FP8, with a new scale for each tensor and step."""

from dataclasses import replace
from typing import Any

import torch
from decoder import Operations
from torch import Tensor

_VALUES, _GRADIENTS = torch.float8_e4m3fn, torch.float8_e5m2


def in_fp8(operations: Operations) -> Operations:
    return replace(operations, linear=lambda x, weight: _Linear.apply(x, weight, operations))


def _product(a: Tensor, b: Tensor, *scales: Tensor, fast: bool = False) -> Tensor:
    """`a` times the transpose of `b`, the only layout that FP8's tensor cores take."""
    return torch._scaled_mm(a, b.T, *scales, out_dtype=torch.bfloat16, use_fast_accum=fast)


class _Linear(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(saved: Any, x: Tensor, weight: Tensor, operations: Operations) -> Tensor:
        rows, columns, x_scale = operations.quantized(x.flatten(0, 1), _VALUES)
        weights, transposed, scale = operations.quantized(weight, _VALUES)
        saved.save_for_backward(columns, x_scale, transposed, scale)
        saved.quantized = operations.quantized
        return _product(rows, weights, x_scale, scale, fast=True).unflatten(0, x.shape[:2])

    @staticmethod
    def backward(saved: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        x, x_scale, weights, weight_scale = saved.saved_tensors
        rows, columns, scale = saved.quantized(gradient.flatten(0, 1), _GRADIENTS)
        of_x = _product(rows, weights, scale, weight_scale).unflatten(0, gradient.shape[:2])
        return of_x, _product(columns, x, scale, x_scale), None
