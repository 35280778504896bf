"""The decoder's operations and AdamW on our Triton kernels, with their gradients."""

from typing import Any

import fused_kernels as kernels
import torch
from decoder import HEAD_SIZE, Operations
from torch import Tensor
from triton import cdiv, next_power_of_2

_BLOCK = 1024
_NORM_PROGRAMS = 1024


def row_settings(width: int) -> dict[str, int]:
    """The settings of a kernel whose programs each hold a row."""
    block = next_power_of_2(width)
    return {"width": width, "block": block, "num_warps": min(16, max(1, block // 512))}


class _Norm(torch.autograd.Function):  # type: ignore[misc]
    """It passes the residual stream on, so that both of its gradients meet in one kernel."""

    @staticmethod
    def forward(saved: Any, x: Tensor, added: Tensor | None, gain: Tensor) -> tuple[Tensor, Tensor]:
        x, rows = x.contiguous(), x.numel() // len(gain)
        total = x.detach() if added is None else torch.empty_like(x)
        normed, scales = torch.empty_like(x), x.new_empty(rows, dtype=torch.float32)
        kernels.norm[rows,](x, added, gain, total, normed, scales, **row_settings(len(gain)))
        saved.save_for_backward(total, gain, scales)
        saved.set_materialize_grads(False)
        return total, normed

    @staticmethod
    def backward(saved: Any, of_total: Tensor | None, of_normed: Tensor) -> tuple[Any, ...]:
        x, gain, scales = saved.saved_tensors
        of_x, parts = torch.empty_like(x), scales.new_empty(_NORM_PROGRAMS, len(gain))
        kernels.norm_backward[_NORM_PROGRAMS,](
            x,
            gain,
            scales,
            of_total,
            of_normed,
            of_x,
            parts,
            len(scales),
            **row_settings(len(gain)),
        )
        return of_x, of_x if saved.needs_input_grad[1] else None, parts.sum(0)


def _rotate(source: Tensor, target: Tensor, turns: Tensor, sense: int) -> None:
    batch, length, heads, _ = source.shape
    kernels.rotate[batch * length, cdiv(heads, 16)](
        source, target, turns, length, heads, *source.stride()[:3], target.stride(1), sense
    )


class _Rotated(torch.autograd.Function):  # type: ignore[misc]
    """In place, since the product that made `qkv` does not need it again."""

    @staticmethod
    def forward(saved: Any, qkv: Tensor, turns: Tensor, heads: list[int]) -> tuple[Tensor, ...]:
        by_head = qkv.detach().unflatten(2, (-1, HEAD_SIZE))
        turned = by_head[:, :, : -heads[2]]
        _rotate(turned, turned, turns, 1)
        saved.turns, saved.heads = turns, heads
        return tuple(each.detach() for each in by_head.split(heads, 2))

    @staticmethod
    def backward(saved: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        whole = gradients[0].new_empty(*gradients[0].shape[:2], sum(saved.heads), HEAD_SIZE)
        parts = whole.split(saved.heads, 2)
        for gradient, part, sense in zip(gradients, parts, (-1, -1, 0), strict=True):
            _rotate(gradient, part, saved.turns, sense)
        return whole.flatten(2), None, None


def _gate(gate_up: Tensor, out: Tensor, *, backward: bool) -> None:
    count = out.numel()
    kernels.swiglu[cdiv(count, _BLOCK),](gate_up, out, count, out.shape[-1], _BLOCK, backward)


class _Swiglu(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(saved: Any, gate_up: Tensor) -> Tensor:
        out = gate_up.new_empty(*gate_up.shape[:-1], gate_up.shape[-1] // 2)
        _gate(gate_up, out, backward=False)
        saved.save_for_backward(gate_up)
        return out

    @staticmethod
    def backward(saved: Any, gradient: Tensor) -> Tensor:
        [gate_up] = saved.saved_tensors
        _gate(gate_up, gradient, backward=True)
        return gate_up


class _Loss(torch.autograd.Function):  # type: ignore[misc]
    """The backward pass must start from this loss as it is, unscaled."""

    @staticmethod
    def forward(saved: Any, logits: Tensor, labels: Tensor) -> Tensor:
        rows = labels.numel()
        losses = logits.new_empty(rows, dtype=torch.float32)
        kernels.cross_entropy[rows,](
            logits, labels.contiguous(), losses, rows, logits.shape[-1], 8192, num_warps=16
        )
        saved.save_for_backward(logits)
        return losses.mean()

    @staticmethod
    def backward(saved: Any, _: Tensor) -> tuple[Tensor, None]:
        return saved.saved_tensors[0], None


def _quantized(matrix: Tensor, kind: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    (rows, columns), count, matrix = matrix.shape, matrix.numel(), matrix.contiguous()
    found, scale = (
        matrix.new_zeros((), dtype=torch.float32),
        matrix.new_empty((), dtype=torch.float32),
    )
    narrow, transposed = (
        matrix.new_empty(size, dtype=kind) for size in (matrix.shape, matrix.T.shape)
    )
    kernels.largest[cdiv(count, 16 * _BLOCK),](matrix, found, count, 16 * _BLOCK, num_warps=8)
    kernels.quantize[cdiv(columns, 128), cdiv(rows, 128)](
        matrix,
        found,
        narrow,
        transposed,
        scale,
        rows,
        columns,
        torch.finfo(kind).max,
        128,
        num_warps=8,
    )
    return narrow, transposed, scale


FUSED = Operations(_Norm.apply, _Rotated.apply, _Swiglu.apply, _Loss.apply, _quantized)


class MixedAdamW(torch.optim.Optimizer):  # type: ignore[misc]
    """AdamW on fp32 copies of bf16 weights: FSDP's mixed precision, for one GPU."""

    def __init__(self, weights: list[Tensor], masters: list[Tensor], **settings: Any) -> None:
        super().__init__(weights, settings)
        self._steps = 0
        self._state = [(each, torch.zeros_like(each), torch.zeros_like(each)) for each in masters]

    def step(self) -> None:
        self._steps += 1
        [group] = self.param_groups
        rate, (beta1, beta2) = group["lr"], group["betas"]
        kept, step = 1 - rate * group["weight_decay"], rate / (1 - beta1**self._steps)
        numbers = kept, step, (1 - beta2**self._steps) ** 0.5, beta1, beta2, group["eps"]
        for weight, (master, mean, square) in zip(group["params"], self._state, strict=True):
            count = weight.numel()
            kernels.adamw[cdiv(count, _BLOCK),](
                master, weight.grad, mean, square, weight, count, *numbers, _BLOCK
            )
