"""The BUILD stage: a program, or the reason that there is none, for every group of the plan."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from shakedown.build.compiler import build_pmpi_shim, build_programs, unbuilt
from shakedown.build.external import external_program
from shakedown.build.program import Program
from shakedown.build.shells import Shell, shell_for
from shakedown.config.setup import Setup
from shakedown.core.errors import ShakedownError
from shakedown.core.node_lock import between_launches
from shakedown.machine import Machine
from shakedown.measure.journal import Attempt
from shakedown.measure.mpi_start import launcher_of
from shakedown.plan.toolchains import pmpi_shim_toolchain
from shakedown.plan.types import Group, Toolchain
from shakedown.probe.node import probe_machine
from shakedown.software.prefixes import install_prefix


def programs_of(attempt: Attempt) -> dict[str, Program]:
    setup = attempt.header.setup
    programs: dict[str, Program] = {}
    machine = replace(probe_machine(setup.site.declared), gpus=attempt.plan.machine.gpus)
    toolchains = attempt.plan.toolchains
    # At once, since a toolchain spends much of its time on one core, configuring and linking.
    with between_launches(), ThreadPoolExecutor() as pool:
        compiled = list(pool.map(partial(_compiled, attempt, machine), toolchains.values()))
    for (name, toolchain), built in zip(toolchains.items(), compiled, strict=True):
        groups = _groups(attempt, toolchain)
        with between_launches():
            for each in groups.keys() - built.keys():
                built[each] = _found(attempt, each, toolchain)
        if not attempt.problem(name) and needs_our_mpirun(attempt, toolchain):
            prefix = str(install_prefix(toolchain.environment or ""))
            built.update({each: replace(program, prefix=prefix) for each, program in built.items()})
        programs |= {group.build: built[each] for each, group in groups.items()}
    return programs


def needs_our_mpirun(attempt: Attempt, toolchain: Toolchain) -> bool:
    """Whether the toolchain's ranks are started by the mpirun in its lock's prefix."""
    if not (toolchain.mpi and toolchain.environment):
        return False
    return launcher_of(toolchain, attempt.header.cluster, attempt.header.setup.site) == "mpirun"


def needs_pmpi_shim(group: Group, setup: Setup) -> bool:
    benchmark = setup.benchmarks[group.benchmark]
    if not (benchmark.program and group.toolchain.mpi) or benchmark.program.starts_ranks:
        return False
    return benchmark.is_read_from_log or group.profile


def _shell(attempt: Attempt, toolchain: Toolchain) -> Shell:
    if problem := attempt.problem(toolchain.name):
        raise ShakedownError(problem)
    return shell_for(toolchain, attempt.probed.engine, attempt.header.setup.site)


def _groups(attempt: Attempt, toolchain: Toolchain) -> dict[str, Group]:
    """One of each benchmark that uses the toolchain."""
    return {g.benchmark: g for g in attempt.plan.all_groups if g.toolchain.name == toolchain.name}


def _compiled(attempt: Attempt, machine: Machine, toolchain: Toolchain) -> dict[str, Program]:
    used = [attempt.header.setup.benchmarks[name] for name in _groups(attempt, toolchain)]
    benchmarks = [each for each in used if not each.program]
    if not benchmarks:
        return {}
    try:
        shell, cpu_target = _shell(attempt, toolchain), attempt.header.setup.site.cpu_target
        return build_programs(benchmarks, toolchain, shell, machine, cpu_target)
    except ShakedownError as error:
        return {each.name: unbuilt(each.name, toolchain, str(error)) for each in benchmarks}


def _found(attempt: Attempt, name: str, toolchain: Toolchain) -> Program:
    setup, pmpi_shim = attempt.header.setup, None
    try:
        if problem := attempt.problem(toolchain.name):
            raise ShakedownError(problem)
        if any(needs_pmpi_shim(g, setup) for g in attempt.plan.all_groups if g.benchmark == name):
            builder = pmpi_shim_toolchain(setup)
            pmpi_shim = build_pmpi_shim(builder, _shell(attempt, builder))
        benchmark = setup.benchmarks[name]
        return external_program(benchmark, toolchain, attempt.probed.engine, setup.site, pmpi_shim)
    except (ShakedownError, OSError) as error:
        return unbuilt(name, toolchain, str(error))
