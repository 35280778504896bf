"""Expands one experiment into cases, each runnable here or skipped with its reason."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from shakedown.config.benchmarks import Benchmark
from shakedown.config.setup import Setup
from shakedown.config.study import DEFAULT_VARIANT, Experiment
from shakedown.core.wording import size
from shakedown.machine import Machine
from shakedown.machine.cluster import Cluster
from shakedown.model import Params
from shakedown.plan.communication import (
    FabricDownError,
    check_matters_in_one_node,
    communication_for,
)
from shakedown.plan.datasets import check_dataset, with_checks, with_datasets
from shakedown.plan.layouts import in_one_process, layout_of
from shakedown.plan.placement import gpu_at, last_caches, place
from shakedown.plan.scratch import within_caps
from shakedown.plan.sizing import USABLE_MEMORY, Needs, Target, UnsuitableError, expanded, needs_of
from shakedown.plan.sweeps import concrete_points
from shakedown.plan.toolchains import toolchain_for
from shakedown.plan.types import Layout, PlannedCase, Skipped, Toolchain

Point = Params | Skipped  # of a sweep; skipped if its benchmark cannot even expand it


@dataclass(frozen=True)
class Runnable:
    experiment: Experiment
    variant: str
    toolchain: Toolchain
    layout: Layout
    case: PlannedCase
    needs: Needs

    @property
    def params(self) -> Params:
        return self.case.params


class Expansion:
    def __init__(self, setup: Setup, machine: Machine, cluster: Cluster) -> None:
        self._setup, self._machine, self._cluster = setup, machine, cluster
        self._targets: dict[str, Target] = {}

    def points(self, experiment: Experiment) -> Iterator[Point]:
        if self._is_left_out(experiment):
            return
        benchmark = self._setup.benchmarks[experiment.benchmark]
        sweeps = with_datasets(experiment.params, benchmark, self._setup.site)
        sweeps = with_checks(sweeps, benchmark, self._setup.site)
        for values in itertools.product(*sweeps.values()):
            swept = dict(zip(sweeps, values, strict=True))
            if swept["device"] == "auto":
                best = "gpu" if self._machine.gpus else "cpu"
                swept["device"] = best if best in benchmark.devices else benchmark.devices[0]
            if benchmark.endurance:
                swept = self._on_all_gpus_at_once(swept)
            for concrete in concrete_points(swept, benchmark, self._machine, self._cluster):
                try:
                    yield from expanded(benchmark.folder, concrete, self._machine)
                except UnsuitableError as why:
                    yield Skipped(benchmark.name, concrete, str(why))

    def _on_all_gpus_at_once(self, point: Params) -> Params:
        """The point with a copy on every GPU, where it would take each in turn."""
        chosen = self._setup.selection.only.gpus + self._setup.selection.skip.gpus
        is_placed = point.get("gpu", "each") != "each" or point.keys() & {"copies", "numa", "core"}
        if chosen or is_placed or point["device"] != "gpu" or len(self._machine.gpus) < 2:
            return point
        return {name: value for name, value in point.items() if name != "gpu"} | {"copies": "all"}

    def _is_left_out(self, experiment: Experiment) -> bool:
        """Whether it is for a larger machine. If nothing else was chosen, its cases say why."""
        setup = self._setup
        counts = {
            "several-gpus": len(self._machine.gpus),
            "several-nodes": len(self._cluster.nodes),
        }

        def is_meant(each: Experiment) -> bool:
            return not each.only_with or counts[each.only_with] > 1

        chosen = (each for each in setup.study.experiments if each.benchmark in setup.benchmarks)
        return not is_meant(experiment) and any(map(is_meant, chosen))

    def cases(self, experiment: Experiment, points: list[Point]) -> Iterator[Runnable | Skipped]:
        benchmark = self._setup.benchmarks[experiment.benchmark]
        for point, variant in itertools.product(points, experiment.variants):
            if isinstance(point, Skipped):
                if self._setup.selection.keeps_case_on([]):
                    yield replace(point, params=self._params(point.params, variant, benchmark))
            elif case := self._case(point, variant, experiment, benchmark):
                yield case

    def _case(
        self, point: Params, variant_name: str, experiment: Experiment, benchmark: Benchmark
    ) -> Runnable | Skipped | None:
        """The case at this point, or None if --only or --skip leave it out."""
        setup, machine = self._setup, self._machine
        params = self._params(point, variant_name, benchmark)
        variant = setup.study.variants[variant_name]
        used = []
        try:
            layout = layout_of(
                point, benchmark, machine, self._cluster, oversubscribe=experiment.oversubscribe
            )
            used = [gpu for gpu in machine.gpus if any(gpu.index in own for own in layout.gpus)]
            toolchain = toolchain_for(point, benchmark, variant, setup, layout, machine)
            if layout.ranks > layout.nodes and not toolchain.mpi:
                layout = in_one_process(layout)
            check_dataset(point, benchmark, setup.site)
            target = replace(self._target(layout), supplied=toolchain.supplied, site=setup.site)
            parallel = benchmark.parallel_in(point)
            with suppress(FabricDownError):  # of the probed node; the job judges its own nodes
                communication_for(variant, parallel, toolchain, layout, machine, setup.site.mpi)
            if layout.nodes == 1 and not self._starts_a_curve(experiment, benchmark):
                check_matters_in_one_node(variant)
            needs = _checked_needs(benchmark, point, target)
            if benchmark.loads_scratch:
                needs = within_caps(needs, point, layout, setup.site.storage)
        except UnsuitableError as why:
            kept = setup.selection.keeps_case_on(used)
            return Skipped(benchmark.name, params, str(why)) if kept else None
        if not setup.selection.keeps_case_on(used):
            return None
        resolved = (
            needs.resolved | _shape(point, benchmark, target) | {"runtime": toolchain.runtime}
        )
        arguments = {name: point[name] for name in benchmark.params if name in point}
        case = PlannedCase(params, resolved, arguments | needs.resolved)
        return Runnable(experiment, variant_name, toolchain, layout, case, needs)

    def _starts_a_curve(self, experiment: Experiment, benchmark: Benchmark) -> bool:
        """Whether its one-node cases are the base of a speed-up. A test of links has none."""
        nodes = experiment.params.get("nodes", [])
        goes_on = "sweep" in nodes or len(nodes) > 1
        return goes_on and self._cluster.most_nodes > 1 and benchmark.min_ranks == 1

    def _params(self, point: Params, variant: str, benchmark: Benchmark) -> Params:
        """What identifies the case. Defaults are left out, so that imported results match ours."""
        params = {
            name: value for name, value in point.items() if (name, value) != ("nodes", "each")
        }
        if benchmark.has_ranks and point.get("nodes") == "each":
            params["nodes"] = 1  # the same case as on one node, and the start of its curve
        if variant != DEFAULT_VARIANT:
            params["variant"] = variant
        if self._setup.options.size != "standard":
            params["size"] = self._setup.options.size
        return params

    def _target(self, layout: Layout) -> Target:
        key = repr(layout)  # thousands of cases share a few layouts, and placing one is slow
        if key not in self._targets:
            self._targets[key] = _target(layout, self._machine, self._setup)
        return self._targets[key]


def _target(layout: Layout, machine: Machine, setup: Setup) -> Target:
    slot = place(layout, machine)[0]
    gpu = gpu_at(machine, layout.gpus[0][0]) if layout.gpus else None
    if gpu:
        memory = (gpu.memory_bytes or 0) // sum(own.count(gpu.index) for own in layout.gpus)
    else:
        local = [node.memory_bytes for node in machine.numa if node.index == layout.numa]
        limits = filter(None, [*local, machine.usable_memory_bytes])
        memory = min(limits, default=0) // layout.ranks_per_node
    caches = [cache for cache in last_caches(machine) if set(cache.cpus) & set(slot.cpus)]
    return Target(
        size=setup.options.size,
        machine=machine,
        threads=slot.threads,
        memory_bytes=memory,
        last_cache_bytes=sum(cache.size_bytes for cache in caches) or None,
        gpu=gpu,
        gpus=layout.nodes * sum(map(len, layout.gpus)) // layout.copies,
        ranks=layout.ranks,
        nodes=layout.nodes,
    )


def _shape(point: Params, benchmark: Benchmark, target: Target) -> Params:
    """The counts that the parameters leave open."""
    counts: Params = {} if target.gpu else {"threads": target.threads}
    if target.gpu and benchmark.parallel != "none":
        counts["gpus"] = target.gpus
    if benchmark.has_ranks:
        counts |= {"ranks": target.ranks, "nodes": target.nodes}
    return {name: count for name, count in counts.items() if point.get(name) != count}


def _checked_needs(benchmark: Benchmark, point: Params, target: Target) -> Needs:
    needs = needs_of(benchmark.folder, point, target)
    if target.memory_bytes and needs.memory_bytes > USABLE_MEMORY * target.memory_bytes:
        needed = size(needs.memory_bytes, binary=True)
        there = size(target.memory_bytes, binary=True)
        kind = "GPU" if target.gpu else "host"
        raise UnsuitableError(f"it needs {needed} of {kind} memory, and has {there}")
    return needs
