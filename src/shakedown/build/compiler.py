"""Builds benchmarks and the PMPI shim into the cache, keyed by sources, toolchain and target."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from shakedown.build.program import PMPI_SHIM, PROFILER, Program
from shakedown.build.shells import Shell
from shakedown.config.benchmarks import Benchmark
from shakedown.core.errors import ShakedownError
from shakedown.core.files import cached_folder, digest_of, file_sha256, locked, tree_sha256
from shakedown.core.messages import say
from shakedown.core.paths import PROJECT, cache_dir
from shakedown.machine import Cpu, Machine
from shakedown.model import BuildInfo
from shakedown.plan.types import Toolchain
from shakedown.software.prefixes import tools_prefix

HARNESS = PROJECT / "harness"
_MAX_COMPILERS = 16
# What a node must have for a site's cpu_target, of the features that the probe keeps.
_LEVELS = {"x86-64-v2": ["sse4_2"], "x86-64-v3": ["avx", "avx2", "bmi2", "f16c", "fma", "sse4_2"]}
_ERROR = re.compile(r"\berror(?: #\S+)?: |^CMake Error|undefined reference")


def build_programs(
    benchmarks: list[Benchmark],
    toolchain: Toolchain,
    shell: Shell,
    machine: Machine,
    cpu_target: str = "native",
) -> dict[str, Program]:
    """Each benchmark's program. One that does not compile has a `problem`, and stops no other."""
    capabilities = {gpu.compute_capability for gpu in machine.gpus if toolchain.device == "gpu"}
    architectures = sorted(name.replace(".", "") for name in capabilities if name)
    options = [f"-DCMAKE_CUDA_ARCHITECTURES={';'.join(architectures)}"] if architectures else []
    if cpu_target in _LEVELS:
        machine = replace(machine, cpu=Cpu(cpu_target, features=_LEVELS[cpu_target]))
        options.append(f"-DSHAKEDOWN_CPU_TARGET={cpu_target}")
    target = [machine.cpu.model, machine.cpu.features, architectures]
    common = [tree_sha256(HARNESS), toolchain.name, shell.identity(), target, _strict()]
    builds = cache_dir() / "builds"
    folders = {
        each.name: builds / f"{each.name}-{digest_of([common, tree_sha256(Path(each.folder))])}"
        for each in benchmarks
    }
    problems = {}
    with locked(builds / f"{toolchain.name}.lock"):
        missing = [each for each in benchmarks if not folders[each.name].is_dir()]
        if missing:
            say(f"Compiling {', '.join(each.name for each in missing)} ({toolchain.name})")
            problems = _compile(missing, folders, toolchain, shell, options)
    description = ", ".join([machine.cpu.model or "native", *(f"sm_{a}" for a in architectures)])
    return {
        name: unbuilt(name, toolchain, problems[name])
        if name in problems
        else _program(folder / name, toolchain, shell, description, machine)
        for name, folder in folders.items()
    }


def unbuilt(benchmark: str, toolchain: Toolchain, problem: str) -> Program:
    # By these first words the analysis knows that nothing ran, and blames no hardware.
    if not problem.startswith(("cannot install ", "cannot build ", "cannot pull ")):
        problem = f"cannot set up {benchmark}: {problem}"
    return Program(BuildInfo(benchmark, toolchain.device, toolchain.runtime), problem=problem)


def _compile(
    benchmarks: list[Benchmark],
    folders: Mapping[str, Path],
    toolchain: Toolchain,
    shell: Shell,
    options: list[str],
) -> dict[str, str]:
    """Build all at once and, if that fails, one by one. Return each one's problem."""
    with tempfile.TemporaryDirectory(prefix="shakedown-build-") as scratch:
        work = Path(scratch)
        copy_sources(HARNESS, work / "harness")
        if tools := tools_prefix():
            copy_sources(tools / "include/nlohmann", work / "headers/nlohmann")
        for benchmark in benchmarks:
            copy_sources(Path(benchmark.folder), work / "benchmarks" / benchmark.name)

        def attempt(names: list[str]) -> str | None:
            try:
                for command in _commands(names, shell.folder_seen_as(work), toolchain, options):
                    shell.run(command, work, f"build {', '.join(names)}")
                for name in names:
                    _keep(work / "build", name, folders[name], toolchain)
            except ShakedownError as error:
                return _from_first_error(str(error))
            return None

        names = [benchmark.name for benchmark in benchmarks]
        failed = attempt(names)
        outcomes = {
            name: attempt([name]) if failed and names != [name] else failed for name in names
        }
    return {name: problem for name, problem in outcomes.items() if problem}


