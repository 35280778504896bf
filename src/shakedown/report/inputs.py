"""Whose options and files a report uses, and how they outlive the command that gave them."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from shakedown.analysis.ceilings import Ceiling
from shakedown.analysis.context import AnalysisOptions
from shakedown.analysis.dimensions import runs_behind
from shakedown.analysis.dimms import varied_on_purpose
from shakedown.analysis.display_names import clashes, nameable
from shakedown.config.report_options import BY_KNOWN_GOOD, ReportOptions
from shakedown.config.study import load_study, study_names
from shakedown.core.decoding import from_data, read_json
from shakedown.core.errors import InputError, suggest
from shakedown.core.files import digest_of, write_atomically
from shakedown.core.messages import say
from shakedown.model import RunInfo
from shakedown.model.dataset import Dataset
from shakedown.store.read import load_evidence, load_run_evidence, load_traces
from shakedown.topics.base import Evaluation, evaluate

KEPT_FOLDER = "report-study"
_OF_ONE_QUESTION = ("answer", "chapters", "follows")


@dataclass(frozen=True)
class ReportInputs:
    options: ReportOptions = field(default_factory=ReportOptions)
    name: str | None = None
    question: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)  # by the name that the options use

    def over(self, usual: "ReportInputs") -> "ReportInputs":
        """These inputs, with the study's own wherever they are silent."""
        if self.options.answer not in (None, usual.options.answer):
            usual = ReportInputs(_without(usual.options, _OF_ONE_QUESTION), usual.name)
        options = replace(usual.options, **self.options.chosen)
        name, question = self.name or usual.name, self.question or usual.question
        return ReportInputs(options, name, question, self.files)


@dataclass(frozen=True)
class StoredInputs(ReportInputs):
    usual: ReportInputs = field(default_factory=ReportInputs)  # see `usual_inputs`
    versions: list[str] = field(default_factory=list)  # digests of the authors' options, by run


@dataclass(frozen=True)
class _Kept:
    options: ReportOptions
    name: str | None
    question: str | None
    files: dict[str, str]  # checksums, which are also their names in the folder
    overrides: str  # the digest of the authors' options that the database held at the time


def stored_inputs(database: Path, dataset: Dataset) -> StoredInputs:
    """What the runs bring. Authors' options last until other authors' options replace them."""
    usual = usual_inputs(dataset)
    authored = [(run, _options_of(run)) for run in dataset.runs.values() if _is_authored(run)]
    if not authored:
        return StoredInputs(usual.options, usual.name, usual.question, usual=usual)
    run, options = authored[-1]
    digests = {}
    if options.files:
        owned = (file for owner, file in load_run_evidence(database) if owner.id == run.id)
        digests = {file.name: file.sha256 for file in owned if file.name in options.files}
    contents = load_evidence(database, digests.values())
    files = {name: contents[digest] for name, digest in digests.items()}
    # Of the stored mapping, to which a later version's new options add nothing.
    versions = [digest_of(each.study["report"]) for each, own in authored if own == options]
    is_of_all = {run.study.get("name")} == _studies(dataset).keys()
    own = options if is_of_all else _without(options, _OF_ONE_QUESTION)
    question = run.study.get("question") if is_of_all else None
    whole = ReportInputs(own, question=question).over(usual)
    return StoredInputs(whole.options, whole.name, whole.question, files, usual, versions)


def usual_inputs(dataset: Dataset) -> ReportInputs:
    """What the runs' studies say of their report, without anything that authors added."""
    studies = _studies(dataset)
    chosen = {key: value for run in studies.values() for key, value in _up_to_date(run).items()}
    options = ReportOptions(**chosen)
    if len(studies) != 1:  # no one question is that of all the results
        return ReportInputs(_without(options, (*_OF_ONE_QUESTION, "text", "titles")))
    [(name, run)] = studies.items()
    return ReportInputs(options, name, run.study.get("question"))


def keep(inputs: ReportInputs, stored: StoredInputs, outdir: Path) -> None:
    """Save the inputs beside the report, because rendering never writes to the database."""
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in inputs.files.items()}
    for name, digest in digests.items():
        write_atomically(outdir / KEPT_FOLDER / digest, inputs.files[name])
    # What the runs' study supplies is not kept, so that it can follow later runs.
    usual = stored.usual.options.chosen
    supplied = [key for key, value in inputs.options.chosen.items() if usual.get(key) == value]
    question = None if inputs.question == stored.usual.question else inputs.question
    overrides = stored.versions[-1] if stored.versions else ""
    kept = _Kept(_without(inputs.options, supplied), inputs.name, question, digests, overrides)
    write_atomically(outdir / KEPT_FOLDER / "study.json", json.dumps(asdict(kept), indent=1))


