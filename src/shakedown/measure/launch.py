"""One launch: lock the nodes, watch them, run the program, and judge what it left."""

import tempfile
import time
import uuid
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from shakedown.files import digest_of
from shakedown.machine import Machine
from shakedown.measure.invocation import Invocation, invocation_of, recorded_environment
from shakedown.measure.journal import Attempt
from shakedown.measure.nodes import Nodes
from shakedown.measure.processes import Ending
from shakedown.measure.records import Assignment, LaunchRecord
from shakedown.measure.sensors import Observations
from shakedown.measure.verdict import Expectation, judge, with_flags
from shakedown.plan.model import Group
from shakedown.plan.placement import Slot, contention_flags, place
from shakedown.schema import from_data


@dataclass(frozen=True)
class Launcher:
    attempt: Attempt
    nodes: Nodes
    machines: list[Machine]

    def launch(self, group: Group, repeat: int, where: list[Assignment]) -> list[LaunchRecord]:
        """Launch the group at each of its assignments at once, and commit a record for each."""
        setup = self.attempt.header.setup
        nodes = [node for assignment in where for node in assignment.nodes]
        slots = {node: place(group.layout, self.machines[node]) for node in nodes}
        invocation = self._invocation(group, repeat)
        ranks = {node: _rank_prefixes(invocation, slots[node]) for node in nodes}

        self.nodes.lock_all(nodes)
        gpus = sorted({index for own in group.layout.gpus for index in own})
        owner = f"{self.attempt.owner}/{uuid.uuid4().hex}"
        self.nodes.ask("watch", nodes, owner=owner, gpus=gpus, processes=len(slots[nodes[0]]))
        started, clock = datetime.now(UTC).isoformat(), time.monotonic()
        endings = self._run(group, invocation, ranks)
        seconds = time.monotonic() - clock
        observations = from_data(list[Observations], self.nodes.ask("finish", nodes), "an agent")
        telemetry = dict(zip(nodes, observations, strict=True))

        records = []
        for assignment, ending in zip(where, endings, strict=True):
            planned = [slot for node in assignment.nodes for slot in slots[node]]
            metrics = setup.benchmarks[group.benchmark].metrics
            expected = Expectation(group, metrics, planned, invocation.library_folders)
            outcomes, observed = judge(ending, expected)
            seen = [telemetry[node] for node in assignment.nodes]
            record = LaunchRecord(
                repeat=repeat,
                started=started,
                seconds=seconds,
                command=invocation.command_line(ranks[assignment.nodes[0]][0]),
                environment=recorded_environment(),
                statuses=[ending.status],
                planned=planned,
                observed=[asdict(rank) for rank in observed],
                telemetry=seen,
                outcomes=[with_flags(each, contention_flags(planned), seen) for each in outcomes],
            )
            logs = {".out": ending.stdout} | ({".err": ending.stderr} if ending.stderr else {})
            self.attempt.run.commit(assignment, record, logs)
            records.append(record)
        return records

    def _invocation(self, group: Group, repeat: int) -> Invocation:
        setup = self.attempt.header.setup
        variables = setup.site.env | setup.study.variants[group.variant].env
        # By block, so that the variants under comparison get the same inputs.
        seed = int(digest_of([self.attempt.run.id, group.block, repeat]), 16)
        program, engine = self.attempt.programs[group.build], self.attempt.probed.engine
        return invocation_of(group, program, variables, setup.site, engine, seed)

    def _run(
        self, group: Group, invocation: Invocation, ranks: dict[int, list[list[str]]]
    ) -> list[Ending]:
        # In the run's folder, because every node must be able to read it.
        with tempfile.TemporaryDirectory(prefix=".launch-", dir=self.attempt.folder) as folder:
            script = Path(folder) / "rank.sh"
            script.write_text(invocation.script({node: own[0] for node, own in ranks.items()}))
            answers = self.nodes.ask(
                "launch", list(ranks), script=str(script), copies=1, time_limit=group.time_limit
            )
        return [Ending(**answer[0]) for answer in answers]


def _rank_prefixes(invocation: Invocation, slots: list[Slot]) -> list[list[str]]:
    node_gpus = list(dict.fromkeys(gpu for slot in slots for gpu in slot.gpus))
    return [invocation.for_rank(slot, node_gpus) for slot in slots]
