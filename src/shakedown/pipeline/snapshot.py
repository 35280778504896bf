"""Keeps the source that an attempt starts with, before anyone can edit it."""

import getpass
import os
import shutil
import socket
from collections.abc import Iterator
from pathlib import Path

from shakedown.config.benchmarks import load_benchmarks
from shakedown.config.setup import Setup, benchmark_folders
from shakedown.measure.journal import Attempt, KeptSource
from shakedown.messages import say
from shakedown.paths import PROJECT
from shakedown.source import STAMP, source_files, stamp

_MOST_FILE_BYTES = 64 * 2**20


def keep_source(attempt: Attempt, setup: Setup) -> None:
    kept = attempt.source
    shutil.rmtree(kept.folder, ignore_errors=True)  # from a start that was cut short
    left_out = []
    for path, copy in _copies(kept, setup, attempt.run.outdir):
        name = str(copy.relative_to(kept.folder))
        if not (name.isprintable() and os.access(path, os.R_OK)):
            left_out.append(f"{name!r} (unreadable, or oddly named)")
        elif path.stat().st_size > _MOST_FILE_BYTES:
            left_out.append(f"{name} (over {_MOST_FILE_BYTES >> 20} MiB)")
        else:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    (kept.pipeline / STAMP).write_text(stamp())
    if left_out:
        say(f"Not kept with the run's source, so a replay will lack: {', '.join(left_out)}")
        kept.left_out.write_text("".join(f"{line}\n" for line in left_out), encoding="utf-8")


def starter() -> dict[str, str]:
    """For --anonymize, which may be run by somebody else, somewhere else."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = ""
    return {"user": user, "host": socket.gethostname(), "folder": str(Path.cwd())}


def _copies(kept: KeptSource, setup: Setup, outdir: Path) -> Iterator[tuple[Path, Path]]:
    yield Path(setup.study.file), kept.study
    for path in source_files():
        if not path.is_relative_to(outdir):
            yield path, kept.pipeline / path.relative_to(PROJECT)
    # Also those that --only leaves out, for the study would not load without them.
    named = {each.benchmark for each in setup.study.experiments}
    named.update(setup.study.report.named_sections)
    known = load_benchmarks(benchmark_folders(setup.options, setup.site), setup.options.size)
    for name in sorted(named & known.keys()):
        folder = Path(known[name].folder)
        if folder.parent != PROJECT / "benchmarks":
            for path in _own_files(folder, outdir):
                yield path, kept.benchmarks / name / path.relative_to(folder)


def _own_files(folder: Path, outdir: Path) -> Iterator[Path]:
    """Through links, as the build reads them. Hidden files such as .env may hold secrets."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__pycache__")) or path in (outdir, outdir / "raw"):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):
            yield from _own_files(path, outdir)
