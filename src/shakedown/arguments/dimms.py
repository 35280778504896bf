"""Memory modules varied on purpose: which to order, and what the others cost."""

from collections import Counter
from dataclasses import replace

from shakedown.analysis.dimensions import thinned, value_of
from shakedown.analysis.dimms import Population
from shakedown.analysis.evidence import can_show_fault
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.unjudged import unjudged
from shakedown.core.wording import capital, digits, listing, percent, with_detail
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.hardware import layout_text, modules_text
from shakedown.document.results import name_of, quantity
from shakedown.topics.base import Evaluation
from shakedown.topics.dimms import ByPopulation, DimmResult

_MAX_BARS = 12
_SLIGHT, _LEVEL = 0.95, 0.995  # of the best
_PROPORTIONAL = 0.08  # how near a share of the bandwidth must be to the share of the channels


def arguments(assessment: Assessment) -> list[Argument]:
    context = assessment.context
    found = context.found(ByPopulation)
    sound = [one for one in found if all(can_show_fault(row, context.dataset) for row in one.rows)]
    if not sound:
        rows = [row for one in found for row in one.rows]
        return unjudged("dimms", "the comparison of memory modules", rows, context)
    finding = max(sound, key=lambda one: len(one.configs))
    argument = _argument(finding, context)
    unbalanced = [one.row for one in finding.configs if one.population.balance == "unbalanced"]
    unasked = [row for row in unbalanced if row.configuration not in context.options.memory_study]
    if not unasked:
        return [argument]
    # Nobody declared an experiment, so this is what a defect costs, and no choice of what to order.
    names = listing(dict.fromkeys(context.name(row.configuration) for row in unasked), 3)
    action = f"Fill every channel of {names} alike, and measure again."
    summary = f"The memory of {names} is fitted unevenly, which is a defect to be mended."
    if (worst := finding.configs[-1]).row in unasked:
        share = percent(worst.of_best.value)
        summary = f"The memory of {names} is fitted unevenly, at worst {share} as fast as the best."
    scores = [replace(score, status="weak") for score in argument.scores]
    advice = f"Have the memory modules of {names} fitted evenly."
    return [
        replace(
            argument, action=action, status="weak", summary=summary, advice=advice, scores=scores
        )
    ]


def _argument(finding: ByPopulation, context: Evaluation) -> Argument:
    configs = finding.configs
    best, worst = configs[0], configs[-1]
    tied = [one for one in configs if one.of_best.value >= _LEVEL]
    roomiest = max(tied, key=_capacity)
    fastest = listing(map(_modules, tied), 3)
    summary = f"Memory is fastest as {_modules(best)} modules, and {_modules(worst)} gives only "
    summary += f"{_span([worst])} of that speed."
    if len(tied) > 1:
        summary = f"Memory fitted as {_modules(worst)} gives {_span([worst])} of the best speed."
    loss, rate = percent(1 - worst.of_best.value), quantity(value_of(best.row), best.row.unit, 3)
    uneven = [one for one in configs if one.population.balance == "unbalanced"]
    even = [one for one in configs if one.population.balance == "balanced"]
    is_about_balance = worst in uneven and best in even and worst.of_best.value < _SLIGHT
    claim = f"The choice of memory modules costs up to {loss} of the bandwidth"
    advice = f"Order the memory as {_modules(roomiest)}."
    if is_about_balance:
        claim = f"Unevenly filled memory channels cost up to {loss} of the bandwidth"
        advice = f"Order memory that fills every channel alike, such as {_modules(roomiest)}."
        summary = f"Memory that fills its channels unevenly loses up to {loss} of its speed."
    elif worst.of_best.value >= _SLIGHT:
        claim, advice = "The choice of memory modules makes little difference", ""
        summary = f"All {len(configs)} choices of memory modules are within {loss} of the best."
    kinds = {"balanced": even, "unbalanced": uneven}
    shares = [
        f"the {kind} {'one gives' if len(own) == 1 else 'ones give'} {_span(own)} of that"
        for kind, own in kinds.items()
        if own and own != [best]
    ]
    rest = ", and ".join(shares) or f"{_modules(worst)} gives {_span([worst])} of that"
    return Argument(
        name="dimms",
        section=best.row.benchmark,
        claim=claim,
        exhibit=_figure(configs, context),
        evidence=f"Of {len(configs)} configurations, {fastest} {'are' if tied[1:] else 'is'} the "
        f"fastest, at {rate} in {name_of(best.row)}. {capital(rest)}.",
        cause=_cause(uneven) if is_about_balance else None,
        action=_action(configs, roomiest),
        weight=0.75,
        summary=summary,
        advice=advice,
        scores=[
            Score(
                "Memory modules",
                f"{rate} with {_modules(best)}; {_span([worst])} of that with {_modules(worst)}",
                rows=[best.row, worst.row],
            )
        ],
        covers=[finding],
    )


