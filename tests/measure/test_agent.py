"""What an agent does to its node before any launch."""

import subprocess
import sys
from dataclasses import replace

import pytest

from shakedown.config.site import Site
from shakedown.core.paths import PROJECT
from shakedown.machine import Declared, Gpu
from shakedown.measure.agent import Agent
from shakedown.probe.node import probe_machine
from support.hosts import write_program


@pytest.mark.parametrize(
    ("gpus", "loaded", "calls"),
    [([Gpu(0)], False, ["-u -c=0"]), ([Gpu(0)], True, []), ([], False, [])],
)
def test_on_a_node_that_has_run_no_cuda_it_loads_what_a_container_cannot(
    tmp_path, monkeypatch, gpus, loaded, calls
):
    machine = replace(probe_machine(Declared()), gpus=gpus)
    device, log = tmp_path / "nvidia-uvm", tmp_path / "calls"
    log.touch()
    if loaded:
        device.touch()
    write_program(tmp_path / "bin/nvidia-modprobe", f'echo "$*" >>{log}')
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    monkeypatch.setattr("shakedown.software.containers._UVM_DEVICE", device)
    monkeypatch.setattr("shakedown.measure.agent.probe_machine", lambda _: machine)
    Agent(0, Site()).probe()
    assert log.read_text().splitlines() == calls


def test_an_agent_starts_without_the_numerical_libraries():
    program = "import sys, shakedown.cli.stage_command; print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", program], cwd=PROJECT / "src", text=True
    )
    assert "shakedown.measure.agent" in loaded
    assert {"numpy", "scipy", "altair"}.isdisjoint(loaded.split())
