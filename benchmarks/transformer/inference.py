"""Measures inference: every rank serves its own batch from its own copy of the decoder."""

import math
from dataclasses import replace

import torch
from decoder import Decoder, Shape
from generator import NEW_TOKENS, Generator, filled
from plain import PLAIN
from pytorch_harness.checks import Check, check
from pytorch_harness.launch import Line, Measured
from pytorch_harness.timing import Timer
from pytorch_harness.world import World
from trainer import Method

# Of a token's logits as a share of their norm, and for each root of the layers, whose rounding
# errors add up. In bf16 they come to 0.014.
_TOLERANCES = {"fp32": 2e-4, "bf16": 0.035}
_SHARE_FOR_PROMPTS = 0.25  # of the time for sampling


def measure_inference(case: Line, method: Method, seed: int, timer: Timer) -> Measured:
    world, shape, batch, context = timer.world, Shape.of(case), case["batch"], case["context"]
    decoder = filled(shape, method.operations, method.kind, world.device, seed)
    kind = Generator
    if method.mode == "fused":
        from graphed_generator import GraphedGenerator as kind  # noqa: N813
    generator = kind(
        decoder, torch.randint(shape.vocabulary, (batch, context), device=world.device)
    )
    checks = [cache_check(generator, _TOLERANCES[method.precision] * shape.layers**0.5, world)]
    if not checks[0].passed:
        return Measured({}, checks, {})
    prompts = replace(timer, seconds=_SHARE_FOR_PROMPTS * timer.seconds).sample(
        generator.read_prompts
    )
    steps = timer.sample(generator.step, period=NEW_TOKENS)
    read = shape.values_read(batch, context + (NEW_TOKENS - 1) / 2) * method.kind.itemsize
    metrics = {
        "rate": steps.rate(batch * world.size),
        "bandwidth": steps.rate(read * world.size / 1e9),
        "first_token": prompts.series(prompts.step_seconds),
    }
    return Measured(metrics, checks, {})


def cache_check(generator: Generator, tolerance: float, world: World) -> Check:
    """The logits of the first and last sequences against a plain forward pass with no cache."""
    generator.read_prompts()
    ends, fed, logits = sorted({0, generator.batch - 1}), [], []
    for _ in range(NEW_TOKENS):
        fed.append(generator.tokens[ends])
        logits.append(generator.step()[ends])
    plain = Decoder(generator.decoder.shape, PLAIN).requires_grad_(False)
    plain.load_state_dict(generator.decoder.state_dict(), assign=True)
    whole = torch.cat([generator.prompts[ends], torch.stack(fed, 1)], 1)
    states = [
        plain.states(tokens[None], generator.turns)[:, -NEW_TOKENS:].clone() for tokens in whole
    ]
    right = plain.head(torch.cat(states)).float()
    errors = (torch.stack(logits, 1) - right).norm(dim=-1) / right.norm(dim=-1)
    worst = world.max(float(errors.nan_to_num(math.inf).max()))
    return check("the cached decode against a full forward pass", worst, tolerance)
