"""`shakedown doctor`: what this machine can run, and what to do about what it cannot."""

import argparse
import importlib.util
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from shakedown.cli.pipeline_options import add_pipeline_options, given_options
from shakedown.commands import output_if_any
from shakedown.config.options import read_options
from shakedown.config.site import Site, load_site
from shakedown.environment.trial import find_engine
from shakedown.errors import ShakedownError
from shakedown.machine import Machine
from shakedown.paths import PROJECT, cache_dir
from shakedown.plan.placement import no_gpu_reason
from shakedown.probe.node import probe_machine

Line = tuple[str, str, str]  # verdict, subject, text
_OLDEST_CUDA_DRIVER = 12
_CACHE_GB = {False: 6, True: 20}  # by whether there is a GPU


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pipeline_options(parser, ["site", "runtime"])


def run(arguments: argparse.Namespace) -> int:
    options = read_options(given_options(arguments))
    site = load_site(Path(options.site) if options.site else None)
    machine = probe_machine(site.declared)
    lines = [*_hardware(machine), *_cache(machine, downloads=options.runtime != "host")]
    lines += _program("taskset", "it is in util-linux")
    if options.runtime == "host":
        lines += _site_software(machine)
    else:
        lines += _bundled_software(machine, site, containers=options.runtime == "container")
    for verdict, subject, text in lines:
        print(f"{verdict:<8} {subject:<11} {text}")
    return int(any(verdict == "problem" for verdict, _, _ in lines))


def _hardware(machine: Machine) -> Iterator[Line]:
    cpu, usable = machine.cpu, len(machine.usable_cores)
    whole = usable == len(cpu.cores)
    cores = f"{usable} cores" if whole else f"only {usable} of its {len(cpu.cores)} cores are ours"
    yield "ok" if whole else "note", "CPU", f"{cpu.model or cpu.architecture}, {cores}"
    if cpu.governor not in (None, "performance"):
        yield "note", "governor", f"{cpu.governor}; 'performance' gives steadier results"
    memory = f"{(machine.memory_bytes or 0) / 2**30:.0f} GiB"
    if machine.declared.dimms or "cpu_memory" in machine.declared.peaks:
        yield "ok", "memory", memory
    else:
        yield "note", "memory", f"{memory}; declare the DIMMs in a site file to get its ceiling"
    for name, count in Counter(gpu.name for gpu in machine.gpus).items():
        yield "ok", "GPU", f"{count} × {name}, driver {machine.gpu_driver}"
    for gpu in machine.gpus:
        if gpu.pcie.width and gpu.pcie.max_width and gpu.pcie.width < gpu.pcie.max_width:
            yield (
                "note",
                "PCIe",
                f"GPU {gpu.index} has {gpu.pcie.width} of {gpu.pcie.max_width} lanes",
            )
    if machine.gpu_problem:
        yield "problem", "GPU", machine.gpu_problem
    elif not machine.gpus:
        yield "note", "GPU", f"{no_gpu_reason(machine)}, so GPU cases will be skipped"
    if (load := os.getloadavg()[0]) > max(1, 0.1 * usable):
        yield "note", "load", f"{load:.1f}; other work on this node lowers the results"


def _cache(machine: Machine, *, downloads: bool) -> Iterator[Line]:
    existing = next(folder for folder in [cache_dir(), *cache_dir().parents] if folder.exists())
    free = shutil.disk_usage(existing).free / 1e9
    wanted = _CACHE_GB[bool(machine.gpus)] if downloads else 1
    if not os.access(existing, os.W_OK):
        yield "problem", "cache", f"cannot write to {existing}; set SHAKEDOWN_CACHE"
    elif free < wanted:
        yield "note", "cache", f"{cache_dir()} has {free:.0f} GB free, and may need {wanted}"
    else:
        yield "ok", "cache", f"{cache_dir()}, {free:.0f} GB free"


def _program(name: str, advice: str, verdict: str = "problem") -> Iterator[Line]:
    path = shutil.which(name)
    yield ("ok", name, path) if path else (verdict, name, f"not on PATH; {advice}")


def _site_software(machine: Machine) -> Iterator[Line]:
    compilers = [os.environ.get("CXX", "c++"), *(["nvcc"] if machine.gpus else [])]
    for name in ["nextflow", "cmake", *compilers]:
        yield from _program(name, "--runtime host uses the site's own")
    yield from _cmake_version()
    yield from _program("quarto", "use --report false, and `shakedown report` elsewhere", "note")
    if importlib.util.find_spec("scipy") is None:
        yield "problem", "Python", "SciPy is not installed"


def _cmake_version() -> Iterator[Line]:
    project = (PROJECT / "harness" / "CMakeLists.txt").read_text()
    needed = re.findall(r"cmake_minimum_required\(VERSION ([\d.]+)", project)[0]
    found = re.search(r"\d+\.\d+\.\d+", output_if_any(["cmake", "--version"]) or "")
    if found and [*map(int, found[0].split("."))] < [*map(int, needed.split("."))]:
        yield "problem", "cmake", f"version {found[0]}, and the kernels need {needed}"


def _bundled_software(machine: Machine, site: Site, *, containers: bool) -> Iterator[Line]:
    if machine.cuda_driver and int(machine.cuda_driver.split(".")[0]) < _OLDEST_CUDA_DRIVER:
        advice = "update it, or use --runtime host"
        yield (
            "problem",
            "driver",
            f"supports CUDA {machine.cuda_driver}, and ours is 12.9; {advice}",
        )
    if containers:
        try:
            yield "ok", "containers", str(find_engine(site.container.program))
        except ShakedownError as error:
            yield "problem", "containers", str(error)
