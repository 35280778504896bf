"""The exact command of each rank of a launch."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shakedown.build.program import PROFILER, Program
from shakedown.config.site import Site
from shakedown.machine import Machine
from shakedown.measure.nccl_files import nccl_binds
from shakedown.plan.compute_ports import port_variables
from shakedown.plan.placement import Slot
from shakedown.plan.types import Group
from shakedown.software.containers import Engine, bind
from shakedown.software.image_layout import PROGRAMS_INSIDE, prefix_inside

_DRIVER_INSIDE = "/.singularity.d/libs"
# These would reach taskset and Apptainer too, and the container would reset them.
_FOR_THE_PROGRAM_ALONE = ("PATH", "LD_LIBRARY_PATH", "LD_PRELOAD")
_MPIRUNS_RANK = "$(($1 + ${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-${PMIX_RANK:-0}}}))"


@dataclass(frozen=True)
class Invocation:
    """How the ranks of a launch are started, but for their placement."""

    variables: dict[str, str]
    command: list[str] | dict[int, list[str]]  # an external program's may differ, by rank
    library_folders: list[str] | None  # in a container, the only places that libraries may be in
    has_ranks: bool
    around: list[str] = field(default_factory=list)  # a container that holds the launcher too

    def for_node(self, slots: list[Slot], rails: int | None, machine: Machine) -> list[list[str]]:
        """The variables and the pinning that go before each local rank's command."""
        own_gpus = [gpu for slot in slots for gpu in slot.gpus]
        visible = list(dict.fromkeys(own_gpus))
        prefixes = []
        tuning = nccl_binds(machine, self.variables) if visible and not self.around else {}
        for rank, slot in enumerate(slots):
            variables = {"OMP_NUM_THREADS": str(slot.threads)}
            if slot.gpus:
                # A rank sees its neighbours' GPUs too, or it could not copy to them directly.
                variables["CUDA_VISIBLE_DEVICES"] = ",".join(visible)
                variables["SHAKEDOWN_GPUS"] = ",".join(str(visible.index(g)) for g in slot.gpus)
            if self.has_ranks and len(visible) < len(own_gpus):
                # NCCL refuses two ranks on one GPU, unless they seem to be on different hosts.
                variables["NCCL_HOSTID"] = f"{slot.host}-{rank}"
            variables |= port_variables(machine, slot.ports if self.has_ranks else [], rails)
            if slot.partners:
                variables["SHAKEDOWN_PAIRING"] = " ".join(map(str, [slot.seat, *slot.partners]))
            variables |= tuning
            own = {name: value for name, value in variables.items() if name not in self.variables}
            cpus = ",".join(map(str, slot.cpus))
            prefixes.append([*_assignments(own), "taskset", "--cpu-list", cpus])
        return prefixes

    def command_line(self, rank: int, prefix: list[str]) -> str:
        command = self.command[rank] if isinstance(self.command, dict) else self.command
        return shlex.join(["env", *_assignments(self.variables), *prefix, *command])

    def script(
        self,
        prefixes: Mapping[int, list[str]],
        preamble: list[str],
        sruns_nodes: Sequence[str] = (),
    ) -> str:
        """A script that runs the slot named by its first argument, plus this process's rank.

        Under srun that goes by the node's name, since Slurm may number ranks by their switch.
        """
        own = self.command if isinstance(self.command, dict) else {}
        common = self.command if isinstance(self.command, list) else own[min(own)]
        if any(command != common for command in own.values()):
            prefixes, common = {rank: words + own[rank] for rank, words in prefixes.items()}, []
        lines, slot = ["#!/usr/bin/env bash", *preamble], _MPIRUNS_RANK if self.has_ranks else "$1"
        if sruns_nodes:
            each = len(prefixes) // len(sruns_nodes)
            firsts = [f"{shlex.quote(n)}) first={i * each} ;;" for i, n in enumerate(sruns_nodes)]
            lines += ["case $SLURMD_NODENAME in", *firsts, f"*) first={len(prefixes)} ;;", "esac"]
            slot = "$(($1 + first + SLURM_LOCALID))"
        lines.append(f"case {slot} in")
        lines += [f"{rank}) placed=({shlex.join(words)}) ;;" for rank, words in prefixes.items()]
        lines += ['*) echo "error: this rank is not in the plan" >&2; exit 1 ;;', "esac"]
        shared = shlex.join(["env", *_assignments(self.variables)])
        return "\n".join([*lines, f'exec {shared} "${{placed[@]}}" {shlex.join(common)}\n'])


@dataclass(frozen=True)
class Setting:
    """The variables of the site, the MPI stack and the variant."""

    variables: dict[str, str]

    @property
    def early(self) -> dict[str, str]:
        return {n: v for n, v in self.variables.items() if n not in _FOR_THE_PROGRAM_ALONE}

    def late(self, *, in_container: bool) -> dict[str, str]:
        late = {n: v for n, v in self.variables.items() if n in _FOR_THE_PROGRAM_ALONE}
        if in_container and "LD_LIBRARY_PATH" in late:
            late["LD_LIBRARY_PATH"] += f":{_DRIVER_INSIDE}"
        return late


def library_folders(environment: str | None, site: Site) -> list[str]:
    """The only places that libraries may come from in one of our images."""
    bound = [spec.split(":")[:2][-1] for spec in site.container.binds]
    return [prefix_inside(environment or ""), _DRIVER_INSIDE, PROGRAMS_INSIDE, *bound]


def program_arguments(group: Group, seed: int) -> list[str]:
    arguments = ["--seed", str(seed), "--seconds", f"{group.seconds:g}"]
    arguments += ["--min-samples", str(group.min_samples), "--ranks", str(group.layout.ranks)]
    return arguments + [json.dumps(case.arguments, separators=(",", ":")) for case in group.cases]


def invocation_of(
    group: Group,
    program: Program,
    arguments: list[str],
    setting: Setting,
    site: Site,
    engine: Engine | None,
    *,
    profiled: bool,
) -> Invocation:
    path = Path(program.path or "")
    start: list[str] = []
    folders = None
    if program.image and engine:
        binds = [bind(path.parent, PROGRAMS_INSIDE), *site.container.binds]
        options = ["--nv"] if group.toolchain.device == "gpu" else []
        start = engine.exec_command(Path(program.image), binds, options)
        path = Path(PROGRAMS_INSIDE) / path.name
        folders = library_folders(group.toolchain.environment, site)
    late = setting.late(in_container=bool(start))
    if late or profiled:
        start += with_variables(late, path.parent, [PROFILER] if profiled else [])
    command = [*start, str(path), *arguments]
    return Invocation(setting.early, command, folders, bool(group.toolchain.mpi))


def with_variables(
    variables: Mapping[str, str], folder: Path, preloaded: Sequence[str]
) -> list[str]:
    """The words before a command that set these, and preload those libraries of the folder."""
    variables, start = dict(variables), []
    libraries = [str(folder / name) for name in preloaded]
    if preloaded and " " in str(folder):  # the loader splits LD_PRELOAD there, but not its path
        libraries = list(preloaded)
        search = 'LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$0" exec "$@"'
        start = ["/bin/sh", "-c", search, str(folder)]
        if "LD_LIBRARY_PATH" in variables:
            variables["LD_LIBRARY_PATH"] += f":{folder}"
    if libraries:
        variables["LD_PRELOAD"] = ":".join(filter(None, [*libraries, variables.get("LD_PRELOAD")]))
    return [*start, "/usr/bin/env", *_assignments(variables)]


def _assignments(variables: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in variables.items()]
