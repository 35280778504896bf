"""Where the batches come from."""

import time

import torch
from images import Images
from learner import CLASSES
from pytorch_harness.world import World

_ENDLESS = 2**62


class Synthetic:
    """Random pixels that stay on the device."""

    period = 1  # the steps after which its pace repeats
    buffered = 0  # batches that may be ready ahead

    def __init__(self, batch: int, pixels: int, world: World) -> None:
        shape = (batch, pixels, pixels, 3)
        self.pixels = torch.randint(256, shape, dtype=torch.uint8, device=world.device)

    def next(self) -> tuple[torch.Tensor, torch.Tensor]:
        """New labels each time, or the gradients would dwindle to zeros, which cost less."""
        return self.pixels, torch.randint(CLASSES, self.pixels.shape[:1], device=self.pixels.device)

    def waited(self) -> float:
        return 0.0


class Loaded:
    """Shuffled, decoded, cropped and flipped by other processes."""

    def __init__(
        self, images: Images, batch: int, loaders: int, prefetch: int, world: World
    ) -> None:
        self.period, self.buffered, self._waited = loaders, loaders * prefetch, 0.0
        loader = torch.utils.data.DataLoader(
            images,
            batch,
            sampler=torch.utils.data.RandomSampler(images, num_samples=_ENDLESS),
            num_workers=loaders,
            prefetch_factor=prefetch,
            pin_memory=world.on_gpu,
            multiprocessing_context="fork",  # they inherit the staged copy
        )
        self._batches = iter(loader)

    def next(self) -> tuple[torch.Tensor, torch.Tensor]:
        begin = time.perf_counter()
        pixels, labels = next(self._batches)
        self._waited += time.perf_counter() - begin
        return pixels, labels

    def waited(self) -> float:
        """The seconds for which the device has had no batch."""
        return self._waited

    def close(self) -> None:
        del self._batches  # which ends the loaders


class LoadedToGpu(Loaded):
    """Copied beside the step before. The host runs ahead, so only the GPU knows if it waited."""

    def __init__(
        self, images: Images, batch: int, loaders: int, prefetch: int, world: World
    ) -> None:
        super().__init__(images, batch, loaders, prefetch, world)
        self._device, self._copying = world.device, torch.cuda.Stream()
        self._gaps: list[tuple[torch.cuda.Event, torch.cuda.Event]] = []

    def next(self) -> tuple[torch.Tensor, torch.Tensor]:
        training = torch.cuda.current_stream()
        begin = training.record_event(torch.cuda.Event(enable_timing=True))
        batch = next(self._batches)
        with torch.cuda.stream(self._copying):
            pixels, labels = (each.to(self._device, non_blocking=True) for each in batch)
        training.wait_stream(self._copying)
        pixels.record_stream(training)
        labels.record_stream(training)
        self._gaps.append((begin, training.record_event(torch.cuda.Event(enable_timing=True))))
        return pixels, labels

    def waited(self) -> float:
        """Only for when the GPU has caught up."""
        self._waited += sum(begin.elapsed_time(end) for begin, end in self._gaps) / 1000
        self._gaps.clear()
        return self._waited
