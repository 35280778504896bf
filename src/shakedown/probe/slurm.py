"""What Slurm offers this user, asked from the launch node."""

import bisect
import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from shakedown.config.cluster_settings import SlurmSettings
from shakedown.config.sbatch_options import NAMED_OPTIONS, request_options
from shakedown.config.selection import Selection
from shakedown.core.commands import output_if_any, output_of
from shakedown.core.errors import InputError, ShakedownError, suggest
from shakedown.core.messages import say
from shakedown.core.wording import duration, listing
from shakedown.machine.cluster import Cluster, LeftOut, Member
from shakedown.probe.slurm_limits import JobLimits, job_limits
from shakedown.probe.slurm_nodes import SlurmNode, host_names, list_nodes

_TRIAL_SECONDS = 600

Tell = Callable[[str], None]


def survey_slurm(
    settings: SlurmSettings, selection: Selection, tell: Tell = say, declared: Iterable[str] = ()
) -> Cluster:
    """The nodes that a run may use, and a job's limits. It tells what narrows them.

    `declared` are the nodes of the site's inventory.
    """
    if not shutil.which("sbatch"):
        raise InputError("-profile slurm needs Slurm's commands, and sbatch is not on PATH")
    settings = with_sbatch_variables(settings)
    listed_nodes = list_nodes()
    members = _partition(listed_nodes, settings.partition)
    _check_gpu_type(settings.gpu_type, members)
    wanted = _wanted(members, settings, selection)
    asked = [n for n in members if n.name in wanted and _meets(n, settings.constraint or "")]
    left_out, gpus = _unavailable(asked, settings, tell, only_idle=selection.only.idle)
    chosen = [node for node in asked if node.name not in left_out]
    if not chosen:
        state = "idle" if selection.only.idle else "up"
        raise InputError(
            f"no node of the partition '{members[0].partition}' is {state} and fits the site file"
        )
    wanted -= {name for name, why in left_out.items() if why == "busy"}
    left_out |= dict.fromkeys({n.name for n in members} - {n.name for n in asked}, "not-chosen")
    roll = [node.as_member(left_out.get(node.name)) for node in members]
    known = {node.name for node in listed_nodes}
    roll += [Member(name, "unlisted") for name in declared if name not in known]
    configuration = slurm_configuration()
    name = configuration.get("ClusterName", "slurm")
    limits = [limit for limit in (settings.time_limit, members[0].time_limit) if limit]
    cluster = Cluster(
        kind="slurm",
        nodes=[node.name for node in chosen],
        most_nodes=min(len(chosen), settings.max_nodes or len(chosen)),
        excluded=[node.name for node in members if node.name not in wanted],
        time_limit=min(limits, default=None),
        gpus_per_node=gpus,
        name=f"{name}-{members[0].partition}",
        unasked_gpus=0 if gpus else min(node.gpus_of(None) for node in chosen),
        mpi_plugins=_mpi_plugins(),
        members=roll,
        max_steps=int(configuration.get("MaxStepCount", 0)) or None,
    )
    if re.search("limits|safe", configuration.get("AccountingStorageEnforce", "")):
        found = job_limits(settings, name, members[0].partition, _counted_resources(chosen[0]))
        cluster = _within(cluster, found, tell)
    return replace(cluster, most_nodes=_most_accepted(settings, cluster))


def slurm_configuration() -> dict[str, str]:
    shown = output_of(["scontrol", "show", "config"], "read Slurm's configuration")
    return dict(re.findall(r"^(\w+) *= *(\S.*?) *$", shown, re.MULTILINE))


def with_sbatch_variables(settings: SlurmSettings) -> SlurmSettings:
    """The settings that jobs really get: sbatch obeys SBATCH_* rather than a job's script."""
    forced = {}
    for name in NAMED_OPTIONS:
        variable = f"SBATCH_{name.upper()}"
        if value := os.environ.get(variable):
            if getattr(settings, name) not in (None, value):
                raise InputError(
                    f"slurm.{name}: {variable} would give the jobs '{value}' instead; unset it"
                )
            forced[name] = value
    return replace(settings, **forced)  # type: ignore[arg-type]


def enclosing_job() -> tuple[str, list[str]] | None:
    """The running job that this command was started from, and its nodes."""
    if not (job := os.environ.get("SLURM_JOB_ID", "")).isdigit():
        return None
    nodes = output_if_any(["squeue", "--noheader", "--states=R", f"--jobs={job}", "--format=%N"])
    return (job, host_names(nodes)) if nodes else None


def _wanted(members: list[SlurmNode], settings: SlurmSettings, selection: Selection) -> set[str]:
    names = [node.name for node in members]
    selection.check_nodes(names)
    named = [name for expression in settings.nodes for name in host_names(expression)]
    for name in set(named) - set(names):
        raise InputError(f"slurm.nodes: the partition has no node '{name}'; {suggest(name, names)}")
    wanted = {name for name in named or names if selection.keeps_node(name)}
    return wanted & (_reserved(settings.reservation) or wanted)


