"""What spans files: which logs are one launch, one case, one node, one link or one system."""

import json
import shutil
import tarfile
from itertools import combinations

import pytest

from shakedown.cli.main import main
from shakedown.store.read import load_dataset
from support.made_up_logs import CRASHED_STREAM, gromacs, nccl, osu, stream

DAY = 86400
THEN = 1_700_000_000


def current(db, metric):
    return [row for row in load_dataset(db).latest().results if row.metric == metric]


def by_host(db, metric="triad"):
    rows = current(db, metric)
    assert len({row.host for row in rows}) == len(rows)
    return {row.host: row.value for row in rows}


def verifies(db, tmp_path, *options):
    folder, bundle = tmp_path / "packed", tmp_path / "bundle.tar.gz"
    folder.mkdir(exist_ok=True)
    shutil.copy(db, folder / "results.sqlite")
    bundle.unlink(missing_ok=True)
    assert main(["bundle", str(folder), "--output", str(bundle), *options]) == 0
    return main(["verify", str(bundle)]) == 0


@pytest.mark.parametrize("each", [[], ["--each", "launch"], ["--each", "run"]])
@pytest.mark.parametrize("other", [{"atoms": 300000}, {"version": "2025.2"}])
def test_different_work_under_one_input_name_stays_apart(cli, tree, db, each, other):
    logs = tree({"x/a.log": gromacs(4), "x/b.log": gromacs(1, day=9, **other)})
    cli("import", logs, *each)
    assert sorted((row.value, row.n) for row in current(db, "rate")) == [(1, 1), (4, 1)]


def test_a_version_or_gpu_model_is_superseded_only_by_itself(cli, tree, db):
    runs = [(10, "A100"), (20, "H100"), (11, "A100"), (21, "H100")]
    for day, (busbw, model) in enumerate(runs):
        log = tree({"x/a.log": nccl(["n1"], busbw, gpus=2, model=model)}, THEN + day * DAY)
        cli("import", log)
    rows = current(db, "average_busbw")
    assert {row.resolved["gpu_model"]: row.value for row in rows} == {"A100": 11, "H100": 21}


@pytest.mark.parametrize("second", ["md.err", "slurm-17.out"])
def test_a_log_and_its_standard_error_are_one_launch(cli, tree, db, second):
    logs = tree({"x/md.log": gromacs(4), f"x/{second}": gromacs(4, atoms=None)})
    cli("import", logs, "--each", "launch")
    [row] = current(db, "rate")
    assert (row.n, row.params["atoms"]) == (1, 90000)
    assert [file.name for file in row.evidence] == ["md.log", second]
    assert "2 already there" in cli("import", logs, "--each", "launch").out


def test_a_crash_is_no_script_for_beginning_with_one(cli, tree, db):
    cli("import", tree({"x/a.out": "#!/bin/sh\n" + CRASHED_STREAM}))
    assert [row.status for row in current(db, "triad")] == ["failed"]


def test_a_job_that_prints_its_log_again_is_one_launch(cli, tree, db):
    cli("import", tree({"x/job.out": gromacs(4, atoms=None) + gromacs(4)}))
    assert [(row.n, row.params["atoms"]) for row in current(db, "rate")] == [(1, 90000)]


def test_standard_error_can_fail_a_log_that_has_no_last_line(cli, tree, db):
    killed = "slurmstepd: error: *** JOB 7 ON a1 CANCELLED AT 10:00 DUE TO TIME LIMIT ***\n"
    cli("import", tree({"x/job.o7": osu(20), "x/job.e7": killed}))
    assert {(row.status, "TIME LIMIT" in row.reason) for row in current(db, "bandwidth")} == {
        ("failed", True)
    }


@pytest.mark.parametrize("each", [[], ["--each", "node"]])
@pytest.mark.parametrize(
    ("layout", "nodes"),
    [
        ("{}/stream.out", ["n09", "n10", "n11"]),
        ("{}.out", ["n9", "n10", "n11"]),
        ("stream/{}.out", ["kestrel-r1u03", "kestrel-r1u04", "kestrel-r2u03"]),
        ("stream_{}_77.log", ["gpu-node1", "gpu-node2", "gpu-node3"]),
    ],
)
def test_logs_of_different_nodes_are_all_kept(cli, tree, db, each, layout, nodes):
    logs = {
        f"x/{layout.format(node)}": stream(100 + day, date=f"2024-01-0{day}T10:00:00")
        for day, node in enumerate(nodes, 1)
    }
    cli("import", tree(logs), *each)
    assert by_host(db) == dict(zip(nodes, [101, 102, 103], strict=True))


