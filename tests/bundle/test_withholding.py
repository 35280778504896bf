"""Launches get the values of `env`, and nothing that is stored or shared does."""

import json
import shutil
import sys
from types import SimpleNamespace

import pytest

from shakedown.bundle.packing import gather
from shakedown.bundle.replay import found_values, needed_values
from shakedown.bundle.verification import verify_folder
from shakedown.core.decoding import from_json
from shakedown.core.errors import InputError
from shakedown.core.files import digest_of
from shakedown.core.paths import PROJECT, cache_dir
from shakedown.core.source import source_revision
from shakedown.measure.collect import collect_run
from shakedown.measure.journal import runs_in
from shakedown.measure.masking import Mask
from shakedown.measure.withholding import Policy, is_marker, kept_variants
from shakedown.pipeline import snapshot, start
from shakedown.pipeline.start import begin_attempt
from shakedown.report.project import update_project
from shakedown.store.read import load_dataset
from shakedown.store.write import store_runs
from support.bundles import assert_verifies, unpacked
from support.exposure import RATES, SECRETS, SITE, STUDY, UNUSED, found_in, measured
from support.machines import setup_of
from support.runs import SHAKEDOWN, contents_of, launch_records, rows_in, run

STRAYS = {
    "params/.env": "TOKEN=dotenv-5512",
    "params/sites/rival.yaml": "system: rival-bid",
    "src/notes.txt": "private-note",
    "benchmarks/unannounced/benchmark.yaml": "title: next-product",
}


def rates_in(outdir):
    return {row["params"].get("variant"): row["value"] for row in rows_in(outdir)}


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    folder = tmp_path_factory.mktemp("today")
    return SimpleNamespace(folder=folder, outdir=folder / "results", attempt=measured(folder))


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """A run as it was stored before anything was withheld."""
    folder = tmp_path_factory.mktemp("earlier")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Policy, "exposes", lambda *_: False)
        patch.setattr(start, "used_site", lambda setup: setup.site)
        patch.setattr(snapshot, "kept_study", lambda content, *_: content)
        attempt = measured(folder, STUDY.replace("safe_env: EDITION", ""))
    header = json.loads((attempt.folder / "header.json").read_text())
    del header["setup"]["site"]["safe_env"], header["setup"]["study"]["safe_env"]
    (attempt.folder / "header.json").write_text(json.dumps(header))
    for name, text in STRAYS.items():
        (attempt.source.pipeline / name).parent.mkdir(exist_ok=True)
        (attempt.source.pipeline / name).write_text(text)
    store_runs(folder / "results/results.sqlite", [collect_run(attempt.run, finished=True)])
    cut_short = attempt.run.next_attempt().source.pipeline / "params"
    shutil.copytree(attempt.source.pipeline / "params", cut_short)
    return SimpleNamespace(folder=folder, outdir=folder / "results", attempt=attempt)


def test_launches_get_the_values_and_the_results_folder_holds_none(today):
    assert rates_in(today.outdir) == RATES
    assert found_in(today.outdir, SECRETS + UNUSED) == []
    named = ["HF_TOKEN=(withheld)", "the key (withheld) is refused"]
    recorded = ["NCCL_DEBUG=WARN", "EDITION=second"]
    assert found_in(today.outdir, named + recorded) == named + recorded
    assert not list(cache_dir().parent.glob(f"private-*/{today.attempt.run.id}*"))


def test_a_power_command_gets_its_arguments(today):
    records = launch_records(today.outdir).values()
    traces = [trace for record in records for trace in record["telemetry"][0]["traces"]]
    assert {value for each in traces if each["source"] == "site" for value in each["values"]} == {
        250
    }


def test_the_results_verify_and_are_anonymized_with_their_markers(today, tmp_path):
    [study] = assert_verifies(today.outdir, tmp_path).rglob("source/study.yaml")
    assert "WANDB_PASS: (withheld " in study.read_text()


