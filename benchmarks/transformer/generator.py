"""A copy of a decoder that continues prompts, with a cache of keys and values."""

import torch
from decoder import HEAD_SIZE, Decoder, Operations, Shape, first_value, rotary_turns
from torch import Tensor

NEW_TOKENS = 16  # after which it starts again from the prompts, so that all samples read as much
_PROMPT_TOKENS_AT_ONCE = 16384


def filled(
    shape: Shape, operations: Operations, kind: torch.dtype, device: torch.device, seed: int
) -> Decoder:
    decoder = Decoder(shape, operations)
    decoder.to(kind).to_empty(device=device).requires_grad_(False)
    for number, weight in enumerate(decoder.parameters()):
        weight.copy_(first_value(weight, shape.width, seed + number))
    return decoder


class Generator:
    """It always takes the likeliest token."""

    def __init__(self, decoder: Decoder, prompts: Tensor) -> None:
        self.decoder, self.prompts = decoder, prompts
        (self.batch, self.context), shape = prompts.shape, decoder.shape
        places = self.context + NEW_TOKENS
        size = shape.layers, 2, self.batch, shape.kv_heads, places, HEAD_SIZE
        self.cache = decoder.embedding.new_zeros(size)
        self.turns = rotary_turns(places, prompts.device)
        self.tokens = prompts.new_zeros(self.batch)  # the latest
        self._made = 0

    def read_prompts(self) -> None:
        """Fill the cache, and choose the first token of each sequence."""
        together, turns = max(1, _PROMPT_TOKENS_AT_ONCE // self.context), self.turns[: self.context]
        self._made = 0
        for start in range(0, self.batch, together):
            some = slice(start, start + together)
            cache = self.cache[:, :, some, :, : self.context]
            states = self.decoder.states(self.prompts[some], turns, cache)
            self.tokens[some] = self.decoder.head(states[:, -1:]).argmax(-1)[:, 0]

    def step(self) -> Tensor:
        """Choose the next tokens, and give their logits, which hold until the next step."""
        logits = self.advance(self.context + self._made % NEW_TOKENS)
        self._made += 1
        return logits

    def advance(self, position: int) -> Tensor:
        turns, cache = self.turns[position, None], self.cache[..., : position + 1, :]
        logits = self.decoder.head(self.decoder.states(self.tokens[:, None], turns, cache))[:, 0]
        self.tokens = logits.argmax(-1)
        return logits