def _modules(config: DimmResult) -> str:
    return modules_text(config.population)


def _span(configs: list[DimmResult]) -> str:
    ends = configs[-1], configs[0]
    return " to ".join(dict.fromkeys(percent(end.of_best.value) for end in ends))


def _filled(population: Population) -> int:
    """The channels that hold a module."""
    if population.declared:
        return min(population.modules[0][0], population.channels)
    return population.channels - population.empty_channels


def _cause(uneven: list[DimmResult]) -> str:
    def is_proportional(config: DimmResult) -> bool:
        channels, filled = config.population.channels, _filled(config.population)
        return filled < channels and abs(config.of_best.value - filled / channels) < _PROPORTIONAL

    sentences = []
    if following := [one for one in uneven if is_proportional(one)]:
        fills = "; ".join(
            f"{_modules(one)} fills {_filled(one.population)} of {one.population.channels} and "
            f"gives {_span([one])}"
            for one in following[-2:]
        )
        sentences.append(f"Bandwidth falls because channels stand empty: {fills}.")
    if others := [one for one in uneven if one not in following]:
        worst = others[-1]
        sentences.append(
            f"With {_modules(worst)}, {layout_text(worst.population)}. That likely gives "
            f"{_span([worst])} because part of the memory is spread over fewer channels."
        )
    return " ".join(sentences)


def _capacity(config: DimmResult) -> float:
    return sum(count * size for count, size in config.population.modules)


def _action(configs: list[DimmResult], best: DimmResult) -> str:
    """`best` is the largest of the fastest."""
    choices = dict.fromkeys(map(_modules, (configs[0], best)))
    action = f"Order {' or '.join(choices)} for speed."
    largest = max((one for one in configs if one.of_best.value >= _SLIGHT), key=_capacity)
    if _capacity(largest) > _capacity(best) > 0:
        cost = percent(max(1 - largest.of_best.value, 0.001))
        action += f" For more capacity take {_modules(largest)}, which costs {cost} of it."
    if any(one.population.balance == "unbalanced" for one in configs[1:]):
        action += " Put no unbalanced one into service."
    return action


def _figure(configs: list[DimmResult], context: Evaluation) -> Figure:
    shown = [configs[0], *thinned(configs[1:], _MAX_BARS - 1)]
    uses, bars = Counter(map(_modules, shown)), []
    for one in shown:
        system = context.name(one.row.configuration) if uses[_modules(one)] > 1 else ""
        balance = "" if one.population.balance == "unknown" else one.population.balance
        label = with_detail(_modules(one), ", ".join(filter(None, [balance, system])))
        text = f"{digits(value_of(one.row), 3)} ({percent(one.of_best.value)})"
        bars.append(Bar(label, value_of(one.row), text))
    best = configs[0].row
    axis = f"{name_of(best)} {best.metric} of the whole node ({best.unit})"
    chart = Bars(axis, bars, [Mark(value_of(best), "best")])
    near = sum(one.of_best.value >= _SLIGHT for one in configs)
    caption = f"{near} of the {len(configs)} configurations come within 5% of the best bandwidth."
    if near == 1:
        caption = "No other configuration comes within 5% of the best bandwidth."
    return Figure(caption, lambda: chart, [one.row for one in shown])
