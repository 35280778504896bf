"""Charts as Vega draws them: true to their data, and legible on paper and on a phone."""

import json
import math
import os
import re
import struct
import subprocess
import sys

import altair
import pytest
import vl_convert
from hypothesis import given, settings
from hypothesis import strategies as st

from shakedown.core.paths import PROJECT
from shakedown.document import plots
from shakedown.document.charts import Axis, Bar, Bars, Cell, Grid, Line, Lines, Mark, Panels, Point
from shakedown.document.node_diagram import topology_figure
from shakedown.document.plots.labels import FONT, SIZE, width_of
from support.charts import drawn, misplaced, texts
from support.machines import server

SYSTEMS = [f"cluster {letter}" for letter in "abcdefghi"]
TESTS = ["STREAM", "HPL", "GEMM", "Host to GPU", "Peers", "Latency", "Stress", "Disk", "ECC", "MPI"]
ODD = ['a"b\\c', "x.y[0]", "<script>", "{{datum}}", "'+now()+'", "計算機", "$x$ & y"]
LONG = "a cluster with a name that goes on for much longer than any sensible name would " * 2


def bars(names, **more):
    made = [Bar(name, at + 1, f"{at + 1} GB/s", name, **more) for at, name in enumerate(names)]
    return Bars("GB/s", made, [Mark(1, "baseline"), Mark(1.05, "target")])


def lines(names, top=100):
    """Lines that all but coincide, of which every third stops early."""
    made = [
        Line(name, [Point(2**n, top - n - at / 50) for n in range(4 if at % 3 == 2 else 9)], name)
        for at, name in enumerate(names)
    ]
    return Lines(Axis("Nodes", "counts"), Axis("Rate"), made, [Mark(16, "knee")])


def nodes(count, faulty=()):
    cells = [
        Cell(f"n{at:04}", test, 1, "98%", "fault" if (at, test) in faulty else "good", anchor=test)
        for at in range(count)
        for test in TESTS
    ]
    return Grid("Node", "Test", cells)


def matrix(top, size=4):
    pairs = [(a, b) for a in range(size) for b in range(size) if a != b]
    return Grid("From", "To", [Cell(str(a), str(b), top, str(top)) for a, b in pairs], "GB/s")


def roofline():
    roof = Line("roof", [Point(0.05, 0.15), Point(20, 60), Point(500, 60)], role="guide")
    codes = [Point(0.1 + at / 100, 0.28, label=name) for at, name in enumerate(TESTS[:6])]
    axes = Axis("FLOP per byte", "log"), Axis("TFLOP/s", "log")
    return Lines(*axes, [roof, Line("", codes, role="points")])


CHARTS = {
    "bars": bars(SYSTEMS, limit=12, status="weak"),
    "long bars": bars([LONG, "b"]),
    "bar panels": Panels({title: bars(SYSTEMS[:3]) for title in "abc"}),
    "stack": Bars("%", [Bar("n", 9, "9%", series=name) for name in TESTS], is_stacked=True),
    "lines": lines(SYSTEMS),
    "long lines": lines([LONG, "b", "c"]),
    "line panels": Panels({title: lines(SYSTEMS[:4]) for title in [LONG, *"bcdef"]}),
    "roofline": roofline(),
    "diagram": topology_figure(server(gpus=16)),
    "1 node": nodes(1),
    "16 nodes": nodes(16, [(3, "HPL")]),
    "512 nodes": nodes(512, [(0, "HPL"), (1, "HPL"), (300, "ECC"), (511, "Disk")]),
    "matrices": Panels({"slow": matrix(12), "fast": matrix(48), "large": matrix(5, 40)}),
}


@pytest.mark.parametrize("name", CHARTS)
@pytest.mark.parametrize("width", [358, 650])
def test_no_text_is_covered_or_cut_off(name, width):
    assert misplaced(CHARTS[name], width) == []


@pytest.mark.parametrize("name", ["bars", "stack", "lines", "roofline", "diagram", "1 node"])
def test_the_description_is_valid_vega_lite(name):
    described = plots.specification(CHARTS[name], plots.Colours(SYSTEMS), 400)
    altair.TopLevelLayerSpec.validate(described)
    assert described["width"] == 400


@pytest.mark.parametrize("text", ["WWW mmm 100%", "GPUDirect RDMA off", "1,234.5 µs", "ill (fit)"])
def test_the_width_of_text_is_not_underestimated(text):
    mark = {"type": "text", "text": text, "font": FONT, "fontSize": SIZE, "align": "left"}
    alone = {"data": {"values": [{}]}, "mark": mark, "width": 1, "height": 1, "padding": 0}
    measured = int(re.search(r'width="(\d+)"', vl_convert.vegalite_to_svg(alone))[1])
    assert measured - 3 <= width_of(text) <= 1.2 * measured  # Ubuntu is the wider


