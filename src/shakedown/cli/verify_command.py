"""shakedown verify"""

import argparse
from dataclasses import replace
from pathlib import Path

from shakedown.bundle.layout import IMAGES
from shakedown.bundle.opening import Opened, opened
from shakedown.bundle.statements import code_digest
from shakedown.bundle.verification import Verification, verify_folder
from shakedown.cli.import_command import for_terminal
from shakedown.files import file_sha256

_LISTED = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", type=Path, metavar="BUNDLE")


def run(arguments: argparse.Namespace) -> int:
    with opened(arguments.bundle, lambda name: not name.startswith(f"{IMAGES}/")) as bundle:
        found = verification_of(bundle)
    if bundle.manifest.anonymized:
        found.notes.insert(0, "it is anonymized, so its names and paths are stand-ins")
    print_lines("note: ", found.notes)
    print_lines("", found.problems)
    if found.problems:
        print(for_terminal(f"{arguments.bundle}: NOT verified. Problems: {len(found.problems)}."))
        return 1
    print(
        f"Checksums that match: {len(bundle.manifest.files):,}.\n"
        f"Derived again from the evidence: runs: {found.runs:,}, measured launches: "
        f"{found.launches:,}, results: {found.results:,}, findings: {found.findings:,}.\n"
        f"SHA-256: {file_sha256(arguments.bundle)}"
    )
    print(for_terminal(f"{arguments.bundle}: verified."))
    return 0


def verification_of(bundle: Opened) -> Verification:
    found = verify_folder(bundle.folder, same_code=bundle.manifest.code == code_digest())
    return replace(found, problems=bundle.damage + found.problems)


def print_lines(prefix: str, lines: list[str]) -> None:
    for line in lines[:_LISTED]:
        print(for_terminal(prefix + line))
    if lines[_LISTED:]:
        print(f"{prefix}and {len(lines) - _LISTED:,} more")
