"""The numbers that several topics use, each computed once and only when it is asked for."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import TypeVar

from shakedown.analysis.comparisons import (
    Comparison,
    device_comparisons,
    switch_comparisons,
    system_comparisons,
    variant_comparisons,
)
from shakedown.analysis.context import Context
from shakedown.analysis.dimensions import T, headlines, median_devices, with_direction
from shakedown.analysis.evidence import has_no_one_value, is_sampled_link, ran_alone
from shakedown.analysis.link_matrices import (
    LinkMatrix,
    across_nodes,
    link_matrices,
    median_matrix,
    representative_matrices,
)
from shakedown.analysis.outliers import LikeDevices, by_model, like_device_sets
from shakedown.analysis.scaling import Series, scaling_series
from shakedown.analysis.sweeps import Sweep, best_points, sweeps_of
from shakedown.machine import Machine
from shakedown.model.dataset import Result, ResultKey, configuration_name


class Analysis(Context):
    @cached_property
    def all_headlines(self) -> list[Result]:
        """The speed that stands for each case, and for each copy of a throughput case."""
        rows = headlines(self.dataset.of_kind("performance", "link", "copy"))
        return [row for row in rows if not ran_alone(row)]

    @cached_property
    def headlines(self) -> list[Result]:
        """The headlines that can be quoted as one figure."""
        return [row for row in self.all_headlines if not has_no_one_value(row, self.dataset)]

    @cached_property
    def case_headlines(self) -> list[Result]:
        return [row for row in self.headlines if row.kind != "copy"]

    @cached_property
    def medians(self) -> list[Result]:
        """The headlines, with like GPUs or nodes down to their median."""
        return median_devices(self.case_headlines)

    @cached_property
    def sweeps(self) -> list[Sweep]:
        return sweeps_of(self.medians, self)

    @cached_property
    def best(self) -> list[Result]:
        """The medians, with each sweep down to its best point."""
        return best_points(self.medians, self.sweeps)

    @cached_property
    def scaling(self) -> list[Series]:
        return scaling_series(with_direction(self.medians), self.sweeps)

    @cached_property
    def matrices(self) -> list[LinkMatrix]:
        """All but the tests of ports, whose few links make no matrix."""
        return link_matrices([row for row in self.headlines if not is_sampled_link(row)], self)

    @cached_property
    def links(self) -> list[LinkMatrix]:
        """The matrices to describe: of a cluster, the median node's and the slowest node's."""
        return representative_matrices(self.matrices)

    @cached_property
    def like_devices(self) -> list[LikeDevices]:
        found = like_device_sets(self.headlines, self)
        for nodes in across_nodes(self.matrices):
            found += by_model([matrix.median for matrix in nodes], self)
        return found

    @cached_property
    def comparisons(self) -> list[Comparison]:
        median_links = [median_matrix(nodes).median for nodes in across_nodes(self.matrices)]
        medians, cases = with_direction(self.medians), with_direction(self.case_headlines)
        return [
            *device_comparisons(medians, self),
            *variant_comparisons(cases, self),
            *system_comparisons(medians + with_direction(median_links), self),
            *switch_comparisons(cases, self),
        ]

    @cached_property
    def systems(self) -> dict[str, list[Machine]]:
        """The nodes of each described configuration. An imported description needs no results."""
        names = self.configurations + [
            configuration_name(run.system, run.labels)
            for run in self.dataset.runs.values()
            if run.origin == "imported" or not self.configurations
        ]
        described = ((name, self.dataset.machines_of(name)) for name in dict.fromkeys(names))
        return {name: nodes for name, nodes in described if nodes}

    @property
    def all_systems(self) -> list[str]:
        return list(dict.fromkeys([*self.configurations, *self.systems]))

    def comparisons_of(self, benchmark: str) -> list[Comparison]:
        return [each for each in self.comparisons if each.subject.benchmark == benchmark]

    def scaling_of(self, benchmark: str) -> list[Series]:
        return [series for series in self.scaling if series.rows[0].benchmark == benchmark]

    def at_best(self, comparisons: list[Comparison]) -> list[Comparison]:
        """The comparisons at the best point of a tuning sweep, or else all of them."""
        at_best = [each for each in comparisons if each.pairs[-1].subject.key not in self._outdone]
        return at_best or comparisons

    @cached_property
    def _outdone(self) -> set[ResultKey]:
        tuned = (sweep for sweep in self.sweeps if sweep.has_best and not sweep.has_message_size)
        return {row.key for sweep in tuned for row in sweep.rows} - {row.key for row in self.best}


A = TypeVar("A", bound=Analysis)


def computed_once(function: Callable[[A], T]) -> Callable[[A], T]:
    """A decorator for a topic's own numbers, which its findings and its layout both need."""

    @wraps(function)
    def remembered(context: A) -> T:
        if function not in context.remembered:
            context.remembered[function] = function(context)
        result: T = context.remembered[function]
        return result

    return remembered
