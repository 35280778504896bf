"""Whose options and files a report uses, and how they outlive the command that gave them."""

import hashlib
import json
import sys
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from shakedown.analysis.ceilings import Ceiling
from shakedown.analysis.context import AnalysisOptions
from shakedown.config.report_options import ReportOptions
from shakedown.core.decoding import from_data, read_json
from shakedown.core.errors import InputError, suggest
from shakedown.core.files import digest_of, write_atomically
from shakedown.core.messages import message
from shakedown.model import RunInfo
from shakedown.model.dataset import Dataset
from shakedown.store.read import load_evidence, load_run_evidence, load_traces
from shakedown.topics.base import Evaluation, evaluate

KEPT_FOLDER = "report-study"


@dataclass(frozen=True)
class ReportInputs:
    options: ReportOptions = field(default_factory=ReportOptions)
    name: str | None = None
    question: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)  # by the name that the options use


@dataclass(frozen=True)
class _Kept:
    options: ReportOptions
    name: str | None
    question: str | None
    files: dict[str, str]  # checksums, which are also their names in the folder
    overrides: str  # the digest of the options that the database held at the time


def stored_inputs(database: Path, dataset: Dataset) -> ReportInputs:
    run = _authoring_run(dataset)
    if run is None:
        return ReportInputs()
    options = from_data(ReportOptions, run.study.get("report"), database)
    digests = {}
    if options.files:
        owned = (file for owner, file in load_run_evidence(database) if owner.id == run.id)
        digests = {file.name: file.sha256 for file in owned if file.name in options.files}
    contents = load_evidence(database, digests.values())
    files = {name: contents[digest] for name, digest in digests.items()}
    return ReportInputs(options, run.study.get("name"), run.study.get("question"), files)


def keep(inputs: ReportInputs, stored: ReportInputs, outdir: Path) -> None:
    """Save the inputs beside the report, because rendering never writes to the database."""
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in inputs.files.items()}
    for name, digest in digests.items():
        write_atomically(outdir / KEPT_FOLDER / digest, inputs.files[name])
    kept = _Kept(inputs.options, inputs.name, inputs.question, digests, _digest(stored))
    write_atomically(outdir / KEPT_FOLDER / "study.json", json.dumps(asdict(kept), indent=1))


def kept_or(stored: ReportInputs, outdir: Path) -> ReportInputs:
    """What `--study` last gave for this folder, unless a run has since brought other options."""
    folder = outdir / KEPT_FOLDER
    if not (folder / "study.json").is_file():
        return stored
    kept = read_json(_Kept, folder / "study.json")
    if kept.overrides != _digest(stored) and stored.options != ReportOptions():
        return stored
    if not all(digest.isalnum() for digest in kept.files.values()):
        raise InputError(f"{folder / 'study.json'}: files must be given by their checksums")
    files = {name: (folder / digest).read_bytes() for name, digest in kept.files.items()}
    return ReportInputs(kept.options, kept.name, kept.question, files)


def analysis_options(options: ReportOptions) -> AnalysisOptions:
    links = {
        system: Ceiling(
            declared.links * declared.link_gbs,
            "GB/s",
            f"{declared.links} links × {declared.link_gbs:g} GB/s, as declared",
            hard=False,
            declared=True,
            is_stated=True,
        )
        for system, declared in options.gpu_links.items()
    }
    margin = options.margin / 100
    return AnalysisOptions(
        margin, options.baseline, options.baseline_variant, options.group_by, links
    )


def evaluation_for(inputs: ReportInputs, dataset: Dataset, database: Path) -> Evaluation:
    for warning in unmatched_options(inputs.options, dataset):
        print(message(f"shakedown: report: {warning}"), file=sys.stderr)
    return evaluate(dataset, analysis_options(inputs.options), partial(load_traces, database))


def unmatched_options(options: ReportOptions, dataset: Dataset) -> list[str]:
    """Warnings on names that no result has. A study may be written before it is measured."""
    systems = {name for row in dataset.results for name in (row.system, row.configuration)}
    labels = {name for row in dataset.results for name in (*row.labels, *row.params)}
    variants = {str(row.params.get("variant", "default")) for row in dataset.results}
    wanted = [
        ("baseline", options.baseline, systems),
        ("baseline_variant", options.baseline_variant, variants),
        ("group_by", options.group_by, labels),
        *(("gpu_links", system, systems) for system in options.gpu_links),
        *(("systems", system, systems) for system in options.systems),
    ]
    return [
        f"{key}: no result has '{name}', so it is not used; {suggest(name, valid)}"
        for key, name, valid in wanted
        if name and name not in valid
    ]


def _authoring_run(dataset: Dataset) -> RunInfo | None:
    """The latest run whose study has report options, so that a plain rerun loses no text."""
    studied = [run for run in dataset.runs.values() if run.study]
    plain: tuple[object, ...] = (None, {}, asdict(ReportOptions()))
    authored = [run for run in studied if run.study.get("report") not in plain]
    return (authored or studied)[-1] if studied else None


def _digest(inputs: ReportInputs) -> str:
    return digest_of(asdict(inputs.options))