def test_bars_are_sorted_and_as_long_as_their_values():
    chart = Bars("W", [Bar("a", 1, "1"), Bar("b", 69, "69"), Bar("c", 23, "23")])
    boxes = sorted((b for b in drawn(chart, "rect") if b["tooltip"]), key=lambda b: b["y"])
    assert [box["tooltip"] for box in boxes] == ["b: 69", "c: 23", "a: 1"]
    assert [box["width"] / boxes[2]["width"] for box in boxes] == pytest.approx([69, 23, 1])


@pytest.mark.parametrize("value", [2, 50, 97])
def test_a_value_is_written_by_its_bar_and_not_beyond_its_limit(value):
    chart = Bars("W", [Bar("a", value, "so much", limit=100)])
    track, bar = (box for box in drawn(chart, "rect") if box["tooltip"])
    [text] = (text for text in drawn(chart, "text") if text["text"] == "so much")
    assert abs(text["x"] - bar["x"] - bar["width"]) < 60
    assert text["x"] + width_of("so much") < track["x"] + track["width"]


def test_panels_of_one_axis_share_their_scale():
    chart = Panels({name: Bars("W", [Bar(name, top, "")]) for name, top in [("a", 2), ("b", 50)]})
    short, long = drawn(chart, "rect")
    assert long["width"] / short["width"] == pytest.approx(25)
    maps = drawn(Panels({"slow": matrix(12), "fast": matrix(48)}), "rect")
    assert len({box["fill"] for box in maps if box["tooltip"].startswith("0, 1:")}) == 2


def test_a_system_keeps_its_colour_whichever_others_are_drawn():
    boxes = (box for box in drawn(bars(SYSTEMS), "rect", SYSTEMS) if box["tooltip"])
    colours = {box["tooltip"].partition(":")[0]: box["fill"] for box in boxes}
    assert len(set(colours.values())) == 9
    points = drawn(lines([SYSTEMS[7], SYSTEMS[2]]), "line", SYSTEMS)
    assert {(point["tooltip"], point["stroke"]) for point in points} == {
        (name, colours[name]) for name in (SYSTEMS[7], SYSTEMS[2])
    }


@pytest.mark.parametrize("systems", [["one"], ["one", "two"]])
def test_a_variant_keeps_its_colour_from_figure_to_figure(systems):
    def curves(*names):
        made = [Line(name, [Point(1, at), Point(2, at)]) for at, name in enumerate(names, 1)]
        return Lines(Axis("Nodes"), Axis("Rate"), made)

    paired = Bars("GB/s", [Bar("job", 1, "1", series=name) for name in ("on", "staged")])
    charts = [curves("on", "off"), curves("once", "staged", "off", "on"), curves("off"), paired]
    seen = {
        (p["tooltip"], p["stroke"])
        for c in charts
        for p in drawn(c, "line", systems, others=charts)
    }
    assert len(seen) == len({colour for _, colour in seen}) == 4
    boxes = (box["fill"] for box in drawn(paired, "rect", systems, others=charts) if box["tooltip"])
    assert set(boxes) == {dict(seen)["on"], dict(seen)["staged"]}


def test_a_series_keeps_its_colour_under_another_name():
    def chart(*names):
        return Lines(Axis("x"), Axis("y"), [Line(name, [Point(1, 1)]) for name in names])

    aliases = {"a over RoCE": "a", "b over RoCE": "b", "b over TCP": "b"}
    charts = chart("a over RoCE", "b over RoCE", "b over TCP"), chart("b", "a")
    places = plots.colours_for(charts, [], aliases).places
    assert places == {"a": 0, "a over RoCE": 0}  # b's two names are two series


def test_the_subject_is_drawn_over_a_line_that_coincides_with_it():
    points = [Point(1, 1), Point(2, 2)]
    both = [Line("on", points, role="subject"), Line("off", points)]
    assert drawn(Lines(Axis("x"), Axis("y"), both), "line")[-1]["tooltip"] == "on"


def test_a_mark_with_no_clear_place_is_named_in_the_legend():
    level = [Line("", [Point(0, 50 + at), Point(9, 50 + at)]) for at in (-6, -4, 4, 6, 50)]
    chart = Lines(Axis("x"), Axis("y"), level, [Mark(50, "the usual result", "y")])
    lowest = max(drawn(chart, "text"), key=lambda text: text["y"])
    assert lowest["text"] == "the usual result"


def test_sizes_are_written_in_bytes():
    line = Line("", [Point(2**n, 1) for n in range(23)])
    assert {"1 B", "1 MiB"} < set(texts(Lines(Axis("Size", "bytes"), Axis("y"), [line])))


