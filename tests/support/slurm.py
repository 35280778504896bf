"""The site that tests/two-node-slurm.sh starts."""

import os
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from shakedown.core.paths import PROJECT
from shakedown.software.locks import INSTALLER
from support.runs import SHAKEDOWN, Finished, run, wait_until


@dataclass(frozen=True)
class SlurmCluster:
    shell: str
    nodes: tuple = ("n1", "n2")

    def login(self, command):
        """The command, as the ordinary user runs it on the login node."""
        return [self.shell, "tester", "login", *map(str, command)]

    def ask(self, *command):
        return subprocess.check_output(self.login(command), text=True)

    def run_in_job(self, command, folder):
        """As where login nodes have limits: the command in a small job, on another partition."""
        request = ["--partition=service", "--cpus-per-task=1", "--mem=3G", "--time=25"]
        words = shlex.join(map(str, command))
        done = run(
            self.login(["sbatch", "--wait", *request, "-o", "head.out", "--wrap", words]), folder
        )
        return Finished(done.status, done.output + (folder / "head.out").read_text())

    def administer(self, *command, host="login"):
        return subprocess.check_output([self.shell, "root", host, *command], text=True)

    def jobs(self):
        return self.ask("squeue", "--all", "-h", "-u", "tester", "-o", "%i").split()

    @contextmanager
    def down(self, node):
        """All its processes die at once. Slurm is told, to spare its five minutes of doubt."""
        state = Path(self.shell).parent
        listing = subprocess.check_output(["ip", "netns", "pids", f"{state.name}-{node}"])
        pids = set(map(int, listing.split())) - {int((state / f"{node}.pid").read_text())}
        for request in (signal.SIGSTOP, signal.SIGKILL):  # so that none sees another die
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, request)
        self.administer("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
        yield
        self.administer("/site/start-services.sh", host=node)
        self._await_idle(node)

    @contextmanager
    def drained(self, node, reason):
        self.administer("scontrol", "update", f"nodename={node}", "state=drain", f"reason={reason}")
        try:
            yield
        finally:
            self.administer("scontrol", "update", f"nodename={node}", "state=resume")
            self._await_idle(node)

    @contextmanager
    def throttled(self, node, rate="100mbit"):
        """Its link carries no more than this in either direction, whatever speed it reports."""
        ends = {node: "eth0", "login": f"to-{node}"}
        bucket = ["root", "tbf", "rate", rate, "burst", "64k", "latency", "100ms"]
        for host, port in ends.items():
            self.administer("tc", "qdisc", "add", "dev", port, *bucket, host=host)
        try:
            yield
        finally:
            for host, port in ends.items():
                self.administer("tc", "qdisc", "delete", "dev", port, "root", host=host)

    @contextmanager
    def firewalled(self, node):
        """It sends nothing to or from the ports that Open MPI listens on. Slurm's stay open."""
        rules = [[end, "1024-1100", "prohibit"] for end in ("sport", "dport")]
        for rule in rules:
            self.administer("ip", "rule", "add", *rule, host=node)
        try:
            yield
        finally:
            for rule in rules:
                self.administer("ip", "rule", "delete", *rule, host=node)

    @contextmanager
    def crashing(self, node, program="*"):
        """Launches of our benchmarks, or of this one, die there of SIGSEGV. Builds go on."""
        engine = "/usr/local/bin/singularity"
        crash = f'case "$*" in */{program}" --seed "*) kill -SEGV $$ ;; esac'
        self.administer("sed", "-i", f"1a {crash}", engine, host=node)
        try:
            yield
        finally:
            self.administer("sed", "-i", "2d", engine, host=node)

    @contextmanager
    def full_scratch(self, node, folder="/scratch"):
        """The folder is a disk of its own, on which root has left no room."""
        disk = Path(self.shell).parent / f"{node}-scratch.img"
        subprocess.run(["mkfs.ext4", "-q", "-m", "0", disk, "16M"], check=True)
        self.administer("mount", "-o", "loop", f"/site/{disk.name}", folder, host=node)
        fill = 'chmod 1777 "$0"; dd if=/dev/zero of="$0/filler" bs=1k 2>/dev/null; sync -f "$0"'
        self.administer("sh", "-c", fill, folder, host=node)
        try:
            yield
        finally:
            self.administer("umount", "--lazy", folder, host=node)
            disk.unlink()

    @contextmanager
    def with_one_gpu(self, node):
        """As an administrator keeps a node in service that has lost one of its two."""
        others = ",".join(other for other in self.nodes if other != node)
        smaller = f"s/n.1-[2-9]./{node}/; s/mock:2/mock:1/; s/.0-1./0/"
        split = f"/^NodeName=n.1-/{{h; {smaller}; x; s/n.1-[2-9]./{others}/; G}}"
        self._reconfigure(f"sed -i.whole '{split}' slurm.conf gres.conf", node)
        try:
            yield
        finally:
            self._reconfigure("for f in *.whole; do mv $f ${f%.whole}; done", node)

    def _reconfigure(self, change, node):
        for host in ("login", *self.nodes):
            self.administer("sh", "-c", f"cd /etc/slurm && {change}", host=host)
        self.administer("scontrol", "reconfigure")
        self._await_idle(node)

    @contextmanager
    def busy(self, node):
        """Another user has one of its cores, for 25 minutes."""
        request = ["--parsable", f"--nodelist={node}", "--time=25", "--output=/dev/null"]
        job = self.administer("sbatch", *request, "--wrap=sleep 1500").strip()
        state = ["squeue", "-h", "-j", job, "-o", "%T"]
        assert wait_until(lambda: self.administer(*state).strip() == "RUNNING", 60)
        try:
            yield
        finally:
            self.administer("scancel", job)

    def _await_idle(self, node):
        state = ["sinfo", "-h", "-p", "wide", "-n", node, "-o", "%t"]
        assert wait_until(lambda: self.administer(*state).strip() == "idle", 120)


def cluster_obstacle():
    if os.geteuid() != 0:
        return "starting a Slurm cluster needs root"
    if missing := [name for name in ("mmdebstrap", "ip", "setfacl") if not shutil.which(name)]:
        return f"the Slurm cluster needs {', '.join(missing)}"
    if subprocess.run(["unshare", "--net", "--uts", "--mount", "true"], check=False).returncode:
        return "the Slurm cluster needs namespaces, which this host refuses"
    return None


@contextmanager
def slurm_site(shared, debian="trixie", nodes=2):
    """Real Slurm on the nodes n1, n2 and so on, which share this folder with the login node."""
    # The site has no route out, so whatever its runs need is fetched here.
    run([SHAKEDOWN, "environment", "nextflow", "--", "-version"], "/").expect(0)
    for name in ("cpu", "cpu-mpich", "storage"):
        run([INSTALLER, "--fetch", name], "/").expect(0)
    command = [PROJECT / "tests" / "two-node-slurm.sh", "sh", "-c", 'echo "$SITE_SHELL"; cat']
    with subprocess.Popen(
        command,
        cwd=shared,
        env=os.environ | {"SITE_DEBIAN": debian, "SITE_NODES": str(nodes)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as site:
        shell = site.stdout.readline().strip()
        assert shell, "the site did not start"
        yield SlurmCluster(shell, tuple(f"n{n + 1}" for n in range(nodes)))
