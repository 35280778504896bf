"""How a stage tells the user why the run failed. lib/progress.nf shows it, and sets the status."""

import os
import time
from pathlib import Path

from shakedown.core.decoding import write_json
from shakedown.core.errors import ShakedownError, explain
from shakedown.core.messages import message

# The exit status that tells Nextflow to add no error report, since the user has the reason.
EXPLAINED = 75
WORTH_ANOTHER_JOB = 76  # likewise, and modules/layers.nf submits the job again
_RESERVE_BYTES = 32768


def tell_failure(error: ShakedownError | OSError) -> None:
    release_reserve()
    failure = {"status": getattr(error, "exit_status", 1), "message": message(explain(error))}
    write_json(Path(os.environ["SHAKEDOWN_MESSAGES"], f"{time.time_ns()}.failure"), failure)


def keep_reserve() -> None:
    """Write a file whose removal makes room to say that the disk is full."""
    if messages := os.environ.get("SHAKEDOWN_MESSAGES"):
        Path(messages, "reserve").write_bytes(bytes(_RESERVE_BYTES))


def release_reserve() -> None:
    if messages := os.environ.get("SHAKEDOWN_MESSAGES"):
        Path(messages, "reserve").unlink(missing_ok=True)
