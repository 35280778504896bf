"""shakedown health: healthy, faulty or unknown, with each fault once."""

import argparse
import csv
import sys

from shakedown.cli.database_options import (
    add_database_options,
    add_system_option,
)
from shakedown.cli.deliveries import chosen_delivery
from shakedown.cli.printing import print_json, print_text
from shakedown.core.errors import InputError
from shakedown.health.outputs import VENDOR_COLUMNS, as_data, as_text, faulty_hosts, vendor_rows
from shakedown.ingest.export_table import spreadsheet_safe

_EXIT_STATUS = {"healthy": 0, "faulty": 1, "unknown": 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_database_options(parser)
    add_system_option(parser)
    parser.add_argument(
        "--format",
        choices=["text", "json", "hostlist", "csv"],
        default="text",
        help="hostlist is the faulty nodes for scontrol, and csv a table for the vendor",
    )
    parser.add_argument("--runtime", choices=["host"], help="use the site's Python")


def run(arguments: argparse.Namespace) -> int:
    health = chosen_delivery(arguments).health
    if arguments.format == "json":
        print_json(as_data(health))
    elif arguments.format == "csv":
        rows = ([spreadsheet_safe(cell) for cell in row] for row in vendor_rows(health))
        csv.writer(sys.stdout, lineterminator="\n").writerows([VENDOR_COLUMNS, *rows])
    elif arguments.format == "text":
        print_text(as_text(health))
    elif len({fault.component.system for fault in health.faults}) > 1:
        raise InputError("several systems have faults, and may share node names; give --system")
    elif hosts := faulty_hosts(health):
        print_text(hosts)
    return _EXIT_STATUS[health.verdict]