@pytest.mark.long
def test_only_the_launches_of_a_changed_value_are_made_again(today, tmp_path):
    shutil.copytree(today.outdir, tmp_path / "results")
    before = launch_records(tmp_path / "results")
    measured(tmp_path, STUDY.replace("x9Zq", "x9Zq-2"), resume=True)
    new = [path for path in launch_records(tmp_path / "results") if path not in before]
    assert sorted(path.name for path in new) == ["1-1.json"] * 3  # variants are measured together
    assert rates_in(tmp_path / "results") == RATES | {"logged": RATES["logged"] + 2}

    before = launch_records(tmp_path / "results")
    measured(tmp_path, STUDY.replace("x9Zq", "x9Zq-2"), resume=True)
    new = [path for path in launch_records(tmp_path / "results") if path not in before]
    assert [path.name for path in new] == ["1-2.json"]  # the one that fails
    assert found_in(tmp_path / "results", SECRETS) == []


def test_a_marker_cannot_be_made_from_the_value_and_the_results_alone(today, tmp_path, monkeypatch):
    recorded = today.attempt.header.setup.site.env["HF_TOKEN"]
    assert today.attempt.run.attempts()[0].vault.marker_for("HF_TOKEN", SECRETS[0]) == recorded
    monkeypatch.setenv("SHAKEDOWN_CACHE", str(tmp_path))
    assert today.attempt.run.attempts()[0].vault.marker_for("HF_TOKEN", SECRETS[0]) != recorded
    [private] = tmp_path.glob("private-*")
    assert private.stat().st_mode & 0o077 == 0


def test_a_bundle_of_an_earlier_run_leaves_it_all_out_and_verifies(shakedown, earlier, tmp_path):
    before = contents_of(earlier.outdir)
    private = [*SECRETS, *UNUSED, *STRAYS.values()]
    assert found_in(earlier.outdir, private) == private
    [job] = earlier.attempt.job_records()
    guessable = [
        digest for each in job.assignments for digest in (each.definition, each.fingerprint)
    ]
    guessable += earlier.attempt.plan.toolchains
    alone = shutil.copy(earlier.outdir / "results.sqlite", tmp_path / "alone.sqlite")

    for name, results in (("folder", earlier.outdir), ("database", alone)):
        assert "will not" not in shakedown("bundle", results, "--output", tmp_path / f"{name}.gz")
        assert "worded by another" not in shakedown("verify", tmp_path / f"{name}.gz")
        folder = unpacked(tmp_path / f"{name}.gz", tmp_path / name)
        assert found_in(folder, private + guessable) == []
        assert rates_in(folder) == RATES
        [pipeline] = folder.glob("raw/*/attempt-1/source/pipeline")
        assert source_revision(pipeline) == source_revision(PROJECT)
    shakedown("bundle", tmp_path / "folder.gz", "--output", tmp_path / "again.gz")
    assert (tmp_path / "again.gz").read_bytes() == (tmp_path / "folder.gz").read_bytes()
    assert contents_of(earlier.outdir) == before


def test_an_earlier_run_keeps_its_markers_when_anonymized(earlier, tmp_path):
    [run] = runs_in(assert_verifies(earlier.outdir, tmp_path))
    setup = run.attempts()[0].header.setup
    assert is_marker(setup.site.env["HF_TOKEN"])
    assert is_marker(setup.study.variants["logged"].env["WANDB_PASS"])  # so replay asks for it


def test_commands_show_no_value_of_an_earlier_run(shakedown, earlier, today):
    before = contents_of(earlier.outdir)
    shown = shakedown("export", "--db", earlier.outdir)
    assert "the key (withheld) is refused" in shown
    shown += shakedown("findings", "--db", earlier.outdir)
    shown += shakedown("compare", earlier.outdir, today.outdir, status=3)
    assert [secret for secret in SECRETS if secret in shown] == []
    assert "HF_TOKEN" not in shown  # nobody knows that it differs
    assert contents_of(earlier.outdir) == before


