"""What the store gives back: everything that analysis and reports work from."""

from dataclasses import dataclass, field

from shakedown.machine import Machine
from shakedown.model import Better, CeilingKind, Params, RunInfo, Status


@dataclass(frozen=True)
class EvidenceRef:
    name: str
    sha256: str


@dataclass(frozen=True)
class Result:
    """A row of the `results` view, and what stands behind it."""

    run: str
    system: str
    labels: dict[str, str]
    case_id: str
    benchmark: str
    program: str
    params: Params
    resolved: Params
    host: str | None
    gpu_uuid: str | None
    metric: str
    unit: str
    better: Better
    value: float | None
    ci_low: float | None
    ci_high: float | None
    n: int
    status: Status
    reason: str | None
    flags: list[str]
    launch_values: list[float] = field(default_factory=list)  # medians, by repeat
    ceiling_kind: CeilingKind | None = None
    build: str | None = None
    evidence: list[EvidenceRef] = field(default_factory=list)

    @property
    def key(self) -> tuple[str, str, str]:
        return self.run, self.case_id, self.metric

    @property
    def configuration(self) -> str:
        """The system with its labels: what a report shows as one machine."""
        labels = ", ".join(f"{key}={value}" for key, value in sorted(self.labels.items()))
        return f"{self.system} ({labels})" if labels else self.system

    @property
    def settings(self) -> Params:
        """The parameters, with what `auto` and `all` came to."""
        return self.params | self.resolved


@dataclass(frozen=True)
class Dataset:
    runs: dict[str, RunInfo]  # oldest first
    results: list[Result]
    machines: dict[str, list[Machine]]  # by run

    def machine_of(self, result: Result) -> Machine | None:
        """The node as its run probed it; else the latest description of the system's node."""
        same_system = [
            run.id
            for run in reversed(self.runs.values())
            if (run.system, run.labels) == (result.system, result.labels)
        ]
        for run in (result.run, *same_system):
            for machine in self.machines.get(run, []):
                if result.host in (None, machine.host):
                    return machine
        return None

    def latest(self) -> "Dataset":
        """Each configuration's latest run of each case. Skipping a case supersedes nothing."""
        age = {run: position for position, run in enumerate(self.runs)}
        newest: dict[tuple[str, str, str], tuple[bool, int]] = {}

        def identity(result: Result) -> tuple[str, str, str]:
            return result.configuration, result.program, result.case_id

        def rank(result: Result) -> tuple[bool, int]:
            return result.status != "skipped", age[result.run]

        for result in self.results:
            newest[identity(result)] = max(rank(result), newest.get(identity(result), (False, -1)))
        current = [result for result in self.results if rank(result) == newest[identity(result)]]
        return Dataset(self.runs, current, self.machines)

    def of_runs(self, runs: list[str]) -> "Dataset":
        chosen = [result for result in self.results if result.run in runs]
        return Dataset(self.runs, chosen, self.machines)
