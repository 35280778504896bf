"""A run on two Slurm nodes suffers fault after fault, and still measures each launch once."""

import os
import signal

import pytest

from support.fault_injection import FaultyRun
from support.runs import SHAKEDOWN, health_in, is_alive, rows_in, run, the

pytestmark = pytest.mark.slow


def the_login_node_restarts(faulty):
    """Nothing is left there to cancel the job, so the next attempt must."""
    with faulty.attempt(1) as running:
        rank = faulty.waiting_rank(running)
        [watchdog] = [pid for pid, command in faulty.processes() if b"watchdog" in command]
        os.kill(watchdog, signal.SIGKILL)
    assert is_alive(rank)
    assert len(faulty.cluster.jobs()) == 1


def nextflow_is_killed(faulty):
    with faulty.attempt(1) as running:
        faulty.waiting_rank(running)
        running.process.kill()
        faulty.assert_ended_well(running, "", status=-signal.SIGKILL)


def the_user_interrupts(faulty):
    with faulty.attempt(1) as running:
        faulty.waiting_rank(running)
        running.process.send_signal(signal.SIGINT)
        faulty.assert_ended_well(running, "the run was interrupted; add -resume")


def the_job_is_cancelled(faulty):
    with faulty.attempt(1) as running:
        faulty.waiting_rank(running)
        faulty.cluster.ask("scancel", *faulty.cluster.jobs())
        faulty.assert_ended_well(running, "Job 1 was cancelled")


def the_job_reaches_its_time_limit(faulty):
    with faulty.attempt(1) as running:
        faulty.waiting_rank(running)
        faulty.cluster.ask("scontrol", "update", "job", *faulty.cluster.jobs(), "TimeLimit=1")
        faulty.assert_ended_well(running, "Job 1 reached its time limit")


def a_node_goes_down(faulty, node="n2"):
    with faulty.attempt(1) as running:
        faulty.waiting_rank(running)
        with faulty.cluster.down(node):
            faulty.assert_ended_well(running, f"Job 1 lost a node ({node} is down)")


def the_node_of_the_job_script_goes_down(faulty):
    a_node_goes_down(faulty, "n1")


def a_rank_crashes(faulty):
    with faulty.attempt(1) as running:
        os.kill(faulty.waiting_rank(running), signal.SIGSEGV)
        faulty.assert_ended_well(running, "it crashed with SIGSEGV (rank 1 on n2)")
    assert the(rows_in(faulty.outdir), status="failed")["value"] is None


def a_rank_hangs(faulty):
    with faulty.attempt(0, time_limit="10s") as running:
        faulty.assert_ended_well(running, "it hung")


OTHER_FAULTS = [
    the_user_interrupts,
    the_job_is_cancelled,
    the_job_reaches_its_time_limit,
    the_node_of_the_job_script_goes_down,
    a_rank_crashes,
    a_rank_hangs,
]


@pytest.mark.parametrize(
    "faults",
    [
        pytest.param([the_login_node_restarts, nextflow_is_killed, a_node_goes_down], id="killed"),
        pytest.param(OTHER_FAULTS, id="others"),
        pytest.param([a_rank_crashes], id="crash"),
    ],
)
@pytest.mark.long
def test_a_run_loses_nothing_to_its_faults(cluster, tmp_path, faults):
    faulty = FaultyRun(tmp_path, repeats=len(faults) + 1, cluster=cluster)
    for suffer in faults:
        suffer(faulty)
    with faulty.attempt(faulty.repeats) as running:
        faulty.assert_ended_well(running, "launches were done already", status=0)
    faulty.assert_complete()
    said = run([SHAKEDOWN, "findings", "--db", faulty.outdir], tmp_path).output
    assert ("Node n2 went down under 1 job" in said) == (a_node_goes_down in faults)
    found, _ = health_in(faulty.outdir)
    assert list(found) == (["n2"] if a_rank_crashes in faults else [])
    assert all("and later passed there" in evidence for evidence in found.values())
