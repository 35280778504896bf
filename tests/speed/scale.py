"""Times the AGGREGATE stage and the report on a SYNTHETIC run of cluster.yaml."""

import argparse
import html
import os
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

from shakedown.core.errors import InputError
from shakedown.core.paths import PROJECT
from shakedown.measure.journal import DATABASE
from speed.synthetic_cluster import GPUS_A_NODE, SyntheticCluster
from speed.synthetic_run import write_run
from speed.timing import Cost, Targets, cost_of

SHAKEDOWN = PROJECT / "bin" / "shakedown"
_TARGET_SECONDS = {"aggregate": 30, "report": 120}
_SLOW = re.compile(
    r"((?:GPU \d+ of |[Nn]ode )?synthetic\d+) is [\d.]+% slower|Every link of (\S+ \S+)"
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=512)
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--growth",
        action="store_true",
        help="also a tenth of the samples on a quarter of the nodes, and ten times the samples",
    )
    parser.add_argument("--no-report", action="store_true", help="time only the aggregation")
    parser.add_argument("--commands", action="store_true", help="also time the other commands")
    parser.add_argument(
        "--outdir", type=Path, metavar="DIR", help="keep the runs here, and use them again"
    )
    arguments = parser.parse_args()
    nodes, samples = arguments.nodes, arguments.samples
    sizes = [(nodes, samples)]
    if arguments.growth:
        sizes = [(nodes // 4, samples // 10), *sizes, (nodes, samples * 10)]
    targets, before = Targets(), {}
    with tempfile.TemporaryDirectory(prefix="shakedown-scale-") as scratch:
        for size in sizes:
            folder = (arguments.outdir or Path(scratch)).resolve()
            folder /= "synthetic-{}-{}-{}".format(*size, arguments.seed)
            costs = {"aggregate": _aggregate(folder, *size, arguments.seed)}
            if not arguments.no_report:
                costs["report"] = _report(folder, size[0], arguments.seed, targets)
            if size == (nodes, samples):
                for what, cost in costs.items():
                    targets.at_most(what, cost.seconds, _TARGET_SECONDS[what], " s")
                targets.at_most("aggregate's memory", costs["aggregate"].megabytes, 1000, " MB")
            for what, then in before.items():
                growth = costs[what].seconds / then.seconds
                targets.at_most(f"{what}, over a tenth of the samples", growth, 12, "×")
            if arguments.commands and size == (nodes, samples):
                _time_commands(folder / DATABASE)
            before = costs
    return targets.status


def _aggregate(folder: Path, nodes: int, samples: int, seed: int) -> Cost:
    print(f"SYNTHETIC: {nodes} nodes × {GPUS_A_NODE} GPUs, {samples:,} samples", flush=True)
    if not (folder / "generated").exists():
        with ProcessPoolExecutor(1) as pool:
            try:
                pool.submit(_generate, folder, nodes, samples, seed).result()
            except InputError as error:
                raise SystemExit(str(error)) from None
    [attempt] = folder.glob("raw/*/attempt-1")
    database = folder / DATABASE
    database.unlink(missing_ok=True)
    print(f"  load average {os.getloadavg()[0]:.1f}", flush=True)
    with tempfile.TemporaryDirectory() as task, chdir(task):  # the stage links its output there
        aggregate = cost_of([SHAKEDOWN, "stage", attempt, "aggregate"])
    print(f"  aggregate {aggregate}; a database of {database.stat().st_size / 1e6:,.0f} MB")
    return aggregate


def _report(folder: Path, nodes: int, seed: int, targets: Targets) -> Cost:
    report = cost_of([SHAKEDOWN, "report", "--db", folder / DATABASE, "--format", "html,pdf"])
    print(f"  report {report}")
    for name in ("report.html", "report.pdf"):
        targets.at_most(name, (folder / name).stat().st_size / 1e6, 20, " MB")
    planted = {f"GPU {one.gpu} of {one.host}" for one in SyntheticCluster(nodes, seed).planted}
    named = called_slow((folder / "report.html").read_text())
    targets.check(named == planted, f"planted {sorted(planted)}, named {sorted(named)}")
    return report


def called_slow(page: str) -> set[str]:
    text = " ".join(html.unescape(re.sub("<[^>]*>", "", page)).split())
    return {"".join(names) for names in _SLOW.findall(text)}


def _generate(folder: Path, nodes: int, samples: int, seed: int) -> None:
    if folder.exists():
        raise InputError(f"{folder} holds a run that was cut short; remove it")
    write_run(folder, SyntheticCluster(nodes, seed), samples)
    (folder / "generated").touch()


def _time_commands(database: Path) -> None:
    criteria = PROJECT / "params" / "criteria" / "cluster.csv"
    with tempfile.TemporaryDirectory(dir=database.parent) as scratch:
        merged = Path(scratch, DATABASE)
        for command in (
            ["findings", "--db", database],
            ["export", "--db", database],
            ["accept", "--db", database, "--criteria", criteria],
            ["merge", database, "--db", merged],
            ["compare", database, merged],
        ):
            verdicts = (0, 1, 3) if command[0] in ("accept", "compare") else (0,)
            print(f"  {command[0]} {cost_of([SHAKEDOWN, *command], verdicts)}", flush=True)
