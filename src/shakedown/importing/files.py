"""Importing files and folders into a database."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Literal

from shakedown.dataset import METERS
from shakedown.errors import InputError, suggest
from shakedown.files import digest_of
from shakedown.importing.meter.cases import meter_runs
from shakedown.importing.meter.log import read_log
from shakedown.importing.meter.options import MeterOptions
from shakedown.importing.reading import METER, TABLE, Part, find_files, parse_file, read_file
from shakedown.importing.runs import build_run
from shakedown.model import Evidence, Params, Run, RunInfo
from shakedown.parsers.logs import formats
from shakedown.parsers.outcome import Measurement
from shakedown.parsers.tables.cells import Table
from shakedown.store.database import check_usable
from shakedown.store.read import load_run_evidence
from shakedown.store.write import case_outcome, store_runs
from shakedown.units import DecimalMark

Each = Literal["run", "launch", "node"]


@dataclass
class FileReport:
    path: Path
    error: str | None = None  # why it was refused
    duplicate: bool = False
    summary: list[str] = field(default_factory=list)  # what was found, a line for each program
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ImportReport:
    files: list[FileReport] = field(default_factory=list)
    runs: list[RunInfo] = field(default_factory=list)  # those added

    @property
    def refused(self) -> list[FileReport]:
        return [file for file in self.files if file.error]


@dataclass(frozen=True)
class _Options:
    system: str | None
    labels: dict[str, str]
    format: str | None
    params: Params
    each: Each
    decimal: DecimalMark | None


@dataclass(frozen=True)
class _Piece:
    """One file's share of a run."""

    info: RunInfo
    part: Part
    file: Evidence


@dataclass(frozen=True)
class _MeterFile:
    about: FileReport
    table: Table
    file: Evidence


def import_paths(
    paths: Iterable[Path | str],
    db: Path | str,
    system: str | None = None,
    labels: Mapping[str, str] | None = None,
    format: str | None = None,
    *,
    params: Params | None = None,
    each: Each = "run",
    decimal: DecimalMark | None = None,
    meter: MeterOptions | None = None,
) -> ImportReport:
    """Add every file that can be read, in one transaction. The report names those that cannot.

    `system` is for files that name none, and defaults to their folder's name. `params` are
    added to every case. `each` says what one log is: a run of its own, a launch of one run with
    the others, or a node of one run.
    """
    db = Path(db)
    names = [TABLE, METER, *formats()]
    if format and format not in names:
        raise InputError(f"--format: unknown format '{format}'; {suggest(format, names)}")
    check_usable(db)
    options = _Options(system, dict(labels or {}), format, params or {}, each, decimal)
    report = ImportReport()
    own_files = {Path(f"{db.resolve()}{suffix}") for suffix in ("", "-journal")}
    files = [
        (path, folder)
        for path, folder in find_files(map(Path, paths))
        if Path(os.path.realpath(path)) not in own_files
    ]
    logs: list[_MeterFile] = []
    runs = _runs(files, options, _known(db), report, logs)
    if first := next(runs, None):  # so that a wholly refused import creates no database
        store_runs(db, chain([first], runs))
    for log in logs:
        _add_meter_log(db, log, options, meter or MeterOptions(), report)
    return report


def imported_again(info: RunInfo, files: list[Evidence]) -> Run:
    """The run that these files give when read as they were for `info`."""
    format, decimal, exported = map(info.reading.get, ("format", "decimal", "exported_run"))
    params, each = info.study.get("params", {}), info.reading.get("each", "run")
    options = _Options(info.system, info.labels, format, params, each, decimal)
    then = datetime.fromisoformat(info.started)
    then = then if then.tzinfo else then.replace(tzinfo=UTC)
    pieces = []
    for file in files:
        parts = [
            part
            for part in parse_file(file.content, format, decimal)
            if part.system in (None, info.system)
            and exported == (part.exported_run and part.exported_run.id)
        ]
        read = (file, then, parts)
        pieces += _pieces(Path(file.name), Path(), options, defaultdict(list), read, then)
    if not pieces:
        raise InputError(f"its files hold nothing about {info.system}")
    return _run(pieces)


def _add_meter_log(
    db: Path, found: _MeterFile, options: _Options, meter: MeterOptions, report: ImportReport
) -> None:
    about = found.about
    try:
        log = read_log(found.table, meter, options.decimal)
        runs, notes = meter_runs(db, log, found.file, options.system, meter)
    except InputError as error:
        about.error = str(error)
        return
    about.duplicate = not runs
    if runs:
        for run in runs:
            run.info.reading.update(format=options.format, decimal=options.decimal)
        store_runs(db, runs)
        report.runs.extend(run.info for run in runs)
        about.notes = log.notes + notes
    for run in runs:
        cases = [case for case in run.cases if case.launches]
        watts = [launch.samples["power"][0] for case in cases for launch in case.launches]
        ends = dict.fromkeys(f"{one:,.0f}" for one in sorted(watts)[:1] + sorted(watts)[-1:])
        drawn = f", at {' to '.join(ends)} W" if watts else ""
        about.summary.append(
            f"{run.info.system}, run {run.info.site[METERS]}: "
            f"cases with power from this meter: {len(cases)}{drawn}"
        )


