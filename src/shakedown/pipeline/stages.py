"""Each stage after VALIDATE. What one returns goes to Nextflow as JSON."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from shakedown.core.errors import ShakedownError, explain
from shakedown.core.messages import say
from shakedown.core.node_lock import between_launches
from shakedown.core.wording import duration
from shakedown.measure.agent import Agent
from shakedown.measure.agent_client import Nodes
from shakedown.measure.collect import collect_run
from shakedown.measure.job import measure_job
from shakedown.measure.journal import DATABASE, Attempt, Probed
from shakedown.measure.mpi_start import agent_commands, agent_position, job_nodes
from shakedown.measure.nccl_files import with_nccl_files
from shakedown.measure.processes import end_owned
from shakedown.pipeline.building import needs_our_mpirun, needs_pmpi_shim, programs_of
from shakedown.pipeline.failures import WORTH_ANOTHER_JOB
from shakedown.pipeline.missed_nodes import follow_up, record_unstarted
from shakedown.pipeline.orphans import remove_scratch
from shakedown.pipeline.slurm_jobs import why_ended
from shakedown.pipeline.snapshot import note_edits
from shakedown.pipeline.soak import next_soak_job, soak_in
from shakedown.pipeline.task_commands import (
    REMAINING_NODES,
    job_comment,
    job_for_nextflow,
    stage_command,
)
from shakedown.pipeline.watchdog import watchdog
from shakedown.plan.planner import make_plan
from shakedown.plan.toolchains import pmpi_shim_toolchain
from shakedown.plan.types import Plan, Toolchain
from shakedown.probe.node import probe_machine
from shakedown.software.engine_trial import find_engine
from shakedown.software.images import install_image, pull_image
from shakedown.software.prefixes import install_prefix


def probe(attempt: Attempt, _: str) -> None:
    setup = attempt.header.setup
    engine = None
    with between_launches():
        if setup.options.runtime == "container":
            engine = find_engine(setup.site.container.program, setup.options.engine)
            say(f"Containers: {engine}")
        machine = probe_machine(setup.site.declared)
        machine = with_nccl_files(machine, setup.site.env, setup.site.safe_env)
        attempt.save("probe.json", Probed(machine, engine))


def plan(attempt: Attempt, _: str) -> object:
    made = make_plan(attempt.header.setup, attempt.probed.machine, attempt.header.cluster)
    attempt.save("plan.json", made)
    _store(attempt, finished=False)
    cases = sum(len(group.cases) for group in made.groups)
    expected = duration(sum(job.expected_seconds for job in made.all_jobs))
    what = f"{cases} cases" + (f" and a soak of {duration(made.soak.seconds)}" if made.soak else "")
    say(f"Run {attempt.run.id}: {what} in about {expected}, {len(made.skipped)} skipped")
    remaining = {"remaining": str(attempt.folder / REMAINING_NODES)}
    return {
        "images": list(_installable(attempt, made)),
        "soak": bool(made.soak),
        "jobs": [job_for_nextflow(attempt, job) for job in made.jobs if not job.layers],
        "in_turn": [
            {**job_for_nextflow(attempt, job), "is_last": job is made.jobs[-1], **remaining}
            for job in made.jobs
            if job.layers
        ],
    }


def _installable(attempt: Attempt, made: Plan) -> dict[str, Toolchain]:
    setup = attempt.header.setup
    toolchains = made.toolchains
    if any(needs_pmpi_shim(group, setup) for group in made.all_groups):
        toolchains.setdefault(pmpi_shim_toolchain(setup).name, pmpi_shim_toolchain(setup))
    return {
        name: each
        for name, each in toolchains.items()
        if each.environment or (each.supplied and each.supplied.pull_from)
    }


def image(attempt: Attempt, name: str) -> None:
    """Install or pull one environment. A failure fails only the cases that need it."""
    setup, engine = attempt.header.setup, attempt.probed.engine
    toolchain = _installable(attempt, attempt.plan)[name]
    try:
        with between_launches():
            if toolchain.supplied:
                users = (g.benchmark for g in attempt.plan.all_groups if g.toolchain.name == name)
                for external in {each: setup.benchmarks[each].program for each in users}.values():
                    if external and external.published:
                        pull_image(
                            external.published, toolchain.supplied, setup.site.container.program
                        )
                return
            if toolchain.runtime == "container" and engine:
                install_image(toolchain.environment or "", engine)
            if toolchain.runtime == "native" or needs_our_mpirun(attempt, toolchain):
                install_prefix(toolchain.environment or "")
    except (ShakedownError, OSError) as error:
        say(str(error))
        attempt.note_problem(name, str(error))


def build(attempt: Attempt, _: str) -> None:
    attempt.save("programs.json", programs_of(attempt))


def measure(attempt: Attempt, name: str) -> object:
    job = next(job for job in attempt.jobs() if job.name == name)
    with _ending_noted(attempt, name):
        cluster, site = attempt.header.cluster, attempt.header.setup.site
        names = job_nodes(cluster, job.hosts)
        later = [] if job.layers else follow_up(attempt, job, names)
        if job.layers:
            from shakedown.pipeline.layers import measure_layers  # SciPy, for its reviews

            measure_layers(attempt, job, names)
        else:
            agents = agent_commands(cluster, site, names, [*stage_command(attempt), "agent"])
            with Nodes(names, agents) as nodes:
                measure_job(attempt, job, nodes)
    return [job_for_nextflow(attempt, each) for each in later]


def next_soak(attempt: Attempt, number: str) -> object:
    job = next_soak_job(attempt, int(number))
    return job and job_for_nextflow(attempt, job)


def soak(attempt: Attempt, number: str) -> None:
    """One job of the soak. Unless that is then over, it fails, so that Nextflow starts the next."""
    job, cluster = next_soak_job(attempt, int(number)), attempt.header.cluster
    assert job
    try:
        with _ending_noted(attempt, job.name):
            if soak_in(attempt, job, job_nodes(cluster, job.hosts)):
                return
    except ShakedownError as error:  # which ends this job, and not the run
        say(f"Job {job.name} stopped: {explain(error)}")
    raise SystemExit(WORTH_ANOTHER_JOB)


@contextmanager
def _ending_noted(attempt: Attempt, name: str) -> Iterator[None]:
    """Put on record how the job within ends."""
    try:
        yield
        attempt.save(f"ended-{name}.json", True)
    except SystemExit:
        _note_early_end(attempt, name, "was interrupted")
        raise
    except (ShakedownError, OSError) as error:
        with suppress(OSError):  # the disk may be full
            attempt.note_problem(f"job-{name}", f"its job stopped: {explain(error)}")
        raise


def _note_early_end(attempt: Attempt, job: str, failing_that: str) -> None:
    cluster = attempt.header.cluster
    why = cluster.kind == "slurm" and why_ended(job_comment(attempt, job), cluster)
    attempt.note_problem(f"job-{job}", f"its job {why or failing_that}")


def agent(attempt: Attempt, node: str) -> None:
    end_owned(lambda owner: owner.startswith(f"{attempt.run.id}/") and attempt.owner not in owner)
    site = attempt.vault.with_meters(attempt.header.setup.site)
    Agent(agent_position(attempt.header.cluster, node), site).serve()


def aggregate(attempt: Attempt, _: str) -> None:
    note_edits(attempt)
    close(attempt)


def close(attempt: Attempt) -> None:
    """Account for the jobs that did not end, and store the run as it stands."""
    for job in attempt.jobs():
        if not attempt.has(f"ended-{job.name}.json"):
            if not attempt.problem(f"job-{job.name}"):
                _note_early_end(attempt, job.name, "was killed, or never started")
            problem = attempt.problem(f"job-{job.name}") or ""
            say(problem.replace("its job", f"Job {job.name}", 1))
            record_unstarted(attempt, job, problem)
    remove_scratch(attempt)
    attempt.vault.empty()
    _store(attempt, finished=True)
    attempt.save("aggregated.json", True)


def report(attempt: Attempt, _: str) -> object:
    from shakedown.pipeline.reporting import conclude  # SciPy, which an agent should not wait for

    return conclude(attempt)


def _store(attempt: Attempt, *, finished: bool) -> None:
    from shakedown.pipeline.restoring import restore_damaged
    from shakedown.store.write import store_runs  # likewise

    restore_damaged(attempt.run)
    run = collect_run(attempt.run, finished=finished)
    store_runs(attempt.run.outdir / DATABASE, [run])


STAGES: dict[str, Callable[[Attempt, str], object]] = {
    stage.__name__: stage
    for stage in (
        probe,
        plan,
        image,
        build,
        measure,
        next_soak,
        soak,
        agent,
        aggregate,
        report,
        watchdog,
    )
}
