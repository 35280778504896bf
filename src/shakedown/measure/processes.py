"""Running launches to their end or their time limit, and leaving no process behind."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from shakedown.core.errors import explain

# Every process of a run inherits this as RUN/ATTEMPT or RUN/ATTEMPT/LAUNCH, however it detaches.
OWNER = "SHAKEDOWN_OWNER"
LAUNCHED = "SHAKEDOWN_LAUNCHED"  # when an agent was asked to start it, in Unix milliseconds
_MAX_OUTPUT_BYTES = 64_000_000
_ROOM_BYTES = 65536
_GRACE_SECONDS = 5
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class ProcessResult:
    status: int | None  # None: stopped at the time limit. Negative: the signal that killed it
    stdout: str
    stderr: str
    # Unix times with the bytes of standard output so far: at the start, as it grew, at the end.
    arrivals: list[list[float]] = field(default_factory=list)


@dataclass
class _Started:
    process: subprocess.Popen[bytes]
    out: IO[bytes]
    err: IO[bytes]
    arrivals: list[list[float]]
    status: int | None = None


def run_together(
    commands: list[list[str]],
    env: Mapping[str, str],
    time_limit: float,
    delays: Sequence[float] = (),
) -> list[ProcessResult]:
    """The commands' results. `delays` rise, and the time limit counts from the last."""
    begun, delays = time.monotonic(), delays or [0] * len(commands)
    with ExitStack() as cleanup:
        started: list[_Started] = []
        running: list[subprocess.Popen[bytes]] = []
        cleanup.callback(stop, running)
        for command, delay in zip(commands, delays, strict=True):
            while (early := begun + delay - time.monotonic()) > 0:
                _look(started, min(early, _POLL_SECONDS))
            out, err = (cleanup.enter_context(tempfile.TemporaryFile()) for _ in range(2))
            process = subprocess.Popen(
                command,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            running.append(process)
            started.append(_Started(process, out, err, [[time.time(), 0]]))
        deadline = begun + max(delays, default=0) + time_limit
        while any(each.status is None for each in started) and time.monotonic() < deadline:
            _look(started, _POLL_SECONDS)
        stop(running)
        if full := lack_of_room(Path(tempfile.gettempdir())):
            # A program can end well although its output was cut.
            return [
                ProcessResult(1, "", f"error: its output is lost: {explain(full)}") for _ in started
            ]
        return [
            ProcessResult(each.status, _content(each.out), _content(each.err), each.arrivals)
            for each in started
        ]


def lack_of_room(folder: Path) -> OSError | None:
    try:
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(bytes(_ROOM_BYTES))
    except OSError as error:
        return OSError(error.errno, error.strerror, str(folder))
    return None


def _look(started: list[_Started], after: float) -> None:
    """Wait, and then note whose output has grown and who has ended."""
    time.sleep(after)
    for each in started:
        if each.status is None:
            each.status, size = each.process.poll(), os.fstat(each.out.fileno()).st_size
            if each.status is not None or size > each.arrivals[-1][1]:
                each.arrivals.append([time.time(), size])


def stop(processes: list[subprocess.Popen[bytes]], patience: float = 0) -> None:
    """End their sessions all at once, politely first so that a launcher can end its ranks."""
    _wait(processes, patience)
    for request in (signal.SIGTERM, signal.SIGKILL):
        for process in processes:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, request)
        _wait(processes, _GRACE_SECONDS)


def _wait(processes: list[subprocess.Popen[bytes]], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))


def end_owned(is_condemned: Callable[[str], bool]) -> int:
    """End this node's processes whose owner is condemned, and return how many there were."""
    found = remaining = _owned(is_condemned)
    for request in (signal.SIGTERM, signal.SIGKILL):
        for pid in remaining:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, request)
        deadline = time.monotonic() + _GRACE_SECONDS
        while remaining and time.monotonic() < deadline:
            time.sleep(0.05)
            remaining = _owned(is_condemned)
    return len(found)


def exit_on_signals() -> None:
    """Unwind, and so clean up, when Slurm or Nextflow asks us to stop."""

    def unwind(number: int, frame: object) -> None:
        for each in requests:
            signal.signal(each, lambda *_: None)  # a second request must not cut the clean-up short
        raise SystemExit(128 + number)

    requests = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR2)
    for each in requests:
        signal.signal(each, unwind)


def _content(stream: IO[bytes]) -> str:
    stream.seek(0)
    return stream.read(_MAX_OUTPUT_BYTES).decode(errors="replace")


def owner_of(pid: int) -> str | None:
    prefix = f"{OWNER}=".encode()
    with suppress(OSError):
        for entry in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
            if entry.startswith(prefix):
                return os.fsdecode(entry.removeprefix(prefix))
    return None


def process_ids() -> list[int]:
    return [int(entry.name) for entry in os.scandir("/proc") if entry.name.isdigit()]


def _owned(is_condemned: Callable[[str], bool]) -> list[int]:
    others = (pid for pid in process_ids() if pid != os.getpid())
    return [pid for pid in others if (owner := owner_of(pid)) and is_condemned(owner)]
