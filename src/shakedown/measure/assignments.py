"""Puts a job's groups on its nodes, fingerprints each, and says how those depart from the plan."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace

from shakedown.build.program import Program
from shakedown.config.setup import Setup
from shakedown.core.files import digest_of
from shakedown.core.wording import listing, size
from shakedown.machine import Machine
from shakedown.measure.records import Assignment
from shakedown.model import Params, Status
from shakedown.plan.communication import Communication, FabricDownError, communication_for
from shakedown.plan.jobs import blocks_of
from shakedown.plan.placement import on_the_rails, place
from shakedown.plan.sizing import UnsuitableError
from shakedown.plan.types import Group

_MEMORY_MARGIN = 0.9  # like nodes differ a little, and sizes leave more room than this
_WHOLE_NODE = 0.75  # of its cores; a site may keep a few for the system


def definition_of(group: Group, setup: Setup) -> str:
    """A digest of all in the study and the site that changes what the group's launches do."""
    # More repeats or a longer time limit add to the launches that are done, and void none.
    measured = asdict(replace(group, repeats=0, time_limit=0.0, launch_seconds=0.0))
    for name in ("any_nodes", "on", "stagger", "timings", "layer", "max_repeats"):
        del measured[name]  # it changes no node's work
    variant = asdict(setup.study.variants[group.variant])
    del variant["title"]
    site = setup.site
    mpi = asdict(site.mpi) if group.toolchain.mpi else None
    if mpi and not site.mpi.ports:
        del mpi["ports"]  # so that the fingerprints in stored runs still match
    return digest_of([measured, variant, site.env, site.container.binds, site.modules, mpi])


def communication_of(group: Group, machine: Machine, setup: Setup) -> Communication:
    variant = setup.study.variants[group.variant]
    first = group.cases[0].params if group.cases else {}  # a preflight has none
    parallel = setup.benchmarks[group.benchmark].parallel_in(first)
    return communication_for(
        variant, parallel, group.toolchain, group.layout, machine, setup.site.mpi
    )


def assign(
    groups: list[Group],
    machines: list[Machine],
    programs: Mapping[str, Program],
    setup: Setup,
    planned: Machine,
) -> Iterator[Assignment]:
    """Each group on its nodes among `machines`. The plan was made for the node `planned`."""
    hardware = [machine.fingerprint() for machine in machines]
    for block in blocks_of(groups):
        # Variants are compared launch by launch, so a change to one starts them all again.
        definitions = {group.id: definition_of(group, setup) for group in block}
        built = [programs[group.build] for group in block]
        software = [definitions, [[asdict(each.info), each.inputs] for each in built]]
        for group in block:
            able = on_the_rails(group.layout, machines) if group.layout.pairing else []
            every = able if len(able) > 1 else range(len(machines))
            each_node = group.layout.each_node
            for nodes in [[n] for n in every] if each_node else [list(every[: group.layout.nodes])]:
                used = [machines[node] for node in nodes]
                assignment = Assignment(
                    group.id, definitions[group.id], nodes, [machine.host for machine in used]
                )
                if refusal := _refusal(group, programs[group.build], used, setup, planned):
                    yield replace(assignment, status=refusal[0], reason=refusal[1])
                    continue
                gpus = {g for each in used for s in place(group.layout, each) for g in s.gpus}
                yield replace(
                    assignment,
                    fingerprint=digest_of([software, [hardware[node] for node in nodes]]),
                    gpu_uuid=gpus.pop() if len(gpus) == 1 else None,
                    resolved=real_counts(group, planned, used),
                    flags=departure_flags(group, planned, used),
                )


