"""One launch: lock the nodes, watch them, run the program, and judge what it left."""

import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from shakedown.core.decoding import from_data
from shakedown.core.errors import ShakedownError
from shakedown.core.files import digest_of
from shakedown.machine import Machine
from shakedown.measure.agent_client import Nodes
from shakedown.measure.assignments import communication_of
from shakedown.measure.external_launch import Workspace, unstarted
from shakedown.measure.journal import Attempt
from shakedown.measure.masking import Logs
from shakedown.measure.mpi_start import in_rank_order
from shakedown.measure.outcomes import hung_at_start, joined_output, judged
from shakedown.measure.processes import OWNER, lack_of_room
from shakedown.measure.rank_script import (
    Setting,
    invocation_of,
    program_arguments,
)
from shakedown.measure.ranks import Ran, Runner
from shakedown.measure.recorded_variables import recorded_environment
from shakedown.measure.records import LaunchRecord
from shakedown.measure.scratch_launch import ScratchWorkspace
from shakedown.measure.telemetry import Telemetry, readings_kept
from shakedown.plan.communication import between_nodes_only, with_cma
from shakedown.plan.durations import as_launched
from shakedown.plan.jobs import PROFILE_REPEAT
from shakedown.plan.pairing import paired
from shakedown.plan.placement import Slot, contention_flags, place_together
from shakedown.plan.sizing import UnsuitableError
from shakedown.plan.types import Group


@dataclass(frozen=True)
class Launched:
    record: LaunchRecord
    logs: dict[str, str]  # by suffix