def kept_or(stored: StoredInputs, outdir: Path) -> ReportInputs:
    """What `--study` last gave for this folder, unless a run has since brought other options."""
    folder = outdir / KEPT_FOLDER
    if not (folder / "study.json").is_file():
        return stored
    kept = read_json(_Kept, folder / "study.json")
    if stored.versions and kept.overrides not in stored.versions:
        return stored
    if not all(digest.isalnum() for digest in kept.files.values()):
        raise InputError(f"{folder / 'study.json'}: files must be given by their checksums")
    files = {name: (folder / digest).read_bytes() for name, digest in kept.files.items()}
    return ReportInputs(kept.options, kept.name, kept.question, files).over(stored.usual)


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
        margin,
        options.baseline,
        options.baseline_variant,
        options.group_by,
        links,
        options.names,
        options.systems,
        options.currency,
    )


def report_analysis(options: ReportOptions, dataset: Dataset) -> AnalysisOptions:
    """As `analysis_options`, with any experiment, unless the report is to give a verdict."""
    usual = analysis_options(options)
    if options.criteria or options.answer in ("health", "acceptance"):
        return usual
    shipped = (load_study(name).report for name in study_names() if name in _studies(dataset))
    is_choice = any(one.answer == "choice" for one in [options, *shipped])
    return replace(usual, memory_study=varied_on_purpose(dataset, is_choice=is_choice))


def warn(warning: str) -> None:
    say(f"shakedown: report: {warning}")


def evaluation_for(inputs: ReportInputs, dataset: Dataset, database: Path) -> Evaluation:
    for warning in unmatched_options(inputs.options, dataset):
        warn(warning)
    options = report_analysis(inputs.options, dataset)
    # A later run may have brought the other, and must still end in a report.
    while taken := clashes(dataset, options.names):
        for name, other in taken.items():
            warn(f"names: '{name}' keeps its name, or it could not be told from '{other}'")
        names = {name: shown for name, shown in options.names.items() if name not in taken}
        options = replace(options, names=names)
    return evaluate(dataset, options, partial(load_traces, database))


def unmatched_options(options: ReportOptions, dataset: Dataset) -> list[str]:
    """Warnings on names that no result has. A study may be written before it is measured."""
    systems = {name for row in dataset.results for name in (row.system, row.configuration)}
    labels = {name for row in dataset.results for name in (*row.labels, *row.params)}
    variants = {str(row.params.get("variant", "default")) for row in dataset.results}
    named = nameable(dataset) if options.names else set()
    wanted = [
        ("baseline", options.baseline, systems),
        ("baseline_variant", options.baseline_variant, variants),
        ("group_by", options.group_by, labels),
        *(("gpu_links", system, systems) for system in options.gpu_links),
        *(("systems", system, systems) for system in options.systems),
        *(("names", name, named) for name in options.names),
    ]
    return [
        f"{key}: no result has '{name}', so it is not used; {suggest(name, valid)}"
        for key, name, valid in wanted
        if name and name not in valid
    ]


def _studies(dataset: Dataset) -> dict[str | None, RunInfo]:
    """The latest run of each study that has results here, by the study's name."""
    runs = runs_behind(dataset, dataset.results) or dataset.runs.values()
    return {run.study.get("name"): run for run in runs if run.study}


def _options_of(run: RunInfo) -> ReportOptions:
    return from_data(ReportOptions, run.study.get("report"), f"the study of run {run.id}")


def _of_study(run: RunInfo) -> dict[str, Any]:
    """The run's options that come with a study, and that no author chose for this report."""
    options, keys = _options_of(run), [*_OF_ONE_QUESTION, "sections", "stand_ins"]
    name = run.study.get("name")
    if name in study_names() and f"--study {name} " in f"{run.command} ":
        keys += ["titles", "baseline_variant"]
        keys += ["criteria"] if options.criteria == BY_KNOWN_GOOD else []
        keys += ["text"] if _has_usual_text(options) else []
    return {key: value for key, value in options.chosen.items() if key in keys}


def _up_to_date(run: RunInfo) -> dict[str, Any]:
    """As `_of_study`. A shipped study that was stored without its kind of answer gets today's."""
    own, name = _of_study(run), run.study.get("name")
    if "answer" in (run.study.get("report") or {}) or name not in study_names():
        return own
    shipped = load_study(str(name))
    if shipped.question != run.study.get("question"):
        return own
    added = (*_OF_ONE_QUESTION, "stand_ins")
    today = {key: value for key, value in shipped.report.chosen.items() if key in added}
    return today | {key: value for key, value in own.items() if key != "text"}


def _has_usual_text(options: ReportOptions) -> bool:
    """Whether its only text is the fixed introduction that earlier versions' studies had."""
    opens_so = options.text.get("introduction", "").startswith("This evaluation ")
    return opens_so and len(options.text) == 1


def _is_authored(run: RunInfo) -> bool:
    return bool(run.study.get("report")) and _options_of(run).chosen != _of_study(run)


def _without(options: ReportOptions, keys: Collection[str]) -> ReportOptions:
    return ReportOptions(**{key: one for key, one in options.chosen.items() if key not in keys})
