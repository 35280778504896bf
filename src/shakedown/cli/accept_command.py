"""shakedown accept: results against a contract's criteria, or the known-good limits."""

import argparse
from pathlib import Path

from shakedown.acceptance.junit import as_junit
from shakedown.acceptance.known_good import known_good_criteria
from shakedown.acceptance.outputs import as_data, as_text
from shakedown.acceptance.reading import criteria_file, parse_criteria
from shakedown.acceptance.verdicts import judge
from shakedown.cli.database_options import (
    add_database_options,
    add_system_option,
)
from shakedown.cli.deliveries import chosen_delivery
from shakedown.cli.printing import print_json, print_text
from shakedown.core.errors import InputError
from shakedown.core.files import write_atomically

_EXIT_STATUS = {"pass": 0, "fail": 1, "not measured": 1, "inconclusive": 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_database_options(parser)
    parser.add_argument(
        "--criteria",
        type=Path,
        metavar="FILE",
        help="YAML, CSV, TSV or xlsx (default: what shakedown criteria prints)",
    )
    add_system_option(parser)
    parser.add_argument("--format", choices=["text", "json", "junit"], default="text")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML there")
    parser.add_argument("--runtime", choices=["host"], help="use the site's Python")


def run(arguments: argparse.Namespace) -> int:
    path = arguments.criteria
    criteria = parse_criteria(criteria_file(path), path) if path else None
    if arguments.junit and arguments.junit.suffix.lower() != ".xml":
        raise InputError(f"--junit: the name of {arguments.junit} must end in .xml")
    delivery = chosen_delivery(arguments)
    judgement = judge(criteria or known_good_criteria(delivery), delivery, path or arguments.db)
    if arguments.junit:
        write_atomically(arguments.junit, as_junit(judgement) + "\n")
    if arguments.format == "json":
        print_json(as_data(judgement))
    elif arguments.format == "junit":
        print(as_junit(judgement))
    else:
        print_text(as_text(judgement))
    return _EXIT_STATUS[judgement.verdict]