@pytest.mark.parametrize("count", [1, 10, 11, 40, 512, 3000])
def test_one_faulty_node_shows_in_a_grid_that_fits_page_1(count):
    faulty = count * 2 // 3
    chart = nodes(count, [(faulty, "HPL")])
    [box] = (box for box in drawn(chart, "rect") if "fault" in box["tooltip"])
    assert box["width"] >= 8
    assert f"n{faulty:04}" in box["tooltip"]
    assert f"n{faulty:04}" in texts(chart)
    assert any("fault" in symbol["tooltip"] for symbol in drawn(chart, "symbol"))
    assert plots.height_mm(chart) <= 62


def test_a_cell_says_which_section_it_leads_to():
    data = plots.specification(nodes(2))["datasets"].values()
    assert {row["anchor"] for rows in data for row in rows if "anchor" in row} == set(TESTS)


@pytest.mark.parametrize("name", ODD)
def test_names_stay_literal_text(name):
    charts = [
        Bars(name, [Bar(name, 1, name)]),
        Lines(Axis(name), Axis(name), [Line(name, [Point(1, 1)])]),
        Grid("", "", [Cell(name, name, 1, name)], ""),
    ]
    for chart in charts:
        assert texts(chart).count(name) == 3
        assert b"<script" not in plots.picture(chart, ["svg"])["svg"]


NUMBERS = st.sampled_from([0, -3, 1, 1 + 1e-13, 2.5, 1e-12, 1e18, math.nan, math.inf])
SCALES = st.sampled_from(["linear", "log", "counts", "bytes"])


@given(st.lists(st.tuples(NUMBERS, NUMBERS), max_size=4), SCALES, SCALES, NUMBERS)
@settings(deadline=None)
def test_odd_numbers_draw(pairs, across, up, other):
    line = Line("a", [Point(x, y, (other, x), "p") for x, y in pairs])
    marks = [Mark(other, "m"), Mark(other, "m", "y", (other, 1))]
    made = [Bar(str(x), x, "", interval=(y, other), limit=y) for x, y in pairs]
    for chart in (
        Lines(Axis("x", across), Axis("y", up), [line], marks),
        Bars("x", made, marks[:1]),
        Grid("r", "c", [Cell(str(x), "c", y) for x, y in pairs], "s"),
    ):
        described = plots.specification(chart)
        assert json.loads(json.dumps(described, allow_nan=False))["height"] > 0


def test_pictures_are_as_wide_as_the_text_and_as_high_as_foretold():
    files = plots.picture(CHARTS["bars"], ["svg", "png"])
    wide, high = map(float, re.search(rb'width="(.*?)mm" height="(.*?)mm"', files["svg"]).groups())
    assert (wide, high) == pytest.approx((172, plots.height_mm(CHARTS["bars"])), abs=0.3)
    (pixels,) = struct.unpack_from(">I", files["png"], 16)
    (per_metre,) = struct.unpack_from(">I", files["png"], files["png"].index(b"pHYs") + 4)
    assert 1000 * pixels / per_metre == pytest.approx(172, abs=0.3)


def test_records_are_the_unrounded_values():
    chart = Panels({"p": Bars("W", [Bar("a", 1.23456, "1.23", interval=(1, 2))])})
    assert plots.records(chart) == [
        {"panel": "p", "label": "a", "axis": "W", "value": 1.23456, "low": 1, "high": 2}
    ]


def test_a_picture_is_the_same_without_a_home_and_its_height_needs_no_altair():
    program = (
        "import sys; from shakedown.document import plots, charts as c;"
        "chart = c.Bars('W', [c.Bar('a', 2, '2'), c.Bar('b', 3, '3')]); plots.height_mm(chart);"
        "assert 'altair' not in sys.modules;"
        "sys.stdout.buffer.write(plots.picture(chart, ['svg'])['svg'])"
    )
    variables = {"PATH": os.defpath, "HOME": os.devnull, "PYTHONPATH": str(PROJECT / "src")}
    made = subprocess.check_output([sys.executable, "-c", program], env=variables)
    chart = Bars("W", [Bar("a", 2, "2"), Bar("b", 3, "3")])
    assert made == plots.picture(chart, ["svg"])["svg"]


def test_panels_with_many_long_names_have_a_legend_in_place_of_a_block_of_text():
    names = [f"training (random images, fp{bits}) on a large cluster" for bits in (8, 16, 32)]
    chart = Panels({"GPUs": lines(names), "Nodes": lines(["short"])})
    assert set(names) <= {item["text"] for item in drawn(chart, "text")}  # none is wrapped