def test_nodes_that_are_imported_one_by_one_are_all_kept(cli, tree, db, tmp_path):
    for number in (1, 2, 3):
        tree({f"x/tux{number}/s.out": stream(number)})
        cli("import", tmp_path / f"x/tux{number}/s.out", "--system", "c")
    assert sorted(by_host(db).values()) == [1, 2, 3]


def test_each_node_takes_any_name_from_the_file_or_else_its_folder(cli, tree, db):
    logs = {"x/ada/s.out": stream(1), "x/bob/s.out": stream(2), "x/cy.out": stream(3)}
    cli("import", tree(logs), "--each", "node")
    assert by_host(db) == {"ada": 1, "bob": 2, "cy": 3}


def test_a_name_with_two_nodes_is_a_job_on_both(cli, tree, db):
    logs = {f"x/s_n0{n}_n09.out": stream(n, date=f"2024-01-0{n}T10:00:00") for n in (1, 2)}
    cli("import", tree(logs))
    assert [row.nodes for row in current(db, "triad")] == [["n01", "n09"], ["n02", "n09"]]


def test_jobs_on_other_nodes_never_supersede_each_other(cli, tree, db):
    groups = ["a b c", "a d e", "f g h"]
    cli("import", tree({f"x/{n}.log": nccl(g.split(), 9) for n, g in enumerate(groups)}))
    hosts = {row.resolved["hosts"] for row in current(db, "average_busbw")}
    assert hosts == {"a,b,c", "a,d,e", "f,g,h"}


def test_launches_are_pooled_over_the_nodes_that_a_scheduler_chose(cli, tree, db):
    logs = tree({"x/1.log": gromacs(2, host="a1"), "x/2.log": gromacs(8, host="a2")})
    assert "differ over 1.5 times" in cli("import", logs, "--each", "launch").out
    assert by_host(db, "rate") == {None: pytest.approx(4)}
    assert [(one.host, one.cpu.model) for one in load_dataset(db).machines_of("x")] == [
        ("", "Made-up 9000")
    ]


@pytest.mark.parametrize("names", [("1", "2"), ("run.1", "run.2"), ("a.log", "b.log")])
def test_logs_of_one_kind_with_equal_values_are_two_launches(cli, tree, db, names):
    logs = tree({f"x/{name}": gromacs(4, day=day) for day, name in enumerate(names, 1)})
    cli("import", logs, "--each", "launch")
    assert [row.n for row in current(db, "rate")] == [2]


def test_a_crash_is_the_case_of_its_nodes_sound_log(cli, tree, db, tmp_path):
    def imported(folder, logs, day):
        files = {f"{folder}/{node}.out": log for node, log in logs.items()}
        cli("import", tree(files, THEN + day * DAY), "--each", "node", "--system", "c")
        assert {row.params.get("n") for row in current(db, "triad")} == {4096000}
        return by_host(db)

    first = {"n01": stream(5), "n02": CRASHED_STREAM, "n03": CRASHED_STREAM}
    assert imported("a", first, 0) == {"n01": 5, "n02": None, "n03": None}
    assert imported("b", {"n02": stream(6)}, 1) == {"n01": 5, "n02": 6, "n03": None}
    assert imported("a", first, 0) == {"n01": 5, "n02": 6, "n03": None}
    assert imported("c", {"n01": CRASHED_STREAM}, 2) == {"n01": None, "n02": 6, "n03": None}
    assert imported("d", {"n02": CRASHED_STREAM}, 3) == {"n01": None, "n02": None, "n03": None}
    assert verifies(db, tmp_path)


def test_a_sound_log_supersedes_a_crash_that_was_imported_alone(cli, tree, db):
    cli("import", tree({"x/n01.out": CRASHED_STREAM}, THEN))
    cli("import", tree({"x/n01.out": stream(5)}, THEN + DAY))
    assert by_host(db) == {"n01": 5}


