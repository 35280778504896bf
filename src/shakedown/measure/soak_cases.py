"""The soak's results: a case for each node, and one for its collectives."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from shakedown.core.wording import duration
from shakedown.measure.counter_log import errors_counted
from shakedown.measure.journal import Attempt
from shakedown.measure.soak_log import NO_NODE, Account, Tally
from shakedown.model import (
    OUR_PROGRAM,
    SOAK,
    BenchmarkInfo,
    Case,
    Launch,
    Metric,
    Params,
    Status,
    case_id,
)
from shakedown.plan.soak import JOB_PREFIX

_METRICS = {
    "duration": Metric("s", quantity="soak_time", informational=True, exact=True),
    "collective_duration": Metric("s", quantity="soak_time", informational=True, exact=True),
    "availability": Metric("%", quantity="availability", exact=True),
    "failures": Metric("count", "lower", quantity="errors"),
    "counter_errors": Metric("count", "lower", quantity="counter_errors", exact=True),
    "drift": Metric("%", "lower", quantity="drift", exact=True),
}
SOAK_INFO = BenchmarkInfo(
    title="Soak",
    method="A round of compute and collectives is repeated on all nodes for a set time. A node's "
    "duration is that of the launches that it passed. Its availability is that time's share of "
    "all in which it passed, failed or was out of service; waits in the queue count for neither. "
    "Drift is the largest loss of speed of any of its parts, from the first quarter after warming "
    "up to the last, where Yuen's test shows one. Counter errors are all its counters' rises.",
    headline="duration",
    other_headlines=["collective_duration"],
    basis="definition",
    short_name="soak",
    metrics=_METRICS,
    topics=["soak"],
)
_FALSE_DRIFT_RISK = 0.001  # of the whole machine
_LEAST_SHARE = 0.9  # of the collectives' time, so that a reboot does not void a day


def soak_cases(attempts: list[Attempt], tally: Tally, *, finished: bool) -> Iterator[Case]:
    attempt = attempts[-1]
    soak, size = attempt.plan.soak, attempt.header.setup.options.size
    assert soak
    params: Params = {} if size == "standard" else {"size": size}
    mix = ", ".join(dict.fromkeys(group.benchmark for group in soak.groups))
    errors = errors_counted(attempts, JOB_PREFIX)
    series = sum(len(account.series) for account in tally.accounts.values())
    whole_machine = [NO_NODE] if any(group.layout.nodes > 1 for group in soak.groups) else []
    tried = (name for name, account in tally.accounts.items() if account.incidents or account.up)
    names = dict.fromkeys([*soak.nodes, *tried, *whole_machine])
    unfinished = _why_unfinished(attempt, tally, finished=finished)
    for name in names:
        account, host = tally.accounts[name], _host(name, attempt, tally)
        own = params | ({} if name else {"nodes": len(soak.nodes)})
        is_named = attempt.header.cluster.kind != "local"
        identity = case_id(SOAK, own, host if is_named else None)
        resolved: Params = {"seconds": soak.seconds, "mix": mix}
        case = Case(identity, SOAK, OUR_PROGRAM, own, _METRICS, resolved=resolved, host=host)
        if account.up or account.down or tally.failures_of(name):
            values, notes = _measured(name, tally, _FALSE_DRIFT_RISK / max(1, series))
            values |= {"counter_errors": errors[host]} if host in errors else {}
            notes |= {} if name else {"hosts": ",".join(_in_collectives(attempt, tally))}
            if why := unfinished or _why_short(name, account, tally):
                notes["unfinished"] = why
            launch = Launch(1, samples={metric: [value] for metric, value in values.items()})
            flags = sorted(account.flags) + (["incomplete", "in-progress"] if why else [])
            yield replace(case, launches=[launch], resolved=resolved | notes, flags=flags)
        else:
            reason = unfinished or _why_short(name, account, tally) or "it had too few nodes"
            status: Status = "failed" if finished else "skipped"
            opening = "its job did not soak it" if finished else "not measured yet"
            yield replace(case, unlaunched_status=status, unlaunched_reason=f"{opening}: {reason}")


def _in_collectives(attempt: Attempt, tally: Tally) -> Iterator[str]:
    """The nodes for which the collectives' case speaks."""
    least = _LEAST_SHARE * tally.accounts[NO_NODE].up
    for name, account in tally.accounts.items():
        has_failed = account.has_failed_together and tally.failures_of(name)
        if name and account.together >= least > 0 and not has_failed:
            yield _host(name, attempt, tally) or name


def _host(name: str, attempt: Attempt, tally: Tally) -> str | None:
    if name in tally.machines:
        return tally.machines[name].host
    return attempt.own_name(name) if name else None


def _measured(name: str, tally: Tally, risk: float) -> tuple[dict[str, float], Params]:
    """The account's values, and what explains them."""
    from shakedown.core.drift import drift_of  # SciPy, which an agent should not wait for

    account, failures = tally.accounts[name], tally.failures_of(name)
    values = {
        "duration" if name else "collective_duration": account.up,
        "failures": float(len(failures)),
    }
    notes: Params = {}
    if name:
        values["availability"] = 100 * (account.up / ((account.up + account.down) or 1))
    if account.down and account.why_down:
        notes["outage"] = account.why_down
    if failures:
        first = failures[0]
        notes["first_failure"] = ": ".join(filter(None, [first.member, first.reason]))
        facts = {"failed_at": first.date, "log": first.log}
        notes |= {key: fact for key, fact in facts.items() if fact}
        if len({each.gpu for each in failures}) == 1 and first.gpu is not None:
            notes["failed_gpu"] = first.gpu
    drifts = {key: drift_of(series, risk) for key, series in account.series.items()}
    if known := Counter({key: drift for key, drift in drifts.items() if drift is not None}):
        [((member, *_, gpu), worst)] = known.most_common(1)
        values["drift"] = 100 * worst
        notes |= {"drift_in": member} if worst else {}
        alike = {key[-1] for key, drift in known.items() if drift > worst / 2}
        if worst and gpu is not None and alike == {gpu}:
            notes["drifted_gpu"] = gpu
    return values, notes


def _why_unfinished(attempt: Attempt, tally: Tally, *, finished: bool) -> str | None:
    """Why the soak as a whole is not the one that was asked for."""
    planned = attempt.plan.soak.seconds if attempt.plan.soak else 0
    for member, reason in tally.failing.items():
        return f"{member} never passed: {reason}"
    if tally.seconds >= planned:
        return None
    jobs = [job.name for job in attempt.jobs() if job.name.startswith(JOB_PREFIX)]
    problem = attempt.problem(f"job-{jobs[-1]}") if jobs else attempt.problem(SOAK)
    ending = (problem or "it was interrupted") if finished else "it is going on, or was interrupted"
    return f"the soak has run for {duration(tally.seconds)} of {duration(planned)}; {ending}"


def _why_short(name: str, account: Account, tally: Tally) -> str | None:
    """Why this node had less of the soak than the others, through no failure in it."""
    if name in tally.aside:
        return f"it was {tally.aside[name]}"
    if name and account.covered < tally.seconds - 1e-6:
        return f"the soak had this node, as it is now, for only {duration(account.covered)}"
    return None
