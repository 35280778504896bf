"""A launch's own lines, cut or damaged: the case gets a reason, or the samples that they hold."""

import json
import math
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from properties.damage import damaged
from properties.effort import examples
from shakedown.config.programs import Outside
from shakedown.core.errors import InputError
from shakedown.core.units import IMPOSSIBLY_LARGE, number_readings
from shakedown.measure.external_log import measurement_in, trailer_line
from shakedown.measure.external_validation import judge_external
from shakedown.measure.meters import dcmi_watts, printed_watts
from shakedown.measure.mpi_profile import profile_values
from shakedown.measure.processes import ProcessResult
from shakedown.measure.validation import Expectation, judge
from shakedown.model import Metric
from shakedown.parsers.outcome import Problem
from shakedown.plan.communication import Communication
from shakedown.plan.placement import place
from support.machines import experiment, plan_of, server, setup_of
from support.samples import LOGS

SAMPLES = [3082.5, 3079.25, 3084.75]
CALLS = {"MPI_Send": {"calls": 64, "nanoseconds": 2500, "messages": {"4096": 64}}}
PROFILE = "".join(
    f"SHAKEDOWN profile {json.dumps({'rank': rank, 'nanoseconds': 10_000, 'calls': CALLS})}\n"
    for rank in range(3)
)
BY_PATTERNS = Outside(success="^Done", patterns={"rate": r"^Rate: (\S+) steps/s"})
OWN_LOG = "Starting\nRate: 1250.75 steps/s\nDone\n"
READINGS = {
    dcmi_watts: "Instantaneous power reading: 412 Watts\nPower reading state is: activated\n",
    printed_watts: "outlet 3\n412.5 W\n",
}


def launch_of(folder, study, site=None):
    """What is expected of it, its benchmark, and the lines of its ranks."""
    setup, [group] = setup_of(folder, study, site), plan_of(folder, study, site=site).groups
    benchmark, slots = setup.benchmarks[group.benchmark], place(group.layout, server())
    variant = setup.study.variants["default"]
    expected = Expectation(group, benchmark.metrics, slots, None, variant, Communication(), [])
    ranks = [
        {"rank": rank, "ranks": len(slots), "host": "node", "cpus": slot.cpus, "threads": 1}
        for rank, slot in enumerate(slots)
    ]
    return expected, benchmark, "".join(f"SHAKEDOWN rank {json.dumps(one)}\n" for one in ranks)


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    study = experiment("stream", "device: cpu, threads: 1")
    expected, _, ranks = launch_of(tmp_path_factory.mktemp("harness"), study)
    case = {
        "params": expected.group.cases[0].arguments,
        "metrics": {"triad": {"samples": SAMPLES, "begin": 100.5, "end": 101.5}},
        "checks": [{"what": "the sums", "error": 1e-16, "tolerance": 1e-12}],
    }
    log = f"SHAKEDOWN case {json.dumps(case)}\n{ranks}"
    return log, lambda text: judge(ProcessResult(0, text, ""), expected)[0]


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    study = experiment("hpl", "device: cpu, ranks: 2, n: 50000, nb: 192")
    site = "programs: {hpl: {path: /opt/xhpl}}"
    expected, hpl, ranks = launch_of(tmp_path_factory.mktemp("outside"), study, site)
    log = LOGS["hpl.txt"] + ranks + trailer_line({"began": 100.5, "ended": 205.5})
    return log, lambda text: judge_external(ProcessResult(0, text, ""), expected, hpl)[0]


@pytest.mark.parametrize("kind", ["harness", "outside"])
def test_a_cut_at_any_character_gives_all_the_samples_or_a_reason(request, kind):
    log, outcomes = request.getfixturevalue(kind)
    [whole] = outcomes(log)
    assert whole.samples in ({"triad": SAMPLES}, {"rate": [833.371], "elapsed": [100]})
    for end in range(len(log)):
        [cut] = outcomes(log[:end])
        assert cut.samples == whole.samples if cut.status == "ok" else cut.reason


@examples(300)
@given(st.data(), st.booleans())
def test_damage_gives_printed_samples_or_a_reason(harness, outside, data, is_ours):
    log, outcomes = harness if is_ours else outside
    text = data.draw(damaged([log]))
    [outcome] = outcomes(text)
    assert bool(outcome.samples) == (outcome.status == "ok") == (not outcome.reason)
    printed = set(map(float, re.findall(r"[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?", text)))
    assert {abs(sample) for own in outcome.samples.values() for sample in own} <= printed


@pytest.mark.parametrize("line", [r'{"cp\ud800s": [0]}', "[" * 100_000], ids=["surrogate", "deep"])
def test_a_line_that_json_allows_and_we_cannot_hold_gives_a_reason(harness, line):
    log, outcomes = harness
    [outcome] = outcomes(f"{log}SHAKEDOWN rank {line}\n")
    assert outcome.reason.encode().startswith(b"its output is damaged: a rank line")


def test_a_cut_profile_gives_all_its_figures_or_none():
    whole = profile_values(PROFILE, 3)
    assert ({"call": "MPI_Send", "message_bytes": 4096}, "messages", 192) in whole
    for end in range(len(PROFILE)):
        with suppress(InputError):
            assert profile_values(PROFILE[:end], 3) in (whole, [])


@examples(200)
@given(damaged([PROFILE]))
def test_a_damaged_profile_gives_an_error_or_possible_figures(text):
    with suppress(InputError):
        assert all(0 <= value < math.inf for _, _, value in profile_values(text, 3))


@examples(200)
@given(damaged([OWN_LOG]))
def test_a_benchmarks_own_patterns_give_a_reason_or_a_printed_figure(text):
    found = measurement_in(text, "", BY_PATTERNS, {"rate": Metric("steps/s")}, {})
    if not isinstance(found, Problem):
        [*_, printed] = re.findall(r"^Rate: (\S+) steps/s", text, re.MULTILINE)
        assert found.figures["rate"].value in number_readings(printed).values()
        assert math.isfinite(found.figures["rate"].value)


@pytest.mark.parametrize("read", READINGS)
@given(st.data())
def test_a_meters_damaged_answer_gives_a_possible_reading_or_none(read, data):
    assert read(READINGS[read]) in (412, 412.5)
    watts = read(data.draw(damaged([READINGS[read]])))
    assert watts is None or 0 < watts < IMPOSSIBLY_LARGE
