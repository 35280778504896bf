"""The hosts that tests/two-rdma-hosts.sh starts."""

import os
import platform
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from shakedown.core.commands import output_if_any
from shakedown.core.paths import PROJECT
from support.hosts import write_program
from support.runs import SHAKEDOWN, run


@dataclass(frozen=True)
class RdmaHosts:
    folder: Path  # which they share with this machine
    shell: str

    def login(self, command):
        """The command, as run on the launch node."""
        return [self.shell, "login", f"exec {shlex.join(map(str, command))}"]

    def remote_shell(self):
        """For the site file. Emulated compiling takes many minutes, so it is done on the launch
        node, for the site's `cpu_target`: QEMU lacks some of this machine's instructions."""
        # In a user namespace, since the hosts' root has rights that this machine's may lack.
        diverting = 'case "$2" in *" build here") exec unshare --map-root-user sh -c "$2" ;; esac'
        body = f'{diverting}\nexec {shlex.quote(self.shell)} "$@"'
        return write_program(self.folder / "remote-shell", body)


def rdma_obstacle():
    if os.geteuid() != 0 or platform.machine() != "x86_64":
        return "the emulated RDMA hosts need root on x86-64"
    programs = "apt-get qemu-system-x86_64 busybox depmod cpio dropbear ssh ip rdma".split()  # noqa: SIM905
    if missing := [name for name in programs if not shutil.which(name)]:
        return f"the emulated RDMA hosts need {', '.join(missing)}"
    if not output_if_any(["apt-cache", "depends", "linux-image-amd64"]):
        return "the emulated RDMA hosts need Debian's kernel, linux-image-amd64, which apt lacks"
    trial = ["unshare", "--net", "--uts", "--mount", "ip", "tuntap", "add", "trial", "mode", "tap"]
    if subprocess.run(trial, check=False).returncode:
        return "the emulated RDMA hosts need namespaces and a tap device, which this host refuses"
    return None


@contextmanager
def two_rdma_hosts(folder):
    """The hosts r1 and r2."""
    # They have no route out, so whatever their runs need is fetched here.
    for action in (["nextflow", "--", "-version"], ["image", "cpu"], ["prefix", "cpu"]):
        run([SHAKEDOWN, "environment", *action], "/").expect(0)
    until_input_closes = 'echo "$CLUSTER_SHELL"; cat'
    command = [PROJECT / "tests/two-rdma-hosts.sh", folder, "sh", "-c", until_input_closes]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as up:
        shell = up.stdout.readline().strip()
        assert shell, "the hosts did not start"
        yield RdmaHosts(folder, shell)
