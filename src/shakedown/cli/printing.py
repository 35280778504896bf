"""Printing what holds names and log text, which must not steer the terminal."""

import json
import sys

_LISTED = 40


def for_terminal(text: str) -> str:
    """Names and log text must not steer the terminal."""
    plain = "".join(character if character.isprintable() else "?" for character in text)
    encoding = sys.stdout.encoding or "utf-8"
    return plain.encode(encoding, "replace").decode(encoding)


def print_text(text: str) -> None:
    print("\n".join(map(for_terminal, text.split("\n"))))


def print_json(data: object) -> None:
    print(json.dumps(data, indent=1, allow_nan=False))


def print_lines(prefix: str, lines: list[str]) -> None:
    for line in lines[:_LISTED]:
        print(for_terminal(prefix + line))
    if lines[_LISTED:]:
        print(f"{prefix}and {len(lines) - _LISTED:,} more")