def _unavailable(
    nodes: list[SlurmNode], settings: SlurmSettings, tell: Tell, *, only_idle: bool
) -> tuple[dict[str, LeftOut], int]:
    """The nodes that no job could get, and the GPUs to ask for on each of the others."""
    job, held = enclosing_job() or ("", [])
    left_out: dict[tuple[LeftOut, str], list[str]] = defaultdict(list)
    counts = {}
    for node in nodes:
        if node.outage:
            left_out["outage", node.outage].append(node.name)
        elif node.is_reserved and not settings.reservation:
            why = "in a reservation, which slurm.reservation can name"
            left_out["reserved", why].append(node.name)
        elif node.name in held:
            left_out["held", f"held by job {job}, from which this was started"].append(node.name)
        elif only_idle and (node.has_jobs or node.is_rebooting):
            left_out["busy", "busy; --retest failed measures such nodes later"].append(node.name)
        else:
            counts[node.name] = node.gpus_of(settings.gpu_type)
    gpus = 0 if settings.gpu_request == "none" else settings.gpus_per_node or _usual_gpus(counts)
    for name, count in counts.items():
        if count < gpus:
            why = f"Slurm lists {count} of the {gpus} GPUs that a job asks for"
            left_out["fewer-gpus", why].append(name)
    for (_, why), names in left_out.items():
        tell(f"Leaving out {listing(names)}: {why}")
    return {name: kind for (kind, _), names in left_out.items() for name in names}, gpus


def _check_gpu_type(gpu_type: str | None, nodes: list[SlurmNode]) -> None:
    """Refuse a GPU type that no node has, or every GPU case would be skipped."""
    kinds = {kind for node in nodes for kind, _ in node.gpus if kind}
    if gpu_type and gpu_type not in kinds:
        hint = suggest(gpu_type, kinds)
        raise InputError(f"slurm.gpu_type: the partition has no GPU of type '{gpu_type}'; {hint}")


def _partition(nodes: list[SlurmNode], name: str | None) -> list[SlurmNode]:
    members = [node for node in nodes if (node.partition == name if name else node.is_default)]
    if not members:
        problem = f"there is no partition '{name}'" if name else "Slurm has no default partition"
        raise InputError(
            f"slurm.partition: {problem}; {suggest(name, {n.partition for n in nodes})}"
        )
    return members


def _reserved(reservation: str | None) -> set[str]:
    if reservation is None:
        return set()
    try:
        shown = output_of(["scontrol", "show", "reservation", reservation], "find the reservation")
    except ShakedownError as error:
        raise InputError(f"slurm.reservation: {error}") from None
    nodes = re.search(r"\bNodes=(\S+)", shown)
    return set(host_names(nodes[1])) if nodes else set()


def _meets(node: SlurmNode, constraint: str) -> bool:
    # Only the plain forms; for the others, sbatch says how many nodes it would grant.
    if not constraint or set(constraint) & set("[(*") or {"&", "|"} <= set(constraint):
        return True
    return any(set(re.split("[&,]", choice)) <= node.features for choice in constraint.split("|"))


def _usual_gpus(by_node: dict[str, int]) -> int:
    counts = Counter(filter(None, by_node.values())).most_common(1)
    return counts[0][0] if counts else 0


def _mpi_plugins() -> list[str] | None:
    """The plugins by which srun can start ranks, or None if it does not say."""
    # Some versions print the list as an error, and a plugin that cannot load is named in one.
    said = output_if_any(["sh", "-c", "srun --mpi=list 2>&1"]) or ""
    names = re.findall(r"^(?:srun: |\t)(\w+)$", said, re.MULTILINE)
    broken = "pmix" if re.search(r"error:.*pmix", said, re.IGNORECASE) else None
    return sorted({name.partition("_v")[0] for name in names} - {broken}) or None


def _counted_resources(node: SlurmNode) -> dict[str, float]:
    """What the accounting counts for one node of a job that has it whole."""
    resources = {"node": 1.0, "cpu": node.cpus, "mem": node.memory_bytes}
    resources |= {f"gres/gpu:{kind}": count for kind, count in node.gpus if kind}
    return resources | {"gres/gpu": node.gpus_of(None)}


def _within(cluster: Cluster, limits: JobLimits, tell: Tell) -> Cluster:
    if (wall := limits.seconds) and wall.amount < (cluster.time_limit or float("inf")):
        tell(f"A job may take {duration(wall.amount)}, by {wall.source}")
        cluster = replace(cluster, time_limit=wall.amount)
    if (nodes := limits.nodes) and nodes.amount < cluster.most_nodes:
        if nodes.amount < 1:
            raise InputError(
                f"a job needs whole nodes, and {nodes.source} allows not even one; "
                "choose another slurm.qos or --account"
            )
        most = int(nodes.amount)
        tell(f"A job may have {most} of the {len(cluster.nodes)} nodes, by {nodes.source}")
        cluster = replace(cluster, most_nodes=most)
    return cluster


def _most_accepted(settings: SlurmSettings, cluster: Cluster) -> int:
    """The largest job that the partition and the site's submit filter let in."""

    def refusal(nodes: int) -> str | None:
        options = request_options(settings, cluster, nodes, _TRIAL_SECONDS)
        try:
            output_of(["sbatch", "--test-only", *options, "--wrap=true"], "submit a job")
        except ShakedownError as error:
            return str(error)
        return None

    if refusal(cluster.most_nodes) is None:
        return cluster.most_nodes
    if reason := refusal(1):
        raise InputError(
            f"{reason}\nCheck --partition and --account, or the site file's `slurm:` settings."
        )
    counts = range(1, cluster.most_nodes)
    return bisect.bisect_left(counts, True, key=lambda nodes: refusal(nodes) is not None)
