"""shakedown criteria: the known-good limits of a database or of named parts, as a file."""

import argparse
import sys

from shakedown.acceptance.criteria import Criteria
from shakedown.acceptance.known_good import Build, known_good_criteria
from shakedown.acceptance.requirements import count_and_part, port_rate
from shakedown.acceptance.tender import tender_criteria
from shakedown.acceptance.writing import as_csv, as_yaml
from shakedown.cli.database_options import add_database_options, add_system_option
from shakedown.cli.deliveries import chosen_delivery
from shakedown.config.options import read_options
from shakedown.config.setup import load_setup
from shakedown.core.errors import InputError

_MOST_NODES, _MOST_PARTS = 16_384, 16
_EXAMPLES = {"gpus": "8 x H100 SXM", "ports": "8 x 400 Gb/s"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_database_options(parser, required=False)
    add_system_option(parser)
    parser.add_argument("--format", choices=["yaml", "csv"], default="yaml")
    tender = parser.add_argument_group("in place of --db, for a machine that is yet to be bought")
    tender.add_argument("--nodes", type=int, metavar="N", help="how many nodes")
    for name, example in _EXAMPLES.items():
        tender.add_argument(f"--{name}", metavar="TEXT", help=f"each node's, such as '{example}'")
    tender.add_argument(
        "--study", metavar="NAME|FILE", help="that will be run (default: acceptance)"
    )
    tender.add_argument("--site", metavar="FILE", help="with your own known-good values")


def run(arguments: argparse.Namespace) -> int:
    names = ("nodes", *_EXAMPLES, "study", "site")
    if bool(arguments.db) == any(getattr(arguments, name) is not None for name in names):
        raise InputError(
            "give either --db, or the machine: --nodes 32 --gpus '8 x H100 SXM' --ports '8 x NDR'"
        )
    criteria = (
        known_good_criteria(chosen_delivery(arguments)) if arguments.db else _named(arguments)
    )
    sys.stdout.flush()
    sys.stdout.buffer.write((as_csv if arguments.format == "csv" else as_yaml)(criteria).encode())
    return 0


def _named(arguments: argparse.Namespace) -> Criteria:
    if not 0 < (arguments.nodes or 0) <= _MOST_NODES:
        raise InputError(f"--nodes: give the number of nodes, from 1 to {_MOST_NODES:,}")
    (gpus, model), (ports, rate) = (_parts(name, getattr(arguments, name)) for name in _EXAMPLES)
    options = {"study": arguments.study or "acceptance", "site": arguments.site}
    setup = load_setup(read_options(options | {"scheduler": "slurm"}))
    build = Build(gpus, model, ports, port_rate(rate) if ports else 0)
    criteria, unknown = tender_criteria(setup, arguments.nodes, build)
    for name in unknown or ([] if gpus else ["processors"]):
        print(
            f"shakedown: there is no reference for the {name}, so the verdict is at best "
            "inconclusive; add your own known-good values with --site",
            file=sys.stderr,
        )
    return criteria


def _parts(name: str, written: str | None) -> tuple[int, str]:
    if written is None:
        return 0, ""
    count, part = count_and_part(written) if written.strip()[:1].isdigit() else (0, "")
    if not part or count not in range(1, _MOST_PARTS + 1):
        raise InputError(
            f"--{name}: give each node's count, up to {_MOST_PARTS}, and kind: '{_EXAMPLES[name]}'"
        )
    return int(count), part
