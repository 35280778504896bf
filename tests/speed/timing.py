"""What a command costs, and a figure beside its target."""

import os
import resource
import shlex
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from shakedown.measure.processes import process_ids

_LOOK_EVERY = 0.2  # seconds


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of its processes together

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s of CPU), {self.megabytes:,.0f} MB"


def cost_of(
    command: Sequence[object], statuses: Container[int] = (0,), env: Mapping[str, str] | None = None
) -> Cost:
    """A child's peak starts from its parent's, so call this from a process that stays small."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as log:
        began = time.monotonic()
        process = subprocess.Popen(words, stdout=log, stderr=log, env=env)
        with _peak_of_family(process.pid) as family:
            _, status, usage = os.wait4(process.pid, 0)
            ended = time.monotonic()
        seconds, process.returncode = ended - began, os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            log.seek(0)
            said = log.read()[-5000:].decode(errors="replace")
            raise SystemExit(f"{shlex.join(words)} failed:\n{said}")
    kibibytes = max(usage.ru_maxrss, family.result())  # the kernel's is exact, but of one process
    return Cost(seconds, usage.ru_utime + usage.ru_stime, kibibytes * 1024 / 1e6)


@contextmanager
def _peak_of_family(pid: int) -> Iterator[Future[int]]:
    over = threading.Event()

    def watch() -> int:
        peak = 0
        while not over.wait(_LOOK_EVERY):
            peak = max(peak, _resident_kibibytes(pid))
        return peak

    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(watch)
        finally:
            over.set()


def _resident_kibibytes(pid: int) -> int:
    """With its descendants'. A page that several share counts for each, so this errs high."""
    children, pages = defaultdict(list), {}
    for each in process_ids():
        with suppress(OSError):  # it has just ended
            fields = Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()
            children[int(fields[1])].append(each)
            pages[each] = int(fields[21])

    def of_family(head: int) -> int:
        return pages.get(head, 0) + sum(map(of_family, children[head]))

    return of_family(pid) * resource.getpagesize() // 1024


class Targets:
    def __init__(self) -> None:
        self.status = 0

    def check(self, met: bool, text: str) -> None:
        print(f"  {'met   ' if met else 'MISSED'}  {text}", flush=True)
        self.status |= not met

    def at_most(self, what: str, value: float, limit: float, unit: str) -> None:
        self.check(value <= limit, f"{what}: {value:.3g}{unit}, at most {limit:g}{unit}")