def survey(log):
    nodes = [f"tux{number}" for number in range(1, 7)]
    return dict(
        log(one, other, 20 if "tux3" in (one, other) else 40 + int(other[-1]) / 100)
        for one, other in combinations(nodes, 2)
    )


@pytest.mark.parametrize(
    ("log", "options"),
    [
        (lambda a, b, rate: (f"x/{a[-1]}{b[-1]}.log", nccl([b, a], rate)), []),
        (lambda a, b, rate: (f"x/{a}-{b}.log", nccl([a, b], rate)), ["--each", "node"]),
        (lambda a, b, rate: (f"x/osu_bw_{a}_{b}.out", osu(rate)), []),
        (lambda a, b, rate: (f"x/{a}/to/{b}.out", osu(rate)), ["--path", "{src}/to/{dst}"]),
    ],
)
def test_logs_of_pairs_are_links_that_show_the_slow_node(cli, tree, db, log, options):
    cli("import", tree(survey(log)), *options)
    rows = load_dataset(db).latest().results
    assert {row.kind for row in rows} == {"link"}
    assert len({row.ends for row in rows}) == 15
    health = json.loads(cli("health", "--format", "json", status=1).out)
    assert {host for fault in health["faults"] for host in fault["hosts"]} == {"tux3"}


def test_one_log_of_two_nodes_is_no_link(cli, tree, db):
    cli("import", tree({"x/a.log": nccl(["n1", "n2"], 9)}))
    assert {(row.kind, row.params["nodes"]) for row in current(db, "busbw")} == {("performance", 2)}


@pytest.mark.parametrize("rows", [0, 1])
def test_a_pair_that_crashes_fails_at_every_size(cli, tree, db, rows):
    logs = {"x/1.log": nccl("ab", 9), "x/2.log": nccl("ac", 9), "x/3.log": nccl("bc", 9, rows=rows)}
    cli("import", tree(logs))
    failed = [(row.ends, row.params["bytes"]) for row in current(db, "busbw") if not row.value]
    assert failed == [(("b", "c"), 2**20), (("b", "c"), 2**30)]


@pytest.mark.parametrize(
    ("dates", "kept"),
    [
        (["2024-01-01T10:00:00", "2024-01-01T11:00:00"], [2]),
        (["2024-01-01T10:00:00Z", "2024-01-01T11:00:00+09:00"], [1]),
        (["2024-01-01T10:00:00Z", "2024-01-01T11:00:00"], [1, 2]),
        (["2024-01-01T10:00:00", "2024-01-01T10:00:02"], [1, 2]),
        (["2024-01-01T10:00:00", ""], [1, 2]),
        (["", ""], [1, 2]),
    ],
)
def test_only_dates_on_one_clock_say_which_log_is_the_later(cli, tree, db, dates, kept):
    logs = tree({"x/run1.out": stream(1, date=dates[0]), "x/run2.out": stream(2, date=dates[1])})
    said = cli("import", logs).out
    assert sorted(row.value for row in current(db, "triad")) == kept
    assert ("Superseded" if len(kept) == 1 else "keeps them apart") in said


def test_a_copied_files_time_does_not_hide_a_stored_run(cli, tree, db):
    cli("import", tree({"x/a.out": stream(1, date="2024-01-01T10:00:00")}))
    assert "keeps them apart" in cli("import", tree({"x/a.out": stream(2)})).out
    assert sorted(row.value for row in current(db, "triad")) == [1, 2]


def test_each_run_orders_by_modification_times_and_says_so(cli, tree, db):
    tree({"x/a.out": stream(1)}, THEN + DAY)
    logs = tree({"x/b.out": stream(2)}, THEN)
    assert "modification times" in cli("import", logs, "--each", "run").out
    assert by_host(db) == {None: 1}


def test_subfolders_of_different_machines_are_systems(cli, tree, db):
    logs = {"x/all/old/a.log": gromacs(1, cpu="Old"), "x/all/new/a.log": gromacs(2, atoms=7)}
    assert "each is a system" in cli("import", tree(logs)).out
    dataset = load_dataset(db)
    assert {row.system: dataset.machine_of(row).cpu.model for row in dataset.results} == {
        "old": "Old",
        "new": "Made-up 9000",
    }


