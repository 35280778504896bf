"""One replica of the network, and its step."""

import warnings
from typing import Any

import torch
import torchvision
from compiling import compiled
from pytorch_harness.world import World

CLASSES = 1000
_MIXED = {"fp16": torch.float16, "bf16": torch.bfloat16}
# Low enough for a batch of two. What a step costs does not depend on it.
_LEARNING_RATE = 0.002
_FIRST_LOSS_SCALE = 128.0


class Objective(torch.nn.Module):  # type: ignore[misc]
    """From pixels to the loss, so that all of it is compiled as one."""

    def __init__(self, model: str, precision: str) -> None:
        super().__init__()
        if model == "resnet50":
            self.network = torchvision.models.resnet50()
        else:
            self.network = torchvision.models.inception_v3(aux_logits=False, init_weights=False)
        self._mixed = _MIXED.get(precision)

    def forward(self, pixels: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """`pixels` has bytes by image, row, column and colour, which is channels-last already."""
        images = (pixels.permute(0, 3, 1, 2).float() - 114) / 58  # ImageNet's mean and deviation
        with torch.autocast(pixels.device.type, self._mixed, enabled=self._mixed is not None):
            scores = self.network(images)
        return torch.nn.functional.cross_entropy(scores.float(), labels)


class Learner:
    def __init__(self, model: str, precision: str, mode: str, world: World) -> None:
        # PyTorch's default is TF32 in convolutions, which would pass for fp32.
        torch.backends.cudnn.allow_tf32 = precision == "tf32"
        torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
        torch.backends.cudnn.benchmark = True
        objective = Objective(model, precision).to(world.device, memory_format=torch.channels_last)
        self.weights: list[torch.Tensor] = list(objective.parameters())
        self._loss: Any = compiled(_replicated(objective, world), mode, on_gpu=world.on_gpu)
        self._is_graphed = world.on_gpu and mode in ("graphed", "tuned")
        # Fused, it skips a step that overflowed without asking the host.
        self._optimizer = torch.optim.SGD(
            self.weights, _LEARNING_RATE, momentum=0.9, weight_decay=1e-4, fused=True
        )
        for weight in self.weights:  # or skipping the first step would leave them uninitialised
            self._optimizer.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
        self._scaler = torch.amp.GradScaler(
            world.device.type, init_scale=_FIRST_LOSS_SCALE, enabled=precision == "fp16"
        )
        self.summed_loss = torch.zeros((), device=world.device)

    def step(self, pixels: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """Never waits for a GPU. The loss that it returns holds until the next step."""
        self._optimizer.zero_grad()
        if self._is_graphed:
            torch.compiler.cudagraph_mark_step_begin()
        loss = self._loss(pixels, labels)
        self._scaler.scale(loss).backward()
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self.summed_loss += loss.detach()
        return loss.detach()


def _replicated(objective: Objective, world: World) -> torch.nn.Module:
    if world.size == 1:
        return objective
    # Batch normalisation's running statistics play no part in training, so each keeps its own.
    warnings.filterwarnings("ignore", "`broadcast_buffers`")  # its successor is too new for most
    return torch.nn.parallel.DistributedDataParallel(
        objective,
        process_group=world.gradients,
        broadcast_buffers=False,
        gradient_as_bucket_view=True,
    )
