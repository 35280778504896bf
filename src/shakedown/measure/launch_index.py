"""A line for each of a run's launches, so that `status` need not open a cluster's records.

It is no evidence, and lies under pipeline_info/. Each process has its own file, because appends
from several nodes can overwrite each other.
"""

import json
import os
import socket
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from shakedown.core.wording import clipped
from shakedown.measure.records import LaunchRecord


class Entry(NamedTuple):
    time: float
    launches: str  # their folder
    repeat: int
    seconds: float
    has_figures: bool
    failure: str | None


def progress_folder(run: Path) -> Path:
    return run.parents[1] / "pipeline_info" / "progress" / run.name


def note_launch(run: Path, launches: str, record: LaunchRecord) -> None:
    bad = (each.reason or "" for each in record.outcomes if each.status in ("failed", "invalid"))
    failure = next(map(clipped, bad), None)
    entry = time.time(), launches, record.repeat, record.seconds, record.has_figures, failure
    (folder := progress_folder(run)).mkdir(parents=True, exist_ok=True)
    with (folder / f"{socket.gethostname()}-{os.getpid()}.jsonl").open("a") as stream:
        stream.write(json.dumps(entry) + "\n")


def noted_launches(run: Path) -> dict[str, dict[int, Entry]]:
    """By folder and repeat, the last try of each launch."""
    entries: list[Entry] = []
    for path in progress_folder(run).glob("*.jsonl"):
        lines = path.read_text().split("\n")[:-1]  # the last may be under way
        entries += map(Entry._make, json.loads(f"[{','.join(lines)}]"))
    found: dict[str, dict[int, Entry]] = defaultdict(dict)
    for entry in sorted(entries, key=lambda entry: entry.time):
        found[entry.launches][entry.repeat] = entry
    return found
