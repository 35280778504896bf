"""The energy of the same work on a system's GPUs and on its own CPUs."""

from collections.abc import Iterator
from dataclasses import dataclass

from shakedown.analysis.dimensions import grouped, is_on_cpu, number, thinned
from shakedown.analysis.energy import (
    EnergyResult,
    energy_results,
    energy_saving,
    partial_device,
    speedup_over,
)
from shakedown.analysis.evidence import why_blameless
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.rate_words import code_name
from shakedown.arguments.unjudged import unjudged
from shakedown.core.wording import capital, listing, times
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.devices import devices_used, is_share_of_a_host
from shakedown.document.results import quantity
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.top500 import is_small_solve

_NAME = "gpu-energy"
_MAX_BARS = 10


@dataclass(frozen=True)
class _Saving:
    gpu: EnergyResult
    cpu: EnergyResult
    factor: float  # how many times less energy the GPUs need

    @property
    def rows(self) -> list[Result]:
        return self.gpu.rows + self.cpu.rows

    @property
    def sides(self) -> tuple[str, str]:
        gpu, cpu = (one.rate or one.elapsed or one.row for one in (self.gpu, self.cpu))
        return devices_used(gpu), devices_used(cpu)


def arguments(assessment: Assessment) -> list[Argument]:
    context = assessment.context
    every = list(_savings(context))
    sound = [one for one in every if not any(why_blameless(r, context.dataset) for r in one.rows)]
    if not sound:
        rows = [row for one in every for row in one.rows]
        return unjudged(_NAME, "the comparison of energy", rows, context)
    flattering = [one for one in sound if _flatters(one, sound, context)]
    sound = [one for one in sound if one not in flattering]
    sound.sort(key=lambda one: one.factor)
    own, *others = grouped(sound, lambda one: one.gpu.row.configuration).values()
    alike = [one for one in own if one.sides == own[0].sides]  # a span is of one pair of counts
    savings = [same[0] for same in grouped(alike, lambda one: one.gpu.row.benchmark).values()]
    gpus, cpus = own[0].sides
    worst, where = savings[0], context.on_system(savings[0].gpu.row)
    span = " to ".join(dict.fromkeys(times(one.factor) for one in (worst, savings[-1])))
    saves, work = worst.factor > 1 + context.margin, _work(worst, context)
    outcome = (
        f"need {span} less energy than CPUs beside idle GPUs"
        if saves
        else f"save no energy on {work}"
    )
    ends = [worst] if len(savings) == 1 else [worst, savings[-1]]
    each = listing(f"{times(one.factor)} in {_work(one, context)}" for one in ends)
    each += ", each in its lowest case" if len(alike) > len(savings) else ""
    what = listing(_work(one, context) for one in savings) if len(savings) <= 2 else "the same work"
    advice = "To save energy, run on the GPUs whatever can use them"
    advice += "." if gpus.startswith("1 ") else ", but on no more GPUs than a job keeps busy."
    return [
        Argument(
            name=_NAME,
            section="energy",
            claim=f"For the same work, the GPUs{where} {outcome}",
            exhibit=_figure(savings, context),
            evidence=f"With {cpus} against {gpus}, the ratio of energies is {each}."
            f"{_elsewhere(others, context)} One meter read the whole node, so the CPU runs also "
            f"pay for the idle GPUs, which favours the GPU runs.{_left_out(flattering, context)}",
            cause=_cause(worst, context),
            action="Size the power supply and the cooling for the GPU runs, and the energy bill by "
            "the work done."
            if saves
            else f"Do not move {work} to the GPUs to save energy.",
            status="neutral" if saves else "weak",
            weight=0.6,
            summary=f"The same job{where} takes {span} less energy on {gpus} than on {cpus} "
            "beside idle GPUs."
            if saves
            else f"The GPUs{where} save no energy over the CPUs in {work}.",
            advice=advice if saves else "",
            scores=[
                Score(
                    f"Energy for {what}{where}",
                    f"{span} less on {gpus} than on {cpus} beside idle GPUs"
                    if saves
                    else f"no saving on {gpus} in {work}",
                    rows=worst.rows,
                )
            ],
        )
    ]


def _flatters(saving: _Saving, every: list[_Saving], context: Evaluation) -> bool:
    """Whether it is a solve too small to quote that would set the top of its system's range."""

    def is_small(one: _Saving) -> bool:
        return is_small_solve(one.gpu.rate or one.gpu.row, context)

    own = (one for one in every if one.gpu.row.configuration == saving.gpu.row.configuration)
    others = [one.factor for one in own if not is_small(one)]
    return bool(others) and saving.factor > max(others)


def _left_out(flattering: list[_Saving], context: Evaluation) -> str:
    if not flattering:
        return ""
    most = max(flattering, key=lambda one: one.factor)
    work = capital(_work(most, context))
    return f" {work} ({times(most.factor)}) is left out, since its problem is too small to quote."


def _elsewhere(systems: list[list[_Saving]], context: Evaluation) -> str:
    if not systems:
        return ""
    names = listing((context.name(own[0].gpu.row.configuration) for own in systems), 3)
    least = systems[0][0]
    return f" With {least.sides[0]}, the least ratio on {names} is {times(least.factor)}."


def _savings(context: Evaluation) -> Iterator[_Saving]:
    """Each work on the most GPUs of one node against all its CPUs, by a meter that saw both."""
    for readings in energy_results(context):
        on_one = (one for one in readings if one.row.is_on_one_node and not partial_device(one.row))
        for own in grouped(on_one, lambda one: (one.row.configuration, one.row.program)).values():
            cpu = next((one for one in own if is_on_cpu(one.row)), None)
            gpus = [one for one in own if one.row.params.get("device") == "gpu"]
            if cpu and gpus and not is_share_of_a_host(cpu.row, context):
                gpu = max(gpus, key=lambda one: number(one.row, "gpus") or 1)
                if factor := energy_saving(gpu, cpu):
                    yield _Saving(gpu, cpu, factor)


def _work(saving: _Saving, context: Evaluation) -> str:
    return code_name(saving.gpu.row, context)


def _cause(saving: _Saving, context: Evaluation) -> str | None:
    speedup, gpu, cpu = speedup_over(saving.gpu, saving.cpu), saving.gpu.watts, saving.cpu.watts
    if not (speedup and gpu and cpu):
        return None
    outcome = "saves energy" if saving.factor > 1 + context.margin else "saves no energy"
    return (
        f"{capital(_work(saving, context))} {outcome} on {saving.sides[0]} because it runs at "
        f"{times(speedup)} the speed, while the node draws {times(gpu / cpu)} the power: "
        f"{quantity(gpu, 'W', 3)} against {quantity(cpu, 'W', 3)}."
    )


def _figure(savings: list[_Saving], context: Evaluation) -> Figure | None:
    if len(savings) < 2:
        return None
    shown = [savings[0], *thinned(savings[1:], _MAX_BARS - 1)]
    system = context.name(shown[0].gpu.row.configuration)
    bars = [
        Bar(capital(_work(one, context)), one.factor, times(one.factor), system) for one in shown
    ]
    axis = "Energy on {1} over energy on {0}".format(*shown[0].sides)
    chart = Bars(axis, bars, [Mark(1, "no saving")])
    most, least = (_work(one, context) for one in (savings[-1], savings[0]))
    caption = f"Of these codes, the GPUs do best in {most}, and worst in {least}."
    return Figure(caption, lambda: chart, [row for one in shown for row in one.rows])
