"""`shakedown doctor`: what this machine can run, and what to do about what it cannot."""

import argparse
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator

from shakedown.cli.doctor_slurm import NODE_LINE, Line, slurm_lines
from shakedown.cli.pipeline_options import add_pipeline_options, add_profile_option, options_of
from shakedown.cli.printing import print_text
from shakedown.config.options import Options
from shakedown.config.setup import site_of
from shakedown.config.site import Site
from shakedown.core.commands import output_if_any
from shakedown.core.decoding import check_pydantic
from shakedown.core.errors import ShakedownError
from shakedown.core.paths import PROJECT, cache_dir
from shakedown.core.wording import size, with_detail
from shakedown.machine import Machine
from shakedown.measure.scratch_disks import ScratchDisks
from shakedown.plan.placement import no_gpu_reason
from shakedown.plan.scratch import Load
from shakedown.probe.node import probe_machine
from shakedown.probe.resource_limits import probe_limits
from shakedown.software.engine_trial import find_engine
from shakedown.software.prefixes import check_libraries, with_modules

_ON_LOGIN_NODES = {
    "as": "the hard `ulimit -v` may keep Quarto from rendering",
    "cpu": "the hard `ulimit -t` may end Nextflow",
}
_OLDEST_CUDA_DRIVER = 12
_CACHE_GB = {"cpu": 6, "gpu": 20}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pipeline_options(parser, ["site", "runtime", "outdir", "partition", "account", "nodes"])
    add_profile_option(parser)
    parser.add_argument("--as-compute-node", action="store_true", help=argparse.SUPPRESS)
    parser.epilog = (
        "With -profile slurm it checks the partition, its limits, the launchers and the shared "
        "folders, and looks at a compute node if one is free at once."
    )


def run(arguments: argparse.Namespace) -> int:
    try:
        check_pydantic()
    except ShakedownError as error:  # nothing else can be checked, as options need it to be read
        return _print([("problem", "Python", str(error))])
    options = options_of(arguments)
    site = site_of(options)
    if arguments.as_compute_node:
        os.environ.update(with_modules(site.modules, os.environ))
        for line in _compute_node(options, site):
            print(NODE_LINE + json.dumps(line))
        return 0
    return _print(_lines(options, site))


def _print(lines: Iterable[Line]) -> int:
    """Print the lines as they come, and return the exit status."""
    has_problem = False
    for verdict, subject, text in lines:
        print_text(f"{verdict:<8} {subject:<11} {text}")
        has_problem |= verdict == "problem"
    return int(has_problem)


def _lines(options: Options, site: Site) -> Iterator[Line]:
    if options.scheduler == "slurm":
        yield from slurm_lines(options, site)
        for name in sorted(probe_limits().keys() & _ON_LOGIN_NODES.keys()):
            yield "note", "limits", f"on this node {_ON_LOGIN_NODES[name]}; start the run in a job"
    else:
        yield from _compute_node(options, site)
    if options.runtime == "host":
        yield from _program("nextflow", "--runtime host uses the site's own")
        advice = "use --report false, and `shakedown report` elsewhere"
        yield from _program("quarto", advice, "note")
        try:
            check_libraries()
        except ShakedownError as error:
            yield "problem", "Python", str(error)


def _compute_node(options: Options, site: Site) -> Iterator[Line]:
    machine = probe_machine(site.declared)
    yield from _hardware(machine)
    yield from _limits(machine)
    yield from _cache(machine, downloads=options.runtime != "host")
    yield from _scratch(site)
    yield from _program("taskset", "it is in util-linux")
    if options.runtime == "host":
        for name in ["cmake", os.environ.get("CXX", "c++"), *(["nvcc"] if machine.gpus else [])]:
            yield from _program(name, "--runtime host uses the site's own")
        yield from _cmake_version()
        if "storage" not in site.programs:
            yield from _program("fio", "the storage benchmark needs it", "note")
    else:
        yield from _bundled_software(machine, options, site)


