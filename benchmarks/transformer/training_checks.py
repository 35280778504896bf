"""Whether the steps that are timed compute the right gradients, and do train the decoder."""

import math

import torch
from decoder import Shape
from pytorch_harness.checks import Check, check
from pytorch_harness.world import World
from sharding import own_part, part_like
from torch import Tensor
from trainer import Method, Trainer

_SMALL = Shape(width=256, hidden=512, kv_heads=1, layers=2, vocabulary=512)
_SMALL_CONTEXT = 64
_SEQUENCES_AT_ONCE = 64
_STEPS_COMPARED = 3
# Of a gradient as a share of its norm, and of the loss.
_TOLERANCES = {"fp32": (1e-4, 1e-4), "bf16": (0.08, 0.02), "fp8": (0.5, 0.1)}
_TOKENS_TO_LEARN = 8  # so few that a batch of any size is learnt in some steps
_MAX_STEPS = 40
_SHARE_OF_LOSS = 0.5


def agreement_checks(method: Method, seed: int, world: World) -> list[Check]:
    """A small decoder trained by this method on all ranks, against one rank's in plain fp32."""
    ours = Trainer(_SMALL, _SMALL_CONTEXT, method, seed, world)
    alone = Trainer(_SMALL, _SMALL_CONTEXT, Method(), seed, world.alone())
    generator = torch.Generator().manual_seed(seed % 2**63)
    size = world.size, _SMALL_CONTEXT + 1
    tokens = torch.randint(_SMALL.vocabulary, size, generator=generator).to(world.device)
    gradients, losses = [], []
    for step in range(_STEPS_COMPARED):
        loss = world.mean(float(ours.add_gradients(tokens[world.rank, None])))
        losses.append(abs(loss / _accumulated(alone, tokens) - 1))
        if step == 0:
            gradients = list(map(_gradient_error, ours.weights, alone.weights))
        ours.update()
        alone.update()
    of_gradient, of_loss = _TOLERANCES[method.precision]
    return [
        check("the gradients against one rank's in fp32", _worst(gradients, world), of_gradient),
        check("the losses against one rank's in fp32", _worst(losses, world), of_loss),
    ]


def _accumulated(trainer: Trainer, tokens: Tensor) -> float:
    """The mean loss and its gradients, in equal parts, since thousands of ranks may share these."""
    size = max(n for n in range(1, _SEQUENCES_AT_ONCE + 1) if len(tokens) % n == 0)
    losses = [float(trainer.add_gradients(part)) for part in tokens.split(size)]
    for weight in trainer.weights:
        weight.grad /= len(losses)
    return sum(losses) / len(losses)


def _gradient_error(weight: Tensor, reference: Tensor) -> float:
    wrong = own_part(weight.grad) - own_part(part_like(reference.grad, weight))
    return float(wrong.norm() / reference.grad.norm())


def _worst(errors: list[float], world: World) -> float:
    return world.max(math.inf if math.isnan(sum(errors)) else max(errors))


def learning_check(trainer: Trainer, size: tuple[int, int], world: World) -> Check:
    """The decoder itself, trained on one batch until the mean loss of the ranks has halved."""
    tokens = torch.randint(_TOKENS_TO_LEARN, size, device=world.device)
    first = last = world.mean(float(trainer.step(tokens)))
    for _ in range(_MAX_STEPS):
        if last > _SHARE_OF_LOSS * first:
            last = world.mean(float(trainer.step(tokens)))
    return check("the loss on a repeated batch", last / first, _SHARE_OF_LOSS)


def closing_check(trainer: Trainer, world: World) -> Check:
    total = trainer.summed_loss + sum(own_part(each.detach()).sum() for each in trainer.weights)
    return check("the loss and the weights are finite", world.max(not total.isfinite()), 0)
