import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass

import pytest

from shakedown.paths import PROJECT
from support.runs import SHAKEDOWN, run


@dataclass(frozen=True)
class SlurmCluster:
    configuration: str
    shell: str  # stands in for ssh

    def login(self, command):
        """The command, as run on the login node."""
        words = ["env", f"SLURM_CONF={self.configuration}", *map(str, command)]
        return [self.shell, "login", f"exec {shlex.join(words)}"]

    def jobs(self):
        return subprocess.check_output(self.login(["squeue", "-h", "-o", "%i"]), text=True).split()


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
