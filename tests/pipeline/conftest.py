import os
import shutil
import subprocess

import pytest

from shakedown.paths import PROJECT
from support.runs import SHAKEDOWN, run
from support.slurm import SlurmCluster


def _obstacle():
    if os.geteuid() != 0:
        return "starting a Slurm cluster needs root"
    programs = ("slurmctld", "slurmd", "sbatch", "munged", "mungekey", "ip")
    if missing := [name for name in programs if not shutil.which(name)]:
        return f"the Slurm cluster needs {', '.join(missing)}"
    if subprocess.run(["unshare", "--net", "--uts", "--mount", "true"], check=False).returncode:
        return "the Slurm cluster needs namespaces, which this host refuses"
    return None


@pytest.fixture(scope="module")
def cluster():
    """Real Slurm on two nodes, n1 and n2."""
    if obstacle := _obstacle():
        pytest.skip(obstacle)
    # The cluster has no route out, so whatever its runs need is fetched here.
    for action in (
        ["nextflow", "--", "-version"],
        ["image", "cpu", "cpu-mpich"],
        ["prefix", "cpu"],
    ):
        run([SHAKEDOWN, "environment", *action], "/").expect(0)
    until_input_closes = 'echo "$SLURM_CONF" "$CLUSTER_SHELL"; cat'
    command = [PROJECT / "tests" / "two-node-slurm.sh", "sh", "-c", until_input_closes]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as up:
        announced = up.stdout.readline().split()
        assert announced, "the cluster did not start"
        yield SlurmCluster(*announced)
