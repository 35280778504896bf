"""A run on two Slurm nodes suffers fault after fault, and still measures each launch once."""

import os
import signal

import pytest

from support.ordeal import Ordeal
from support.runs import is_alive, rows_in, the

pytestmark = pytest.mark.slow


def the_login_node_restarts(ordeal):
    """Nothing is left there to cancel the job, so the next attempt must."""
    with ordeal.attempt(1) as running:
        rank = ordeal.waiting_rank(running)
        [watchdog] = [pid for pid, command in ordeal.processes() if b"watchdog" in command]
        os.kill(watchdog, signal.SIGKILL)
    assert is_alive(rank)
    assert len(ordeal.cluster.jobs()) == 1


def nextflow_is_killed(ordeal):
    with ordeal.attempt(1) as running:
        ordeal.waiting_rank(running)
        running.process.kill()
        ordeal.assert_ended_well(running, "", status=-signal.SIGKILL)


def the_user_interrupts(ordeal):
    with ordeal.attempt(1) as running:
        ordeal.waiting_rank(running)
        running.process.send_signal(signal.SIGINT)
        ordeal.assert_ended_well(running, "the run was interrupted; add -resume")


def the_job_is_cancelled(ordeal):
    with ordeal.attempt(1) as running:
        ordeal.waiting_rank(running)
        ordeal.cluster.ask("scancel", *ordeal.cluster.jobs())
        ordeal.assert_ended_well(running, "Job 1 was cancelled")


def the_job_reaches_its_time_limit(ordeal):
    with ordeal.attempt(1) as running:
        ordeal.waiting_rank(running)
        ordeal.cluster.ask("scontrol", "update", "job", *ordeal.cluster.jobs(), "TimeLimit=1")
        ordeal.assert_ended_well(running, "Job 1 reached its time limit")


def a_node_goes_down(ordeal, node="n2"):
    with ordeal.attempt(1) as running:
        ordeal.waiting_rank(running)
        with ordeal.cluster.down(node):
            ordeal.assert_ended_well(running, f"Job 1 lost a node ({node} is down)")


def the_node_of_the_job_script_goes_down(ordeal):
    a_node_goes_down(ordeal, "n1")


def a_rank_crashes(ordeal):
    with ordeal.attempt(1) as running:
        os.kill(ordeal.waiting_rank(running), signal.SIGSEGV)
        ordeal.assert_ended_well(running, "it crashed with SIGSEGV (rank 1 on n2)")
    assert the(rows_in(ordeal.outdir), status="failed")["value"] is None


def a_rank_hangs(ordeal):
    with ordeal.attempt(0, time_limit="10s") as running:
        ordeal.assert_ended_well(running, "it hung")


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
        pytest.param(OTHER_FAULTS, id="others", marks=pytest.mark.long),
    ],
)
def test_a_run_loses_nothing_to_its_faults(cluster, tmp_path, faults):
    ordeal = Ordeal(tmp_path, repeats=len(faults) + 1, cluster=cluster)
    for suffer in faults:
        suffer(ordeal)
    with ordeal.attempt(ordeal.repeats) as running:
        ordeal.assert_ended_well(running, "launches were done already", status=0)
    ordeal.assert_complete()
