"""What Slurm offers this user, asked from the launch node."""

import bisect
import os
import re
import shutil
from collections import Counter
from dataclasses import dataclass, replace

from shakedown.cluster import Cluster
from shakedown.commands import output_of
from shakedown.config.cluster_settings import SlurmSettings
from shakedown.config.quantities import slurm_seconds
from shakedown.config.selection import Selection
from shakedown.config.slurm_request import request_options
from shakedown.errors import InputError, ShakedownError, suggest

_USABLE = re.compile(r"(idle|alloc|mix|comp|resv|plnd|maint)[~#%+-]?")
_TRIAL_SECONDS = 600


@dataclass(frozen=True)
class _Node:
    name: str
    partition: str
    is_default: bool
    state: str
    gpus: list[tuple[str, int]]  # by type, which may be empty
    features: set[str]
    time_limit: float | None

    def gpus_of(self, gpu_type: str | None) -> int:
        return sum(count for kind, count in self.gpus if gpu_type in (None, kind))


def survey_slurm(settings: SlurmSettings, selection: Selection) -> Cluster:
    if not shutil.which("sbatch"):
        raise InputError("-profile slurm needs Slurm's commands, and sbatch is not on PATH")
    members = _partition(_nodes(), _partition_name(settings))
    _check_gpu_type(settings.gpu_type, members)
    names = [node.name for node in members]
    selection.check_nodes(names)
    listed = [name for expression in settings.nodes for name in host_names(expression)]
    for name in set(listed) - set(names):
        raise InputError(f"slurm.nodes: the partition has no node '{name}'; {suggest(name, names)}")
    wanted = {name for name in listed or names if selection.keeps_node(name)}
    wanted &= _reserved(settings.reservation) or wanted
    usable = [node for node in members if node.name in wanted and _is_usable(node, settings)]
    counts = {node.name: node.gpus_of(settings.gpu_type) for node in usable}
    gpus = 0 if settings.gpu_request == "none" else settings.gpus_per_node or _usual_gpus(counts)
    chosen = [name for name, count in counts.items() if count >= gpus]
    if not chosen:
        raise InputError(
            f"no node of the partition '{members[0].partition}' is up and fits the site file"
        )
    limits = [limit for limit in (settings.time_limit, members[0].time_limit) if limit]
    cluster = Cluster(
        kind="slurm",
        nodes=chosen,
        most_nodes=min(len(chosen), settings.max_nodes or len(chosen)),
        excluded=[name for name in names if name not in wanted],
        time_limit=min(limits, default=None),
        gpus_per_node=gpus,
        name=f"{_cluster_name()}-{members[0].partition}",
    )
    return replace(cluster, most_nodes=_most_accepted(settings, cluster))


def host_names(expression: str) -> list[str]:
    return output_of(["scontrol", "show", "hostnames", expression], f"read {expression}").split()


def _cluster_name() -> str:
    configuration = output_of(["scontrol", "show", "config"], "read Slurm's configuration")
    named = re.search(r"^ClusterName\s*=\s*(\S+)", configuration, re.MULTILINE)
    return named[1] if named else "slurm"


def _nodes() -> list[_Node]:
    command = ["sinfo", "--noheader", "--Node", "--all", "--format=%N|%P|%t|%G|%f|%l"]
    nodes = []
    for line in output_of(command, "list Slurm's nodes").splitlines():
        try:
            name, partition, state, gres, features, limit = line.strip().split("|")
        except ValueError:
            raise ShakedownError(f"cannot list Slurm's nodes: sinfo printed '{line}'") from None
        counts = re.findall(r"\bgpu:(?:([^:,(]+):)?(\d{1,4})(?=[,(]|$)", gres)
        gpus = [(kind, int(count)) for kind, count in counts]
        seconds = slurm_seconds(limit)
        is_default, has = partition.endswith("*"), set(features.split(","))
        nodes.append(_Node(name, partition.rstrip("*"), is_default, state, gpus, has, seconds))
    return nodes


def _partition_name(settings: SlurmSettings) -> str | None:
    """sbatch obeys this variable rather than a job's script."""
    forced = os.environ.get("SBATCH_PARTITION")
    if forced and settings.partition not in (None, forced):
        raise InputError(
            f"slurm.partition: SBATCH_PARTITION would send the jobs to '{forced}'; unset it"
        )
    return forced or settings.partition


def _check_gpu_type(gpu_type: str | None, nodes: list[_Node]) -> None:
    """Otherwise the jobs would ask for no GPU, and every GPU case would be skipped."""
    kinds = {kind for node in nodes for kind, _ in node.gpus if kind}
    if gpu_type and gpu_type not in kinds:
        hint = suggest(gpu_type, kinds)
        raise InputError(f"slurm.gpu_type: the partition has no GPU of type '{gpu_type}'; {hint}")


def _partition(nodes: list[_Node], name: str | None) -> list[_Node]:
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


def _is_usable(node: _Node, settings: SlurmSettings) -> bool:
    if not _USABLE.fullmatch(node.state):
        return False
    if node.state.startswith(("resv", "maint")) and not settings.reservation:
        return False
    # Only the plain forms; for the others, sbatch says how many nodes it would grant.
    constraint = settings.constraint or ""
    if not constraint or set(constraint) & set("[(*") or {"&", "|"} <= set(constraint):
        return True
    return any(set(re.split("[&,]", choice)) <= node.features for choice in constraint.split("|"))


def _usual_gpus(by_node: dict[str, int]) -> int:
    counts = Counter(filter(None, by_node.values())).most_common(1)
    return counts[0][0] if counts else 0


def _most_accepted(settings: SlurmSettings, cluster: Cluster) -> int:
    """A job beyond a limit of the partition, the account or the QOS would wait for ever."""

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
        raise InputError(f"{reason}\nCheck the `slurm:` settings in the site file.")
    counts = range(1, cluster.most_nodes)
    return bisect.bisect_left(counts, True, key=lambda nodes: refusal(nodes) is not None)
