"""Printing what holds names and log text, which must not steer the terminal."""

import json

from shakedown.cli.import_command import for_terminal


def print_text(text: str) -> None:
    print("\n".join(map(for_terminal, text.split("\n"))))


def print_json(data: object) -> None:
    print(json.dumps(data, indent=1, allow_nan=False))
