"""A wall meter's log, set beside synthetic launches whose power is known."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import openpyxl
import pytest

from shakedown.core.errors import InputError
from shakedown.ingest.importer import import_paths
from shakedown.ingest.meter.settings import MeterOptions
from shakedown.model import Case, Launch, Metric, Run, RunInfo
from shakedown.store.read import load_dataset, load_evidence, load_traces
from shakedown.store.write import store_runs
from shakedown.topics.base import evaluate
from shakedown.topics.power_traces import power_traces

START = datetime(2026, 3, 4, 12, 59, tzinfo=UTC)
ISO, NAIVE = "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S"


def measured(start=START, name="first", host="n0", system="box"):
    """N-body is timed from second 20 to 50 and from 80 to 110, and GEMM for half a second."""

    def case(benchmark, regions):
        launches = [
            Launch(
                repeat,
                samples={"rate": [3000.0]},
                started=(start + timedelta(seconds=begin - 5)).isoformat(),
                details={
                    "regions": {"rate": [start.timestamp() + begin, start.timestamp() + end]},
                    "step_seconds": {"rate": 2.0},
                },
            )
            for repeat, (begin, end) in enumerate(regions, 1)
        ]
        metrics = {"rate": Metric("GFLOP/s")}
        return Case(benchmark + host, benchmark, "shakedown", {}, metrics, launches, host=host)

    cases = [case("nbody", [(20, 50), (80, 110)]), case("gemm", [(60, 60.5)])]
    return Run(RunInfo(name, "synthetic", system, start.strftime(ISO)), cases)


def watts_at(second):
    return 1500 if 20 <= second <= 50 or 80 <= second <= 110 else 412.5


def log(stamp=ISO, header="time,watts", power=str, start=START, ahead=0, seconds=range(120)):
    separator = ";" if ";" in header else ","
    spell = stamp if callable(stamp) else lambda time: time.strftime(stamp)
    rows = (
        spell(start + timedelta(seconds=at + ahead)) + separator + power(watts_at(at))
        for at in seconds
    )
    return "\n".join([header, *rows, ""])


@pytest.fixture
def add(db, tmp_path):
    store_runs(db, [measured()])

    def imported(text, system=None, **options):
        (tmp_path / "meter.csv").write_text(text)
        files = [tmp_path / "meter.csv"]
        return import_paths(files, db, system, meter=MeterOptions(**options)).files[0]

    return imported


def readings(db, benchmark="nbody"):
    rows = load_dataset(db).latest().results
    return {row.metric: row for row in rows if "meter" in row.params and row.benchmark == benchmark}


def test_a_log_gives_power_energy_evidence_and_a_trace(add, db):
    report = add(log())
    rows = readings(db)
    assert {name: row.value for name, row in rows.items()} == pytest.approx(
        {"power": 1500, "peak_power": 1500, "energy": 3000, "work_per_watt": 2}
    )
    assert (rows["power"].n, rows["power"].params) == (2, {"meter": "wall"})
    assert load_evidence(db, [rows["power"].evidence[0].sha256]).popitem()[1] == log().encode()
    assert "too short" in readings(db, "gemm")["power"].reason
    assert "too short" in " ".join(report.notes)
    evaluation = evaluate(load_dataset(db).latest(), read_traces=partial(load_traces, db))
    assert any("wall meter, N-body draws 1,500 W" in one.text for one in evaluation.statements)
    (panel,) = power_traces(evaluation).draw().charts.values()
    assert {point.y for point in panel.lines[0].points} == {412.5, 1500}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (log(lambda time: str(int(time.timestamp()))), {}),
        (log(lambda time: str(int(time.timestamp() * 1000))), {}),
        (log("%Y-%m-%dT%H:%M:%S.000+05:30", ahead=19800), {}),
        (log(NAIVE, "Time (UTC),Power [W]"), {}),
        (log(NAIVE, "Time (UTC+1),Power [W]", ahead=3600), {}),
        (log(NAIVE + " CET", ahead=3600), {"timezone": "Europe/Zurich"}),
        (log("%m/%d/%Y %I:%M:%S %p", ahead=-6 * 3600), {"timezone": "-06:00", "date_order": "mdy"}),
        (log("%d/%m/%y %H:%M:%S"), {"timezone": "UTC", "date_order": "dmy"}),
        (log("%d-%b-%Y %H:%M:%S"), {"timezone": "UTC"}),
        (log("%a %b %d %H:%M:%S UTC %Y"), {}),
        (log(lambda time: repr(time.timestamp() / 86400 + 25569)), {"timezone": "UTC"}),
        (log(ahead=37), {"clock_offset": 37}),
        (log(header="time,power", power=lambda watts: f"{watts / 1000} kW"), {}),
        (log(header="time,power"), {"unit": "W"}),
        (log(seconds=range(119, -1, -1)), {}),
        (
            log(header="time,L1 (W),L2 (W)", power=lambda w: f"{w - 9},9"),
            {"columns": ("L1 (W)", "L2 (W)")},
        ),
        (log(header="time,VA,Power factor,Active power (W),kWh", power=lambda w: f"9,1,{w},7"), {}),
        (
            "Rack 4\n\n"
            + log(
                "%d.%m.%Y;%H:%M:%S",
                "Datum;Uhrzeit;Leistung (kW)",
                lambda watts: str(watts / 1000).replace(".", ","),
            )
            + ";;\nMittel;;0,9\n",
            {"timezone": "UTC"},
        ),
    ],
    ids=lambda value: value.splitlines()[2][:40] if isinstance(value, str) else "",
)
def test_every_spelling_gives_the_same_power(add, db, text, options):
    assert add(text, **options).error is None
    assert readings(db)["power"].value == pytest.approx(1500)


def test_a_workbook_with_dates_beside_times(db, tmp_path):
    store_runs(db, [measured()])
    book = openpyxl.Workbook()
    book.active.append(["Date", "Time", "kW"])
    for second in range(120):
        time = START + timedelta(seconds=second)
        book.active.append([time.date(), time.time(), watts_at(second) / 1000])
    book.save(tmp_path / "meter.xlsx")
    import_paths([tmp_path / "meter.xlsx"], db, meter=MeterOptions(timezone="UTC"))
    assert readings(db)["power"].value == pytest.approx(1500)


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        (log(NAIVE), {}, "--timezone"),
        (log(NAIVE + " CST"), {}, "--timezone"),
        (log("%d/%m/%Y %H:%M:%SZ"), {}, "--date-order dmy (2026-03-04) or --date-order mdy"),
        (log(header="time,power"), {}, "--power-unit"),
        (log(header="time,power (mW)"), {"unit": "W"}, "neither in W nor in kW"),
        (log(header="time,a (W),b (W)", power=lambda w: f"{w},1"), {}, "--power-column"),
        (log(header="time;kW", power=lambda _: "1.500"), {}, "--decimal"),
        (log("%H:%M:%S"), {"timezone": "UTC"}, "no date"),
        (log("%Y-%m-%d %H:%MZ"), {}, "dropped the seconds"),
        (
            log(header="time,watts,outlet", power=lambda w: f"{w},{int(w) % 7}"),
            {},
            "several sources",
        ),
        (log().replace(",1500\n", ",15oo\n", 1), {}, "line 22"),
        (log(ahead=3600), {}, "covers no launch"),
        (log(seconds=range(0, 200, 25)), {}, "too short"),
        (log(power=lambda watts: "0" if watts > 999 else "400"), {}, "gap"),
        (log(), {"hosts": ("n7",)}, "--meter-hosts"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_what_is_in_doubt_is_refused_with_the_cause(add, db, text, options, advice):
    assert advice in add(text, **options).error
    assert not readings(db)


def test_twice_adds_nothing_and_a_corrected_clock_replaces(add, db):
    add(log(ahead=10))
    assert readings(db)["power"].value < 1300
    assert not add(log(ahead=10), clock_offset=10).duplicate
    before = load_dataset(db)
    assert add(log(ahead=10), clock_offset=10).duplicate
    assert load_dataset(db) == before
    assert [row.value for row in before.results if row.metric == "power" and row.value] == [
        pytest.approx(1500)
    ]


def test_readings_stay_with_the_run_that_they_describe(add, db):
    add(log())
    store_runs(db, [measured(START + timedelta(days=1), "second")])
    assert not readings(db)
    assert any(
        "meter" in row.params for row in load_dataset(db).of_runs(["first"]).latest().results
    )


def test_a_meter_must_be_told_its_system_and_its_nodes(add, db):
    other = measured(host="n1")
    store_runs(db, [replace(other, cases=measured().cases + other.cases)])
    store_runs(db, [measured(name="elsewhere", system="rack")])
    assert "--system" in add(log()).error
    assert "--meter-hosts" in add(log(), "box").error
    add(log(), "box", hosts=("n1",))
    assert (readings(db)["power"].system, readings(db)["power"].host) == ("box", "n1")


def test_the_hour_that_comes_twice_is_told_by_the_order_of_the_rows(add, db):
    change = datetime(2026, 10, 25, 1, tzinfo=UTC)
    start = change - timedelta(seconds=65)
    store_runs(db, [measured(start)])

    def local(time):
        return (time + timedelta(hours=2 if time < change else 1)).strftime(NAIVE)

    early = log(local, start=start, seconds=range(60))
    assert "clocks changed" in add(early, timezone="Europe/Zurich").error
    add(log(local, start=start), timezone="Europe/Zurich")
    assert (readings(db)["power"].n, readings(db)["power"].value) == (2, pytest.approx(1500))


def test_a_log_needs_measured_launches_and_a_real_zone(db, tmp_path):
    (tmp_path / "meter.csv").write_text(log())
    assert "has none" in import_paths([tmp_path / "meter.csv"], db).files[0].error
    assert not db.exists()
    with pytest.raises(InputError, match="--timezone"):
        MeterOptions(timezone="Mars/Olympus")
