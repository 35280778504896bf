"""Builds benchmarks as the pipeline does, and runs them without it."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from shakedown.build.compiler import build_programs
from shakedown.build.shells import shell_for
from shakedown.config.benchmarks import load_benchmarks
from shakedown.config.site import Site
from shakedown.machine import Declared
from shakedown.measure.protocol import parse_output
from shakedown.measure.validation import bad_samples
from shakedown.plan.types import Toolchain
from shakedown.probe.node import probe_machine
from shakedown.software.prefixes import tools_prefix

MACHINE = probe_machine(Declared())
METRICS = {name: benchmark.metrics for name, benchmark in load_benchmarks().items()}
# NCCL lets ranks share a GPU only if it takes them to be on different hosts.
APART = ["bash", "-c", 'NCCL_HOSTID=host$OMPI_COMM_WORLD_RANK exec "$@"', "-"]


def with_fault(name, file, right, wrong, folder):
    """A copy of a benchmark, called faulty-NAME, with one mistake planted in it."""
    original = load_benchmarks()[name]
    copy = Path(shutil.copytree(original.folder, folder / f"faulty-{name}"))
    source = (copy / file).read_text()
    assert source.count(right) == 1, f"{name}/{file} no longer has the line to spoil"
    (copy / file).write_text(source.replace(right, wrong))
    return replace(original, folder=str(copy))


def build(device, benchmarks):
    """With the lock's compilers, or with the site's where the tests run without the locks."""
    environment = {"cpu": "cpu", "gpu": "cuda"}[device] if tools_prefix() else None
    toolchain = Toolchain("native" if environment else "host", device, environment)
    programs = build_programs(benchmarks, toolchain, shell_for(toolchain, None, Site()), MACHINE)
    assert [program.problem for program in programs.values() if program.problem] == []
    return programs


def output_of(program, cases, ranks=None, under=(), **variables):
    command = [*under, program.path, "--seconds", "0.002", "--min-samples", "1"]
    if ranks:
        mpirun = f"{program.prefix}/bin/mpirun" if program.prefix else "mpirun"
        options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        command = [mpirun, *options, "-n", str(ranks), *command]
    # Ranks outnumber cores here, and must not spin while they wait.
    defaults = {"OMP_NUM_THREADS": "1" if ranks else "2", "OMPI_MCA_mpi_yield_when_idle": "1"}
    done = subprocess.run(
        [*command, *map(json.dumps, cases)],
        env=os.environ | defaults | variables,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def run(program, cases, ranks=None, under=(), **variables):
    printed = parse_output(output_of(program, cases, ranks, under, **variables))
    assert [line.params for line in printed.cases] == cases
    if metrics := METRICS.get(program.info.benchmark):
        assert not any(bad_samples(line, metrics) for line in printed.cases if line.metrics)
    return printed


def assert_right(printed):
    for line in printed.cases:
        assert line.checks, line
        assert all(check.passed for check in line.checks), line
        assert line.metrics or line.pairs, line


def failed_checks(line):
    assert not line.metrics, "a wrong answer must have no figure"
    return [check.what for check in line.checks if not check.passed]