def _from_first_error(problem: str) -> str:
    """The problem from its first error on, since a report quotes only the start."""
    purpose, *said = problem.splitlines()
    first = next((n for n, line in enumerate(said) if _ERROR.search(line)), 0)
    return "\n".join([purpose, *said[first:]])


def _strict() -> bool:
    return bool(os.environ.get("SHAKEDOWN_WARNINGS_AS_ERRORS"))


def copy_sources(source: Path, destination: Path) -> None:
    shutil.copytree(source, destination, copy_function=_copy_file, dirs_exist_ok=True)
    for folder in [destination, *destination.rglob("*/")]:
        folder.chmod(0o755)  # the checkout may be read-only, and the copy must be removable


def _copy_file(source: str, destination: str) -> None:
    shutil.copyfile(source, destination)
    Path(destination).chmod(0o755 if os.access(source, os.X_OK) else 0o644)


def _commands(
    names: list[str], work: Path, toolchain: Toolchain, target: list[str]
) -> list[list[str]]:
    folders = ";".join(str(work / "benchmarks" / name) for name in names)
    options = [f"-DSHAKEDOWN_DEVICE={toolchain.device}", f"-DSHAKEDOWN_BENCHMARKS={folders}"]
    return cmake_commands(work / "harness", work / "build", toolchain, options + target)


def cmake_commands(
    source: Path, build: Path, toolchain: Toolchain, options: list[str]
) -> list[list[str]]:
    configure = ["cmake", "-S", str(source), "-B", str(build), *options]
    if toolchain.environment or shutil.which("ninja"):
        configure += ["-G", "Ninja"]
    if _strict():
        configure.append("-DCMAKE_COMPILE_WARNING_AS_ERROR=ON")
    compilers = min(len(os.sched_getaffinity(0)), _MAX_COMPILERS)
    return [configure, ["cmake", "--build", str(build), "--parallel", str(compilers)]]


def _keep(build: Path, name: str, folder: Path, toolchain: Toolchain) -> None:
    if not (build / "bin" / name).exists():
        raise ShakedownError(
            f"cannot build {name}: its CMakeLists.txt has no {toolchain.device} program"
        )

    def fill(partial: Path) -> None:
        shutil.copy(build / "bin" / name, partial)
        shutil.copy(build / "compilers.txt", partial)
        if (build / "lib" / PROFILER).exists():
            shutil.copy(build / "lib" / PROFILER, partial)

    cached_folder(folder, fill)


def _program(
    path: Path, toolchain: Toolchain, shell: Shell, target: str, machine: Machine
) -> Program:
    compilers = (
        line.split("=") for line in path.with_name("compilers.txt").read_text().splitlines()
    )
    info = BuildInfo(
        benchmark=path.name,
        device=toolchain.device,
        runtime=toolchain.runtime,
        binary_sha256=file_sha256(path),
        target=target,
        software={name: version for name, version in compilers if version},
    )
    return shell.with_runtime(Program(info, str(path), cpu_features=machine.cpu.features))


def build_pmpi_shim(toolchain: Toolchain, shell: Shell) -> Path:
    """The folder that holds them."""

    def compile_into(folder: Path) -> None:
        say(f"Compiling the PMPI shim for external applications ({toolchain.name})")
        with tempfile.TemporaryDirectory(prefix="shakedown-build-") as scratch:
            work = Path(scratch)
            copy_sources(HARNESS, work / "harness")
            seen = shell.folder_seen_as(work)
            for command in cmake_commands(
                seen / "harness/pmpi_shim", seen / "build", toolchain, []
            ):
                shell.run(command, work, "build the PMPI shim for external applications")
            for name in (PMPI_SHIM, PROFILER):
                shutil.copy(work / "build" / name, folder)

    key = digest_of([tree_sha256(HARNESS), shell.identity()])
    return cached_folder(cache_dir() / "builds" / f"pmpi-shim-{key}", compile_into)
