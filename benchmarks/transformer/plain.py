"""The decoder's operations in PyTorch's own: the eager mode, and the reference for the other."""

import torch
from decoder import HEAD_SIZE, NORM_EPSILON, Operations
from torch import Tensor
from torch.nn import functional


def norm(x: Tensor, added: Tensor | None, gain: Tensor) -> tuple[Tensor, Tensor]:
    """The residual stream with `added`, and its RMS norm."""
    x = x if added is None else x + added
    return x, functional.rms_norm(x, gain.shape, gain, NORM_EPSILON)


def rotated(qkv: Tensor, turns: Tensor, heads: list[int]) -> tuple[Tensor, ...]:
    """Queries, keys and values by sequence, position and head, the first two turned."""
    queries, keys, values = qkv.unflatten(2, (-1, HEAD_SIZE)).split(heads, 2)
    cosines, sines = turns[:, None].to(qkv.dtype).chunk(2, -1)

    def turned(x: Tensor) -> Tensor:
        low, high = x.chunk(2, -1)
        return torch.cat([low * cosines - high * sines, high * cosines + low * sines], -1)

    return turned(queries), turned(keys), values


def swiglu(gate_up: Tensor) -> Tensor:
    gate, up = gate_up.chunk(2, -1)
    return functional.silu(gate) * up


def loss(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, 1).float(), labels.flatten())


def quantized(matrix: Tensor, kind: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """The matrix in FP8, its transpose, and the factor that restores its scale."""
    most = torch.finfo(kind).max
    scale = matrix.abs().max().float().clamp(min=1e-30) / most
    narrow = (matrix.float() / scale).clamp(-most, most).to(kind)
    return narrow, narrow.T.contiguous(), scale


PLAIN = Operations(norm, rotated, swiglu, loss, quantized)