@pytest.mark.long
def test_the_report_of_an_earlier_run_is_made_again(shakedown, earlier, tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")  # so that it is put back afterwards
    outdir = shutil.copytree(earlier.outdir, tmp_path / "results")
    (outdir / "report.html").write_text(" ".join(SECRETS))
    shakedown("bundle", outdir, "--output", tmp_path / "b.gz")
    shakedown("report", "--db", outdir, "--outdir", tmp_path / "report", "--format", "html")
    for folder in (unpacked(tmp_path / "b.gz", tmp_path), tmp_path / "report"):
        assert "logging in with (withheld)" in (folder / "report.html").read_text()
        assert found_in(folder, SECRETS) == []


def test_values_pasted_into_an_earlier_runs_project_are_withheld(shakedown, earlier, tmp_path):
    outdir = shutil.copytree(earlier.outdir, tmp_path / "results")
    update_project(outdir, {"report.qmd": b""}, load_dataset(outdir / "results.sqlite"))
    pasted = "We logged in.\nhf\\_Zx81SiteToken at lic.acme.example, pw'4 x9Zq and MY_FLAG=1"
    (outdir / "report/report.qmd").write_text(pasted)
    shakedown("bundle", outdir, "--output", tmp_path / "b.gz")
    folder = unpacked(tmp_path / "b.gz", tmp_path)
    assert (folder / "report/report.qmd").read_text().startswith("We logged in.")
    assert found_in(folder, [*SECRETS, "Zx81"]) == []


def test_redacting_hides_no_tampering(shakedown, earlier, tmp_path):
    outdir = shutil.copytree(earlier.outdir, tmp_path / "results")
    log = min(outdir.glob("raw/*/launches/*/*/1-1.err"))
    log.write_text(log.read_text() + "edited\n")
    assert "1-1.err: changed" in shakedown("bundle", outdir, "--output", tmp_path / "b.gz")


def test_a_damaged_record_of_an_earlier_run_loses_its_values_too(shakedown, earlier, tmp_path):
    outdir = shutil.copytree(earlier.outdir, tmp_path / "results")
    for path in launch_records(outdir):
        path.write_text(path.read_text().replace('"observed": [', '"observed": [{torn'))

    def overlooking(kind, content, source):  # as earlier versions did
        return from_json(kind, content.replace(b"{torn", b""), source)

    with pytest.MonkeyPatch.context() as patch:
        for module in ("case_assembly", "records"):
            patch.setattr(f"shakedown.measure.{module}.from_json", overlooking)
        store_runs(outdir / "results.sqlite", [collect_run(runs_in(outdir)[0], finished=True)])
    assert "will not verify" in shakedown("bundle", outdir, "--output", tmp_path / "b.gz")
    assert found_in(unpacked(tmp_path / "b.gz", tmp_path), SECRETS) == []


@pytest.mark.long
def test_an_earlier_run_resumes_with_its_launches_and_records_no_new_value(earlier, tmp_path):
    outdir = shutil.copytree(earlier.outdir, tmp_path / "results")
    before, study = launch_records(outdir), (earlier.folder / "study.yaml").read_text()
    measured(tmp_path, study, resume=True)
    assert [path.name for path in launch_records(outdir) if path not in before] == ["1-2.json"]
    measured(tmp_path, study, SITE.replace("Zx81", "Renewed9"), resume=True)
    assert rates_in(outdir)[None] == RATES[None] + 4
    assert found_in(outdir, ["Renewed9"]) == []
    gather(outdir, tmp_path / "gathered")
    assert verify_folder(tmp_path / "gathered").problems == []
    assert found_in(tmp_path / "gathered", SECRETS) == []


def test_replay_names_what_it_needs(shakedown, today, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shakedown("bundle", today.outdir, "--output", "b.gz")
    said = shakedown("replay", "b.gz", status=2)
    assert "needs from you  WANDB_PASS, MY_FLAG, MY_STATE, REFUSED" in said
    monkeypatch.setenv("MY_FLAG", "1")
    said = shakedown("replay", "b.gz", "--yes", "--env", "MY_STATE=x", status=2)
    assert "withholds the value of WANDB_PASS, REFUSED" in said
    assert "'WANDB_PASS'" in shakedown("replay", "b.gz", "--yes", "--env", "WANDB_PAS=x", status=2)
    assert not (tmp_path / "replay").exists()
    said = shakedown(
        "run", "--study", today.attempt.source.study, "--site", today.folder / "site.yaml", status=2
    )
    assert "the value of WANDB_PASS is '(withheld " in said


def test_variants_that_had_different_values_are_asked_for_apart(tmp_path, monkeypatch):
    study = """
        variants: {a: {env: {KNOB: 1, KEY: k}}, b: {env: {KNOB: 2, KEY: k}}, c: {env: {OTHER: 3}}}
        experiments: [{benchmark: stream, variants: [a, b]}, {benchmark: gemm, variants: c}]
    """
    attempt = begin_attempt(setup_of(tmp_path, study), tmp_path / "results", "", resume=False)
    attempt.vault.empty()
    needed = needed_values(attempt.header.setup, {"skip": "gemm"})
    with pytest.raises(InputError, match="a:KNOB, b:KNOB,"):
        found_values(needed, [], {"KNOB": "5", "KEY": "own"})
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr("getpass.getpass", lambda prompt: "2" if "b:KNOB" in prompt else "")
    assert found_values(needed, ["a:KNOB=x=1"], {"KEY": "own"}) == {
        ("a", "KNOB"): "x=1",
        ("b", "KNOB"): "2",
        ("a", "KEY"): "own",
        ("b", "KEY"): "own",
    }


@pytest.mark.long
def test_a_replay_gets_the_values_and_keeps_none(shakedown, today, tmp_path):
    shakedown("bundle", today.outdir, "--output", tmp_path / "b.gz")
    replay = [SHAKEDOWN, "replay", "b.gz", "--yes", "--site", today.folder / "site.yaml"]
    replay += ["--runtime", "native"]
    replay += ["--report", "false", "--env", "WANDB_PASS=pw'4 x9Zq", "--env", "REFUSED="]
    run(replay, tmp_path, MY_FLAG=1, MY_STATE="finished").expect(0)
    assert rates_in(tmp_path / "replay") == RATES | {"refused": RATES[None]}
    assert found_in(tmp_path / "replay", SECRETS[:3] + SECRETS[4:]) == []


def test_the_built_in_variants_have_nothing_to_withhold_but_added_ones_may():
    def withhold(name, value):
        return "(withheld)" if Policy(frozenset()).exposes(name, value) else value

    built_in = (PROJECT / "params/variants.yaml").read_bytes()
    assert kept_variants(built_in, withhold) == built_in
    kept = kept_variants(built_in + b"mine: {Env: {KEY: s3cret}}\n", withhold)
    assert b"KEY: (withheld)" in kept
    assert b"s3cret" not in kept


@pytest.mark.parametrize(
    ("value", "printed", "expected"),
    [
        ("1", "KEY=1 KEY=12 MONKEY=1 1 rank", "KEY=(withheld) KEY=12 MONKEY=1 1 rank"),
        ("4711", "KEY set by environment to 4711.", "KEY set by environment to (withheld)."),
        ("ab", '{"KEY": "ab"} ab', '{"KEY": "(withheld)"} ab'),
        ("918273", "pin 918273, 0.918273 s", "pin (withheld), 0.918273 s"),
        ("hunter2", "-p hunter2 hunter23", "-p (withheld) hunter23"),
        ('a"b\\c/é d', r'"a\"b\\c/\u00e9 d" a%22b%5Cc%2F%C3%A9%20d', '"(withheld)" (withheld)'),
        ("it's", "'KEY=it'\"'\"'s'", "'KEY=(withheld)'"),
        ("http://me:s3cr3t-pw@proxy.acme:80", "via proxy.acme", "via (withheld)"),
        ("line-one-1\nline-two-2", "line-one-1\nline-two-2\nx", "(withheld)\n\nx"),
    ],
)
def test_how_a_program_may_print_a_value(value, printed, expected):
    assert Mask.of([("KEY", value)]).output(printed) == expected


def test_a_reason_that_cuts_a_value_short_loses_the_rest_too():
    token = digest_of("a") + digest_of("b")
    assert Mask.of([("KEY", token)]).reason(f"error: {token[:9]}") == "error: (withheld)"
