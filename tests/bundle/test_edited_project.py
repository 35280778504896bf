"""An edited Quarto project travels in a bundle, and is anonymized with it."""

import json

import pytest
from PIL import Image

from shakedown.report.project import project_in, results_digest, update_project
from shakedown.store.read import load_dataset
from support.bundles import repacked, unpacked

HOST, TOKEN = "kestrel_07", "hf_AbCdEfGhIjKlMnOpQrStUvWx12"


@pytest.fixture
def outdir(shakedown, tmp_path):
    table, outdir = tmp_path / "table.csv", tmp_path / "results"
    rows = (f"lab,{host},stream,triad,{100 + at},GB/s" for at, host in enumerate([HOST, "owl01"]))
    table.write_text("\n".join(["system,host,benchmark,metric,value,unit", *rows, ""]))
    shakedown("import", table, "--db", outdir / "results.sqlite")
    dataset = load_dataset(outdir / "results.sqlite").latest()
    files = {
        "report.qmd": "Generated.\n",
        f"figures/fig-{HOST}.svg": '<svg xmlns="http://www.w3.org/2000/svg"><g aria-label="on '
        'kestrel&#95;07"><text>owl01 &amp; co</text><text>kestre…</text>'
        '<text><tspan>a kestrel_</tspan><tspan x="0">07</tspan><tspan x="1">b</tspan></text>'
        "</g></svg>",
        "figures/a.csv": f"host,case\n{HOST},{dataset.results[0].case_id}\n",
        "figures/a.json": '{"values": ["kestrel\\u005f07 \\"x\\"", '
        '"kestrel_\\n07\\nb", "a\\nkes…l_07"]}',
    }
    update_project(outdir, {name: text.encode() for name, text in files.items()}, dataset)
    (outdir / "report/report.qmd").write_text(
        f"**Ours** on kestrel\\_07 \\[sic\\], by marion\\@owl01 with {TOKEN}.\n"
        f"![](figures/fig-{HOST}.svg)\n"
    )
    for name in ("report.html", "report.qmd~", ".git/config"):
        (outdir / "report" / name).parent.mkdir(exist_ok=True)
        (outdir / "report" / name).write_text(HOST)
    (outdir / "report/shot.png").write_bytes(b"\x89PNG\0" + HOST.encode())
    (outdir / "report/link").symlink_to(table)
    return outdir


def test_edits_travel_and_tampering_with_them_shows(shakedown, outdir, tmp_path):
    said = shakedown("bundle", outdir, "--output", tmp_path / "b.tar.gz")
    assert "left out of report/ as links: link" in said
    shakedown("verify", tmp_path / "b.tar.gz")
    folder = unpacked(tmp_path / "b.tar.gz", tmp_path / "unpacked")
    assert project_in(folder).files == project_in(outdir).files
    assert project_in(folder).edited == ["report.qmd", "shot.png"]
    assert not list((folder / "report").glob("report.html"))
    (folder / "report/report.qmd").write_text("Forged.")
    assert "report/report.qmd: changed" in shakedown(
        "verify", repacked(folder, checksums=False), status=1
    )


@pytest.mark.slow
def test_a_bundles_report_brings_its_edits_but_replaces_none(shakedown, outdir, tmp_path):
    shakedown("bundle", outdir, "--output", tmp_path / "b.tar.gz")
    said = shakedown("report", "--db", tmp_path / "b.tar.gz", "--format", "html")
    source = tmp_path / "b-report/report/report.qmd"
    assert source.read_text() == (outdir / "report/report.qmd").read_text()
    assert "is from the bundle" in said
    assert "stale" not in said
    source.write_text("The reader's.")
    said = shakedown("report", "--db", tmp_path / "b.tar.gz", "--format", "html")
    assert source.read_text() == "The reader's."
    assert "The bundle has other edits" in said


def test_anonymizing_keeps_the_edits_and_no_name(shakedown, outdir, tmp_path):
    old_case = load_dataset(outdir / "results.sqlite").results[0].case_id
    said = shakedown("bundle", outdir, "--output", tmp_path / "b.tar.gz", "--anonymize")
    assert "no name can be replaced in them: shot.png" in said
    shakedown("verify", tmp_path / "b.tar.gz")
    folder = unpacked(tmp_path / "b.tar.gz", tmp_path / "unpacked")
    for path in (folder / "report").rglob("*"):
        text = path.name + (path.read_text("latin-1") if path.is_file() else "")
        assert [one for one in ("kestre", "owl01", "marion", TOKEN, old_case) if one in text] == []
    project = project_in(folder)
    assert project.edited == ["report.qmd", "shot.png"]
    with Image.open(folder / "report/shot.png") as blank:  # so that the project still builds
        assert blank.format == "PNG"
    assert project.files["report.qmd"].decode() == (
        "**Ours** on host-1 \\[sic\\], by user-1\\@host-2 with secret-1.\n"
        "![](figures/fig-host-1.svg)\n"
    )
    assert project.files["figures/fig-host-1.svg"].decode() == (
        '<svg xmlns="http://www.w3.org/2000/svg"><g aria-label="on host-1">'
        "<text>host-2 &amp; co</text><text>…</text>"
        '<text><tspan>a host-1</tspan><tspan x="1">b</tspan></text></g></svg>'
    )
    assert json.loads(project.files["figures/a.json"]) == {
        "values": ['host-1 "x"', "host-1\nb", "a\n…"]
    }
    update_project(folder, {}, dataset := load_dataset(folder / "results.sqlite").latest())
    assert project_in(folder).files == project.files
    assert project.stamp.results == results_digest(dataset)
