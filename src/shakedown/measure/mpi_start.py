"""Starting processes on a job's nodes: under Slurm, over a remote shell, or here."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from shakedown.build.external import site_modules
from shakedown.build.program import Program
from shakedown.config.cluster_settings import Launcher, Stack
from shakedown.config.site import Site
from shakedown.core.commands import output_if_any
from shakedown.core.errors import InputError
from shakedown.machine.cluster import Cluster
from shakedown.measure.inherited import without_other_mpi
from shakedown.measure.protocol import parse_output
from shakedown.plan.placement import Slot
from shakedown.plan.types import Group, Layout, Toolchain
from shakedown.probe.slurm_nodes import host_names
from shakedown.software.prefixes import with_modules

# Open MPI 5 speaks only PMIx, and our MPICH only PMI-2.
_UNDER_SLURM: dict[Stack, Launcher] = {"openmpi": "pmix", "mpich": "pmi2", "site": "mpirun"}
# Steps share the nodes with the agents, and do their own pinning.
_SRUN = ["srun", "--overlap", "--export=ALL", "--cpu-bind=none", "--kill-on-bad-exit=1"]


def job_nodes(cluster: Cluster, named: list[str]) -> list[str]:
    if cluster.kind != "slurm":
        return named or cluster.nodes
    if "SLURM_JOB_NODELIST" not in os.environ:
        raise InputError("this is not a Slurm job; use -profile slurm, not --scheduler slurm")
    return host_names(os.environ["SLURM_JOB_NODELIST"])


def on_host(host: str, command: list[str], site: Site) -> list[str]:
    return [*site.remote_shell, host, shlex.join(command)]


def on_node(node: str, command: list[str], cluster: Cluster, site: Site) -> list[str]:
    """The command as one process on a node of the job, with no sign of Slurm."""
    if cluster.kind == "hosts":
        return on_host(node, command, site)
    step = ["--nodes=1", "--ntasks=1", "--ntasks-per-node=1", f"--nodelist={node}", "--mpi=none"]
    # Or an image's mpirun would look for srun, which the image lacks.
    alone = ["bash", "-c", 'unset "${!SLURM_@}"; exec "$@"', "alone", *command]
    return [*_SRUN, *step, *alone] if cluster.kind == "slurm" else alone


def as_own_job(nodes: list[str], hostfile: str) -> dict[str, str]:
    """Slurm's variables as in a job of just these nodes, for a program with its own launcher."""
    counts = ("JOB_NUM_NODES", "NNODES", "STEP_NUM_NODES", "NTASKS", "NPROCS", "STEP_NUM_TASKS")
    values = {
        **dict.fromkeys(counts, str(len(nodes))),
        **dict.fromkeys(["JOB_NODELIST", "NODELIST", "STEP_NODELIST"], ",".join(nodes)),
        **dict.fromkeys(["TASKS_PER_NODE", "STEP_TASKS_PER_NODE"], f"1(x{len(nodes)})"),
        **dict.fromkeys(["PROCID", "NODEID"], "0"),
        "HOSTFILE": hostfile,  # the only one by which srun chooses nodes
    }
    return {f"SLURM_{name}": value for name, value in values.items()}


def agent_commands(
    cluster: Cluster, site: Site, nodes: list[str], agent: list[str]
) -> list[list[str]]:
    """The commands that start the agents. Their last argument is for `agent_position`."""
    if cluster.kind == "slurm":
        count = len(nodes)
        step = [f"--nodes={count}", f"--ntasks={count}", "--ntasks-per-node=1", "--mpi=none"]
        step.append(f"--nodelist={','.join(nodes)}")
        return [[*_SRUN, *step, "--input=all", *agent, ",".join(nodes)]]
    if cluster.kind == "hosts":
        return [on_host(name, [*agent, str(n)], site) for n, name in enumerate(nodes)]
    return [[*agent, "0"]]


def agent_position(cluster: Cluster, argument: str) -> int:
    """Its node's place in the job. By name under Slurm, which may number nodes by their switch."""
    if cluster.kind == "slurm":
        return argument.split(",").index(os.environ["SLURMD_NODENAME"])
    return int(argument)


def default_launcher(stack: Stack, cluster: Cluster) -> Launcher:
    """The stack's own plugin of srun, or mpirun where Slurm lacks that."""
    plugin = _UNDER_SLURM[stack]
    return plugin if plugin in (cluster.mpi_plugins or [plugin]) else "mpirun"