def _known(db: Path) -> dict[str, list[RunInfo]]:
    """The runs that each file is evidence of, by its checksum."""
    known = defaultdict(list)
    if db.exists():
        for run, file in load_run_evidence(db):
            known[file.sha256].append(run)
    return known


def _runs(
    files: list[tuple[Path, Path]],
    options: _Options,
    known: dict[str, list[RunInfo]],
    report: ImportReport,
    meter_logs: list[_MeterFile],
) -> Iterator[Run]:
    """Meters' logs are only set aside."""
    joined: dict[str, list[_Piece]] = defaultdict(list)
    for path, folder in files:
        about = FileReport(path)
        report.files.append(about)
        try:
            content, written = read_file(path)
            file = Evidence(_printable(path.name), content)
            parts = parse_file(content, options.format, options.decimal)
            if parts and parts[0].meter_table:
                meter_logs.append(_MeterFile(about, parts[0].meter_table, file))
                continue
            pieces = _pieces(
                path, folder, options, known, (file, written, parts), datetime.now(UTC)
            )
            groups = defaultdict(list)
            for piece in pieces:
                groups[piece.info.id].append(piece)
            alone = [_run(group) for group in groups.values()]
        except InputError as error:
            about.error = str(error)
            continue
        about.duplicate = not pieces
        about.summary = [line for run in alone for line in _summary(run)]
        about.notes = list(dict.fromkeys(n for piece in pieces for n in piece.part.outcome.notes))
        for piece in pieces:
            known[piece.file.sha256].append(piece.info)
        if pieces and pieces[0].part.is_log and options.each != "run":
            joined[pieces[0].info.system] += pieces
        else:
            report.runs.extend(run.info for run in alone)
            yield from alone
    for run in map(_run, joined.values()):
        report.runs.append(run.info)
        yield run


def _pieces(
    path: Path,
    folder: Path,
    options: _Options,
    known: dict[str, list[RunInfo]],
    read: tuple[Evidence, datetime, list[Part]],
    now: datetime,
) -> list[_Piece]:
    """Those that are new. A file is new under another system, labels or parameters."""
    file, written, parts = read
    digest = file.sha256
    selection = digest_of(options.params) if options.params else None
    pieces = []
    for part in parts:
        source = part.exported_run
        named = source.system if source else part.system or options.system
        system = _printable(named or folder.resolve().name or "imported")
        labels = (source.labels if source else {}) | options.labels
        # A date in the future would supersede every real run to come.
        date = next(date for date in (part.date, written, now) if date and date <= now)
        info = RunInfo(
            f"import-{digest_of([digest, system, labels, selection, source and source.id])}",
            source.origin if source else "imported",
            system,
            source.started if source else date.strftime("%Y-%m-%dT%H:%M:%SZ"),
            labels,
            study={"params": options.params} if options.params else {},
            reading={
                "format": options.format,
                "decimal": options.decimal,
                "each": options.each,
                "exported_run": source and source.id,
            },
        )
        if not any(_same_import(earlier, info, named) for earlier in known[digest]):
            pieces.append(_Piece(info, _with_options(part, options, path), file))
    return pieces


def _same_import(earlier: RunInfo, new: RunInfo, named_system: str | None) -> bool:
    same_options = (earlier.labels, earlier.study) == (new.labels, new.study)
    return same_options and named_system in (None, earlier.system)


def _with_options(part: Part, options: _Options, path: Path) -> Part:
    host = _printable(path.stem) if part.is_log and options.each == "node" else None

    def adjusted(found: Measurement) -> Measurement:
        return replace(found, params=found.params | options.params, host=found.host or host)

    outcome = replace(
        part.outcome,
        measurements=[adjusted(found) for found in part.outcome.measurements],
        machines=[replace(m, host=host) if host else m for m in part.outcome.machines],
    )
    return replace(part, outcome=outcome)


def _printable(name: str) -> str:
    """A file's name need not be valid UTF-8."""
    return name.encode(errors="replace").decode()


def _run(pieces: list[_Piece]) -> Run:
    ids = sorted({piece.info.id for piece in pieces})
    info = replace(
        pieces[0].info,
        id=ids[0] if len(ids) == 1 else f"import-{digest_of(ids)}",
        started=max(piece.info.started for piece in pieces),
    )
    return build_run(
        info,
        [(found, piece.file) for piece in pieces for found in piece.part.outcome.measurements],
        [machine for piece in pieces for machine in piece.part.outcome.machines],
        list(dict.fromkeys(piece.file for piece in pieces)),
    )


def _summary(run: Run) -> Iterator[str]:
    outcomes: dict[tuple[str, str], list[tuple[str, str | None]]] = defaultdict(list)
    for case in run.cases:
        outcomes[case.benchmark, case.program].append(case_outcome(case))
    for (benchmark, program), cases in outcomes.items():
        statuses = Counter(status for status, _ in cases)
        counts = ", ".join(f"{number} {status}" for status, number in statuses.items())
        reason = next((f" ({reason})" for _, reason in cases if reason), "")
        yield f"{run.info.system}: {benchmark} from {program}: {counts}{reason}"
    for machine in run.machines:
        yield f"{run.info.system}: machine description from {machine.source}"
