"""A user's benchmark gets its conclusions from the roles in its benchmark.yaml."""

import itertools
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from shakedown.config.benchmarks import load_benchmarks
from shakedown.config.parameters import Parameter
from shakedown.core.errors import InputError
from shakedown.core.paths import PROJECT
from shakedown.model import Metric
from shakedown.store.read import load_dataset
from support.verdicts import answer, case, database, run

TIME, RATE = Metric("s", "lower"), Metric("keys/s")
PARAMS = """
  keys: {kind: count, words: [auto], role: size}
  block: {kind: count, role: tuning}
  method: {words: [radix, merge, quick], role: tuning}
  cache: {words: [on, off], role: switch, baseline: off}
  seed: {kind: count}
"""
METRICS = "metrics: {took: {unit: s, better: lower}, speed: {unit: keys/s}}"


def define(folder, params=PARAMS):
    (folder / "sort").mkdir(exist_ok=True)
    (folder / "sort/CMakeLists.txt").touch()
    text = f"title: Sorting\nmethod: Sorts.\ndevices: [cpu]\n{METRICS}\nparams:{params}"
    (folder / "sort/benchmark.yaml").write_text(text)
    return load_benchmarks([folder / "sort"])["sort"].info


@pytest.fixture
def found(tmp_path, capsys):
    def findings(cases, kind, params=PARAMS):
        stored = run(1, *cases, benchmarks={"sort": define(tmp_path, params)})
        _, every = answer(capsys, "findings", "--db", database(tmp_path / "a.sqlite", stored))
        return [finding for finding in every if finding["kind"] == kind]

    return findings


def timed(seconds, **params):
    return case(seconds, "sort", "took", TIME, **params)


def test_each_size_has_its_own_best_tuning_and_no_size_is_the_best(found):
    seconds = {(10, 1): 1, (10, 2): 2, (100, 1): 30, (100, 2): 20}
    sweeps = found(
        [timed(s, keys=keys, block=block) for (keys, block), s in seconds.items()], "sweep"
    )
    assert [sweep["data"]["best"] for sweep in sweeps] == [{"block": 1}, {"block": 2}, None]
    assert sweeps[-1]["text"] == (
        "Sort took, at its best block, goes from 1 s at keys = 10 to 20 s at keys = 100."
    )


def rated(rates):
    return [case(r, "sort", "speed", RATE, keys=k, block=b) for (k, b), r in rates.items()]


def test_a_rate_too_has_a_best_tuning_at_each_size_and_a_size_is_no_setting(found):
    sweeps = found(rated({(10, 1): 90, (10, 2): 80, (100, 1): 20, (100, 2): 30}), "sweep")
    assert [sweep["data"]["best"] for sweep in sweeps] == [{"block": 1}, {"block": 2}, {"keys": 10}]
    assert sweeps[-1]["text"].startswith("Sort speed, at its best block, is fastest at keys = 10,")


def test_sizes_that_were_each_tried_with_one_tuning_still_have_a_best_point(found):
    [sweep] = found(rated({(10, 1): 20, (100, 2): 30}), "sweep")
    assert sweep["data"]["best"] == {"keys": 100, "block": 2}


def test_the_time_that_stands_for_a_benchmark_is_that_of_its_largest_problem(found):
    [quoted] = found([timed(1, keys=10), timed(20, keys=100)], "result")
    assert quoted["data"]["value"] == pytest.approx(20, rel=1e-3)


def test_a_tuning_parameter_may_be_a_word(found):
    seconds = {"radix": 1, "merge": 3, "quick": 2}
    [sweep] = found([timed(s, method=method) for method, s in seconds.items()], "sweep")
    assert sweep["data"]["best"] == {"method": "radix"}


@pytest.mark.parametrize("name", ["seed", "n", "nb", "bytes"])
def test_results_that_differ_in_an_undeclared_parameter_are_never_ranked(found, name):
    cases = [case(10 * value, "sort", "speed", RATE, **{name: value}) for value in (1, 2, 4)]
    [sweep] = found(cases, "sweep", f" {{{name}: {{kind: count}}}}")
    assert sweep["data"]["best"] is None


def test_a_switch_is_compared_at_each_side_s_best_tuning(found):
    seconds = {("off", 1): 8, ("off", 2): 4, ("on", 1): 2, ("on", 2): 3}
    cases = [timed(s, cache=cache, block=block) for (cache, block), s in seconds.items()]
    [comparison] = found(cases, "cache-comparison")
    assert comparison["data"]["points"][0]["ratio"] == pytest.approx(2)
    assert comparison["text"].startswith(
        "In sort took, cache = on is 2.00× faster than cache = off"
    )
    assert comparison["text"].endswith("each at its best block.")


def test_scaling_is_at_the_best_tuning_and_for_each_size(found):
    cases = [
        timed(keys / gpus * (1 if block == gpus else 2), keys=keys, gpus=gpus, block=block)
        for keys, gpus, block in itertools.product((8, 16), (1, 2), (1, 2))
    ]
    ends = [series["data"]["points"][-1] for series in found(cases, "scaling")]
    assert [end["speedup"] for end in ends] == pytest.approx([2, 2])


