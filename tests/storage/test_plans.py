"""Planning storage and checks, and judging what their launches print."""

import json
import subprocess
from dataclasses import asdict

import pytest

from shakedown.config.benchmarks import shipped_benchmark
from shakedown.config.site import load_site
from shakedown.core.errors import InputError
from shakedown.core.paths import PROJECT
from shakedown.measure.external_log import measurement_in, node_line
from shakedown.measure.pass_or_fail import verdict_of
from shakedown.measure.processes import ProcessResult
from shakedown.measure.recipes import OutsideCase, recipe_of
from shakedown.measure.withholding import values_in
from shakedown.plan.placement import place
from shakedown.plan.planner import make_plan
from support.machines import experiment, partition, plan_of, server, setup_of

GIB = 2**30
SHARED = "storage: {shared: /lustre/test}\n"
STORAGE = shipped_benchmark("storage")


def plan(folder, params, nodes=32, site=SHARED, benchmark="storage", **keys):
    study = experiment(benchmark, params, **keys)
    return plan_of(folder, study, cluster=partition(nodes), site=site)


def test_by_default_each_node_loads_only_its_own_disk(tmp_path):
    groups = plan(tmp_path, "").groups
    assert [group.cases[0].params["scratch"] for group in groups] == ["local"] * 4
    assert all(group.layout.each_node for group in groups)


@pytest.mark.parametrize("nodes", [2, 32, 512])
@pytest.mark.parametrize("benchmark", ["storage", "ior", "mdtest"])
def test_all_nodes_together_stay_under_the_caps(tmp_path, benchmark, nodes):
    site = SHARED + "programs: {ior: {path: ior}, mdtest: {path: mdtest}}"
    made = plan(tmp_path, "scratch: shared", nodes, site, benchmark)
    assert made.groups
    assert not made.skipped
    for group in made.groups:
        load = group.cases[0].arguments
        assert group.layout.nodes == nodes
        assert load["volume"] * nodes <= 512 * GIB
        assert load["files"] * nodes <= 100_000


@pytest.mark.parametrize(
    ("params", "site", "reason"),
    [
        ("scratch: shared", "{}", "storage: {shared: FOLDER}"),
        ("scratch: shared, volume: 112GiB", SHARED, "storage.max_bytes"),
        ("scratch: shared, nodes: each", SHARED, "nodes: all"),
        ("nodes: 2", SHARED, "nodes: each"),
        ("copies: 2", SHARED, "raise `files`"),
        ("files: 8", "storage: {max_files: 7}", "storage.max_files"),
    ],
)
def test_what_may_not_run_is_skipped(tmp_path, params, site, reason):
    [skipped] = plan(tmp_path, f"operation: write, {params}", site=site).skipped
    assert reason in skipped.reason


