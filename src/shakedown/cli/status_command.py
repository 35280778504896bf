"""shakedown status: how far a folder's run has come."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from shakedown.cli.printing import print_json, print_text
from shakedown.core.errors import InputError
from shakedown.core.hostlists import abbreviated
from shakedown.core.node_lock import between_launches
from shakedown.core.terminal import bullets, table
from shakedown.core.wording import clipped, counted, duration, joined
from shakedown.model import SOAK
from shakedown.pipeline.status import (
    ANYWHERE,
    BETWEEN_NODES,
    Cell,
    Status,
    latest_attempt,
    status_of,
)

_PATIENCE_SECONDS = 3  # on a node that measures; a longer launch hardly feels this command
_MOST_ROWS, _WIDEST_NAMES = 30, 40
_STATES = {
    "preparing": "Probing, planning and building",
    "waiting": "Waiting in Slurm's queue",
    "running": "Measuring",
    "reporting": "Measured; writing the report",
    "finished": "Finished",
    "interrupted": "Interrupted; repeat its command with -resume",
    "unknown": "Not finished; only the host that started it can tell whether it is still going",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--outdir", type=Path, default="results", metavar="DIR", help="the run's (default: results)"
    )
    parser.add_argument("--format", choices=["text", "json"], default="text")
    parser.add_argument("--runtime", choices=["host"], help="use the site's Python")


def run(arguments: argparse.Namespace) -> int:
    outdir = arguments.outdir.resolve()
    with between_launches(_PATIENCE_SECONDS):
        attempt = latest_attempt(outdir)
        status = status_of(attempt) if attempt else None
    if not (status or (outdir / "pipeline_info").is_dir()):
        raise InputError(f"--outdir: {arguments.outdir} holds no run")
    if arguments.format == "json":
        print_json(asdict(status) if status else {"run": None, "state": "not begun"})
    else:
        print_text("\n\n".join(_parts(status)) if status else "No run has begun here yet.")
    return 0


def _parts(status: Status) -> Iterator[str]:
    retest = f"a retest of {abbreviated(status.retest)}" if status.retest else None
    about = joined(f"study {status.study}", f"size {status.size}", f"on {status.system}", retest)
    state = f"{_STATES[status.state]}."
    if status.seconds_left:
        state += f" About {duration(status.seconds_left)} of measuring left."
    yield f"Run {status.run}: {about}\n{state}"
    if status.tests:
        yield _grid(status)
    reasons = defaultdict(list)
    for host, why in status.left_out.items():
        reasons[why].append(host)
    lists = {
        "Left out": [f"{abbreviated(hosts)}: {why}" for why, hosts in reasons.items()],
        "Jobs": [
            f"{job.name} (Slurm's {job.id}), {job.state} on {counted(job.nodes, 'node')}: {job.why}"
            for job in status.jobs
        ],
        "Faults" if status.state == "finished" else "Faults so far": [
            f"{joined(abbreviated(fault.hosts), fault.component)}: {clipped(fault.evidence, 200)}"
            for fault in status.faults
        ],
        "Failed launches": [
            f"{abbreviated(each.hosts)}, {each.test}: {clipped(each.reason, 200)}"
            for each in status.failures
        ],
    }
    yield from (bullets(f"{title}:", items, 10) for title, items in lists.items() if items)


def _grid(status: Status) -> str:
    """Nodes that read alike share a row. The smallest sets come last, nearest the prompt."""
    alike = defaultdict(list)
    for host, cells in status.grid.items():
        words = tuple(_word(cells.get(test)) for test in status.tests)
        alike[host == ANYWHERE, words].append(host)
    rows = [
        ["any" if is_open else _names(hosts), *words]
        for (is_open, words), hosts in sorted(alike.items(), key=lambda each: -len(each[1]))
    ]
    lines = [table(["nodes", *status.tests], rows[:_MOST_ROWS])]
    if len(rows) > _MOST_ROWS:
        lines.append(f"and {len(rows) - _MOST_ROWS} more rows; --format json has all")
    key = ["A cell counts launches, and does not judge their speed."]
    if SOAK in status.tests:
        key.append("The soak is in percent.")
    if any(test.endswith(BETWEEN_NODES) for test in status.tests):
        key.append(f"{BETWEEN_NODES} Between nodes.")
    return "\n".join([*lines, " ".join(key)])


def _names(hosts: list[str]) -> str:
    names = abbreviated(hosts)
    if len(names) > _WIDEST_NAMES:
        names = names[:_WIDEST_NAMES].rsplit(",", 1)[0] + ",…"
    return f"{names} ({len(hosts)})" if len(hosts) > 4 else names


def _word(cell: Cell | None) -> str:
    if cell is None:
        return "-"
    if cell.failed:
        return "FAILED"
    if cell.done < cell.planned:
        return f"{cell.done}/{cell.planned}"
    return "missed" if cell.missed else "done" if cell.done else "-"