@dataclass
class Launcher:
    attempt: Attempt
    nodes: Nodes
    machines: list[Machine]
    staging: Path  # keeps the inputs that were prepared for external programs

    @cached_property
    def runner(self) -> Runner:
        return Runner(self.attempt, self.nodes, self.machines)

    def launch(self, group: Group, repeat: int, places: list[list[int]]) -> list[Launched]:
        """Launch the group on each of these sets of nodes, all at once."""
        nodes = [node for place_ in places for node in place_]
        machines = [self.machines[node] for node in nodes]
        slots = dict(zip(nodes, place_together(group.layout, machines), strict=True))
        if pairing := group.layout.pairing:
            switches = {one.host: one.switches for one in self.attempt.header.cluster.members}
            above = {node: switches.get(self.nodes.names[node], []) for node in nodes}
            for place_ in places:
                slots |= paired(pairing, {node: slots[node] for node in place_}, above)
        contention = contention_flags([slot for own in slots.values() for slot in own])
        owner = f"{self.attempt.owner}/{uuid.uuid4().hex}"
        setting = self._setting(group, machines, owner, contention)
        gpus = sorted({index for own in group.layout.gpus for index in own})

        each = len(slots[nodes[0]])
        benchmark = self.attempt.header.setup.benchmarks[group.benchmark]
        follow = benchmark.is_read_from_log
        tells_start = bool(group.toolchain.mpi and group.layout.ranks > 1 and not benchmark.program)
        self.nodes.lock_all(nodes)
        # In the run's folder, because every node must be able to read it.
        with tempfile.TemporaryDirectory(prefix=".launch-", dir=self.attempt.folder) as folder:
            start = self._start(
                as_launched(group, len(places)), repeat, places, slots, setting, Path(folder)
            )
            self.nodes.ask(
                "start_sampling", nodes, owner=owner, gpus=gpus, processes=each, follow=follow
            )
            started, clock = datetime.now(UTC).isoformat(), time.monotonic()
            ran = start()
            seconds = time.monotonic() - clock
            # Before the scratch folder goes and makes room: a file in it may have been cut.
            if full := lack_of_room(self.attempt.folder):
                raise full
        most = readings_kept(len(gpus) * len(nodes), is_of_set_time=bool(group.timings))
        answers = self.nodes.ask("finish", nodes, most_readings=most)
        readings = from_data(list[Telemetry], answers, "an agent")
        telemetry = dict(zip(nodes, readings, strict=True))

        launched = []
        for place_, here in zip(places, ran, strict=True):
            planned = [slot for node in place_ for slot in slots[node]]
            logs, copy_starts = joined_output(here.results)
            if len(place_) > 1 and self.runner.start_of(group).launcher != "mpirun":
                planned = in_rank_order(planned, logs[".out"])
            record = LaunchRecord(
                repeat=repeat,
                started=started,
                seconds=seconds,
                command=here.command,
                environment=recorded_environment(),
                statuses=[result.status for result in here.results],
                planned=planned,
                telemetry=[telemetry[node] for node in place_],
                library_folders=here.library_folders,
                contention=contention,
                copy_starts=copy_starts,
                hung_at_start=tells_start and hung_at_start(here.results),
            )
            logs[".sh"] = here.script or ""
            kept = {suffix: text for suffix, text in logs.items() if text or suffix == ".out"}
            launched.append(self._masked(record, kept, group, self.machines[place_[0]]))
        return launched

    def _masked(self, record: LaunchRecord, logs: Logs, group: Group, machine: Machine) -> Launched:
        """The launch without the withheld values, judged from its logs as they are recorded."""
        judge = partial(judged, group=group, machine=machine, setup=self.attempt.header.setup)
        mask = self.attempt.mask.sparing_verdict(logs, partial(judge, record))
        record, logs = replace(record, command=mask.command(record.command)), mask.logs(logs)
        return Launched(judge(record, logs), logs)

    def _setting(
        self, group: Group, machines: list[Machine], owner: str, contention: list[str]
    ) -> Setting:
        setup = self.attempt.header.setup
        communication = communication_of(group, machines[0], setup)
        engine = self.attempt.programs[group.build].engine or self.attempt.probed.engine
        if engine and engine.host_users:
            communication = with_cma(communication)
        if group.layout.nodes > 1 and machines[0].boot_id == machines[-1].boot_id:
            communication = between_nodes_only(communication)
        variables = communication.over(setup.site.env) | {OWNER: owner}
        if group.toolchain.mpi and group.layout.nodes == 1:
            variables.setdefault("NCCL_SOCKET_IFNAME", "lo")
        if group.layout.pairing and "oversubscribed" in contention:
            # Or two ranks on one core would wait out each other's time slices, like a bad link.
            variables.setdefault("OMPI_MCA_mpi_yield_when_idle", "1")
        if group.layout.copies > 1:
            variables["SHAKEDOWN_COPIES"] = f"{group.layout.copies} {owner.rpartition('/')[2]}"
        return Setting(
            self.attempt.vault.revealed(variables | setup.study.variants[group.variant].env)
        )

    def _start(
        self,
        group: Group,
        repeat: int,
        places: list[list[int]],
        slots: dict[int, list[Slot]],
        setting: Setting,
        scratch: Path,
    ) -> Callable[[], list[Ran]]:
        """A function that starts the launch, once all is ready, so that no preparation is timed."""
        setup, engine = self.attempt.header.setup, self.attempt.probed.engine
        benchmark, program = setup.benchmarks[group.benchmark], self.attempt.programs[group.build]
        # By block, so that the variants under comparison get the same inputs.
        seed = int(digest_of([self.attempt.run.id, group.block, repeat]), 16)
        profiled = group.profile and repeat == PROFILE_REPEAT
        if not benchmark.program:
            arguments = program_arguments(group, seed)
            ours = invocation_of(
                group, program, arguments, setting, setup.site, engine, profiled=profiled
            )
            return lambda: self.runner.run(group, ours, slots, scratch)

        kind = ScratchWorkspace if benchmark.loads_scratch else Workspace
        workspace = kind(self.runner, scratch, group, setting)
        try:
            workspace.lay_out(places, slots, self.machines, seed)
            workspace.prepare(self.staging)
        except (ShakedownError, UnsuitableError) as error:
            results = [unstarted(error)] * group.layout.copies
            return lambda: [Ran("", results) for _ in places]
        return partial(workspace.run, profiled=profiled)
