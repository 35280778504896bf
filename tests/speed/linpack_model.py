"""Predicts `linpack` on many H100s, by playing a solve's calls on each grid column's two queues.

This is a model, and no measurement. Its messages are those of linpack_traffic.py, which are checked
against what ranks count. Its times have been checked only on one GPU.
"""

import math
import runpy
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from shakedown.machine import Gpu, Machine
from shakedown.plan.dense_solve import operations
from shakedown.plan.sizing import Target
from speed.linpack_traffic import RECEIVED, RECEIVED_BYTES, SENT, SENT_BYTES, VALUE, Solve

PROJECT = Path(__file__).parents[2]
H100 = Gpu(0, compute_capability="9.0", memory_bytes=81559 * 2**20)
RPEAK = 132 * 256 * 1.98e9
PANEL_WIDTH, PANEL_ROWS = 1024, (2048, 92160)
PANEL_KERNELS = 4 * PANEL_WIDTH // 32  # a strip, its swaps, a triangular solve and a product


@dataclass(frozen=True)
class Inputs:
    # Measured on one H100, for 1,024 columns, by linpack_rates.cu; the memory's by `stream`.
    product: float = 52.6e12  # FLOP/s
    solving_u: float = 28.2e12
    solving_l: float = 15.3e12
    inverting: float = 0.24e-3  # s
    short_panel: float = 2.75e-3  # s, for the first of PANEL_ROWS
    tall_panel: float = 7.23e-3  # s, for the second; the heights between are within 5% of the line
    memory: float = 3112e9  # B/s
    # Given.
    bandwidth: float = 400e9 / 8  # B/s of a GPU each way, with nothing more for NVLink
    latency: float = 5e-6
    # Assumed.
    launch: float = 100e-6  # for an urgent call to get multiprocessors from a running product
    hindrance: float = 0.125  # the share of their speed that products lose while messages move
    host_seconds: float = 1e-3  # of bookkeeping and waking, for each step and each round


