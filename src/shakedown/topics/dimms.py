"""The CPUs' memory bandwidth on systems whose memory modules are fitted differently."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.dimensions import grouped, is_on_cpu, speed
from shakedown.analysis.dimms import Population, population_of
from shakedown.analysis.pairs import Ratio, ratio_of
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import percent
from shakedown.document.blocks import Block, Text, table
from shakedown.document.hardware import modules_text
from shakedown.document.results import name_of, value_text
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Topic, describe


@dataclass(frozen=True)
class DimmResult:
    population: Population
    row: Result  # the whole node's best
    of_best: Ratio


@dataclass(frozen=True, kw_only=True)
class ByPopulation(Finding):
    kind: str = "population"
    priority = 140
    configs: list[DimmResult]  # the fastest first


def analyze(context: Analysis) -> Iterator[Finding]:
    for configs in _dimm_results(context):
        has_gap = configs[-1].of_best.verdict(context.margin) == "slower"
        rows = [config.row for config in configs]
        yield ByPopulation(rows=rows, severity="notable" if has_gap else "detail", configs=configs)


def _dimm_results(context: Analysis) -> list[list[DimmResult]]:
    """The systems in sets that differ only in their memory, each with the fastest first."""
    whole = (
        row
        for row in context.medians
        if "dimms" in row.definition.topics
        and is_on_cpu(row)
        and not {"numa", "variant", "copies"} & row.params.keys()
    )
    by_kind = defaultdict(list)
    by_source = grouped(whole, lambda row: (row.configuration, row.program, row.benchmark))
    for rows in by_source.values():
        row = max(rows, key=speed)
        if (machine := context.machine(row)) and (population := population_of(machine)):
            kind = machine.cpu.model, machine.cpu.sockets, row.program, row.benchmark, row.metric
            by_kind[kind].append(DimmResult(population, row, Ratio(1.0)))
    found = []
    for configs in by_kind.values():
        if len({config.population for config in configs}) > 1:
            best, *others = sorted(configs, key=lambda config: -speed(config.row))
            found.append([best, *(replace(c, of_best=ratio_of(c.row, best.row)) for c in others)])
    return found


@describe.register
def _describe_by_population(finding: ByPopulation, context: Evaluation) -> Text:
    configs, more = finding.configs, []
    best, worst = configs[0], configs[-1]
    for balance, group in grouped(configs, lambda config: config.population.balance).items():
        shares = dict.fromkeys(percent(end.of_best.value) for end in (group[-1], group[0]))
        if len(group) > 1 and balance != "unknown":
            more.append(f"The {len(group)} {balance} ones give {' to '.join(shares)}.")
    return Text(
        f"{name_of(best.row)} is fastest with {_named(best)}, at {value_text(best.row)}; "
        f"{_named(worst)} gives {percent(worst.of_best.value)} of that.",
        " ".join(more),
        data={
            "shares": {config.row.configuration: config.of_best.value for config in configs},
            "balance": {config.row.configuration: config.population.balance for config in configs},
        },
    )


def _named(config: DimmResult) -> str:
    balance = config.population.balance
    return modules_text(config.population) + ("" if balance == "unknown" else f" ({balance})")


def population_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    blocks = list[Block]()
    for finding in context.found(ByPopulation, benchmark):
        configs = finding.configs
        rows, metric = [config.row for config in configs], configs[0].row.metric
        records = [
            {
                "System": context.name(config.row.configuration),
                "Modules": modules_text(config.population)
                + ("†" if config.population.declared else ""),
                "Population": config.population.balance,
                "Bandwidth": value_text(config.row),
                "Of the best": percent(config.of_best.value),
            }
            for config in configs
        ]
        caption = f"{name_of(rows[0])} {metric} of the whole node, by its memory modules."
        note = " † As declared." if any(config.population.declared for config in configs) else ""
        blocks.append(table(caption + note, records, rows, "Bandwidth"))
    return blocks


TOPIC = Topic(50, analyze, population_blocks)
