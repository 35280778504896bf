"""What a command costs, and a figure beside its target."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of its largest process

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
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.monotonic() - began, os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            log.seek(0)
            said = log.read()[-5000:].decode(errors="replace")
            raise SystemExit(f"{shlex.join(words)} failed:\n{said}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


class Targets:
    def __init__(self) -> None:
        self.status = 0

    def check(self, met: bool, text: str) -> None:
        print(f"  {'met   ' if met else 'MISSED'}  {text}", flush=True)
        self.status |= not met

    def at_most(self, what: str, value: float, limit: float, unit: str) -> None:
        self.check(value <= limit, f"{what}: {value:.3g}{unit}, at most {limit:g}{unit}")