def test_subfolders_of_one_machine_are_not(cli, tree, db):
    cli("import", tree({"x/md/a.log": gromacs(1), "x/memory/a.log": stream(2)}))
    assert {row.system for row in load_dataset(db).results} == {"x"}


def test_folders_with_the_same_cases_on_one_system_stay_apart(cli, tree, db):
    logs = tree({"x/tcp/a.log": gromacs(1), "x/ib/a.log": gromacs(2, day=9)})
    cli("import", logs, "--system", "c")
    assert {row.params["folder"]: row.value for row in current(db, "rate")} == {"tcp": 1, "ib": 2}


def test_a_nodes_hardware_is_the_most_that_its_logs_show(cli, tree, db):
    cli("import", tree({f"x/{g}.log": nccl(["n1"], 9, gpus=g, model="B") for g in (2, 8, 4)}))
    [machine] = load_dataset(db).machines_of("x")
    assert (machine.host, [gpu.name for gpu in machine.gpus]) == ("n1", ["B"] * 8)


def test_a_tables_host_column_does_not_hide_other_work(cli, tree, db):
    for day, (size, rack) in enumerate([("small", "A"), ("large", "A"), ("small", "B")]):
        table = (
            f"host,benchmark,metric,value,unit,input,rack\nn1,app,rate,{day + 1},GF,{size},{rack}\n"
        )
        cli("import", tree({"x/t.csv": table}, THEN + day * DAY))
    assert {row.resolved["input"]: row.value for row in current(db, "rate")} == {
        "small": 3,
        "large": 2,
    }


def test_a_pattern_takes_parameters_from_names(cli, tree, db):
    logs = {
        "x/old/lipid_big_4nodes/a.out": osu(1),
        "x/new/water_16/more/a.out": osu(2),
        "x/new/stray.out": osu(3),
        "x/README": "Our results",
    }
    done = cli("import", tree(logs), "--path", "{system}/{dataset}_{nodes}/*", status=1)
    assert "stray.out: it holds results, but does not match --path" in done.err
    assert "1 document" in done.out
    assert {
        (r.system, r.params["dataset"], r.params["nodes"]) for r in current(db, "bandwidth")
    } == {
        ("old", "lipid_big", 4),
        ("new", "water", 16),
    }


def test_a_pattern_takes_no_name_from_above_the_named_folders(cli, tree, db):
    logs = tree({"x/old/a.out": osu(1), "x/new/a.out": osu(2)})
    cli("import", logs / "old", logs / "new", "--path", "{system}/**")
    assert {row.system for row in current(db, "bandwidth")} == {"old", "new"}


def test_a_pattern_names_nodes_and_repeats(cli, tree, db):
    logs = {
        f"x/{h}.run{n}.out": stream(v + n / 100) for h, v in (("a", 1), ("b", 2)) for n in (1, 2)
    }
    cli("import", tree(logs), "--path", "{host}.run{repeat}.out")
    assert {row.host: row.n for row in current(db, "triad")} == {"a": 2, "b": 2}


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{system/*", "partner"),
        ("*/*", "takes nothing"),
        ("{a b}", "not a name"),
        ("{src}", "both"),
    ],
)
def test_a_bad_pattern_is_refused(cli, tree, pattern, cause):
    assert cause in cli("import", tree({"x/a": osu(1)}), "--path", pattern, status=2).err


def test_a_dry_run_tells_the_same_and_stores_nothing(cli, tree, db):
    script = "#!/bin/bash\n#SBATCH -N 1\nsrun stream\n"
    logs = tree({"x/n01.out": stream(5), "x/n02/notes": "", "x/job.sh": script})
    tried = cli("import", logs, "--dry-run").out
    assert not db.exists()
    assert "host=n01" in tried
    account = cli("import", logs).out.partition("Files: ")[2]
    assert account in tried
    assert "0 refused. Passed over: 1 script and 1 empty file" in account
    assert "n02" in account


