"""The pipeline's parameters as command-line options."""

import argparse
import os
from collections.abc import Collection
from dataclasses import fields

from shakedown.config.options import Options

OPTION_NAMES = [option.name for option in fields(Options)]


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
