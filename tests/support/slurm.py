"""The cluster that tests/two-node-slurm.sh starts."""

import os
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from shakedown.paths import PROJECT
from support.runs import SHAKEDOWN, run, wait_until


@dataclass(frozen=True)
class SlurmCluster:
    configuration: str
    shell: str  # stands in for ssh

    def login(self, command):
        """The command, as run on the login node."""
        return self._on("login", command)

    def ask(self, *command):
        return subprocess.check_output(self.login(command), text=True)

    def jobs(self):
        return self.ask("squeue", "-h", "-o", "%i").split()

    @contextmanager
    def down(self, node):
        """All its processes die at once. Slurm is told, to spare its five minutes of doubt."""
        namespace = f"{Path(self.configuration).parent.name}-{node}"
        pids = [int(pid) for pid in self.ask("ip", "netns", "pids", namespace).split()]
        for request in (signal.SIGSTOP, signal.SIGKILL):  # so that none sees another die
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, request)
        self.ask("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
        yield
        subprocess.run(self._on(node, ["slurmd"]), check=True)
        state = ["sinfo", "-h", "-p", "main", "-n", node, "-o", "%t"]
        assert wait_until(lambda: self.ask(*state).strip() == "idle", 120), self.ask(*state)

    def _on(self, host, command):
        words = ["env", f"SLURM_CONF={self.configuration}", *map(str, command)]
        return [self.shell, host, f"exec {shlex.join(words)}"]


def cluster_obstacle():
    if os.geteuid() != 0:
        return "starting a Slurm cluster needs root"
    programs = ("slurmctld", "slurmd", "sbatch", "munged", "mungekey", "ip")
    if missing := [name for name in programs if not shutil.which(name)]:
        return f"the Slurm cluster needs {', '.join(missing)}"
    if subprocess.run(["unshare", "--net", "--uts", "--mount", "true"], check=False).returncode:
        return "the Slurm cluster needs namespaces, which this host refuses"
    return None


@contextmanager
def two_nodes():
    """Real Slurm on two nodes, n1 and n2."""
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
