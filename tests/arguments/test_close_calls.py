"""Two systems whose gap is near the margin, and what else may lie behind such a gap."""

from dataclasses import replace

import pytest

from shakedown.analysis.pairs import Ratio
from shakedown.analysis.rankings import is_tie
from support.documents import composed, stored
from support.rivals import one_gpu


@pytest.mark.parametrize(
    ("ratio", "is_tied"),
    [(Ratio(0.97, 0.953, 0.987), True), (Ratio(0.97, 0.965, 0.975), False), (Ratio(1.01), True)],
)
def test_a_lead_needs_its_whole_interval_beyond_the_margin(ratio, is_tied):
    assert is_tie(ratio, 0.02) == is_tied


@pytest.mark.parametrize("revision", ["abc", "def"])
def test_page_1_says_when_the_systems_ran_different_revisions(tmp_path, revision):
    runs = {"a": "abc", "b": revision}
    made = ((one_gpu(system), own) for system, own in runs.items())
    dataset = stored(tmp_path, *(replace(r, info=replace(r.info, revision=own)) for r, own in made))
    assert ("different revisions" in composed(dataset).front.caveat) == (revision != "abc")