def launcher_of(toolchain: Toolchain, cluster: Cluster, site: Site) -> Launcher:
    stack, supplied = toolchain.mpi or "site", toolchain.supplied
    if cluster.kind != "slurm":
        return "mpirun"
    if supplied and (supplied.launcher or supplied.in_container):
        # An image has an MPI of its own, which the host's mpirun need not match.
        return supplied.launcher or default_launcher("openmpi", cluster)
    return site.mpi.of(stack).launcher or default_launcher(stack, cluster)


@dataclass(frozen=True)
class MpiStart:
    """How one stack's ranks are started."""

    launcher: Launcher
    mpirun: str
    is_hydra: bool  # MPICH's mpirun, and those of its descendants
    remote_shell: list[str] | None
    environment: dict[str, str]
    in_image: bool = False  # a site's image has the mpirun, which starts the ranks of one node

    def command(self, layout: Layout, nodes: list[str] | None, scratch: Path) -> list[str]:
        """The launcher's words. Ranks fill one node after another; `nodes` None is this one."""
        per_node = layout.ranks // layout.nodes
        if self.launcher != "mpirun":
            shape = [f"--nodes={layout.nodes}", f"--ntasks={layout.ranks}"]
            shape += [f"--ntasks-per-node={per_node}", f"--nodelist={','.join(nodes or [])}"]
            plugin = [] if self.launcher == "srun" else [f"--mpi={self.launcher}"]
            return [*_SRUN, *shape, "--distribution=block", "--overcommit", *plugin]
        shell = self._remote_shell_program(scratch)
        if self.is_hydra:
            command = [self.mpirun, "-n", str(layout.ranks), "-ppn", str(per_node)]
            command += ["-hosts", ",".join(nodes)] if nodes else ["-launcher", "fork"]
            return command + (["-launcher", "ssh", "-launcher-exec", shell] if shell else [])
        command = [self.mpirun, "-n", str(layout.ranks), "--bind-to", "none"]
        command += ["--map-by", f"ppr:{per_node}:node:oversubscribe", "--rank-by", "slot"]
        command += ["--host", ",".join(f"{name}:{per_node}" for name in nodes or ["localhost"])]
        command += ["--allow-run-as-root"] if os.geteuid() == 0 else []
        return command + (["--mca", "plm_rsh_agent", shell] if shell else [])

    def _remote_shell_program(self, scratch: Path) -> str | None:
        """A script for the remote shell, as launchers take a program and no options."""
        if self.remote_shell is None:
            return None
        program = scratch / "remote-shell"
        # Hydra puts ssh's -x first, whatever the program is.
        lines = ['[ "$1" = -x ] && shift', f'exec {shlex.join(self.remote_shell)} "$@"']
        program.write_text("\n".join(["#!/bin/sh", *lines, ""]))
        program.chmod(0o755)
        return str(program)


def in_rank_order(slots: list[Slot], output: str) -> list[Slot]:
    """The slots, with their nodes in the order that the ranks report. srun chooses that."""
    try:
        ranks = sorted(parse_output(output).ranks, key=lambda rank: rank.rank)
    except (InputError, ValueError):  # the verdict will say so
        return slots
    places = {host: n for n, host in enumerate(dict.fromkeys(rank.host for rank in ranks))}
    if places.keys() != {slot.host for slot in slots}:
        return slots
    return sorted(slots, key=lambda slot: places[slot.host])


def mpi_start(
    group: Group, program: Program, cluster: Cluster, site: Site, base: dict[str, str]
) -> MpiStart:
    toolchain, stack = group.toolchain, group.toolchain.mpi or "site"
    modules = site_modules(toolchain, site) if stack == "site" else site.mpi.of(stack).modules
    if toolchain.environment or program.image:
        # By default PMIx has its ranks use Slurm's TmpFS, which a container may not see.
        base = without_other_mpi(base) | ({"SLURM_PMIX_TMPDIR": "/tmp"} if program.image else {})
    environment = with_modules(modules, base)
    launcher = launcher_of(toolchain, cluster, site)
    if launcher == "mpirun" and program.own_mpirun and group.layout.nodes == 1:
        is_hydra = "Open" not in program.own_mpirun
        return MpiStart(launcher, "mpirun", is_hydra, None, environment, in_image=True)
    # For a container too: the prefix has the same MPI, and its mpirun can reach the other nodes.
    mpirun = f"{program.prefix}/bin/mpirun" if program.prefix else "mpirun"
    is_hydra = stack == "mpich"
    if stack == "site" and launcher == "mpirun":
        is_hydra = "Open" not in (output_if_any([mpirun, "--version"], env=environment) or "Open")
    remote_shell = site.remote_shell if cluster.kind == "hosts" else None
    return MpiStart(launcher, mpirun, is_hydra, remote_shell, environment)
