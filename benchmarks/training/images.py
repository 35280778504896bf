"""A rank's share of an image folder, read in place or from a copy in memory."""

import errno
import io
import itertools
import os
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from learner import CLASSES
from PIL import Image
from pytorch_harness.world import UnsupportedError, World
from torchvision import datasets, transforms

_MEMORY_FOLDER = "/dev/shm"
_SHARE_OF_MEMORY = 0.9  # the loaders pass their batches through it too
_COPYING_THREADS = 16


class Images:
    def __init__(self, folder: str, pixels: int, world: World) -> None:
        try:
            found = datasets.ImageFolder(folder, allow_empty=True).samples
        except FileNotFoundError:
            found = []
        if len(found) < world.size:
            raise ValueError(
                f"{folder} has {len(found)} images in subfolders, and each rank needs some; "
                "keep those of each class in a subfolder"
            )
        self.total = len(found)
        self._files: list[tuple[str, int]] = found[world.rank :: world.size]
        self._offsets: list[int] = []  # in the copy, if there is one
        self._augmented = transforms.Compose(
            [transforms.RandomResizedCrop(pixels), transforms.RandomHorizontalFlip()]
        )

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        """Bytes by row, column and colour. Further classes would change the network."""
        path, label = self._files[index]
        try:
            image = self._augmented(Image.open(io.BytesIO(self._read(index))).convert("RGB"))
        except OSError as error:
            raise OSError(f"{path} cannot be read as an image: {error}") from None
        return transforms.functional.pil_to_tensor(image).permute(1, 2, 0), label % CLASSES

    def stage(self, world: World) -> None:
        """Into one file that has no name, so that it goes with the process, even a killed one."""
        paths = [Path(path) for path, _ in self._files]
        with ThreadPoolExecutor(_COPYING_THREADS) as pool:
            sizes = pool.map(lambda path: path.stat().st_size, paths)
            offsets = [0, *itertools.accumulate(sizes)]
            if problem := world.first(self._reserve(offsets[-1], world)):
                raise UnsupportedError(problem)
            copy = self._copy.fileno()
            list(pool.map(lambda path, at: os.pwrite(copy, path.read_bytes(), at), paths, offsets))
        self._offsets = offsets

    def close(self) -> None:
        if self._offsets:
            self._copy.close()

    def _reserve(self, size: int, world: World) -> str | None:
        host, free = os.uname().nodename, _room()
        needed = sum(each for name, each in world.gather((host, size)) if name == host)
        problem = (
            f"the images need {needed / 1e9:,.2f} GB of {_MEMORY_FOLDER} on {host}, "
            f"which has {free / 1e9:,.2f} GB to spare; use storage: in-place, or more nodes"
        )
        if needed > free:
            return problem
        self._copy = tempfile.TemporaryFile(dir=_MEMORY_FOLDER)  # noqa: SIM115
        try:
            os.posix_fallocate(self._copy.fileno(), 0, max(size, 1))
        except OSError as error:  # another copy of the case took the space
            if error.errno != errno.ENOSPC:
                raise
            return problem
        return None

    def _read(self, index: int) -> bytes:
        if not self._offsets:
            return Path(self._files[index][0]).read_bytes()
        start, end = self._offsets[index : index + 2]
        return os.pread(self._copy.fileno(), end - start, start)


def _room() -> float:
    """The folder may promise more than the memory that is left."""
    [kibibytes] = re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
    return _SHARE_OF_MEMORY * min(shutil.disk_usage(_MEMORY_FOLDER).free, 1024 * int(kibibytes))
