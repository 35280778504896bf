"""Running helper programs."""

from __future__ import annotations  # for Python 3.9, which may be building the wheel

import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from shakedown.errors import ShakedownError

Command = Sequence["str | Path"]


def output_of(command: Command, purpose: str, env: Mapping[str, str] | None = None) -> str:
    """Run a program and return its output. A failure says "cannot <purpose>" and why."""
    try:
        done = subprocess.run(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise ShakedownError(f"cannot {purpose}: {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        said = "\n".join((done.stdout + done.stderr).strip().splitlines()[-25:])
        ending = said or f"`{shlex.join(map(str, command))}` exited with {done.returncode}"
        raise ShakedownError(f"cannot {purpose}:\n{ending}")
    return done.stdout


def output_if_any(command: Command, env: Mapping[str, str] | None = None) -> str | None:
    """The output of a program that this machine may not have, or that may not answer."""
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=env,
            timeout=30,
            check=True,
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return None


def variables_from(command: Command, purpose: str, env: Mapping[str, str]) -> dict[str, str]:
    """The environment that a command lists, after a NUL that ends whatever it printed before."""
    _, *entries = output_of(command, purpose, env).split("\0")
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)