@pytest.mark.parametrize("options", [[], ["--anonymize"]])
def test_a_bundle_reads_its_imports_again_in_the_same_way(cli, tree, db, tmp_path, options):
    logs = {
        "x/water/md.log": gromacs(4, host="zebra7"),
        "x/water/md.err": gromacs(4, atoms=None),
        "x/water/new.log": gromacs(5, version="2025.1"),
        "x/fabric/zebra1_zebra2.out": osu(9),
        "x/fabric/1.log": nccl(["zebra1", "zebra3"], 9),
        "x/fabric/2.log": nccl(["zebra1", "zebra4"], 9, rows=0),
        "x/memory/a.out": stream(1),
        "x/memory/b.out": stream(2),
        "x/memory/zebra5.out": CRASHED_STREAM,
    }
    cli("import", tree(logs), "--path", "{dataset}/*")
    assert verifies(db, tmp_path, *options)
    cli("merge", tmp_path / "bundle.tar.gz", db=tmp_path / "again")
    assert (b"zebra" in (tmp_path / "again").read_bytes()) == (not options)


CANCELLED = "slurmstepd: error: *** JOB 9 ON n02 CANCELLED AT 2024-01-01T00:00:00 ***\n"
LIMIT = "name,benchmark,metric,min,unit\nMemory,stream,triad,2800,GB/s\n"


def triads(db):
    rows = load_dataset(db).latest(strict=True).results
    return sorted((row.host or "", row.value or 0) for row in rows if row.metric == "triad")


@pytest.mark.parametrize(
    "text", ["Segmentation fault\n", "", "no luck\n", f"#!/bin/sh\n{CANCELLED}"]
)
@pytest.mark.parametrize("name", ["c/{}.out", "c/{}/stream.txt", "c/stream-{}-4711.log"])
@pytest.mark.parametrize("is_later", [False, True])
def test_a_log_that_names_no_program_fails_its_node(cli, db, tree, text, name, is_later):
    logs = {name.format(f"n0{node}"): stream(3000 + node) for node in (1, 2, 3)}
    if is_later:
        cli("import", tree(logs, modified=1.7e9))
    folder = tree(logs | {name.format("n02"): text}, modified=1.71e9)
    assert "failures of the logs like them" in cli("import", folder).out
    assert triads(db) == [("n01", 3001), ("n02", 0), ("n03", 3003)]
    cli("accept", "--criteria", tree({"limit.csv": LIMIT}), status=1)
    assert "0 imported, 3 already there" in cli("import", folder).out


def test_slurm_names_the_node_of_a_job_that_printed_nothing(cli, db, tree):
    cli("import", tree({f"c/n0{n}.out": stream(3000 + n) for n in (1, 2)}, modified=1.7e9))
    cli("import", tree({"slurm-9.out": CANCELLED}), "--system", "c")
    assert triads(db) == [("n01", 3001), ("n02", 0)]


def test_a_failure_without_a_program_is_read_again_alike(cli, db, tree, tmp_path):
    logs = {f"c/n0{n}/{name}.out": "Killed\n" for n in (2, 3) for name in ("stream", "md")}
    cli("import", tree(logs | {"c/n01/stream.out": stream(3000), "c/n01/md.out": gromacs(9)}))
    failed = {(row.host, row.benchmark) for row in load_dataset(db).results if row.status != "ok"}
    assert failed == {(host, name) for host in ("n02", "n03") for name in ("stream", "gromacs")}
    assert main(["bundle", str(db), "--output", str(tmp_path / "all.tar.gz")]) == 0
    assert main(["verify", str(tmp_path / "all.tar.gz")]) == 0


def test_other_files_beside_sound_logs_fail_nothing(cli, db, tree):
    others = {
        "c/n01.err": "",
        "c/n02/build.log": "Error: x\n",
        "c/top500.log": "x\n",
        "c/n04.err": "",
    }
    cli("import", tree({f"c/n0{n}.out": stream(3000 + n) for n in (1, 2)} | others), status=1)
    assert triads(db) == [("n01", 3001), ("n02", 3002)]


@pytest.mark.parametrize(
    "line", ["n02: Bus error", "pdsh@head: n02: ssh exited with exit code 255"]
)
def test_a_node_without_a_result_fails_in_a_parallel_shells_log(cli, db, tree, line):
    lines = [f"n0{n}: {one}" for n in (1, 3) for one in stream(3000 + n).splitlines()]
    cli("import", tree({"all.out": "\n".join([*lines, line, ""])}))
    assert triads(db) == [("n01", 3001), ("n02", 0), ("n03", 3003)]