def _limits(machine: Machine) -> Iterator[Line]:
    """The hard limits that would break a launch. A run raises the soft ones by itself."""
    found = []
    if "memlock" in machine.limits and any(nic.rdma and nic.active for nic in machine.nics):
        found.append(("problem", "memlock", "RDMA needs `ulimit -l` to be unlimited"))
    if "as" in machine.limits:
        verdict = "problem" if machine.gpus else "note"
        found.append((verdict, "as", "CUDA and Quarto need `ulimit -v` to be unlimited"))
    if "cpu" in machine.limits:
        found.append(("note", "cpu", "`ulimit -t` will end a launch on many cores"))
    for verdict, name, effect in found:
        yield verdict, "limits", f"the hard limit '{name}' is {machine.limits[name]:,}; {effect}"
    if allowed := machine.allowed_memory_bytes:
        memory = size(allowed, binary=True)
        yield "note", "limits", f"cases are sized for the {memory} that a job gets"
    if not found:
        yield "ok", "limits", "no hard resource limit is in the way"


def _hardware(machine: Machine) -> Iterator[Line]:
    cpu, usable = machine.cpu, len(machine.usable_cores)
    whole = usable == len(cpu.cores)
    cores = f"{usable} cores" if whole else f"only {usable} of its {len(cpu.cores)} cores are ours"
    yield "ok" if whole else "note", "CPU", f"{cpu.model or cpu.architecture}, {cores}"
    if cpu.governor not in (None, "performance"):
        yield "note", "governor", f"{cpu.governor}; 'performance' gives steadier results"
    memory = size(machine.memory_bytes or 0, binary=True)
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
    wanted = _CACHE_GB["gpu" if machine.gpus else "cpu"] if downloads else 1
    if not os.access(existing, os.W_OK):
        yield "problem", "cache", f"cannot write to {existing}; set SHAKEDOWN_CACHE"
    elif free < wanted:
        yield "note", "cache", f"{cache_dir()} has {free:.0f} GB free, and may need {wanted}"
    else:
        yield "ok", "cache", f"{cache_dir()}, {free:.0f} GB free"


def _scratch(site: Site) -> Iterator[Line]:
    """The folders that `storage` would load, tried as a launch tries them."""
    disks = ScratchDisks(site.storage)
    for named, shared in ((site.storage.local, False), (site.storage.shared, True)):
        if named or not shared:
            claim = disks.claim(Load(2**24, 1), [], 60, shared=shared)
            disks.release()
            subject, facts = "shared" if shared else "scratch", claim.facts
            if claim.state == "ready":
                device = with_detail(str(facts["file_system"]), str(facts.get("block_device", "")))
                yield "ok", subject, f"{facts['scratch_folder']}, on {device}"
            elif named or claim.state in ("full", "broken"):
                yield "problem", subject, claim.reason
            else:
                yield "note", subject, f"{claim.reason}; name a disk's folder as storage.local"


def _program(name: str, advice: str, verdict: str = "problem") -> Iterator[Line]:
    path = shutil.which(name)
    yield ("ok", name, path) if path else (verdict, name, f"not on PATH; {advice}")


def _cmake_version() -> Iterator[Line]:
    project = (PROJECT / "harness" / "CMakeLists.txt").read_text()
    needed = re.findall(r"cmake_minimum_required\(VERSION ([\d.]+)", project)[0]
    found = re.search(r"\d+\.\d+\.\d+", output_if_any(["cmake", "--version"]) or "")
    if found and [*map(int, found[0].split("."))] < [*map(int, needed.split("."))]:
        yield "problem", "cmake", f"version {found[0]}, and the kernels need {needed}"


def _bundled_software(machine: Machine, options: Options, site: Site) -> Iterator[Line]:
    if machine.cuda_driver and int(machine.cuda_driver.split(".")[0]) < _OLDEST_CUDA_DRIVER:
        advice = "update it, or use --runtime host"
        yield (
            "problem",
            "driver",
            f"supports CUDA {machine.cuda_driver}, and ours is 12.9; {advice}",
        )
    if options.runtime == "container":
        try:
            yield "ok", "containers", str(find_engine(site.container.program, options.engine))
        except ShakedownError as error:
            yield "problem", "containers", str(error)