def test_a_checkpoint_is_written_in_its_files_and_read_back(tmp_path):
    setup = setup_of(tmp_path, experiment("storage", "operation: write, volume: 112GiB, files: 8"))
    [group] = make_plan(setup, server(), partition(2)).groups
    slots = place(group.layout, server())
    case = OutsideCase(group, None, server(), slots, 1, "fio", "", None, None, None)
    recipe = recipe_of(STORAGE, case)
    same = {"--numjobs=8", f"--size={14 * GIB}", "--direct=1", "--verify=crc32c"}
    assert same | {"--rw=write", "--end_fsync=1"} <= set(recipe.command)
    assert same | {"--rw=read"} <= set(recipe.after)


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        ("{}", {("storage", "local")}),
        (
            SHARED + "programs: {mdtest: {path: mdtest}, dcgm: {path: dcgmi}}\nchecks: {a: 'true'}",
            {("dcgm", None), ("check", None)}
            | {(name, own) for name in ("storage", "mdtest") for own in ("local", "shared")},
        ),
    ],
)
def test_acceptance_runs_what_the_site_has_and_skips_none_of_the_rest(tmp_path, site, expected):
    made = plan_of(tmp_path, None, cluster=partition(4), site=site, study_file="acceptance")
    ours = {"storage", "ior", "mdtest", "dcgm", "check"}
    groups = [group for group in made.groups if group.benchmark in ours]
    assert {(g.benchmark, g.cases[0].params.get("scratch")) for g in groups} == expected
    assert not [each for each in made.skipped if each.benchmark in ours]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("storage: {max_bytes: 500}", "is its unit missing"),
        ("storage: {shared: ' '}", "expected a folder"),
        ("storage: {max_bytes: }", "expected a size"),
        ("checks: {a: [ -d /home ]}", "in quotes"),
        ("checks: {a: ' '}", "could never fail"),
    ],
)
def test_a_mistake_in_the_site_file_is_refused(tmp_path, text, message):
    (tmp_path / "site.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_site(tmp_path / "site.yaml")


def fio_log(job, seconds, gigabytes, error=0):
    done = {"bw": 0, "bw_bytes": gigabytes * 1e9 / seconds, "iops": 1, "runtime": 1000 * seconds}
    own = {"jobname": job, "groupid": 0, "error": error, "job options": {}, "write": done}
    return json.dumps({"fio version": "fio-3.41", "jobs": [own]}, indent=1) + "\n"


def total(*nodes):
    """Of nodes that each wrote 10 GB from one time to another, on clocks that are hours apart."""
    log = "".join(
        node_line(f"n{at}", [[3600 * at, 0], [3600 * at + end, 0]])
        + fio_log("write", end - start, 10)
        + fio_log("verify", 1, 10, *error)
        for at, (start, end, *error) in enumerate(nodes)
    )
    return measurement_in(log, "", STORAGE.program, STORAGE.metrics, {"operation": "write"})


@pytest.mark.parametrize(
    ("spans", "rate"), [([(2, 12), (2, 12)], 2), ([(2, 7), (2, 12)], 2), ([(2, 7), (7, 12)], 2)]
)
def test_a_shared_rate_is_all_the_bytes_over_the_whole_time(spans, rate):
    assert total(*spans).figures["bandwidth"].value == pytest.approx(rate)


def test_wrong_data_on_one_node_leaves_no_figure():
    found = total((2, 12), (2, 12, 84))
    assert found.status == "invalid"
    assert found.reason.endswith("it read other data than it wrote (on n1)")


@pytest.mark.parametrize(
    ("command", "status", "failures", "said"),
    [
        ("test -f site.yaml", "ok", [0], None),
        ("echo 3 s off; echo ---; exit 2", "ok", [1], "3 s off"),
        ("false; echo went on", "ok", [1], ""),
        ("no-such-program", "failed", None, None),
        ("! no-such-program | grep Xid", "failed", None, None),
        ("no-such-program | grep -q Active", "failed", None, None),
        ('test -z "$(no-such-program)"', "failed", None, None),
        ("yes | grep -q y", "ok", [0], None),
    ],
)
def test_a_check_is_judged_by_its_exit_status(tmp_path, command, status, failures, said):
    setup = setup_of(tmp_path, experiment("check"), json.dumps({"checks": {"own": command}}))
    [group] = make_plan(setup, server(), partition(2)).groups
    case = OutsideCase(group, None, server(), [], 1, "", "", None, None, None, setup.site)
    recipe = recipe_of(setup.benchmarks["check"], case)
    (work := tmp_path / "work").mkdir()
    (work / "check.sh").write_text(recipe.files["check.sh"])
    done = subprocess.run(recipe.command, cwd=work, capture_output=True, text=True, check=False)
    found = verdict_of(ProcessResult(done.returncode, done.stdout, done.stderr), "n", None, 60)
    assert (found.status, found.samples.get("n"), found.notes.get("said")) == (
        status,
        failures,
        said,
    )
    assert ("", command) in values_in(asdict(setup.site))


def test_dcgms_failed_tests_are_its_result_and_no_crash():
    log = (PROJECT / "tests/samples/logs/dcgmi-diag.txt").read_text()
    found = verdict_of(ProcessResult(226, log, ""), "n", "dcgmi-diag", 60)
    assert (found.status, found.samples) == ("ok", {"n": [3]})
    assert [one.gpu for one in found.diagnostics if one.status == "fail"] == [0, 3, 2]


@pytest.mark.parametrize(
    ("status", "log"),
    [
        (255, "Error: unable to establish a connection to the specified host: localhost"),
        (0, ""),
        (0, "| Diagnostic | Result |\n| PCIe | Skip - All |\n"),
        (1, "| Diagnostic | Result |\n| PCIe | Pass - All |\n"),
    ],
)
def test_a_diagnostic_that_did_not_run_passes_nothing(status, log):
    found = verdict_of(ProcessResult(status, log, ""), "n", "dcgmi-diag", 60)
    assert (found.status, found.diagnostics) == ("failed", [])
