"""The Quarto project in report/ is refreshed until it is edited, and never after."""

import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

from analysis.synthetic import result, server
from shakedown.model.dataset import Dataset
from shakedown.report.project import update_project
from shakedown.software.prefixes import tools_environment
from shakedown.store.write import store_runs

OLD = {"report.qmd": b"Old\ntext\n", "figures/a.svg": b"<svg>a</svg>"}
NEW = {"report.qmd": b"New\n", "figures/b.svg": b"<svg>b</svg>"}
BEFORE, AFTER = (Dataset({}, [result(value)], {}) for value in (10, 11))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        str(p.relative_to(folder)): p.read_bytes() for p in files if p.name != ".shakedown.json"
    }


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


@pytest.fixture
def project(tmp_path):
    update_project(tmp_path, OLD, BEFORE)
    return tmp_path / "report"


def test_by_products_and_line_endings_are_no_edits_and_nothing_is_left_over(project, capsys):
    names = ("report.pdf", "report_files/x.css", ".quarto/x", "report.qmd~", ".report.qmd.swp")
    by_products = dict.fromkeys((*names, ".git/HEAD", "figures/.DS_Store"), b"x")
    write(project, by_products | {"report.qmd": b"\xef\xbb\xbfOld\r\ntext"})
    update_project(project.parent, NEW, AFTER)
    assert contents(project) == NEW | by_products
    assert list(project.parent.iterdir()) == [project]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("name", ["report.qmd", "figures/a.svg", "notes/ours.bib"])
def test_one_edit_keeps_it_all_and_it_is_stale_only_when_results_change(project, capsys, name):
    write(project, {name: b"Ours"})
    for dataset in (BEFORE, AFTER):
        update_project(project.parent, NEW, dataset)
        assert contents(project) == OLD | {name: b"Ours"}
        said = capsys.readouterr().err
        assert f"has edits ({name})" in said
        assert ("It is stale" in said) == (dataset is AFTER)
    project.rename(project.with_name("mine"))
    update_project(project.parent, NEW, AFTER)
    assert contents(project) == NEW


@pytest.mark.parametrize("files", [{"report.html": b"x"}, {".shakedown.json": b"{", "a": b"x"}])
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, capsys, files):
    write(tmp_path / "report", files)
    update_project(tmp_path, NEW, AFTER)
    assert {path.name: path.read_bytes() for path in (tmp_path / "report").iterdir()} == files
    assert "not a project that Shakedown wrote" in capsys.readouterr().err


def test_a_report_written_into_the_project_nests_no_other(project):
    update_project(project, NEW, AFTER)
    assert contents(project) == OLD


def test_links_are_not_followed(project, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    (other / "report").symlink_to(project)
    update_project(other, NEW, AFTER)
    assert contents(project) == OLD
    (project / "figures").rename(other / "figures")
    (project / "figures").symlink_to(other / "figures")
    update_project(tmp_path, NEW, AFTER)
    assert contents(other / "figures") == {"a.svg": OLD["figures/a.svg"]}
    assert (project / "figures").is_symlink()


@pytest.mark.parametrize("failing", [1, 2])
def test_an_interrupted_refresh_leaves_the_old_project(project, monkeypatch, failing):
    renames, rename = [], Path.rename

    def interrupted(path, target):
        renames.append(path)
        if len(renames) == failing:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        update_project(project.parent, NEW, AFTER)
    assert contents(project) == OLD
    assert list(project.parent.iterdir()) == [project]


@pytest.mark.slow
def test_plain_quarto_builds_the_edits_and_our_own_render_ignores_them(shakedown, tmp_path):
    store_runs(tmp_path / "results.sqlite", [server(2)])
    shakedown("report", "--db", tmp_path, "--format", "docx")
    project = tmp_path / "report"

    def quarto():
        environment = os.environ | tools_environment()
        subprocess.run(["quarto", "render"], cwd=project, env=environment, check=True)

    with (project / "report.qmd").open("a") as source:
        source.write("\nQuokkas approve.\n")
    quarto()
    assert "Quokkas approve." in (project / "report.html").read_text()
    assert b"Quokkas" in subprocess.check_output(["pdftotext", project / "report.pdf", "-"])
    assert b"Quokkas" in zipfile.ZipFile(project / "report.docx").read("word/document.xml")
    (project / "theme/layout.lua").write_text("error('it was run')")
    said = shakedown("report", "--db", tmp_path, "--format", "html")
    assert "has edits (report.qmd and theme/layout.lua), so" in said
    assert "Quokkas" not in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_the_html_shows_a_figure_as_its_authors_left_it(shakedown, tmp_path):
    store_runs(tmp_path / "results.sqlite", [server(2)])
    shakedown("report", "--db", tmp_path, "--format", "docx")
    project = tmp_path / "report"
    redrawn, swapped, resaved, *others = sorted(project.glob("figures/*.svg"))
    redrawn.write_text(redrawn.read_text().replace("</svg>", "<text>Ours</text></svg>"))
    (project / "own.svg").write_bytes(swapped.read_bytes())
    source = project / "report.qmd"
    source.write_text(source.read_text().replace(f"figures/{swapped.name}", "own.svg"))
    resaved.write_bytes(b"\xef\xbb\xbf" + resaved.read_bytes() + b"\r\n")
    command = ["quarto", "render", "--to", "html"]
    subprocess.run(command, cwd=project, env=os.environ | tools_environment(), check=True)
    page = (project / "report.html").read_text()
    exhibits = re.findall(r'<div id="(fig-[\w-]+)"(.*?)data-evidence=', page, re.S)
    live = {label for label, markup in exhibits if 'class="views"' in markup}
    assert live == {path.stem for path in (resaved, *others)}
