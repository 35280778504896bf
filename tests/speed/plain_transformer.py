"""A decoder written the usual way in PyTorch, to time beside `transformer` with the same counting.

plain_transformer.py [eager] [compiled] [decode]
"""

import statistics
import sys
import time

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, HIDDEN, HEAD = 4096, 14336, 128


def turned(x: Tensor, angles: Tensor) -> Tensor:
    (low, high), cos, sin = x.chunk(2, -1), angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    return torch.cat([low * cos - high * sin, high * cos + low * sin], -1)


class Block(nn.Module):
    def __init__(self, kv_heads: int) -> None:
        super().__init__()
        self.heads = [WIDTH // HEAD, kv_heads, kv_heads]
        self.first, self.second = nn.RMSNorm(WIDTH), nn.RMSNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, sum(self.heads) * HEAD, bias=False)
        self.out = nn.Linear(WIDTH, WIDTH, bias=False)
        self.gate_up = nn.Linear(WIDTH, 2 * HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(self, x: Tensor, angles: Tensor, cache: Tensor | None) -> Tensor:
        heads = self.qkv(self.first(x)).unflatten(2, (-1, HEAD)).transpose(1, 2)
        q, k, v = heads.split(self.heads, 1)
        q, k = turned(q, angles), turned(k, angles)
        if cache is not None:
            cache[0, :, :, -1:], cache[1, :, :, -1:] = k, v
            k, v = cache
        mixed = functional.scaled_dot_product_attention(
            q, k, v, is_causal=cache is None, enable_gqa=True
        )
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        gate, up = self.gate_up(self.second(x)).chunk(2, -1)
        return x + self.down(functional.silu(gate) * up)


class Decoder(nn.Module):
    def __init__(self, layers: int, kv_heads: int, vocabulary: int) -> None:
        super().__init__()
        self.embedding, self.norm = nn.Embedding(vocabulary, WIDTH), nn.RMSNorm(WIDTH)
        self.blocks = nn.ModuleList(Block(kv_heads) for _ in range(layers))
        self.head = nn.Linear(WIDTH, vocabulary, bias=False)
        matrices = [weight for weight in self.parameters() if weight.ndim == 2]
        self.multiplied = sum(weight.numel() for weight in matrices[1:])
        for weight in matrices:
            nn.init.normal_(weight, std=0.02)

    def forward(self, tokens: Tensor, angles: Tensor, cache: Tensor | None = None) -> Tensor:
        x = self.embedding(tokens)
        for layer, block in enumerate(self.blocks):
            x = block(x, angles, None if cache is None else cache[layer])
        return self.head(self.norm(x))


def angles_at(positions: Tensor) -> Tensor:
    return torch.outer(positions, 500_000 ** -(torch.arange(0, HEAD, 2) / HEAD))


def median_seconds(step, steps: int, samples: int = 5) -> float:
    seconds = []
    for _ in range(1 + samples):
        torch.cuda.synchronize()
        begin = time.perf_counter()
        for _ in range(steps):
            step()
        torch.cuda.synchronize()
        seconds.append((time.perf_counter() - begin) / steps)
    return statistics.median(seconds[1:])


def train(mode: str, batch: int = 4, context: int = 4096) -> None:
    decoder, angles = Decoder(6, 32, 32000), angles_at(torch.arange(context))
    for block in decoder.blocks if mode == "compiled" else []:
        block.compile()
    optimizer = torch.optim.AdamW(
        decoder.parameters(), 0.2 / WIDTH, (0.9, 0.95), weight_decay=0.1, fused=True
    )

    def step() -> None:
        tokens = torch.randint(32000, (batch, context + 1))
        with torch.autocast("cuda", torch.bfloat16):
            logits = decoder(tokens[:, :-1], angles)
            loss = functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
        del logits
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    flops = 6 * (decoder.multiplied + 6 * WIDTH * context) * batch * context
    print(f"training, {mode}: {flops / median_seconds(step, 3) / 1e9:.0f} GFLOP/s", flush=True)


@torch.no_grad()
def decode(context: int = 1024) -> None:
    decoder, angles = Decoder(32, 8, 128256).bfloat16(), angles_at(torch.tensor([context]))
    for batch in (1, 64):
        cache = torch.randn(32, 2, batch, 8, context, HEAD, dtype=torch.bfloat16)
        tokens, graph = torch.randint(128256, (batch, 1)), torch.cuda.CUDAGraph()
        decoder(tokens, angles, cache)
        with torch.cuda.graph(graph):
            tokens.copy_(decoder(tokens, angles, cache).argmax(-1))
        read = 2 * (decoder.multiplied + cache.numel())
        print(f"decoding, batch {batch}: {read / median_seconds(graph.replay, 20) / 1e9:.0f} GB/s")


if __name__ == "__main__":
    with torch.device("cuda"):
        for asked in sys.argv[1:] or ["eager", "compiled", "decode"]:
            decode() if asked == "decode" else train(asked)
            torch.cuda.empty_cache()