def measured_solve():
    """The H100's solve in examples/h100, and its seconds."""
    query = """
        SELECT json_extract(resolved, '$.n'), json_extract(resolved, '$.nb'), value FROM results
        WHERE benchmark = 'linpack' AND metric = 'elapsed'
            AND json_extract(params, '$.solver') IS NULL"""
    database = PROJECT / "examples/h100/results.sqlite"
    with closing(sqlite3.connect(f"{database.as_uri()}?immutable=1", uri=True)) as connection:
        [(n, nb, seconds)] = connection.execute(query)
    return Solve(n, nb, 1, 1, chunk=16384 // nb), seconds


def planned(gpus):
    """What the planner gives so many H100s at the full size."""
    target = Target("full", Machine(""), 1, H100.memory_bytes, None, H100, gpus, gpus, gpus // 8)
    needs = runpy.run_path(str(PROJECT / "benchmarks/linpack/sizing.py"))["needs"]
    sizes = needs({"n": "auto", "nb": "auto", "p": "auto", "q": "auto"}, target).resolved
    return Solve(**sizes, chunk=16384 // sizes["nb"])


class Queues:
    """The GPUs of one grid column, each taken to have as much to do as the busiest."""

    def __init__(self):
        self.urgent = self.bulk = 0.0  # when each will have done all that it was given
        self.marks = {}

    def run_urgent(self, seconds, hindrance=1.0):
        """An urgent kernel stops the products for as long as it runs."""
        if self.bulk > self.urgent:
            delay = hindrance * seconds
            self.bulk += delay
            for mark, time in self.marks.items():
                self.marks[mark] = time + delay if time > self.urgent else time
        self.urgent += seconds

    def run_bulk(self, seconds, mark):
        self.marks[mark] = self.bulk = max(self.bulk, self.urgent) + seconds

    def wait_for(self, mark):
        self.urgent = max(self.urgent, self.marks.get(mark, 0))


class Timeline:
    """Follows block_cyclic.cpp."""

    def __init__(self, solve, inputs):
        self.solve, self.inputs = solve, inputs
        self.columns = [Queues() for _ in range(solve.q)]

    def seconds(self):
        substitution = 0
        for number, step in enumerate(self.solve.steps()):
            panel_used = "panel", number % 2
            for queues in self.columns:
                queues.wait_for(panel_used)
            self._factor(step, self.columns[step.owner])
            self._pass_on(step)
            for column, queues in enumerate(self.columns):
                self._eliminate(step, column, queues)
                queues.marks[panel_used] = queues.bulk
            substitution += self._substitute(step)
        return max(max(queues.urgent, queues.bulk) for queues in self.columns) + substitution

    def _factor(self, step, queues):
        inputs, width, rows = self.inputs, step.width, step.rows.max()
        queues.run_urgent(self._copying(rows * width))
        if self.solve.p == 1 or rows > width:
            queues.run_urgent(self._factoring(rows, width))
        for load, entrants in step.tournament():
            queues.run_urgent(inputs.host_seconds + self._exchanging(load), inputs.hindrance)
            queues.run_urgent(self._copying(entrants * width) + self._factoring(entrants, width))
        if self.solve.p > 1:
            queues.run_urgent(self._going_round(step.squares()), inputs.hindrance)
            solving = self._solving(rows, width, inputs.solving_l)
            queues.run_urgent(self._copying(rows * width) + solving)

    def _pass_on(self, step):
        """No rank starts before all are ready, and none goes on before the last has the panel."""
        start = max(queues.urgent for queues in self.columns)
        seconds = self._going_round(step.panel(step.below.argmax())) if self.solve.q > 1 else 0
        for queues in self.columns:
            queues.urgent = start
            queues.run_urgent(seconds, self.inputs.hindrance)

    def _eliminate(self, step, column, queues):
        inputs, width, rows = self.inputs, step.width, int(step.below.max())
        queues.run_urgent(inputs.host_seconds, 0)
        queues.run_urgent(inputs.launch + inputs.inverting * width / PANEL_WIDTH)
        for start, count, is_next_panel in step.chunks(column):
            chunk_updated = start // (self.solve.chunk * self.solve.nb)
            queues.wait_for(chunk_updated)
            if self.solve.p > 1:
                queues.run_urgent(self._exchanging(step.swaps(count)), inputs.hindrance)
            copies = 5 if self.solve.p > 1 else 3
            solving = self._solving(count, width, inputs.solving_u)
            queues.run_urgent(copies * self._copying(width * count) + solving)
            product = 2 * rows * width * count / inputs.product
            if is_next_panel:
                queues.run_urgent(product)
            else:
                queues.run_bulk(product, chunk_updated)

    def _substitute(self, step):
        inputs, solve = self.inputs, self.solve
        hops = math.log2(solve.q) + math.log2(solve.p * solve.q)
        values = step.width * (solve.n - step.end) / solve.q
        messages = hops * (inputs.latency + VALUE * step.width / inputs.bandwidth)
        return inputs.host_seconds + VALUE * values / inputs.memory + messages

    def _factoring(self, rows, width):
        """A wider panel is several of those that were timed, with products between them."""
        inputs, (short, tall) = self.inputs, PANEL_ROWS
        share = max(0, rows - short) / (tall - short)
        timed = inputs.short_panel + share * (inputs.tall_panel - inputs.short_panel)
        return width * (timed / PANEL_WIDTH + rows * max(0, width - PANEL_WIDTH) / inputs.product)

    def _solving(self, count, width, rate):
        return self.inputs.launch + count * width**2 / rate

    def _copying(self, values):
        return self.inputs.launch + 2 * VALUE * values / self.inputs.memory

    def _exchanging(self, load):
        """The busiest rank's messages, one after another."""
        inputs, most = self.inputs, load.max(axis=1)
        moving = max(most[SENT_BYTES], most[RECEIVED_BYTES]) / inputs.bandwidth
        return inputs.launch + max(most[SENT], most[RECEIVED]) * inputs.latency + moving

    def _going_round(self, load):
        """The list of pivots goes all the way round, and then the pieces follow each other."""
        inputs, hops, pieces = self.inputs, load.shape[1] - 1, load[SENT].max() - 1
        piece = inputs.launch + inputs.latency + load[SENT_BYTES].max() / pieces / inputs.bandwidth
        return hops * inputs.latency + (pieces + hops - 1) * piece


def share_of_rpeak(solve, inputs):
    return operations(solve.n) / Timeline(solve, inputs).seconds() / (solve.p * solve.q * RPEAK)


def what_ifs(inputs):
    return {
        "each of a panel's kernels waits as an urgent call does": replace(
            inputs,
            short_panel=inputs.short_panel + PANEL_KERNELS * inputs.launch,
            tall_panel=inputs.tall_panel + PANEL_KERNELS * inputs.launch,
        ),
        "products are 10% slower": replace(inputs, product=inputs.product * 0.9),
        "NCCL reaches half of the port's rate": replace(inputs, bandwidth=inputs.bandwidth / 2),
        "messages stop the products": replace(inputs, hindrance=1),
        "an urgent call waits 5 times as long": replace(inputs, launch=inputs.launch * 5),
    }


def main():
    inputs, (solve, seconds) = Inputs(), measured_solve()
    model, real = (
        operations(solve.n) / 1e12 / each for each in (Timeline(solve, inputs).seconds(), seconds)
    )
    print(f"{inputs}\n\nOne GPU, in TFLOP/s:")
    print(f"  n {solve.n}, nb {solve.nb}: {model:.1f} by the model, {real:.1f} measured")
    print("\nBy the model alone, of Rpeak:")
    for gpus in (8, 32, 64, 256):
        solve = planned(gpus)
        share = share_of_rpeak(solve, inputs)
        print(f"  {gpus} GPUs, {solve.p}×{solve.q}, n {solve.n}, nb {solve.nb}: {share:.1%}")
    for name, other in what_ifs(inputs).items():
        print(f"    if {name}: {share_of_rpeak(solve, other):.1%}")
