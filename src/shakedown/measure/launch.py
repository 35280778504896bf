"""One launch: lock the nodes, watch them, run the program, and judge what it left."""

import shlex
import tempfile
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from shakedown.config.cluster_settings import Stack
from shakedown.environment.containers import engine_environment
from shakedown.files import digest_of
from shakedown.machine import Machine
from shakedown.measure.assignments import communication_of
from shakedown.measure.invocation import (
    Invocation,
    invocation_of,
    program_arguments,
)
from shakedown.measure.journal import Attempt
from shakedown.measure.judging import joined_output, judged
from shakedown.measure.launchers import MpiStart, mpi_start
from shakedown.measure.nodes import Nodes
from shakedown.measure.processes import OWNER, Ending, run_together
from shakedown.measure.recorded_variables import recorded_environment
from shakedown.measure.records import LaunchRecord
from shakedown.measure.sensors import Observations
from shakedown.plan.communication import between_nodes_only
from shakedown.plan.jobs import PROFILE_REPEAT
from shakedown.plan.model import Group
from shakedown.plan.placement import Slot, contention_flags, place_together
from shakedown.schema import from_data


@dataclass(frozen=True)
class Launched:
    record: LaunchRecord
    logs: dict[str, str]  # by suffix


@dataclass(frozen=True)
class _Ran:
    """The processes at one place: one for each copy."""

    command: str
    endings: list[Ending]
    script: str | None = None


@dataclass
class Launcher:
    attempt: Attempt
    nodes: Nodes
    machines: list[Machine]
    _starts: dict[str, MpiStart] = field(default_factory=dict)

    def launch(self, group: Group, repeat: int, places: list[list[int]]) -> list[Launched]:
        """Launch the group on each of these sets of nodes, all at once."""
        nodes = [node for place_ in places for node in place_]
        machines = [self.machines[node] for node in nodes]
        slots = dict(zip(nodes, place_together(group.layout, machines), strict=True))
        contention = contention_flags([slot for own in slots.values() for slot in own])
        owner = f"{self.attempt.owner}/{uuid.uuid4().hex}"
        invocation = self._invocation(group, repeat, machines, owner)
        gpus = sorted({index for own in group.layout.gpus for index in own})

        self.nodes.lock_all(nodes)
        self.nodes.ask("watch", nodes, owner=owner, gpus=gpus, processes=len(slots[nodes[0]]))
        started, clock = datetime.now(UTC).isoformat(), time.monotonic()
        ran = self._run(group, invocation, slots, owner)
        seconds = time.monotonic() - clock
        observations = from_data(list[Observations], self.nodes.ask("finish", nodes), "an agent")
        telemetry = dict(zip(nodes, observations, strict=True))

        launched = []
        for place_, here in zip(places, ran, strict=True):
            planned = [slot for node in place_ for slot in slots[node]]
            logs, copy_starts = joined_output(here.endings)
            record = LaunchRecord(
                repeat=repeat,
                started=started,
                seconds=seconds,
                command=here.command,
                environment=recorded_environment(),
                statuses=[ending.status for ending in here.endings],
                planned=planned,
                telemetry=[telemetry[node] for node in place_],
                library_folders=invocation.library_folders,
                contention=contention,
                copy_starts=copy_starts,
            )
            logs[".sh"] = here.script or ""
            kept = {suffix: text for suffix, text in logs.items() if text or suffix == ".out"}
            machine, setup = self.machines[place_[0]], self.attempt.header.setup
            launched.append(Launched(judged(record, kept, group, machine, setup), kept))
        return launched

    def start_of(self, group: Group, stack: Stack) -> MpiStart:
        if group.toolchain.name not in self._starts:
            header, program = self.attempt.header, self.attempt.programs[group.build]
            self._starts[group.toolchain.name] = mpi_start(
                stack, program, header.cluster, header.setup.site, engine_environment()
            )
        return self._starts[group.toolchain.name]

    def _invocation(
        self, group: Group, repeat: int, machines: list[Machine], owner: str
    ) -> Invocation:
        setup = self.attempt.header.setup
        communication = communication_of(group, machines[0], setup)
        if group.layout.nodes > 1 and machines[0].boot_id == machines[-1].boot_id:
            communication = between_nodes_only(communication)
        variables = communication.over(setup.site.env) | {OWNER: owner}
        if group.toolchain.mpi and group.layout.nodes == 1:
            variables.setdefault("NCCL_SOCKET_IFNAME", "lo")
        if group.layout.copies > 1:
            variables["SHAKEDOWN_COPIES"] = f"{group.layout.copies} {owner.rpartition('/')[2]}"
        variables |= setup.study.variants[group.variant].env
        # By block, so that the variants under comparison get the same inputs.
        seed = int(digest_of([self.attempt.run.id, group.block, repeat]), 16)
        return invocation_of(
            group,
            self.attempt.programs[group.build],
            program_arguments(group, seed),
            variables,
            setup.site,
            self.attempt.probed.engine,
            profiled=group.profile and repeat == PROFILE_REPEAT,
        )

    def _run(
        self, group: Group, invocation: Invocation, slots: dict[int, list[Slot]], owner: str
    ) -> list[_Ran]:
        layout, header = group.layout, self.attempt.header
        rails = header.setup.study.variants[group.variant].rails
        prefixes = {
            node * layout.ranks_per_node + rank: prefix
            for node, own in slots.items()
            for rank, prefix in enumerate(invocation.for_node(own, rails))
        }
        # In the run's folder, because every node must be able to read it.
        with tempfile.TemporaryDirectory(prefix=".launch-", dir=self.attempt.folder) as folder:
            script = Path(folder) / "rank.sh"
            script.write_text(invocation.script(prefixes))
            if group.toolchain.mpi is None:
                arguments = {"script": str(script), "copies": layout.copies}
                answers = self.nodes.ask("launch", slots, time_limit=group.time_limit, **arguments)
                firsts = (prefixes[node * layout.copies] for node in slots)
                return [
                    _Ran(invocation.command_line(first), [Ending(**each) for each in endings])
                    for first, endings in zip(firsts, answers, strict=True)
                ]
            start = self.start_of(group, group.toolchain.mpi)
            names = [self.nodes.names[node] for node in slots]
            launcher = start.command(
                layout, None if header.cluster.kind == "local" else names, script.parent
            )
            offsets = range(0, len(prefixes), layout.ranks)
            commands = [[*launcher, "bash", str(script), str(offset)] for offset in offsets]
            endings = run_together(commands, start.environment | {OWNER: owner}, group.time_limit)
            first = f"{shlex.join(launcher)} {invocation.command_line(prefixes[0])}"
            return [_Ran(first, endings, script.read_text())]
