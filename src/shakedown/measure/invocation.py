"""The exact command of each rank of a launch."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from shakedown.build.program import Program
from shakedown.config.site import Site
from shakedown.environment.containers import Engine, bind
from shakedown.plan.model import Group
from shakedown.plan.placement import Slot

_PROGRAMS_INSIDE = "/shakedown/bin"
_DRIVER_INSIDE = "/.singularity.d/libs"
# A shell profile's settings would change the measurement unseen. Sites and variants may set them.
_CLEARED = (
    'unset LD_PRELOAD GOMP_CPU_AFFINITY NVIDIA_TF32_OVERRIDE "${!OMP_@}" "${!KMP_@}" '
    '"${!OPENBLAS_@}" "${!MKL_@}" "${!BLIS_@}" "${!CUBLAS_@}"'
)
# Inherited variables that bear on a result. No others are recorded, for they may hold secrets.
_RECORDED = re.compile(r"(CUDA|NCCL|UCX|OMPI_MCA|MPIR_CVAR|FI)_\w+")
_SECRET = re.compile(r"TOKEN|SECRET|PASSW|KEY|AUTH|CREDENTIAL")


@dataclass(frozen=True)
class Invocation:
    """What is the same for every rank."""

    variables: dict[str, str]
    command: list[str]
    library_folders: list[str] | None  # in a container, the only places that libraries may be in

    def for_rank(self, slot: Slot, node_gpus: list[str]) -> list[str]:
        """The variables and the pinning that go before the command."""
        variables = {"OMP_NUM_THREADS": str(slot.threads)}
        if slot.gpus:
            # A rank sees its neighbours' GPUs too, or it could not copy to them directly.
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(node_gpus)
            variables["SHAKEDOWN_GPUS"] = ",".join(str(node_gpus.index(gpu)) for gpu in slot.gpus)
        return [*_assignments(variables), "taskset", "--cpu-list", ",".join(map(str, slot.cpus))]

    def command_line(self, rank: list[str]) -> str:
        return shlex.join(["env", *_assignments(self.variables), *rank, *self.command])

    def script(self, ranks: Mapping[int, list[str]]) -> str:
        """Runs the rank that its first argument names."""
        lines = ["#!/usr/bin/env bash", _CLEARED, "case $1 in"]
        lines += [f"{rank}) placed=({shlex.join(words)}) ;;" for rank, words in ranks.items()]
        lines += ['*) echo "rank $1 is not in the plan" >&2; exit 1 ;;', "esac"]
        shared = shlex.join(["env", *_assignments(self.variables)])
        return "\n".join([*lines, f'exec {shared} "${{placed[@]}}" {shlex.join(self.command)}\n'])


def invocation_of(
    group: Group,
    program: Program,
    variables: dict[str, str],
    site: Site,
    engine: Engine | None,
    seed: int,
) -> Invocation:
    path = Path(program.path or "")
    arguments = ["--seed", str(seed), "--seconds", f"{group.seconds:g}"]
    arguments += ["--min-samples", str(group.min_samples)]
    arguments += [json.dumps(case.arguments, separators=(",", ":")) for case in group.cases]
    if not (program.image and engine):
        return Invocation(variables, [str(path), *arguments], None)
    binds = [bind(path.parent, _PROGRAMS_INSIDE), *site.container.binds]
    options = ["--nv"] if group.toolchain.device == "gpu" else []
    start = engine.exec_command(Path(program.image), binds, options)
    # The container resets these, unless they come this way.
    reset = {"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD"}
    passed = {_inside(engine, name) if name in reset else name: v for name, v in variables.items()}
    declared = [spec.split(":")[:2][-1] for spec in site.container.binds]
    folders = [f"/opt/{group.toolchain.environment}", _DRIVER_INSIDE, _PROGRAMS_INSIDE, *declared]
    return Invocation(passed, [*start, f"{_PROGRAMS_INSIDE}/{path.name}", *arguments], folders)


def recorded_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if _RECORDED.fullmatch(name) and not _SECRET.search(name.upper())
    }


def _inside(engine: Engine, name: str) -> str:
    return f"{'APPTAINER' if 'apptainer' in engine.version else 'SINGULARITY'}ENV_{name}"


def _assignments(variables: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in variables.items()]