def _refusal(
    group: Group, program: Program, used: list[Machine], setup: Setup, planned: Machine
) -> tuple[Status, str] | None:
    """Why the group cannot be launched on these nodes."""
    if program.problem:
        return "failed", program.problem
    if group.layout.rails and len(able := on_the_rails(group.layout, used)) < len(used):
        hosts = listing(machine.host for at, machine in enumerate(used) if at not in able)
        return "failed", f"cannot test the ports: one is down, or lacks its GPU, on {hosts}"
    for machine in used:
        if problem := withheld(planned, machine):
            return "invalid", f"on {machine.host}, {problem}"
        if setup.options.scheduler == "slurm" and (problem := lost_gpus(group, planned, machine)):
            return "failed", f"on {machine.host}, {problem}"
        try:
            place(group.layout, machine)
            communication_of(group, machine, setup)
            if lacking := sorted(set(program.cpu_features) - set(machine.cpu.features)):
                raise UnsuitableError(
                    f"the build is for {program.info.target}, and this CPU lacks {lacking[0]}; "
                    "measure each kind of node in a run of its own, or set cpu_target"
                )
        except UnsuitableError as why:
            status: Status = "failed" if isinstance(why, FabricDownError) else "skipped"
            return status, f"on {machine.host}, {why}"
    return None


def withheld(planned: Machine, found: Machine) -> str | None:
    """What the node has, and the plan counts on, and this job was not given."""
    cores, wanted = len(found.usable_cores), len(planned.usable_cores)
    if cores < min(wanted, len(found.cpu.cores)):
        return f"the job was given {cores} of the {wanted} cores that the plan counts on"
    memory, needed = found.usable_memory_bytes or 0, planned.usable_memory_bytes or 0
    if memory < _MEMORY_MARGIN * needed <= (found.memory_bytes or 0):
        return (
            f"the job was given {size(memory, binary=True)} of the {size(needed, binary=True)} "
            "of memory that the plan counts on"
        )
    return None


def lost_gpus(group: Group, planned: Machine, found: Machine) -> str | None:
    """Why this node cannot serve the group: it lacks a GPU that every job asks for."""
    needed = {index for own in group.layout.gpus for index in own}
    if needed <= {gpu.index for gpu in found.gpus}:
        return None
    cause = f": {found.gpu_problem}" if found.gpu_problem else ""
    return f"the job sees {len(found.gpus)} of the plan's {len(planned.gpus)} GPUs{cause}"


def real_counts(group: Group, planned: Machine, used: list[Machine]) -> Params:
    """The nodes, ranks and threads that the group gets here, where the plan has others."""
    counts: Params = {}
    if len(used) < group.layout.nodes:
        layout = on_nodes(group, len(used)).layout
        counts |= {"nodes": layout.nodes, "ranks": layout.ranks}
        counts |= {"gpus": layout.nodes * sum(map(len, layout.gpus))} if layout.gpus else {}
    if group.toolchain.device == "cpu":
        threads = sorted({place(group.layout, machine)[0].threads for machine in used})
        if threads != [place(group.layout, planned)[0].threads]:
            counts["threads"] = threads[0] if len(threads) == 1 else " or ".join(map(str, threads))
    return counts


def on_nodes(group: Group, count: int) -> Group:
    """The group, as it is launched in a job of that many nodes."""
    return replace(group, layout=replace(group.layout, nodes=min(count, group.layout.nodes)))


def departure_flags(group: Group, planned: Machine, used: list[Machine]) -> list[str]:
    """The flags of a case that asks for all of a node, and on these nodes gets something else."""
    asks_all = {name for case in group.cases for name, v in case.params.items() if v == "all"}
    on_cpu, flags = group.toolchain.device == "cpu", []
    if on_cpu and (asks_all & {"ranks", "copies"} or group.layout.threads is None):
        if any(len(m.usable_cores) < _WHOLE_NODE * len(m.cpu.cores) for m in used):
            flags.append("confined")
        if any(len(m.usable_cores) != len(planned.usable_cores) for m in used):
            flags.append("off-plan")
    elif asks_all & {"gpus", "copies"} and any(len(m.gpus) != len(planned.gpus) for m in used):
        flags.append("off-plan")
    return flags