@pytest.mark.parametrize(
    ("first", "second", "hosts"),
    [
        ("alpha", "beta", ["", ""]),
        ("r01", "r02", ["", ""]),
        ("1/stream", "2/stream", ["", ""]),
        ("10.0.0.1", "10.0.0.2", ["10.0.0.1", "10.0.0.2"]),
        ("n01_0", "n01_1", ["n01", "n01"]),
        ("n01/gpu0", "n01/gpu1", ["n01", "n01"]),
        ("kestrel7-20240105-1000", "kestrel8-20240106-1000", ["kestrel7", "kestrel8"]),
        ("a", "b", ["", ""]),
        ("slurm-98", "slurm-104", ["", ""]),
        ("stream.20417", "stream.20418", ["", ""]),
        ("n01-slurm-98", "n01-slurm-104", ["n01"]),
        ("stream-run1", "stream-run2", [""]),
        ("stream-20240105", "stream-20240106", [""]),
        ("2024-01-05/n01", "2024-01-06/n01-rerun", ["n01"]),
    ],
)
@pytest.mark.parametrize("at_once", [True, False])
def test_dates_make_a_history_only_of_files_named_as_runs(
    cli, db, tree, tmp_path, first, second, hosts, at_once
):
    logs = {
        f"c/{name}.out": stream(value, date=f"Fri Jan {day} 10:00:00 UTC 2024")
        for name, value, day in ((first, 1500, 5), (second, 3000, 6))
    }
    folder = tree(logs)
    for path in [folder] if at_once else [tmp_path / name for name in logs]:
        cli("import", path, "--system", "c")
    assert sorted(value for _, value in triads(db)) == [1500, 3000][-len(hosts) :]
    assert not at_once or [host for host, _ in triads(db)] == hosts


def test_documents_are_counted_and_an_unread_table_is_named(cli, tree):
    logs = {f"c/n0{n}.out": stream(3000 + n) for n in (1, 2)}
    summary = "file,test,peak\nn01.out,triad,3001\nn02.out,triad,3002\n"
    others = {"c/README.md": "# Ours\n", "c/offer.pdf": "%PDF-1.4", "c/summary.csv": summary}
    printed = cli("import", tree(logs | others)).out
    assert "2 documents" in printed
    assert "are left out: c/summary.csv" in printed
    bad = "system|benchmark|metric|value|unit\nc|hpl|rate|fast|GFLOP/s\n"
    errors = cli("import", tree({"c/a.csv": "x,y,z\n1,2,3\n", "c/b.md": bad}), status=1).err
    assert "a.csv: it is a table without the columns" in errors
    assert "b.md: " in errors


def test_a_link_to_a_folder_elsewhere_is_named(cli, tree):
    folder, other = tree({"c/n01/a.out": stream(3000)}), tree({"far/n02/a.out": stream(1500)})
    (folder / "latest").symlink_to("n01")
    cli("import", folder)
    (folder / "n02").symlink_to(other / "n02")
    assert "n02: it is a link to a folder elsewhere" in cli("import", folder, status=1).err


@pytest.mark.parametrize(("first", "status"), [(1500, 1), (3000, 0)])
def test_two_entries_of_one_name_are_not_averaged(cli, db, tree, tmp_path, first, status):
    with tarfile.open(tmp_path / "c.tar", "w") as archive:
        for value in (first, 3000):
            archive.add(tree({"n01.out": stream(value)}), "n01.out")
    cli("import", tmp_path / "c.tar", status=status)
    assert triads(db) == [("n01", 3000)]


@pytest.mark.parametrize(
    ("name", "log"),
    [
        ("bw-kestrel1-kestrel2-20240105-1200.out", osu(20)),
        ("bw-kestrel1-kestrel2-4711.out", osu(20)),
        ("job-n-0008-N-0002-146887.out", nccl(["kestrel1", "kestrel2"], 20)),
    ],
    ids=["date", "job", "counts"],
)
def test_numbers_in_a_pairs_name_are_no_nodes(cli, db, tree, name, log):
    cli("import", tree({f"c/{name}": log}))
    assert {tuple(row.nodes) for row in load_dataset(db).results} == {("kestrel1", "kestrel2")}
