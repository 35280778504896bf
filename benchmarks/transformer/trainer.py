"""A rank's part of a decoder in training, and its step."""

from dataclasses import dataclass
from typing import Any

import torch
from decoder import Decoder, Operations, Shape, first_value, rotary_turns
from fp8 import in_fp8
from plain import PLAIN
from products import with_chosen_tiles
from pytorch_harness.world import World
from sharding import own_part, part_like, shard
from stopwatch import Stopwatch
from torch import Tensor

_RATE_BY_WIDTH = 0.2  # Adam moves each weight alike, so a wider layer needs a lower rate
_ADAMW = {"betas": (0.9, 0.95), "eps": 1e-8, "weight_decay": 0.1}


@dataclass(frozen=True)
class Method:
    precision: str = "fp32"
    mode: str = "eager"
    shards: int = 1
    recompute: bool = False

    @property
    def kind(self) -> torch.dtype:
        """The type of the activations, and of the weights in use."""
        return torch.float32 if self.precision == "fp32" else torch.bfloat16

    @property
    def operations(self) -> Operations:
        chosen = PLAIN
        if self.mode == "fused":
            from fused import FUSED as chosen  # noqa: N811  (only GPUs have Triton)
        return chosen

    @property
    def training_operations(self) -> Operations:
        chosen = with_chosen_tiles(self.operations) if self.mode == "fused" else self.operations
        return in_fp8(chosen) if self.precision == "fp8" else chosen


class Trainer:
    def __init__(self, shape: Shape, context: int, method: Method, seed: int, world: World) -> None:
        self._method, self._seed, self._world = method, seed, world
        self.decoder = Decoder(shape, method.training_operations, method.recompute)
        self.computing, self.updating = Stopwatch(world), Stopwatch(world)
        # Alone, the weights are rounded by our optimizer, or else by autocast as in a plain loop.
        self._has_masters = world.size == 1 and method.mode == "fused"
        self._casts = world.size == 1 and method.mode == "eager" and method.precision != "fp32"
        if world.size > 1:
            shard(self.decoder, method.kind, method.shards, world)
            for unit in (*self.decoder.blocks, self.decoder.head):
                self.computing.time_within(unit)
        elif self._has_masters:
            self.decoder.to(method.kind)
        self.weights: list[Tensor] = list(self.decoder.to_empty(device=world.device).parameters())
        self._turns = rotary_turns(context, world.device)
        self.start_again()

    def start_again(self) -> None:
        self._optimizer: Any = None  # frees its moments first
        masters, width = [], self.decoder.shape.width
        for number, weight in enumerate(self.weights):
            whole = first_value(weight, width, self._seed + number)
            own_part(weight.detach()).copy_(own_part(part_like(whole, weight)))
            masters += [whole] if self._has_masters else []
        settings = _ADAMW | {"lr": _RATE_BY_WIDTH / width}
        if self._has_masters:
            from fused import MixedAdamW

            self._optimizer = MixedAdamW(self.weights, masters, **settings)
        else:
            self._optimizer = torch.optim.AdamW(self.weights, fused=True, **settings)
        self.summed_loss = torch.zeros((), device=self._world.device)

    def add_gradients(self, tokens: Tensor) -> Tensor:
        """The loss on this rank's sequences. The gradients are those of the mean over the ranks."""
        with torch.autocast(tokens.device.type, torch.bfloat16, enabled=self._casts):
            loss = self.decoder(tokens, self._turns)
        loss.backward()
        self.summed_loss += loss.detach()
        return loss.detach()

    def update(self) -> None:
        self.updating.press()
        self._optimizer.step()
        self.updating.press()
        self._optimizer.zero_grad()

    def step(self, tokens: Tensor) -> Tensor:
        """Never waits for a GPU."""
        loss = self.add_gradients(tokens)
        self.update()
        return loss
