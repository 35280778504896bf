"""What page 1 and the body may quote, and how intervals and remarks are worded."""

import re
from dataclasses import replace

import pytest

from analysis.synthetic import info, result
from shakedown.document.blocks import Text, prose
from shakedown.document.results import quantity
from shakedown.model.dataset import Dataset
from shakedown.topics.base import evaluate
from shakedown.topics.layout import interval_of
from support.documents import body_words, composed, front_words, section, stored, words
from support.verdicts import case, run


@pytest.mark.parametrize("flag", ["busy-cores", "foreign-gpu-process", "confined", "off-plan"])
def test_a_disturbed_result_is_not_the_machine_s_value(tmp_path, flag):
    document = composed(stored(tmp_path, run(1, case(777, flags=[flag]), case(555, "other"))))
    assert re.search(r"555\sGB/s", front_words(document))
    assert "777" not in front_words(document) + body_words(document)
    assert "1 disturbed test may understate" in document.front.caveat
    assert "777\u00a0GB/s" in words(section(document, "stream"))


def test_an_undisturbed_gpu_stands_for_its_disturbed_peers(tmp_path):
    busy = (case(777, device="gpu", gpu=gpu, flags=["foreign-gpu-process"]) for gpu in (0, 1))
    document = composed(stored(tmp_path, run(1, *busy, case(780, device="gpu", gpu=2))))
    assert "780 GB/s" in front_words(document)


@pytest.mark.parametrize(
    ("launches", "text"),
    [([1000] * 3, "±0.01%"), ([1000, 1000.001, 1000], "±0.01%"), ([999, 1000, 1001], "±0.2%")],
)
def test_an_interval_never_rounds_to_zero(launches, text):
    assert interval_of(result(launches)) == text


@pytest.mark.parametrize(("remark", "shared"), [("It is.", "it is."), ("ECC is.", "ECC is.")])
def test_a_shared_remark_keeps_the_capitals_of_a_name(remark, shared):
    assert words(prose([Text("A.", remark), Text("B.", remark)])).endswith(f"each case, {shared}")


@pytest.mark.parametrize("unit", ["messages/s", "keys/s"])
def test_any_rate_of_things_is_shortened_alike(unit):
    assert quantity(2.5e6, unit) == f"2.5 million {unit}"
    assert quantity(25e9, unit) == f"25 billion {unit}"


@pytest.mark.parametrize("has_direction", [True, False])
def test_a_metric_without_a_direction_is_listed_but_not_ranked(has_direction):
    rows = [
        replace(result(speed * gpus, {"gpus": gpus}, system=system), has_direction=has_direction)
        for system, speed in (("a", 10), ("b", 20))
        for gpus in (1, 2)
    ]
    dataset = Dataset({name: info(name) for name in "ab"}, rows, {})
    kinds = {finding.kind for finding in evaluate(dataset).findings}
    assert kinds == ({"scaling", "system-comparison", "ranking"} if has_direction else {"result"})
    assert "40\u00a0GB/s" in words(section(composed(dataset), "work"))
