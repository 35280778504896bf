"""Replaces names in the raw evidence, and derives all else from that, so the result verifies."""

import functools
import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

from shakedown.analysis.dimensions import grouped
from shakedown.bundle.annotations import write_statements
from shakedown.bundle.columns import kind_of_column
from shakedown.bundle.documents import rewritten, texts_of
from shakedown.bundle.identities import Identities
from shakedown.bundle.layout import IMPORTED, RAW, place_of
from shakedown.bundle.project_text import edited_texts, rewrite_project
from shakedown.bundle.pseudonyms import Pseudonyms
from shakedown.bundle.rebuild import derived_run, judged_again
from shakedown.config.report_options import ReportOptions
from shakedown.core.charset import decode
from shakedown.core.decoding import from_data, write_json
from shakedown.core.errors import InputError, ShakedownError
from shakedown.core.files import write_atomically
from shakedown.measure.collect import AUTHOR_FILES, planned_attempts
from shakedown.measure.journal import DATABASE, committed_files, runs_in
from shakedown.measure.withholding import WITHHELD
from shakedown.model import METERS, Evidence, RunInfo
from shakedown.model.dataset import Dataset, EvidenceRef, Result, ResultKey
from shakedown.report.inputs import KEPT_FOLDER, ReportInputs, keep, kept_or, stored_inputs
from shakedown.report.project import PROJECT_FOLDER, Project, project_in
from shakedown.store.read import load_dataset, load_evidence, load_files_by_run, load_results
from shakedown.store.withdrawals import store_withdrawals
from shakedown.store.write import exclude_results, store_runs

_OPAQUE = (".png", ".jpg", ".jpeg", ".svg", ".docx")
_ID = re.compile(r"[\w.-]+-[0-9a-f]{6,}\b")
_PROGRAMS_LINES = re.compile(rb"(?m)(?:^(?!SHAKEDOWN \w+ \{).+\n*)+")


def anonymize(original: Path, folder: Path, hidden: list[str]) -> list[str]:
    """Write an anonymous copy of verified results. Return what its user should look over."""
    dataset = load_dataset(original / DATABASE)
    inputs = kept_or(stored_inputs(original / DATABASE, dataset.latest()), original)
    identities = _identities(original, dataset, inputs)
    project = project_in(original)
    for text in edited_texts(project) if project else ():
        identities.find_in_text(text)
    identities.names["hidden"].update(hidden)
    names = Pseudonyms(identities, _terms(dataset), _meaningful_folders(original))
    edited = _rewrite_raw(original, folder, names)
    ids = _derive_database(original, folder, dataset, names)
    # One that nobody edited is made again with the reports.
    unreadable = _rewrite_project(project, folder, names, ids) if project and project.edited else []
    if (original / KEPT_FOLDER).is_dir():
        stored = stored_inputs(folder / DATABASE, load_dataset(folder / DATABASE).latest())
        keep(_report_inputs(inputs, names), stored, folder)
    write_statements(folder)
    studies = (each.header.setup.study for run in runs_in(original) for each in run.attempts())
    authors = {*inputs.files, *(name for study in studies for name in study.report.files)}
    pictures = [name for name in authors if name.lower().endswith(_OPAQUE)]
    remarks = {
        "also ordinary words, so replaced only where they stand as names": names.ordinary_words,
        "source files in which names were replaced": edited,
        "kept as they are, so look at them yourself": sorted(pictures),
        f"left out of {PROJECT_FOLDER}/, since no name can be replaced in them": unreadable,
    }
    return [f"{remark}: {', '.join(some)}" for remark, some in remarks.items() if some]


def _part_of_attempt(name: Path) -> str:
    """The PART of raw/RUN/attempt-N/PART/…, or nothing."""
    return name.parts[3] if name.parts[2].startswith("attempt-") and len(name.parts) > 4 else ""


def _raw_files(folder: Path) -> Iterator[tuple[Path, bytes]]:
    for path in committed_files(folder / RAW):
        yield path.relative_to(folder), path.read_bytes()


