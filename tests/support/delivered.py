"""Made-up results of shipped benchmarks on one described node, as arguments see them."""

from dataclasses import replace

from analysis.synthetic import info, node, result
from shakedown.arguments.base import Assessment
from shakedown.config.benchmarks import shipped_benchmark
from shakedown.config.report_options import ReportOptions
from shakedown.model import Trace
from shakedown.model.dataset import Dataset
from shakedown.store.annotation import annotated
from shakedown.topics.base import evaluate

# Of a GPU of `server`: 100 SMs at 1,500 MHz, and a 4096-bit bus at 2,000 MHz.
FP64, FP16, MEMORY = 100 * 256 * 1.5, 100 * 4096 * 1.5, 2048


def server(gpus=1, host="n0", **fields):
    machine = node(host, gpus)
    facts = {"multiprocessors": 100, "max_sm_mhz": 1500, "memory_bus_bits": 4096}
    facts |= {"max_memory_mhz": 2000, "power_limit_w": 400, "memory_bytes": 40 * 2**30}
    cards = [replace(gpu, name="Made-up 100", **facts) for gpu in machine.gpus]
    return replace(machine, gpus=cards, **fields)


def case(benchmark, params=None, resolved=None, flags=(), **metrics):
    return [
        result(
            [value * noise for noise in (0.999, 1, 1 / 0.999)] if value else 0,
            {"device": "gpu"} | (params or {}),
            shipped_benchmark(benchmark).metrics[name],
            name=name,
            benchmark=benchmark,
            resolved=resolved or {},
            flags=list(flags),
            host="n0",
        )
        for name, value in metrics.items()
    ]


def sensors(watts, mhz, gpu=0):
    """Thirty readings at rest and at the top clock, and then twenty under load."""
    seconds, uuid = list(range(50)), f"GPU-n0-{gpu}"
    return [
        Trace(uuid, "power", "W", seconds, [90] * 30 + [watts] * 20),
        Trace(uuid, "sm_clock", "MHz", seconds, [1500] * 30 + [mhz] * 20),
    ]


def assessment_of(rows, machine=None, traces=(), size="standard"):
    known = {row.benchmark: shipped_benchmark(row.benchmark) for row in rows}
    definitions = {name: one.info for name, one in known.items() if one}
    runs = {"a": info(benchmarks=definitions, size=size)}
    dataset = Dataset(runs, annotated(rows, runs), {"a": [machine or server()]})
    context = evaluate(dataset, read_traces=lambda *_: {1: list(traces)} if traces else {})
    return Assessment(context, ReportOptions(), {})


def argued(name, *arguments, **options):
    """The argument of that name, or None."""
    made = assessment_of(*arguments, **options).arguments
    return next((one for one in made if one.name == name), None)
