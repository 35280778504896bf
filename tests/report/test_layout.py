"""The Quarto project, and what it looks like on paper."""

import io
import json
import re
import shutil
import subprocess
import zipfile
from dataclasses import replace

import pytest

from shakedown.document.blocks import (
    Authored,
    Bullets,
    Chapter,
    FrontPage,
    Paragraph,
    Section,
    Table,
    line,
)
from shakedown.model.dataset import EvidenceRef
from shakedown.report.evidence import SourceData, embedded_logs
from shakedown.report.inputs import ReportInputs
from shakedown.report.labels import labelled
from shakedown.report.markup import escape
from shakedown.report.quarto import project_files
from shakedown.report.render import build
from shakedown.software.prefixes import tools_environment
from support.pages import SENTENCE, argument, document

reads_pdf = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
AWKWARD = [
    *("- a", "+ a", "* a", "> a", "# a #", ": a", "::: a", "% a", "---", "===", "- - -", "~ a"),
    *("1. a", "12) a", "(a) b", "iv. a", "A.  b", "(@) a", "#. a", "Table: a", "    a", "a \\"),
    *("_a_ b", "a__b__c", "a*b*c", "a^b^", "a~b~", "$a$", "`a`", "[a](b)", "![a](b)", "[^1]"),
    *("<b>", "<http://a.b>", "&amp; &#65;", "a@b @fig-1", "{{< meta a >}}", "a {.b}", "a | b"),
]


def pages_of(pdf):
    command = ["pdftotext", "-layout", "-", "-"]
    text = subprocess.run(command, input=pdf, capture_output=True, check=True).stdout.decode()
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]


def printed(report):
    return pages_of(build(project_files(report, ReportInputs()), ["pdf"])["pdf"])


def test_ordinary_prose_is_left_as_it_is():
    prose = 'It gives 3,080 GB/s (92%), i.e. 1.4× node_01\'s: R&D -- see "A/B"; -5% + 2 = x > y?'
    assert escape(prose) == prose


@pytest.mark.slow
def test_pandoc_reads_escaped_text_as_that_text():
    command = ["quarto", "pandoc", "--from", "markdown-smart", "--to", "json"]
    source = "\n\n".join(map(escape, AWKWARD))
    done = subprocess.run(
        command, input=source, env=tools_environment(), capture_output=True, text=True, check=True
    )
    blocks = json.loads(done.stdout)["blocks"]
    assert {block["t"] for block in blocks} == {"Para"}
    assert {part["t"] for block in blocks for part in block["c"]} == {"Str", "Space"}
    read = ["".join(part.get("c", " ") for part in block["c"]) for block in blocks]
    assert [text.split() for text in read] == [text.split() for text in AWKWARD]


def test_labels_come_from_the_sections_and_survive_hiding():
    first, second = argument(1).blocks[0], argument(2).blocks[0]
    blocks = [Paragraph([first, " and ", second]), first, second]
    report = labelled(replace(document(), appendix=[Section("Odd / name", "Title", blocks)]))
    paragraph, *figures = report.appendix[0].blocks
    assert [figure.label for figure in figures] == ["fig-odd-name", "fig-odd-name-2"]
    hidden = replace(report, appendix=[Section("Odd / name", "Title", [paragraph, figures[1]])])
    source = project_files(hidden, ReportInputs())["report.qmd"].decode()
    assert "a figure that is not shown and @fig-odd-name-2\n" in source
    assert "{#section-odd-name}" in source


def test_the_same_report_gives_the_same_project_with_each_figures_data():
    files = project_files(document(), ReportInputs())
    assert files == project_files(document(), ReportInputs())
    data = files["figures/fig-systems.csv"].decode().splitlines()
    assert data[:3] == ["label,system,axis,value", "old,old,Speed,1.0", "new,new,Speed,4.0"]


def test_logs_take_only_the_room_that_the_page_leaves():
    files = [EvidenceRef(f"{at}.log", f"{at:064}") for at in range(200)]

    def embedded(page_bytes):
        def read(digests):
            return dict.fromkeys(digests, b"<" * 25_000)  # 100 kB as HTML

        return len(embedded_logs([SourceData(0, [], 0, "", files)], read, page_bytes))

    assert [embedded(size) for size in (1_000_000, 9_000_000, 15_000_000)] == [50, 20, 5]


@pytest.mark.slow
@reads_pdf
def test_plain_quarto_builds_an_edited_project_in_every_format(tmp_path):
    for name, content in project_files(document(), ReportInputs()).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    source = tmp_path / "report.qmd"
    source.write_text(source.read_text().replace("New is fastest", "We *prefer* it"))
    subprocess.run(["quarto", "render"], cwd=tmp_path, env=tools_environment(), check=True)
    assert "We <em>prefer</em> it" in (tmp_path / "report.html").read_text()
    first, second, *_, last = pages_of((tmp_path / "report.pdf").read_bytes())
    assert re.search("Measure 2 .{1,40} Fault .* 3. Advice 3", first)
    assert "1 Which system is fastest? The new one is. 1.1 We prefer it" in second
    assert re.search(r"Contents .* We prefer it\W+2 .* Appendix A All systems Table 1", last)
    assert "Each node's results. The HTML report has this table." in last
    with zipfile.ZipFile(io.BytesIO((tmp_path / "report.docx").read_bytes())) as word:
        body = word.read("word/document.xml").decode()
        assert b"Synthetic data" in word.read("word/header-notice.xml")
        assert sum(name.endswith(".png") for name in word.namelist()) == 3
    styles = set(re.findall(r'Style w:val="(\w+)"', body))
    assert {"Answer", "StatusFault", "TOC2", "Figure", "ImageCaption", "TableCaption"} <= styles
    assert body.count('<w:br w:type="page"/>') == 2


@pytest.mark.slow
@reads_pdf
def test_a_crowded_page_1_is_one_page_and_twelve_tall_arguments_take_at_most_seven_more():
    report = document(
        chart=argument(0, bars=30).blocks[0],
        added=[Authored(6 * SENTENCE)],
        answer=[3 * SENTENCE] * 3,
        recommendations=[2 * SENTENCE] * 3,
    )
    body = [Chapter(None, [argument(at, bars=12) for at in range(1, 13)])]
    pages = printed(replace(report, title=4 * f"{report.title} ", chapters=body))
    assert "kernel 29" in pages[0]
    assert "The last caveat." in pages[0]
    assert pages[1].startswith("Synthetic data 1 Claim 1 is")
    contents = next(at for at, page in enumerate(pages) if "Contents" in page)
    assert contents <= 8
    for page in pages[1:contents]:
        assert re.findall(r"Claim (\d+) is", page) == re.findall(r"Finding (\d+) is", page)


@pytest.mark.slow
@reads_pdf
def test_a_report_without_an_appendix_has_no_contents_and_a_long_word_stays_in_its_column():
    digest = "0123456789abcdef" * 8
    table = Table("Files.", ["Digest", "Again", "Note"], [[digest, digest, "last"]], [False] * 3)
    body = [Chapter(None, [Section("one", "One", [line("Text."), Bullets(["Item"]), table])])]
    front = FrontPage(None, ["Nothing changed."])
    first, second = printed(replace(document(), front=front, chapters=body, appendix=[]))
    assert "Nothing changed." in first
    assert re.search(r"Digest Again Note [0-9a-f]{12,64} [0-9a-f]{12,64} last", second)
