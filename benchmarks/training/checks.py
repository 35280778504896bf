"""Whether the steps that are timed do train the network."""

import math

import torch
from learner import Learner
from pytorch_harness.checks import Check, check
from pytorch_harness.world import World

# So few that a batch of any size is learnt in some steps.
_CLASSES_TO_LEARN = 10
_MIN_STEPS = 3  # a CUDA graph is first replayed in the third
_MAX_STEPS = 40
_SHARE_OF_LOSS = 0.5


def learning_checks(learner: Learner, pixels: torch.Tensor, world: World) -> list[Check]:
    """Trains a new network on one batch until the mean loss of the ranks has halved."""
    labels = torch.randint(_CLASSES_TO_LEARN, pixels.shape[:1], device=world.device)
    losses: list[float] = []
    while len(losses) < _MAX_STEPS:
        losses.append(sum(world.gather(float(learner.step(pixels, labels)))))
        if len(losses) >= _MIN_STEPS and not losses[-1] > _SHARE_OF_LOSS * losses[0]:
            break
    # The last layer alone could halve the loss, in a third of the time.
    idle = sum(weight.grad is None or not weight.grad.any() for weight in learner.weights)
    return [
        check("the loss on a repeated batch", losses[-1] / losses[0], _SHARE_OF_LOSS),
        check("the layers without a gradient", world.max(idle), 0),
    ]


def closing_checks(learner: Learner, world: World) -> list[Check]:
    with torch.no_grad():
        sums = torch.stack([weight.double().sum() for weight in learner.weights]).cpu()
    is_finite = math.isfinite(float(learner.summed_loss) + float(sums.sum()))
    checks = [check("the loss and the weights are finite", world.max(not is_finite), 0)]
    if world.size > 1:
        replicas = torch.tensor(world.gather(sums.tolist()), dtype=torch.float64)
        checks.append(
            check("the replicas' weights", float((replicas - replicas[0]).abs().max()), 1e-9)
        )
    return checks
