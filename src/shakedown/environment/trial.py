"""Finds, by trying, which way of running a container this host allows."""

import re
import shutil
import tempfile
from pathlib import Path

from shakedown.commands import NoAnswerError, output_of
from shakedown.environment.containers import (
    Engine,
    Packing,
    candidate_programs,
    engine_environment,
    pack,
)
from shakedown.errors import ShakedownError
from shakedown.messages import say
from shakedown.paths import cache_dir

# A SIF is one file, which a shared file system serves best. A sandbox needs no FUSE.
_WAYS: list[tuple[Packing, list[str]]] = [
    ("sif", []),
    ("sif", ["--userns"]),
    ("sandbox", []),
    ("sandbox", ["--userns"]),
]
_PATIENCE_SECONDS = 60.0  # a trial takes under a second


def find_engine(configured: str | None) -> Engine:
    cache_dir().mkdir(parents=True, exist_ok=True)
    refusals = []
    for program in candidate_programs(configured):
        # In the cache, because its file system decides too what can be run.
        with tempfile.TemporaryDirectory(prefix="trial-", dir=cache_dir()) as folder:
            for packing, options in _WAYS:
                try:
                    return _try_twice(program, packing, options, Path(folder))
                except ShakedownError as refusal:
                    way = " ".join([program, packing, *options])
                    refusals.append(f"  {way}: {str(refusal).splitlines()[-1].strip()}")
    raise ShakedownError(
        "this host allows no way of running a container. Run the same software without one, "
        "with --runtime native. Tried:\n" + "\n".join(refusals or ["  nothing: no Apptainer found"])
    )


def _try_twice(program: str, packing: Packing, options: list[str], folder: Path) -> Engine:
    """One hang does not condemn a way: the next way would need other images."""
    try:
        return _try(program, packing, options, folder)
    except NoAnswerError as error:
        say(f"{program}: {error}; trying again")
        return _try(program, packing, options, folder)


def _try(program: str, packing: Packing, options: list[str], folder: Path) -> Engine:
    version = output_of([program, "--version"], "start it", seconds=_PATIENCE_SECONDS)
    image = folder / packing
    if not image.exists():
        pack(program, _shell_only_root(folder / "root"), "trial", image, packing, _PATIENCE_SECONDS)
    engine = Engine(program, version.strip().replace(" version", ""), packing, options)
    command = [*engine.exec_command(image), "/bin/sh", "-c", "test -d /shakedown/work"]
    output_of(command, "run a container", engine_environment(), _PATIENCE_SECONDS)
    return engine


def _shell_only_root(root: Path) -> Path:
    """This host's shell and its libraries, so that the trial downloads nothing."""
    libraries = re.findall(r"(/\S+) \(0x", output_of(["ldd", "/bin/sh"], "inspect /bin/sh"))
    for file in ["/bin/sh", *libraries]:
        copy = root / file.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    return root
