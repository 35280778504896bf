"""shakedown compare: a candidate against a baseline, with the verdict as its exit status."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from shakedown.analysis.context import AnalysisOptions
from shakedown.analysis.rankings import Unit
from shakedown.bundle.opening import database_of
from shakedown.cli.printing import print_json, print_text
from shakedown.compare.comparison import RunComparison, compare
from shakedown.compare.data import as_data
from shakedown.compare.history import histories, joined
from shakedown.compare.matching import Selection, select_results
from shakedown.compare.terminal import as_text
from shakedown.core.errors import InputError, suggest
from shakedown.core.files import write_atomically
from shakedown.core.node_lock import RENDERING_PATIENCE_SECONDS, between_launches
from shakedown.model.dataset import Dataset
from shakedown.store.read import load_dataset, load_evidence

_SIDES = ("baseline", "candidate")
_NEEDS: dict[Unit, str] = {
    "node": "on whole nodes, with their number stated",
    "gpu": "on GPUs, with their number stated",
    "watt": "under one kind of power meter",
    "cost": "on whole nodes, with each system's price in the report.systems of --study",
    "density": "on whole nodes, with each system's rack_units in the report.systems of --study",
}
_EXIT_STATUS = {"no regression": 0, "regression": 1, "inconclusive": 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for side in _SIDES:
        parser.add_argument(side, type=Path, help="a database, results folder or bundle")
    parser.add_argument("--format", choices=["text", "json"], default="text")
    parser.add_argument(
        "--outdir", type=Path, metavar="DIR", help="also write comparison.html and .pdf there"
    )
    parser.add_argument(
        "--margin",
        default=f"{100 * AnalysisOptions.margin:g}",
        metavar="PERCENT",
        help="a smaller difference counts as none (default: %(default)s)",
    )
    parser.add_argument(
        "--by",
        choices=list(_NEEDS),
        help="set each side's best configuration against the other's, by this unit",
    )
    parser.add_argument(
        "--study", metavar="FILE", help="whose report.systems has the prices and heights for --by"
    )
    parser.add_argument("--only", default="", metavar="LIST", help="compare only these benchmarks")
    parser.add_argument(
        "--run",
        action="append",
        default=[],
        help="use only this run, on the side that holds it; of runs that both hold, the first is "
        "the baseline's",
    )
    for side in _SIDES:
        parser.add_argument(
            f"--{side}-run", action="append", default=[], metavar="RUN", help="may be given again"
        )
        parser.add_argument(f"--{side}-system", metavar="NAME", help="where it holds several")
    parser.add_argument("--runtime", choices=["host"], help="use the site's Python and Quarto")


def run(arguments: argparse.Namespace) -> int:
    return compare_files(
        arguments.baseline,
        arguments.candidate,
        runs=arguments.run,
        baseline_runs=arguments.baseline_run,
        candidate_runs=arguments.candidate_run,
        systems=(arguments.baseline_system, arguments.candidate_system),
        benchmarks=arguments.only.lower().replace(",", " ").split(),
        margin=_margin(arguments.margin),
        as_json=arguments.format == "json",
        outdir=arguments.outdir,
        by=arguments.by,
        study=arguments.study,
    )


def compare_files(
    baseline: Path,
    candidate: Path,
    *,
    runs: Sequence[str] = (),
    baseline_runs: Sequence[str] = (),
    candidate_runs: Sequence[str] = (),
    systems: tuple[str | None, str | None] = (None, None),
    benchmarks: Sequence[str] = (),
    margin: float = AnalysisOptions.margin,
    as_json: bool = False,
    outdir: Path | None = None,
    by: Unit | None = None,
    study: str | None = None,
) -> int:
    """Prints the comparison, and returns the exit status."""
    if outdir and outdir.exists() and not outdir.is_dir():
        raise InputError(f"--outdir: {outdir} is a file")
    with database_of(baseline) as ours, database_of(candidate) as theirs:
        before, after = load_dataset(ours), load_dataset(theirs)
        _check_benchmarks(benchmarks, before, after)
        chosen = list(baseline_runs), list(candidate_runs)
        for one in runs:
            first = one in before.runs and not (one in after.runs and chosen[0])
            chosen[0 if first else 1].append(one)
        sides = select_results(
            Selection(str(baseline), before, chosen[0], systems[0], benchmarks),
            Selection(str(candidate), after, chosen[1], systems[1], benchmarks),
        )
        comparison = compare(*sides, margin, by, _declared(study, after) if study else None)
        if by and not (comparison.rankings or comparison.regressed):
            raise InputError(f"--by {by}: the two sides ran no work in common {_NEEDS[by]}")
        if as_json:
            print_json(as_data(comparison))
        else:
            print_text(as_text(comparison))
        if not (comparison.changes or comparison.regressed):
            raise InputError("the two sides have no case in common: see the benchmarks' parameters")
        if outdir:
            _write_report(comparison, [(ours, before), (theirs, after)], outdir)
    return _EXIT_STATUS[comparison.outcome]


def _declared(study: str, dataset: Dataset) -> AnalysisOptions:
    from shakedown.cli.report_options import given_inputs
    from shakedown.report.inputs import analysis_options

    return analysis_options(given_inputs(study, dataset).options)


def _margin(text: str) -> float:
    try:
        margin = float(text.strip().removesuffix("%"))
    except ValueError:
        margin = 0
    if not 0 < margin < 100:
        raise InputError(f"--margin: '{text}' is not a percentage above 0 and below 100, such as 2")
    return margin / 100


def _check_benchmarks(names: Sequence[str], *datasets: Dataset) -> None:
    known = {row.benchmark for dataset in datasets for row in dataset.results}
    for name in names:
        if name not in known:
            raise InputError(
                f"--only: no result has the benchmark '{name}'; {suggest(name, known)}"
            )


def _write_report(
    comparison: RunComparison, stores: list[tuple[Path, Dataset]], outdir: Path
) -> None:
    # Only here, so that a comparison in the terminal needs none of the report's libraries.
    from shakedown.report.comparison import compose_comparison
    from shakedown.report.evidence import Sources
    from shakedown.report.inputs import ReportInputs
    from shakedown.report.render import render

    holder = {
        file.sha256: path for path, one in stores for row in one.results for file in row.evidence
    }

    def read_logs(digests: Iterable[str]) -> dict[str, bytes]:
        return {digest: load_evidence(holder[digest], [digest])[digest] for digest in digests}

    everything = joined(stores[0][1], stores[1][1])
    sides = (comparison.baseline, comparison.candidate)
    compared = {(row.system, row.benchmark) for side in sides for row in side.dataset.results}
    relevant = [row for row in everything.results if (row.system, row.benchmark) in compared]
    past = histories(replace(everything, results=relevant), comparison.margin, lambda r: r.system)
    with between_launches(RENDERING_PATIENCE_SECONDS):
        document = compose_comparison(comparison, past)
        made = render(document, ReportInputs(), ["html", "pdf"], Sources(everything, read_logs, []))
    for kind, content in made.items():
        write_atomically(outdir / f"comparison.{kind}", content)
        print(outdir / f"comparison.{kind}", file=sys.stderr)
