"""Before a job's long cases: two ranks through the real launcher and container, or a small run."""

from dataclasses import replace

from shakedown.config.study import DEFAULT_VARIANT
from shakedown.core.messages import say
from shakedown.measure.launch import Launched, Launcher
from shakedown.measure.records import Outcome
from shakedown.plan.types import Group, Layout

_TIME_LIMIT = 120
_SMALL_RUN_LIMIT = 600
_SECOND_TRIES = 4
# What the output or the verdict says, and the likely fix. The first that matches is given.
_FIXES = [
    (
        ("processes ran in jobs of",),
        "the launcher does not speak this MPI's start-up protocol. Set {key} in the "
        "site file: pmix for Open MPI, pmi2 for MPICH, or mpirun",
    ),
    (
        ("fell back to TCP",),
        "check that `ibv_devinfo` works on the nodes and that `ulimit -l` is unlimited. If the "
        "adapter needs the site's own libraries, list them under container.binds, or use the "
        "variant site-mpi. If TCP is what you want, set mpi.allow_tcp",
    ),
    (
        ("Invalid MPI type", "specified plugin name", "cannot load", "Couldn't load"),
        "this Slurm lacks the {launcher} plugin (see `srun --mpi=list`). Set "
        "{key} to mpirun in the site file",
    ),
    (
        ("not from the image",),
        "list that library's folder under container.binds, or remove what preloads it",
    ),
    (
        ("PMI", "pmi"),
        "the MPI and the launcher do not agree on PMI. Try another {key}: pmix, pmi2 or mpirun",
    ),
    (
        ("Permission denied", "Host key", "resolve hostname", "Connection refused"),
        "the launch node must reach each host without a password; check remote_shell",
    ),
    (
        ("hung", "onnect", "unreachable"),
        "the nodes do not reach each other on the interface that MPI chose. Name the right one in "
        "the site's env (OMPI_MCA_btl_tcp_if_include, UCX_NET_DEVICES), and check the firewall",
    ),
]


def preflight(
    launcher: Launcher, groups: list[Group], nodes: list[int], job: str
) -> dict[str, Outcome]:
    """The groups that must not be launched on these nodes, each with the reason."""
    verdicts: dict[tuple[object, ...], Outcome | None] = {}
    blocked = {}
    setup = launcher.attempt.header.setup
    for group in groups:
        key: tuple[object, ...]
        if group.trial:
            small = replace(
                group.cases[0], arguments=group.cases[0].arguments | group.trial.arguments
            )
            trial = replace(group, cases=[small], profile=False, time_limit=_SMALL_RUN_LIMIT)
            key = (group.build, group.variant, group.layout.nodes, group.layout.ranks > 1)
        elif group.toolchain.mpi and not setup.benchmarks[group.benchmark].program:
            # A TCP variant may work where the default transport does not, so it has its own trial.
            over_tcp = setup.study.variants[group.variant].transport == "tcp"
            trial = _two_ranks_of(group, group.variant if over_tcp else DEFAULT_VARIANT)
            key = (group.toolchain.name, group.layout.nodes > 1, over_tcp)
        else:
            continue
        if key not in verdicts:
            verdicts[key] = _verdict(launcher, trial, nodes, f"preflight-{job}-{len(verdicts) + 1}")
        if verdict := verdicts[key]:
            blocked[group.id] = verdict
    return blocked


def likely_fix(output: str, trial: Group, launcher: str) -> str:
    stack, supplied = trial.toolchain.mpi or "site", trial.toolchain.supplied
    key = f"programs.{trial.benchmark}.launcher" if supplied else f"mpi.{stack}.launcher"
    fixes = [fix for signs, fix in _FIXES if any(sign in output for sign in signs)][:1]
    if trial.trial:
        fixes += [trial.trial.advice] if trial.trial.advice else []
    else:
        fixes = fixes or ["try another {key} in the site file, or --runtime native"]
    return "; or ".join(fixes).replace("{key}", key).replace("{launcher}", launcher)


def _two_ranks_of(group: Group, variant: str) -> Group:
    nodes = min(group.layout.nodes, 2)
    gpus = (group.layout.gpus * 2)[: 2 // nodes]
    layout = Layout(nodes=nodes, ranks_per_node=2 // nodes, threads=1, gpus=gpus)
    return replace(
        group, variant=variant, layout=layout, cases=[], profile=False, time_limit=_TIME_LIMIT
    )


def _verdict(launcher: Launcher, trial: Group, nodes: list[int], name: str) -> Outcome | None:
    """The first nodes' failure, unless other nodes pass: one bad node must not stop them all."""
    size = trial.layout.nodes
    places = [nodes[at : at + size] for at in range(0, len(nodes) - size + 1, size)]
    first, others = places[0], places[1:][-_SECOND_TRIES:]
    [launched] = launcher.launch(trial, 1, [first])
    failure = _failure(launcher, trial, first, launched, name)
    if not failure or failure.status == "skipped" or not others:
        return failure
    for place, launched in zip(others, launcher.launch(trial, 1, others), strict=True):
        if all(outcome.status == "ok" for outcome in launched.record.outcomes):
            return _failure(launcher, trial, place, launched, f"{name}-again")
    return failure


def _failure(
    launcher: Launcher, trial: Group, nodes: list[int], launched: Launched, name: str
) -> Outcome | None:
    log = launcher.attempt.save_log(
        name, "\n".join([launched.record.command, *launched.logs.values()])
    )
    how = launcher.runner.start_of(trial).launcher if trial.toolchain.mpi else "no launcher"
    where = " and ".join(launcher.nodes.names[node] for node in nodes)
    what = f"{trial.benchmark if trial.trial else trial.toolchain.name} through {how} on {where}"
    if not launched.record.outcomes:
        say(f"Preflight of {what}: {launched.record.observed[0]['communication']['transport']}")
        return None
    outcome = launched.record.outcomes[0]
    if outcome.status == "ok":
        say(f"Preflight of {what}: a small run passed")
        return None
    fix = likely_fix(f"{outcome.reason}\n{launched.logs.get('.err', '')}", trial, how)
    reason = f"the preflight of {what} failed: {outcome.reason}."
    reason += f" Likely fix: {fix}. See {log}" if fix else f" See {log}"
    say(reason[0].upper() + reason[1:])
    return replace(outcome, reason=reason, checks=[])
