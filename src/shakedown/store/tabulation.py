"""Turns a run into the rows of the database."""

import statistics
from collections.abc import Iterable, Iterator

from pydantic_core import to_jsonable_python

from shakedown.core.estimates import Estimate, estimate, stage_confidence
from shakedown.model import SHARED_METRICS, Case, Evidence, Launch, Run, Status
from shakedown.store.batches import Batch

_CASES_A_BATCH = 1000
_BYTES_A_BATCH = 4 << 20  # of files
_LARGE_FILE_BYTES = 1 << 20


def case_outcome(case: Case) -> tuple[Status, str | None]:
    """One bad launch condemns its case: the others alone would flatter the machine."""
    if not case.launches:
        return case.unlaunched_status, case.unlaunched_reason
    for status in ("invalid", "failed", "skipped"):
        for launch in case.launches:
            if launch.status == status:
                return launch.status, launch.reason
    return "ok", None


def _figure(case: Case, name: str, medians: list[float]) -> Estimate:
    """The metric's value. A mean would hide the errors or the peak of one piece of a long test."""
    if case.is_one_test:
        quantity = (
            case.metrics[name].quantity or SHARED_METRICS.get(name, case.metrics[name]).quantity
        )
        if quantity in ("errors", "ecc_errors"):
            return Estimate(sum(medians))
        if quantity in ("peak_temperature", "peak_power"):
            return Estimate(max(medians))
        if quantity == "throttled_share":
            return Estimate(statistics.fmean(medians))
    return estimate(medians, stage_confidence(case.stages))


class Tabulation:
    """Keeps no case: a cluster's run does not fit in memory."""

    def __init__(self, stored: Iterable[str], last_case_row: int, last_launch_row: int) -> None:
        """`stored` are the runs that the database has."""
        self._stored, self._run = set(stored), ""
        self._case_row, self._launch_row = last_case_row, last_launch_row
        self._batch, self._bytes = Batch(), 0
        self._digests: set[str] = set()  # one file can back thousands of launches
        self._large_files: list[Evidence] = []

    def batches(self, runs: Iterable[Run]) -> Iterator[Batch]:
        """Small runs share a batch, as an import may have thousands."""
        for run in runs:
            self._run = run.info.id
            if self._run in self._stored:
                yield self._next_batch((self._run, None))
            self._stored.add(self._run)
            self._add_run(run)
            yield from self._batches_of_large_files()
            case_ids = set()
            for case in run.cases:
                # Two jobs may measure one link, and the later counts. In an import it is an error.
                again = case.id in case_ids and run.info.origin != "imported"
                if again or self._case_row % _CASES_A_BATCH == 0 or self._bytes > _BYTES_A_BATCH:
                    yield self._next_batch((self._run, case.id) if again else None)
                case_ids.add(case.id)
                self._add_case(case)
                if self._large_files:
                    yield from self._batches_of_large_files()
        yield self._batch

    def _next_batch(self, superseded: tuple[str, str | None] | None) -> Batch:
        """Start another batch, and return the one that is full."""
        full, self._batch, self._bytes = self._batch, Batch(superseded), 0
        return full

    def _batches_of_large_files(self) -> Iterator[Batch]:
        """One each, and at once: the records of a few launches on every node fill the memory."""
        while self._large_files:
            file, batch = self._large_files.pop(), Batch()
            batch.rows["contents"].append((file.sha256, file.content))
            yield batch

    def _add(self, table: str, *values: object) -> None:
        self._batch.rows[table].append(values)

    def _add_run(self, run: Run) -> None:
        details = to_jsonable_python(run.info)
        columns = ("id", "origin", "system", "labels", "started")
        name, origin, system, labels, started = map(details.pop, columns)
        self._add("runs", name, origin, system, labels, started, details)
        for machine in run.machines:
            self._add("machines", name, machine.host, to_jsonable_python(machine))
        self._add_evidence(None, run.evidence)

    def _add_case(self, case: Case) -> None:
        self._case_row += 1
        status, reason = case_outcome(case)
        flags = sorted({*case.flags, *(flag for launch in case.launches for flag in launch.flags)})
        what = case.id, case.benchmark, case.program, case.params, case.resolved
        where = case.host, case.gpu_uuid, case.build
        self._add("cases", self._case_row, self._run, *what, *where, status, reason, flags)
        by_launch = [self._add_launch(launch) for launch in case.launches]
        for name, metric in case.metrics.items():
            medians = [own[name] for own in by_launch if name in own] if status == "ok" else []
            if medians or status != "ok":
                figure = _figure(case, name, medians) if medians else None
                values = (figure.value, figure.low, figure.high) if figure else (None,) * 3
                kind = metric.unit, metric.better, metric.ceiling
                self._add("figures", self._case_row, name, *kind, *values, len(medians))

    def _add_launch(self, launch: Launch) -> dict[str, float]:
        """Add the launch's rows, and return its medians."""
        self._launch_row = row = self._launch_row + 1
        rows, medians = self._batch.rows, {}
        ending = launch.status, launch.reason, launch.flags
        account = launch.command, launch.started, launch.details
        rows["launches"].append((row, self._case_row, launch.repeat, *ending, *account))
        for metric, samples in launch.samples.items():
            if samples:
                medians[metric] = samples[0] if len(samples) == 1 else statistics.median(samples)
                rows["samples"].append((row, metric, medians[metric], samples))
        for trace in launch.traces:
            sensor = trace.source, trace.quantity, trace.unit
            self._add("traces", row, *sensor, trace.seconds, trace.values)
        self._add_evidence(row, launch.evidence)
        return medians

    def _add_evidence(self, launch: int | None, files: list[Evidence]) -> None:
        for file in files:
            if file.sha256 not in self._digests:
                self._digests.add(file.sha256)
                if len(file.content) > _LARGE_FILE_BYTES:
                    self._large_files.append(file)
                else:
                    self._add("contents", file.sha256, file.content)
                    self._bytes += len(file.content)
            self._batch.rows["evidence"].append((self._run, launch, file.name, file.sha256))
