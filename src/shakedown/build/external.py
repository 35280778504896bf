"""Finds an external program, and identifies it as a build of ours would be."""

import os
import shutil
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from shakedown.build.compiler import HARNESS, copy_sources
from shakedown.build.dataset_files import dataset_state
from shakedown.build.program import Program
from shakedown.build.shells import Shell, shell_for
from shakedown.config.benchmarks import Benchmark
from shakedown.config.programs import HARNESS_FORMAT, Outside, Supplied
from shakedown.config.site import Site
from shakedown.core.commands import output_if_any
from shakedown.core.errors import ShakedownError
from shakedown.core.files import cached_folder, digest_of, file_sha256, tree_sha256
from shakedown.core.paths import cache_dir
from shakedown.model import BuildInfo
from shakedown.plan.nvidia_image import has_script
from shakedown.plan.types import Toolchain
from shakedown.software.containers import Engine, engine_environment
from shakedown.software.engine_trial import find_engine
from shakedown.software.images import packed_sha256, pulled_path
from shakedown.software.locks import locked_versions
from shakedown.software.prefixes import with_modules

_image_sha256 = cache(packed_sha256)  # one image of gigabytes may serve several benchmarks


def external_program(
    benchmark: Benchmark,
    toolchain: Toolchain,
    engine: Engine | None,
    site: Site,
    pmpi_shim: Path | None,
) -> Program:
    external, supplied = benchmark.program, toolchain.supplied
    assert external
    folder = _snapshot(benchmark, pmpi_shim)
    named = site.datasets.get(benchmark.name, {})
    datasets = {name: dataset_state(Path(path)) for name, path in named.items()}
    inputs: list[object] = [folder.name, datasets]
    inputs += [asdict(site.storage)] if benchmark.loads_scratch else []
    inputs += [asdict(site)["checks"]] if benchmark.runs_site_checks else []
    program = Program(
        BuildInfo(benchmark.name, toolchain.device, toolchain.runtime),
        path=(supplied and supplied.path) or external.executable,
        folder=str(folder),
        inputs=digest_of(inputs),
    )
    if supplied and supplied.in_container:
        engine = engine or find_engine(site.container.program)
        return _in_site_image(program, external, supplied, engine)
    if lock := toolchain.environment:
        return _from_lock(program, benchmark, shell_for(toolchain, engine, site), lock)
    program = _on_host(program, site_modules(toolchain, site))
    if has_script(external, supplied, toolchain.device):
        return _with_programs_checksum(program, external.executable)
    return program


def site_modules(toolchain: Toolchain, site: Site) -> list[str]:
    """Those that a site's build is run with."""
    if toolchain.environment:
        return []
    of_mpi = site.mpi.of("site").modules if toolchain.mpi and toolchain.runtime == "host" else []
    return of_mpi + (toolchain.supplied.modules if toolchain.supplied else [])


def _snapshot(benchmark: Benchmark, pmpi_shim: Path | None) -> Path:
    """A copy of the benchmark's folder, so that an edit during the run changes no launch."""
    prints_our_lines = benchmark.program and benchmark.program.format == HARNESS_FORMAT
    shared = [HARNESS / "pytorch_harness"] if prints_our_lines else []

    def fill(folder: Path) -> None:
        copy_sources(Path(benchmark.folder), folder)
        for package in shared:
            copy_sources(package, folder / package.name)
        for library in pmpi_shim.iterdir() if pmpi_shim else []:
            shutil.copy(library, folder)

    sources = map(tree_sha256, [Path(benchmark.folder), *shared])
    key = digest_of([*sources, pmpi_shim and pmpi_shim.name])
    return cached_folder(cache_dir() / "builds" / f"{benchmark.name}-{key}", fill)


def _from_lock(program: Program, benchmark: Benchmark, shell: Shell, lock: str) -> Program:
    versions = locked_versions(lock)
    version = versions.get(benchmark.name) or versions.get(benchmark.program_name)
    software = {benchmark.program_name: version} if version else {}
    return shell.with_runtime(replace(program, info=replace(program.info, software=software)))


def _on_host(program: Program, modules: list[str]) -> Program:
    if not program.path:
        return program  # its command names what to run
    found = shutil.which(program.path, path=with_modules(modules, os.environ).get("PATH"))
    if found is None:
        raise ShakedownError(f"{program.path} is not a program that the compute node can run")
    info = replace(program.info, binary_sha256=file_sha256(Path(found)))
    return replace(program, info=info, path=found)


def _with_programs_checksum(script: Program, executable: str) -> Program:
    """The script with its program's checksum, as NVIDIA's scripts hardly ever change."""
    folder = Path(script.path or "").resolve().parent
    found = [*folder.glob(executable), *sorted(folder.glob(f"*/{executable}"))]
    if not found:
        return script
    return replace(script, info=replace(script.info, binary_sha256=file_sha256(found[0])))


def _in_site_image(program: Program, external: Outside, build: Supplied, engine: Engine) -> Program:
    published = external.published
    image = (
        pulled_path(published, build) if published and build.pull_from else Path(build.image or "")
    )
    if not image.exists():
        raise ShakedownError(f"the compute node does not see the image {image}")
    if engine.packing == "sandbox" and image.is_file():  # this host cannot mount one
        engine = replace(engine, options=[*engine.options, "--unsquash"])
    own_mpirun = output_if_any(
        [*engine.exec_command(image, build.binds), "mpirun", "--version"], engine_environment()
    )
    info = replace(program.info, image_sha256=_image_sha256(image), container=str(engine))
    return replace(program, info=info, image=str(image), engine=engine, own_mpirun=own_mpirun)
