"""The pipeline's parameters as command-line options."""

import argparse
import os
from collections.abc import Collection
from dataclasses import fields

from shakedown.config.options import Options
from shakedown.errors import InputError

OPTION_NAMES = [option.name for option in fields(Options)]
_NEXTFLOWS = ("resume", "profile", "params-file")  # the options that people give a dash too many


def add_pipeline_options(
    parser: argparse.ArgumentParser, names: Collection[str] = OPTION_NAMES
) -> None:
    for option in fields(Options):
        if option.name in names:
            default = f" (default: {str(option.default).lower()})" if option.default else ""
            text = option.metadata["help"] + default
            parser.add_argument(f"--{option.name}", metavar=option.metadata["metavar"], help=text)


def given_options(arguments: argparse.Namespace) -> dict[str, object]:
    values = {name: getattr(arguments, name, None) for name in OPTION_NAMES}
    values["runtime"] = values["runtime"] or os.environ.get("SHAKEDOWN_RUNTIME") or None
    return {name: value for name, value in values.items() if value is not None}


def set_aside(words: list[str]) -> tuple[list[str], list[str]]:
    """Split off Nextflow's own options, with their values."""
    ours: list[str] = []
    nextflows: list[str] = []
    current = ours
    for word in words:
        if word.startswith("-"):
            _check_dashes(word.partition("=")[0])
            is_ours = word.startswith("--") or word in ("-h", "-params-file")
            current = ours if is_ours else nextflows
        current.append(word)
    return ours, nextflows


def _check_dashes(option: str) -> None:
    name = option.lstrip("-")
    right = f"--{name}" if name in OPTION_NAMES else f"-{name}" if name in _NEXTFLOWS else option
    if option != right:
        raise InputError(f"unknown option '{option}'; did you mean '{right}'?")
