"""What the model of `linpack` predicts. tests/kernels checks its messages against real ranks'."""

from dataclasses import replace

import pytest

from speed.linpack_model import (
    RPEAK,
    Inputs,
    Timeline,
    measured_solve,
    planned,
    share_of_rpeak,
)
from speed.linpack_traffic import RECEIVED_BYTES, SENT_BYTES, Solve, traffic

INPUTS = Inputs()
SMALL = Solve(180_224, 2048, 2, 2, 8)


def test_it_is_never_faster_than_the_h100_was():
    solve, seconds = measured_solve()
    assert solve.n == 92160
    assert Timeline(solve, INPUTS).seconds() > seconds


def test_with_all_else_free_only_the_products_take_time():
    waits = ["short_panel", "tall_panel", "inverting", "latency", "launch", "host_seconds"]
    free = dict.fromkeys(waits, 0)
    endless = dict.fromkeys(["memory", "bandwidth", "solving_u", "solving_l"], 1e30)
    share = share_of_rpeak(Solve(131_072, 256, 2, 2), replace(INPUTS, **free, **endless))
    assert share == pytest.approx(INPUTS.product / RPEAK, rel=0.01)


def test_on_a_slow_network_the_busiest_ranks_bytes_bound_the_time():
    slow = replace(INPUTS, bandwidth=1e8)
    least = sum(traffic(SMALL).values())[[SENT_BYTES, RECEIVED_BYTES]].max() / slow.bandwidth
    assert least < Timeline(SMALL, slow).seconds() < 3 * least


@pytest.mark.parametrize(
    "cost", ["short_panel", "tall_panel", "inverting", "latency", "launch", "hindrance"]
)
def test_every_cost_counts(cost):
    dearer = replace(INPUTS, **{cost: 2 * getattr(INPUTS, cost)})
    assert share_of_rpeak(SMALL, dearer) < share_of_rpeak(SMALL, INPUTS)


def test_no_rank_carries_much_more_than_the_others():
    received = sum(traffic(Solve(1_478_656, 8192, 16, 16, 2)).values())[RECEIVED_BYTES]
    assert received.max() < 1.2 * received.mean()


def test_256_h100s_reach_60_percent_of_rpeak_by_the_model():
    solve = planned(256)
    assert (solve.p, solve.q, INPUTS.bandwidth, INPUTS.latency) == (16, 16, 50e9, 5e-6)
    assert 0.6 <= share_of_rpeak(solve, INPUTS) < INPUTS.product / RPEAK
