"""A Llama-shaped decoder: RMS norms, rotary positions, grouped-query attention and SwiGLU."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

HEAD_SIZE = 128
NORM_EPSILON = 1e-5
_ROTARY_BASE = 500_000.0
_SPREAD = 1.28  # over the root of the width, which is the usual 0.02 at 4096
_ATTENTION = [
    SDPBackend.CUDNN_ATTENTION,
    SDPBackend.FLASH_ATTENTION,
    SDPBackend.EFFICIENT_ATTENTION,
    SDPBackend.MATH,
]


@dataclass(frozen=True)
class Shape:
    width: int
    hidden: int
    kv_heads: int
    layers: int
    vocabulary: int

    @classmethod
    def of(cls, case: dict[str, Any]) -> "Shape":
        return cls(*(case[field.name] for field in fields(cls)))

    @property
    def heads(self) -> list[int]:
        """The heads of queries, of keys and of values."""
        return [self.width // HEAD_SIZE, self.kv_heads, self.kv_heads]

    @property
    def multiplied_weights(self) -> int:
        """The weights that each token is multiplied by. The embedding is only looked up."""
        layer = sum(self.heads) * HEAD_SIZE + self.width + 3 * self.hidden
        return self.width * (self.layers * layer + self.vocabulary)

    def training_flops(self, context: int) -> int:
        """A token's operations: 6 a weight, and causal attention as half the square."""
        return 6 * (self.multiplied_weights + self.layers * self.width * context)

    def values_read(self, batch: int, context: float) -> float:
        """The weights, keys and values that a step of decoding must read."""
        cached = 2 * self.layers * self.kv_heads * HEAD_SIZE
        return self.multiplied_weights + batch * context * cached


@dataclass(frozen=True)
class Operations:
    """What a decoder is computed with. plain.py says what each does."""

    norm: Callable[[Tensor, Tensor | None, Tensor], tuple[Tensor, Tensor]]
    rotated: Callable[[Tensor, Tensor, list[int]], tuple[Tensor, ...]]
    swiglu: Callable[[Tensor], Tensor]
    loss: Callable[[Tensor, Tensor], Tensor]
    quantized: Callable[[Tensor, torch.dtype], tuple[Tensor, Tensor, Tensor]]
    linear: Callable[[Tensor, Tensor], Tensor] = nn.functional.linear
    scores: Callable[[Tensor, Tensor], Tensor] = nn.functional.linear  # never in FP8


def _weight(*size: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(size, device="meta"))


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, shape: Shape, operations: Operations, recompute: bool) -> None:
        super().__init__()
        self._heads, self._operations, self._recompute = shape.heads, operations, recompute
        self.attention_gain, self.mlp_gain = _weight(shape.width), _weight(shape.width)
        self.qkv = _weight(sum(shape.heads) * HEAD_SIZE, shape.width)
        self.out = _weight(shape.width, shape.width)
        self.gate_up = _weight(2 * shape.hidden, shape.width)
        self.down = _weight(shape.width, shape.hidden)

    def forward(self, x: Tensor, turns: Tensor, cache: Tensor | None) -> Tensor:
        """`cache` holds keys and values, and ends with the places of these tokens."""
        if self._recompute:
            return checkpoint(self._forward, x, turns, cache, use_reentrant=False)
        return self._forward(x, turns, cache)

    def _forward(self, x: Tensor, turns: Tensor, cache: Tensor | None) -> Tensor:
        do, length = self._operations, x.shape[1]
        x, normed = do.norm(x, None, self.attention_gain)
        heads = do.rotated(do.linear(normed, self.qkv), turns, self._heads)
        queries, keys, values = (each.transpose(1, 2) for each in heads)
        if cache is not None:
            cache[0, :, :, -length:], cache[1, :, :, -length:] = keys, values
            keys, values = cache if length == 1 else (keys, values)
        # cuDNN is the fastest, but would make a new kernel for each length of the cache.
        with sdpa_kernel(_ATTENTION if length > 1 else _ATTENTION[1:], set_priority=True):
            mixed = nn.functional.scaled_dot_product_attention(
                queries, keys, values, is_causal=length > 1, enable_gqa=True
            )
        x, normed = do.norm(x, do.linear(mixed.transpose(1, 2).flatten(2), self.out), self.mlp_gain)
        return x + do.linear(do.swiglu(do.linear(normed, self.gate_up)), self.down)


class Head(nn.Module):  # type: ignore[misc]
    def __init__(self, shape: Shape, operations: Operations) -> None:
        super().__init__()
        self._operations = operations
        self.gain, self.scores = _weight(shape.width), _weight(shape.vocabulary, shape.width)

    def forward(self, x: Tensor, labels: Tensor | None = None) -> Tensor:
        """The logits, or with `labels` their loss."""
        logits = self._operations.scores(self._operations.norm(x, None, self.gain)[1], self.scores)
        return logits if labels is None else self._operations.loss(logits, labels)


class Decoder(nn.Module):  # type: ignore[misc]
    """Its weights have no memory until `to_empty`, so that it can be sharded first."""

    def __init__(self, shape: Shape, operations: Operations, recompute: bool = False) -> None:
        super().__init__()
        self.shape, self.embedding = shape, _weight(shape.vocabulary, shape.width)
        self.blocks = nn.ModuleList(
            Block(shape, operations, recompute) for _ in range(shape.layers)
        )
        self.head = Head(shape, operations)

    def forward(self, tokens: Tensor, turns: Tensor) -> Tensor:
        """The loss of predicting each token from those before it."""
        return self.head(self.states(tokens[:, :-1], turns), tokens[:, 1:])

    def states(self, tokens: Tensor, turns: Tensor, cache: Tensor | None = None) -> Tensor:
        x = nn.functional.embedding(tokens, self.embedding)
        for layer, block in enumerate(self.blocks):
            x = block(x, turns, None if cache is None else cache[layer])
        return x


def first_value(weight: Tensor, width: int, seed: int) -> Tensor:
    """The whole of a weight before training, which is the same on every rank."""
    if weight.ndim == 1:
        return torch.ones(weight.shape, device=weight.device)
    generator = torch.Generator(weight.device).manual_seed(seed % 2**63)
    whole = torch.empty(weight.shape, device=weight.device)
    return whole.normal_(std=_SPREAD / width**0.5, generator=generator)


def rotary_turns(positions: int, device: torch.device) -> Tensor:
    """By position, the cosines and then the sines of the angles that a head is turned by."""
    speeds = _ROTARY_BASE ** -(torch.arange(0, HEAD_SIZE, 2, dtype=torch.float64) / HEAD_SIZE)
    angles = torch.outer(torch.arange(positions), speeds)
    return torch.cat([angles.cos(), angles.sin()], 1).to(device, torch.float32)