@pytest.mark.parametrize("role", [", role: size", ""])
def test_a_larger_automatic_problem_is_no_regression(tmp_path, capsys, role):
    benchmarks = {"sort": define(tmp_path, f" {{keys: {{kind: count, words: [auto]{role}}}}}")}
    sides = [
        database(
            tmp_path / f"{day}.sqlite",
            run(day, timed(day, keys="auto", resolved={"keys": day}), benchmarks=benchmarks),
        )
        for day in (1, 2)
    ]
    status, data = answer(capsys, "compare", *sides)
    assert (status, data["results"][0]["notes"]) == (3, ["not the same work: keys 1 → 2"])


def imported(folder, shakedown, lines, *options):
    (folder / "table.csv").write_text("\n".join(lines) + "\n")
    said = shakedown("import", folder / "table.csv", "--db", folder / "a.sqlite", *options)
    return said, json.loads(shakedown("findings", "--db", folder / "a.sqlite", "--format", "json"))


def test_an_import_says_what_it_assumed_and_ranks_no_unknown_column(tmp_path, shakedown):
    rows = [f"a,sort,took,{seconds},s,{seconds}000,7" for seconds in (1, 10, 100)]
    said, findings = imported(
        tmp_path, shakedown, ["system,benchmark,metric,value,unit,keys,nb", *rows]
    )
    assert "declares 'keys', so results that differ in it are never ranked" in said
    assert "declares 'nb', so it is taken to have the role tuning" in said
    assert "declares 'took', so lower is taken to be better" in said
    assert [one["data"]["best"] for one in findings if one["kind"] == "sweep"] == [None]


def test_a_column_called_operation_hides_no_scaling(tmp_path, shakedown):
    rows = [f"a,fft,rate,{95 * gpus},GFLOP/s,{gpus},forward" for gpus in (1, 2, 4)]
    header = "system,benchmark,metric,value,unit,gpus,operation"
    assert "scaling" in [one["kind"] for one in imported(tmp_path, shakedown, [header, *rows])[1]]


def test_an_import_uses_the_user_s_definition_and_its_bundle_verifies(tmp_path, shakedown):
    define(tmp_path)
    rows = [f"a,sort,speed,{rate},keys/s,{block}" for block, rate in ((1, 5), (2, 9), (4, 7))]
    lines = ["system,benchmark,metric,value,unit,block", *rows]
    said, findings = imported(tmp_path, shakedown, lines, "--benchmarks", tmp_path / "sort")
    assert "no definition" not in said
    assert [one["data"]["best"] for one in findings if one["kind"] == "sweep"] == [{"block": 2}]
    (tmp_path / "results").mkdir()
    (tmp_path / "a.sqlite").rename(tmp_path / "results/results.sqlite")
    shakedown("bundle", tmp_path / "results", "--output", tmp_path / "b.tar.gz")
    shakedown("verify", tmp_path / "b.tar.gz")


def test_a_run_from_before_roles_takes_those_of_a_later_run(tmp_path):
    later = run(2, timed(1, block=2), benchmarks={"sort": define(tmp_path)})
    path = database(tmp_path / "a.sqlite", run(1, timed(1, block=1)), later)
    rows = load_dataset(Path(path)).results
    assert [row.definition.parameter("block").role for row in rows] == ["tuning", "tuning"]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("{kind: count, role: sise}", "did you mean 'size'"),
        ("{words: [a], role: size}", "params.x.role: a size needs the kind count"),
        ("{words: [a, b], role: switch}", "params.x.baseline: a switch needs"),
        ("{words: [a, b], baseline: a}", "only a switch has a baseline"),
        ("{words: [on], role: switch, baseline: of}", "baseline: no word 'of'"),
        ("{words: [a], traits: {below_peak: [b]}}", "traits: no word 'b'"),
        ("{words: [a], traits: {below_peek: [a]}}", "did you mean 'below_peak'"),
        ("{kind: index, role: source}", "both a source and a destination"),
    ],
)
def test_a_declaration_that_cannot_be_used_is_refused(tmp_path, declared, message):
    with pytest.raises(InputError, match=re.escape(message)):
        define(tmp_path, f" {{x: {declared}}}")


def test_no_module_that_draws_conclusions_names_a_benchmark():
    # These are ordinary words too: a ceiling, a topic, a library, a state, or a kind of component.
    names = set(load_benchmarks()) - {"transfer", "idle", "mpi", "nccl", "storage"}
    quoted = re.compile(f"[\"']({'|'.join(names)})[\"']")
    source = PROJECT / "src/shakedown"
    packages = (
        "analysis",
        "document",
        "topics",
        "compare",
        "health",
        "acceptance",
        "report",
        "store",
        "ingest",
    )
    assert all((source / package).is_dir() for package in packages)
    files = [file for package in packages for file in (source / package).rglob("*.py")]
    assert [(file.name, name) for file in files for name in quoted.findall(file.read_text())] == []


def test_a_header_from_before_roles_still_knows_what_carried_its_halos():
    wave = load_benchmarks()["wave"]
    old = replace(wave, params={"halo": Parameter(words=["mpi", "nccl"])}, has_roles=False)
    assert [one.parallel_in({"halo": "nccl"}) for one in (wave, old)] == ["nccl", "nccl"]


@pytest.mark.parametrize(
    ("more", "names"),
    [("", ["cache = yes", "cache = no"]), (", sides: {yes: warm, no: cold}", ["warm", "cold"])],
)
def test_a_switch_may_be_spelt_yes_and_no(found, more, names):
    params = f" {{cache: {{words: [yes, no], role: switch, baseline: no{more}}}}}"
    [one] = found([timed(1, cache="yes"), timed(2, cache="no")], "cache-comparison", params)
    assert [one["data"]["subject"], one["data"]["baseline"]] == names
