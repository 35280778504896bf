"""A site's dataset is copied for each launch, because programs write beside their input."""

import os
import shutil
from pathlib import Path

from shakedown.errors import ShakedownError

_MOST_BYTES = 100 * 10**9
_MOST_FILES = 100_000


def dataset_folder(dataset: Path) -> Path:
    """A file stands for its folder, because an input names its neighbours."""
    if not dataset.exists():
        raise ShakedownError(f"the dataset {dataset} does not exist")
    return dataset if dataset.is_dir() else dataset.parent


def copy_dataset(dataset: Path, destination: Path) -> None:
    """Links are followed, so that nothing is written through one."""
    folder = dataset_folder(dataset)
    advice = "keep each dataset in a folder of its own"
    if destination.resolve().is_relative_to(folder.resolve()):
        raise ShakedownError(f"the dataset's folder {folder} holds --outdir; {advice}")
    files, size = [], 0
    for parent, _, names in os.walk(folder, followlinks=True):
        (destination / Path(parent).relative_to(folder)).mkdir(exist_ok=True)
        own = [path for name in names if (path := Path(parent, name)).is_file()]
        files += own
        size += sum(path.stat().st_size for path in own)
        if size > _MOST_BYTES or len(files) > _MOST_FILES:
            raise ShakedownError(
                f"{folder} holds more than {_MOST_BYTES // 10**9} GB or {_MOST_FILES:,} files, "
                f"and would be copied for each launch; {advice}"
            )
    for file in files:
        copy = destination / file.relative_to(folder)
        shutil.copyfile(file, copy)
        copy.chmod(file.stat().st_mode & 0o777 | 0o600)
