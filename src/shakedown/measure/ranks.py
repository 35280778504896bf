"""Runs an invocation's ranks on a job's nodes, through their launcher or their agents."""

import resource
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from shakedown.machine import Machine
from shakedown.measure.agent_client import Nodes
from shakedown.measure.inherited import rank_preamble
from shakedown.measure.journal import Attempt
from shakedown.measure.mpi_start import MpiStart, mpi_start, on_node
from shakedown.measure.processes import OWNER, ProcessResult, run_together
from shakedown.measure.rank_script import Invocation
from shakedown.plan.placement import Slot
from shakedown.plan.types import Group
from shakedown.software.containers import engine_environment
from shakedown.software.image_layout import WORK_INSIDE

_SPARE_FILES = 256
_LEAST_STAGGER = 0.01  # or hundreds of sruns would ask Slurm's controller at the same moment


@dataclass(frozen=True)
class Ran:
    """The processes at one place: one for each copy."""

    command: str
    results: list[ProcessResult]
    script: str | None = None
    library_folders: list[str] | None = None


def rank_prefixes(
    invocation: Invocation,
    slots: dict[int, list[Slot]],
    machines: list[Machine],
    copies: int,
    rails: int | None,
) -> dict[int, list[str]]:
    """What goes before each rank's command. A copy sees only its own GPUs, because external
    programs take the first ones that they see."""
    prefixes: dict[int, list[str]] = {}
    for node, own in slots.items():
        each = len(own) // copies
        for first in range(0, len(own), each):
            of_copy = invocation.for_node(own[first : first + each], rails, machines[node])
            prefixes.update(enumerate(of_copy, node * len(own) + first))
    return prefixes


def _most_launchers() -> int:
    """How many can run at once, since we hold two files open for each."""
    return max(1, (resource.getrlimit(resource.RLIMIT_NOFILE)[0] - _SPARE_FILES) // 2)


@dataclass
class Runner:
    attempt: Attempt
    nodes: Nodes
    machines: list[Machine]
    _starts: dict[tuple[str, bool], MpiStart] = field(default_factory=dict)

    def start_of(self, group: Group) -> MpiStart:
        key = group.build, group.layout.nodes > 1
        if key not in self._starts:
            header, program = self.attempt.header, self.attempt.programs[group.build]
            self._starts[key] = mpi_start(
                group, program, header.cluster, header.setup.site, engine_environment()
            )
        return self._starts[key]

    def preamble(self, group: Group, *, in_image: bool = False) -> list[str]:
        """The first lines of a script that starts this group's program."""
        has_image = bool(self.attempt.programs[group.build].image)
        return rank_preamble(
            own_mpi=bool(group.toolchain.environment), in_container=has_image and not in_image
        )

    def alone(self, group: Group, node: int, script: Path) -> ProcessResult:
        arguments = {"script": str(script), "copies": 1, "time_limit": group.time_limit}
        [[result]] = self.nodes.ask("launch", [node], **arguments)
        return ProcessResult(**result)

    def run(
        self, group: Group, invocation: Invocation, slots: dict[int, list[Slot]], scratch: Path
    ) -> list[Ran]:
        """Run at every place at once. `slots` has the nodes of one place after another."""
        layout, header = group.layout, self.attempt.header
        rails = header.setup.study.variants[group.variant].rails
        prefixes = rank_prefixes(invocation, slots, self.machines, layout.copies, rails)
        script, folders = scratch / "rank.sh", invocation.library_folders
        if not invocation.has_ranks:
            script.write_text(invocation.script(prefixes, self.preamble(group)))
            delays = {str(node): n * group.stagger for n, node in enumerate(slots) if group.stagger}
            arguments = {"script": str(script), "copies": layout.copies, "delays": delays}
            answers = self.nodes.ask("launch", slots, time_limit=group.time_limit, **arguments)
            firsts = (node * layout.copies for node in slots)
            return [
                Ran(
                    invocation.command_line(first, prefixes[first]),
                    [ProcessResult(**each) for each in results],
                    library_folders=folders,
                )
                for first, results in zip(firsts, answers, strict=True)
            ]
        owned = self.start_of(group).environment | {OWNER: invocation.variables[OWNER]}
        ran = []
        nodes, most = list(slots), _most_launchers()
        places = [nodes[at : at + layout.nodes] for at in range(0, len(nodes), layout.nodes)]
        for at in range(0, len(places), most):
            starts = [
                self._launchers(group, invocation, place, prefixes, scratch)
                for place in places[at : at + most]
            ]
            commands = [command for own, _ in starts for command in own]
            stagger = max(group.stagger, _LEAST_STAGGER)
            waits = [n * stagger for n, (own, _) in enumerate(starts) for _ in own]
            results = iter(run_together(commands, owned, group.time_limit, waits))
            ran += [replace(one, results=[next(results) for _ in own]) for own, one in starts]
        return ran

    def _launchers(
        self,
        group: Group,
        invocation: Invocation,
        place: list[int],
        prefixes: dict[int, list[str]],
        scratch: Path,
    ) -> tuple[list[list[str]], Ran]:
        """The command of each copy on these nodes, and their record without its results."""
        layout, header = group.layout, self.attempt.header
        start, names = self.start_of(group), [self.nodes.names[node] for node in place]
        script, count = scratch / f"rank-{place[0]}.sh", layout.ranks_per_node
        # Slots are numbered through the job, and this place's ranks from zero.
        numbers = dict(enumerate(node * count + rank for node in place for rank in range(count)))
        prefixes = {rank: prefixes[slot] for rank, slot in numbers.items()}
        if isinstance(own := invocation.command, dict):
            invocation = replace(invocation, command={r: own[slot] for r, slot in numbers.items()})
        # Within an image, its own settings are the right ones.
        preamble = self.preamble(group, in_image=start.in_image)
        sruns_nodes = [] if start.launcher == "mpirun" else names
        script.write_text(invocation.script(prefixes, preamble, sruns_nodes))
        is_here = header.cluster.kind == "local" or start.in_image
        launcher = invocation.around + start.command(layout, None if is_here else names, scratch)
        seen_as = f"{WORK_INSIDE}/{script.name}" if start.in_image else str(script)
        offsets = range(0, len(prefixes), layout.ranks)
        # Through env, so that a launcher that is missing fails this launch alone.
        commands = [["env", *launcher, "bash", seen_as, str(offset)] for offset in offsets]
        if start.in_image:
            commands = [
                on_node(names[0], own, header.cluster, header.setup.site) for own in commands
            ]
        first = f"{shlex.join(launcher)} {invocation.command_line(0, prefixes[0])}"
        return commands, Ran(first, [], script.read_text(), invocation.library_folders)