def _identities(folder: Path, dataset: Dataset, inputs: ReportInputs) -> Identities:
    found = Identities()
    hosts = {machine.host for machines in dataset.machines.values() for machine in machines}
    hosts |= {each.host for each in dataset.retirements}
    for host in hosts | {node for row in dataset.results for node in (row.host or "", *row.nodes)}:
        found.add("host", host)
    for run in dataset.runs.values():
        found.find_in_settings(run.labels)
    for row in dataset.results:
        if dataset.runs[row.run].origin == "imported":
            found.find_in_settings(row.params)
    for name, content in _raw_files(folder):
        if name.suffix == ".json" and not _part_of_attempt(name):
            found.find_in_data(json.loads(content))
    found.find_in_data(asdict(inputs.options))
    reasons = [each.reason for each in dataset.exclusions]
    reasons += [each.reason for each in dataset.retirements]
    for undone in dataset.undone_exclusions:
        reasons += [undone.reason, undone.why_undone]
    for text in chain(reasons, _texts(folder, found)):
        found.find_in_text(text)
    found.find_beside_hosts(chain(reasons, _texts(folder, found)))
    return found


def _texts(folder: Path, found: Identities) -> Iterator[str]:
    """The logs and the imported files, whose columns of names go to `found` on the way."""
    for name, content in _raw_files(folder):
        if name.suffix != ".json" and not _part_of_attempt(name):
            yield content.decode(errors="replace")
    for path in committed_files(folder / IMPORTED):
        yield from texts_of(path.read_bytes(), found.add_cell)


def _terms(dataset: Dataset) -> set[str]:
    terms = set()
    for row in dataset.results:
        values = (str(value) for name, value in row.params.items() if not _holds_names(name))
        terms |= {row.benchmark, row.metric, row.unit, *row.params, *values}
    return terms | {"system", "benchmark", "metric", "value", "unit", "host", "run", "node"}


@functools.cache
def _holds_names(parameter: str) -> bool:
    return parameter in ("src", "dst") or kind_of_column(parameter) is not None


def _meaningful_folders(folder: Path) -> set[str]:
    """Folder names that must stay: benchmarks', and environments' in older images."""
    names: set[str] = set()
    for attempt in (each for run in runs_in(folder) for each in planned_attempts(run)):
        names.update(attempt.header.setup.benchmarks)
        names.update(each.environment or "" for each in attempt.plan.toolchains.values())
    return names


def _rewrite_raw(original: Path, folder: Path, names: Pseudonyms) -> list[str]:
    """Copy the raw files with their names replaced. Return the source files that changed."""
    edited, checks = set(), _groups_of_checks(original)
    for name, whole in _raw_files(original):
        content = _without_output(name, whole) if checks.intersection(name.parts) else whole
        part, new = _part_of_attempt(name), content
        if part == AUTHOR_FILES:
            new = rewritten(content, names.table, names.cell) or content
        elif part:
            within = Path(*name.parts[4:])
            if within == Path("study.yaml"):  # as its user saved it, perhaps in UTF-16
                text = decode(content)
                new = content if (changed := names.text(text)) == text else changed.encode()
            elif within.parts[0] != "pipeline" or name.suffix != ".lock":
                new = _as_text(content, names.code)
            edited |= {str(within)} if new != content else set()
        elif name.suffix == ".json":
            new = (json.dumps(names.data(json.loads(content)), indent=1) + "\n").encode()
        elif name.suffix == ".problem":
            new = _as_text(content, functools.partial(names.data, key="problem"))
        else:
            new = _as_text(content, names.text)
        path = folder.joinpath(*name.parts[:3], *map(names.code, name.parts[3:]))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(new)
    for run in runs_in(folder):  # a reason may quote a log, and cut it short within a name
        for path, record, judged in judged_again(run):
            if judged != record:
                write_json(path, judged)
    return sorted(edited)


def _groups_of_checks(folder: Path) -> set[str]:
    return {
        group.id
        for run in runs_in(folder)
        for attempt in planned_attempts(run)
        for group in attempt.plan.groups
        if attempt.header.setup.benchmarks[group.benchmark].runs_site_checks
    }


def _without_output(name: Path, content: bytes) -> bytes:
    """A file of a site's check, which may have printed any of the site's servers or mounts."""
    if name.suffix != ".json":
        return _PROGRAMS_LINES.sub(f"{WITHHELD}\n".encode(), content)
    record = json.loads(content)
    for outcome in record["outcomes"]:  # for the tries that are not judged again
        outcome["reason"] = outcome["reason"] and WITHHELD
        outcome["notes"].pop("said", None)
    return json.dumps(record).encode()


