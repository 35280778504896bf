"""The default study, as a newcomer runs it: real Nextflow, a real container, a real report."""

from types import SimpleNamespace

import pytest

from shakedown.software.locks import lock_sha256
from shakedown.store.read import load_dataset, load_evidence
from support.runs import SHAKEDOWN, contents_of, having, launch_records, rows_in, run, the

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quick")
    done = run([SHAKEDOWN, "run", "--size", "smoke"], folder).expect(0)
    outdir = folder / "results"
    return SimpleNamespace(
        outdir=outdir,
        output=done.output,
        rows=rows_in(outdir),
        dataset=load_dataset(outdir / "results.sqlite"),
        records=launch_records(outdir),
    )


def test_it_leaves_a_report_in_both_forms(first):
    page = (first.outdir / "report.html").read_text()
    for heading in ("Contents", "Memory bandwidth", "Matrix multiplication", "no container"):
        assert heading in page
    assert "bin/shakedown run --size smoke" in page
    assert (first.outdir / "report.pdf").read_bytes().startswith(b"%PDF")


def test_it_shows_progress_and_ends_with_headlines_and_paths(first):
    assert "[1/" in first.output
    ending = first.output[first.output.rindex("of ceiling") :]
    assert "triad" in ending
    assert str(first.outdir / "report.html") in ending


def test_every_case_has_a_figure_with_an_interval_or_a_reason(first):
    for row in having(first.rows, device="cpu", status="ok"):
        assert 0 < row["ci_low"] <= row["value"] <= row["ci_high"]
        assert row["n"] == 2
    assert {row["status"] for row in having(first.rows, device="cpu")} == {"ok"}
    for row in first.rows:
        assert (row["value"] is None) == (row["status"] != "ok") == bool(row["reason"])


def test_without_a_gpu_its_cases_are_skipped_and_cuda_is_not_fetched(first):
    [[machine]] = first.dataset.machines.values()
    if machine.gpus:
        pytest.skip("this machine has a GPU")
    assert {row["status"] for row in having(first.rows, device="gpu")} == {"skipped"}
    assert "IMAGES (cpu-container)" in first.output
    assert "IMAGES (cuda" not in first.output


def test_the_container_and_bare_metal_are_what_they_say(first):
    for variant, runtime in (("container", "container"), ("bare-metal", "native")):
        row = the(first.rows, device="cpu", variant=variant, metric="triad")
        assert row["resolved"]["runtime"] == runtime
    loaded = {
        "--no-home" in record["command"]: record["observed"][0]["libraries"]
        for path, record in first.records.items()
        if path.parents[1].name.startswith("stream") and not record["planned"][0]["gpus"]
    }
    assert loaded[True]
    assert all(library.startswith("/shakedown/") for library in loaded[True])
    assert any("/prefixes/cpu-" in library for library in loaded[False])


def test_a_figure_leads_back_to_its_log_its_image_and_its_source(first):
    [info] = first.dataset.runs.values()
    result = next(r for r in first.dataset.results if r.benchmark == "gemm" and r.status == "ok")
    build = info.builds[result.build]
    assert build.lock_sha256 == lock_sha256("cpu")
    assert len(build.image_sha256) == len(build.binary_sha256) == 64
    assert info.revision
    logs = [each for each in result.evidence if each.name.endswith(".out")]
    stored = load_evidence(first.outdir / "results.sqlite", [each.sha256 for each in logs])
    assert len(logs) == 2
    assert all(stored[each.sha256] == (first.outdir / each.name).read_bytes() for each in logs)


def test_a_second_run_adds_to_the_folder_and_overwrites_nothing(first, tmp_path):
    before = contents_of(first.outdir / "raw")
    name = "007 ${HOME} $(false) 'quoted' é"
    command = [SHAKEDOWN, "run", "--size", "smoke", "--outdir", first.outdir, "--only", "gemm"]
    command += ["--system", name, "--labels", "bios=1.10,card=reseated", "--report", "false"]
    run(command, tmp_path).expect(0)

    assert contents_of(first.outdir / "raw").items() > before.items()
    rows = rows_in(first.outdir)
    added = having(rows, system=name)
    assert [row for row in rows if row not in added] == first.rows
    assert {row["benchmark"] for row in added} == {"gemm"}
    assert added[0]["labels"] == {"bios": "1.10", "card": "reseated"}
    assert {row["case_id"] for row in added} < {row["case_id"] for row in first.rows}
