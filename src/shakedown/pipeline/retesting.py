"""Turns --retest into the nodes, links and cases to measure again, and says what they are."""

from dataclasses import replace
from pathlib import Path

from shakedown.config.setup import Setup
from shakedown.core.errors import InputError, ShakedownError, suggest
from shakedown.core.hostlists import abbreviated
from shakedown.core.messages import say
from shakedown.core.wording import counted, listing
from shakedown.machine.cluster import Cluster, Member
from shakedown.measure.journal import DATABASE
from shakedown.model import Retest
from shakedown.model.dataset import configuration_name
from shakedown.pipeline.earlier_options import named_nodes


class NothingToRetestError(ShakedownError):
    """--retest failed found all in order, which ends a command well."""

    exit_status = 0


def with_retest(
    setup: Setup, cluster: Cluster, outdir: Path, begun: Retest | None = None
) -> tuple[Setup, Cluster]:
    """The setup with its retest, and the cluster without the nodes that would spoil it.

    A resumed run goes on with what it had `begun`.
    """
    retest = begun or _chosen(setup, cluster, outdir)
    nodes = [name for name in cluster.nodes if name not in retest.avoided]
    options, what = setup.options, abbreviated(retest.hosts) or counted(len(retest.again), "case")
    say(
        f"Retesting {what} of {options.system} with the study {setup.study.name}, at size "
        f"{options.size}; all other results are kept"
    )
    if avoided := [name for name in cluster.nodes if name in retest.avoided]:
        say(f"Leaving out {abbreviated(avoided)}: still faulty or untested")
    most, excluded = min(cluster.most_nodes, len(nodes)), cluster.excluded + avoided
    cluster = replace(cluster, nodes=nodes, most_nodes=most, excluded=excluded)
    return replace(setup, retest=retest), cluster


def _chosen(setup: Setup, cluster: Cluster, outdir: Path) -> Retest:
    from shakedown.health.retests import Outstanding  # SciPy, which an agent should not wait for
    from shakedown.store.read import load_dataset

    system = configuration_name(setup.options.system or "", setup.labels)
    dataset = load_dataset(outdir / DATABASE).of_systems([system])
    if system not in dataset.attendance:
        raise InputError(f"--retest: {outdir} has no results of {system}")
    outstanding = Outstanding(dataset, system, cluster)
    if not (last := list(dataset.runs.values())[-1]).finished:
        say(f"Run {last.id} did not finish; -resume, and not --retest, keeps its launches")
    members = {member.host: member for member in cluster.members}
    named = [outstanding.node_called(name) for name in named_nodes(setup.options)]
    for name in (name for name in named if name not in members):
        raise InputError(f"--retest: there is no node '{name}'; {suggest(name, members)}")
    wanted = list(dict.fromkeys(named)) or outstanding.failed_nodes()
    hosts = [name for name in cluster.nodes if name in wanted]
    retest = outstanding.retest(hosts, all_failed=not named)
    absent = listing(_absence(members[name]) for name in wanted if name not in hosts)
    if absent and not (hosts or (retest.again and not named)):
        raise (InputError if named else ShakedownError)(f"--retest: {absent}")
    if absent:
        say(f"Not retested: {absent}")
    if others := outstanding.failed_studies() - {setup.study.name}:
        say(f"Cases of {listing(sorted(others))} failed too; retest those with --study")
    if not (hosts or retest.again):
        raise NothingToRetestError(f"Nothing of {system} failed or is untested, so nothing is run")
    return retest


def _absence(member: Member) -> str:
    if member.outage:
        return f"{member.host} is still {member.outage}"
    words = {
        "not-chosen": "outside the nodes that these options choose",
        "unlisted": "not among the cluster's nodes",
        "fewer-gpus": "short of GPUs",
        "held": "held by this job",
    }
    return f"{member.host} is {words.get(member.left_out or '', member.left_out)}"
