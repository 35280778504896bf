"""Measures training: the ranks share one decoder, and each has its own sequences."""

import socket
import statistics

import torch
from decoder import Shape
from pytorch_harness.launch import Line, Measured
from pytorch_harness.timing import Timer, Timings
from pytorch_harness.world import World
from trainer import Method, Trainer
from training_checks import agreement_checks, closing_check, learning_check


def measure_training(case: Line, method: Method, seed: int, timer: Timer) -> Measured:
    world, shape, batch, context = timer.world, Shape.of(case), case["batch"], case["context"]
    checks = agreement_checks(method, seed, world)
    trainer, size = Trainer(shape, context, method, seed, world), (batch, context + 1)
    checks.append(learning_check(trainer, size, world))
    if not all(check.passed for check in checks):
        return Measured({}, checks, {})
    trainer.start_again()  # what it has learnt makes all activations alike, which draws less power
    timings = timer.sample(
        lambda: trainer.step(torch.randint(shape.vocabulary, size, device=world.device)),
        [trainer.computing.seconds, trainer.updating.seconds],
    )
    tokens, notes = batch * context * world.size, Line()
    metrics = {
        "rate": timings.rate(tokens),
        "flops": timings.rate(tokens * shape.training_flops(context) / 1e9),
        "optimizer": timings.series([100 * share for share in timings.shares[1]]),
    }
    if world.size > 1:
        of_ranks, notes = _between_ranks(timings, world)
        metrics |= of_ranks
    return Measured(metrics, [*checks, closing_check(trainer, world)], notes)


def _between_ranks(timings: Timings, world: World) -> tuple[Line, Line]:
    """The time that ranks cost each other, and the rank that computes for longest.

    The others also wait for that rank, so only its own idle time is put down to communication.
    """
    own = [sum(parts) for parts in zip(*timings.shares, strict=True)]
    place: Line = {"slowest_host": socket.gethostname()}
    if world.on_gpu:
        place["slowest_gpu"] = f"GPU-{torch.cuda.get_device_properties(world.device).uuid}"
    busy, places = zip(*world.gather((own, place)), strict=True)
    slowest = max(range(world.size), key=lambda rank: statistics.median(busy[rank]))
    usual = map(statistics.median_low, zip(*busy, strict=True))
    lags = [100 * max(0, a / b - 1) for a, b in zip(busy[slowest], usual, strict=True)]
    metrics = {
        "communication": timings.series([100 * max(0, 1 - share) for share in busy[slowest]]),
        "rank_lag": timings.series(lags),
    }
    return metrics, {"slowest_rank": slowest, **places[slowest]}
