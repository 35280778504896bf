"""Where the batches come from."""

import time

import torch
from images import Images
from learner import CLASSES
from team import Team

_ENDLESS = 2**62


class Synthetic:
    """Random pixels that stay on the device."""

    period = 1  # the steps after which its pace repeats
    buffered = 0  # batches that may be ready ahead
    waited = 0.0  # seconds

    def __init__(self, batch: int, pixels: int, team: Team) -> None:
        shape = (batch, pixels, pixels, 3)
        self.pixels = torch.randint(256, shape, dtype=torch.uint8, device=team.device)

    def next(self) -> tuple[torch.Tensor, torch.Tensor]:
        """New labels each time, or the gradients would dwindle to zeros, which cost less."""
        return self.pixels, torch.randint(CLASSES, self.pixels.shape[:1], device=self.pixels.device)


class Loaded:
    """Shuffled, decoded, cropped and flipped by other processes."""

    def __init__(self, images: Images, batch: int, loaders: int, prefetch: int, team: Team) -> None:
        self.period, self.buffered, self.waited = loaders, loaders * prefetch, 0.0
        self._device = team.device
        loader = torch.utils.data.DataLoader(
            images,
            batch,
            sampler=torch.utils.data.RandomSampler(images, num_samples=_ENDLESS),
            num_workers=loaders,
            prefetch_factor=prefetch,
            pin_memory=team.on_gpu,
            multiprocessing_context="fork",  # they inherit the staged copy
        )
        self._batches = iter(loader)

    def next(self) -> tuple[torch.Tensor, torch.Tensor]:
        begin = time.perf_counter()
        pixels, labels = next(self._batches)
        self.waited += time.perf_counter() - begin
        return pixels.to(self._device, non_blocking=True), labels.to(
            self._device, non_blocking=True
        )

    def close(self) -> None:
        del self._batches  # which ends the loaders