def _as_text(content: bytes, change: Callable[[str], str]) -> bytes:
    return change(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _rewrite_project(
    project: Project, folder: Path, names: Pseudonyms, ids: dict[str, str]
) -> list[str]:
    """Also with the new ids, since a guess at a name could be tested on the old."""

    @functools.cache
    def words(text: str) -> str:
        return names.table(_ID.sub(lambda found: ids.get(found[0], found[0]), text))

    return rewrite_project(project, folder, words, names.code)


def _derive_database(
    original: Path, folder: Path, dataset: Dataset, names: Pseudonyms
) -> dict[str, str]:
    """Make the database again. Runs and cases are named by digests, so it returns their new ids."""
    database = folder / DATABASE
    before = grouped(dataset.results, lambda row: row.run)
    runs: dict[str, str] = {}
    keys: dict[ResultKey, ResultKey] = {}
    for info, files in load_files_by_run(original / DATABASE):
        imported = [] if info.origin == "measured" else _imported(original, files, names)
        try:
            run = derived_run(_statements(info, names, runs, keys), imported, folder, database)
        except InputError as error:
            raise _spoilt(info, str(error)) from None
        store_runs(database, [run])
        runs[info.id] = run.info.id
        for file in imported:
            write_atomically(
                folder / str(place_of(info, EvidenceRef(file.name, file.sha256))), file.content
            )
        old, new = before.get(info.id, []), load_results(database, run.info.id)
        if len(old) != len(new) or not all(map(_same_figure, old, new)):
            raise _spoilt(info, "its results change")
        keys |= {one.key: other.key for one, other in zip(old, new, strict=True)}
    undone = (
        replace(
            each,
            key=keys[each.key],
            reason=names.text(each.reason),
            why_undone=names.text(each.why_undone),
        )
        for each in dataset.undone_exclusions
        if each.key in keys
    )
    retired = (
        replace(
            each,
            runs=[runs[run] for run in each.runs if run in runs],
            **names.data({"system": each.system, "host": each.host, "reason": each.reason}),
        )
        for each in dataset.retirements
    )
    store_withdrawals(database, undone, retired)
    for exclusion in dataset.exclusions:
        withdrawn = [keys[key] for key in exclusion.keys]
        exclude_results(database, withdrawn, names.text(exclusion.reason), exclusion.date)
    return runs | {old[1]: new[1] for old, new in keys.items()}


def _same_figure(old: Result, new: Result) -> bool:
    if old.excluded:
        return (old.unit, old.flags) == (new.unit, new.flags)
    values = zip(old.launch_values, new.launch_values, strict=False)
    same = (old.unit, old.status, old.n, old.flags) == (new.unit, new.status, new.n, new.flags)
    return same and all(math.isclose(*pair) for pair in values)


def _spoilt(run: RunInfo, problem: str) -> ShakedownError:
    return ShakedownError(f"run {run.id} cannot be anonymized: with its names replaced, {problem}")


def _imported(original: Path, files: list[EvidenceRef], names: Pseudonyms) -> list[Evidence]:
    contents = load_evidence(original / DATABASE, [file.sha256 for file in files])
    imported = []
    for file in files:
        content = rewritten(contents[file.sha256], names.table, names.cell)
        if content is None:
            raise ShakedownError(f"{file.name} cannot be anonymized: it is not text or a workbook")
        name = Path(file.name)
        imported.append(Evidence(names.name(name.stem) + names.code(name.suffix), content))
    return imported


def _statements(
    info: RunInfo, names: Pseudonyms, runs: dict[str, str], keys: dict[ResultKey, ResultKey]
) -> RunInfo:
    """What the user said when importing."""
    reading = dict(info.reading)
    if METERS not in info.site:
        reading["files"] = [names.data(place | {"path": ""}) for place in reading.get("files", [])]
        said = names.data({"system": info.system, "labels": info.labels, "study": info.study})
        return replace(info, reading=reading, **said)
    reading["meter"] = names.data(reading.get("meter", {}))
    reading["excluded"] = [
        keys[key] for key in map(tuple, reading.get("excluded", [])) if key in keys
    ]
    return replace(info, site={METERS: runs[info.site[METERS]]}, reading=reading)


def _report_inputs(inputs: ReportInputs, names: Pseudonyms) -> ReportInputs:
    options = from_data(ReportOptions, names.data(asdict(inputs.options)), KEPT_FOLDER)
    files = {
        names.text(name): rewritten(content, names.table, names.cell) or content
        for name, content in inputs.files.items()
    }
    return ReportInputs(options, names.data(inputs.name), names.data(inputs.question), files)
