"""The pipeline's parameters as command-line options."""

import argparse
import os
from collections.abc import Collection, Mapping
from dataclasses import fields

from shakedown.config.options import (
    PROFILES,
    SET_BY_PROFILES,
    Options,
    profile_params,
    read_options,
)
from shakedown.core.errors import InputError

OPTION_NAMES = [option.name for option in fields(Options) if option.name not in SET_BY_PROFILES]
_NEXTFLOWS = ("resume", "profile", "params-file")  # the options that people give a dash too many


def add_pipeline_options(
    parser: argparse.ArgumentParser, names: Collection[str] = OPTION_NAMES
) -> None:
    for option in fields(Options):
        if option.name in names:
            default = f" (default: {str(option.default).lower()})" if option.default else ""
            text = option.metadata["help"] + default
            parser.add_argument(f"--{option.name}", metavar=option.metadata["metavar"], help=text)


def add_profile_option(parser: argparse.ArgumentParser) -> None:
    """Add -profile to a command that starts no Nextflow."""
    parser.add_argument("-profile", metavar="LIST", help=f"any of {', '.join(PROFILES)}")


def options_of(arguments: argparse.Namespace) -> Options:
    """The Options of a command that has `add_pipeline_options` and `add_profile_option`."""
    return read_options(profile_params(arguments.profile) | given_options(arguments))


def options_from(
    words: list[str], params: Mapping[str, object], *, allow_unknown: bool = False
) -> Options:
    """The Options that Nextflow's words, such as `-profile slurm,test`, and `params` come to."""
    profiles = profile_params(profiles_in(words), allow_unknown=allow_unknown)
    return read_options({**profiles, **params})


def profiles_in(words: list[str]) -> str | None:
    places = [place for place, word in enumerate(words) if word == "-profile"]
    if len(places) > 1:
        raise InputError("-profile is given twice; write one list, such as -profile slurm,test")
    profiles = next(iter(words[places[0] + 1 :]), "") if places else None
    if profiles is not None and (not profiles or profiles.startswith("-")):
        raise InputError("-profile needs a value")
    return profiles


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
        # Nextflow does not take this form.
        current += word.split("=", 1) if word.startswith("-profile=") else [word]
    return ours, nextflows


def _check_dashes(option: str) -> None:
    name = option.lstrip("-")
    right = f"--{name}" if name in OPTION_NAMES else f"-{name}" if name in _NEXTFLOWS else option
    if option != right:
        raise InputError(f"unknown option '{option}'; did you mean '{right}'?")
