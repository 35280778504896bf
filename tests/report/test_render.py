"""The report command, through real Quarto."""

import base64
import csv
import html
import io
import re
import shutil
import subprocess
import zipfile
from dataclasses import asdict

import pytest
from PIL import Image

from analysis.synthetic import MEMORY, Bench, info
from shakedown.cli.main import main
from shakedown.config.report_options import Photograph, ReportOptions
from shakedown.model import Evidence, Run
from shakedown.store.write import store_runs

pytestmark = pytest.mark.slow

SECRET = "not-for-the-report"
NAME = "=A1 {{< env SECRET >}} <b>$x$</b> #panic() @fig-1 *a* | `b` -- \\"
TEXT = """Our **own** words, with `--flag {{< env SECRET >}}` and [a link](https://example.org/a).

{{< env SECRET >}} <script>alert(1)</script> ![picture](/etc/hostname)

```{=typst}
#panic("raw")
```

- = one
- 2. two
"""


def png():
    stream = io.BytesIO()
    Image.new("RGB", (60, 20), "teal").save(stream, "png")
    return stream.getvalue()


def small_run(system="plain", dataset="set", study=None, evidence=()):
    bench = Bench()
    for gpus in (1, 2):
        bench.add(dataset, {"dataset": dataset, "gpus": gpus}, {"rate": (MEMORY, 10 * gpus)})
        bench.add(dataset, {"dataset": "other", "gpus": gpus}, {"rate": (MEMORY, 9 * gpus)})
    fields = {"id": "run", "study": study or {}, "command": f"shakedown run --system '{system}'"}
    return Run(info(system, **fields), bench.cases, evidence=list(evidence))


def report(folder, *options):
    return main(
        ["report", "--db", str(folder / "results.sqlite"), "--outdir", str(folder), *options]
    )


def without_scripts(page):
    return re.sub(r"<script(?!>alert).*?</script>", "", page, flags=re.S)


def visible(page):
    text = re.sub(r"<style.*?</style>|<[^>]+>", "", without_scripts(page), flags=re.S)
    return html.unescape(re.sub(r"\s+", " ", text))


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    """Awkward names everywhere, in a folder with a space, from the database alone."""
    folder = tmp_path_factory.mktemp("a réport")
    options = ReportOptions(
        title=f"Title {NAME}",
        authors=[f"Author {NAME}"],
        text={"abstract": TEXT},
        logo="../a logo.png",
        photographs=[Photograph("rack.png", f"Caption {NAME}")],
        formats=["html", "pdf", "docx"],
    )
    files = [Evidence(name, png()) for name in options.files]
    store_runs(
        folder / "results.sqlite", [small_run(NAME, NAME, {"report": asdict(options)}, files)]
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SECRET", SECRET)
        assert report(folder) == 0
    return folder


def assert_text_stayed_text(text):
    squeezed = re.sub(r"\s", "", text)
    assert SECRET not in text
    for expected in (
        *(f"{role} {NAME}" for role in ("Title", "Author", "Caption", "--system '")),
        "Our own words, with --flag {{< env SECRET >}} and a link.",
        "<script>alert(1)</script>",
        '#panic("raw")',
        "= one",
    ):
        assert re.sub(r"\s", "", expected) in squeezed


def test_text_stays_text_in_html(rendered):
    page = (rendered / "report.html").read_text()
    assert_text_stayed_text(visible(page))
    assert not re.search("<b>|<script>alert", without_scripts(page))
    assert "<strong>own</strong>" in page


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_text_stays_text_in_pdf_and_every_page_says_synthetic(rendered):
    command = ["pdftotext", "-raw", rendered / "report.pdf", "-"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert_text_stayed_text(text)
    pages = text.split("\f")[:-1]
    assert len(pages) > 1
    assert all("Synthetic data" in page for page in pages)


def test_text_stays_text_in_word(rendered):
    with zipfile.ZipFile(rendered / "report.docx") as word:
        body = word.read("word/document.xml").decode()
        assert b"Synthetic data" in word.read("word/header-notice.xml")
        assert sum(name.endswith(".png") for name in word.namelist()) >= 2
    assert_text_stayed_text(visible(body))
    assert "<w:headerReference" in body


def test_html_is_self_contained_and_its_links_lead_somewhere(rendered):
    page = without_scripts((rendered / "report.html").read_text())
    addresses = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert {one for one in addresses if not one.startswith(("#", "data:"))} == {
        "https://example.org/a"
    }
    assert {one[1:] for one in addresses if one[0] == "#"} <= set(
        re.findall(r' id="([^"]*)"', page)
    )
    assert page.count('"data:image/png') == 2


def test_every_exhibit_leads_to_its_data_and_raw_log(rendered):
    page = (rendered / "report.html").read_text()
    exhibits = len(re.findall(r'<div id="(?:fig-|tbl-|scorecard)', page)) - 1  # the photograph
    assert page.count("<summary>Data and raw logs</summary>") == exhibits > 2
    assert 'href="#log-' in page
    assert f"synthetic log of {NAME}" in visible(page)
    download = base64.b64decode(re.search(r'data:text/csv;base64,([^"]*)', page)[1])
    rows = list(csv.DictReader(io.StringIO(download.decode("utf-8-sig"))))
    assert {row["system"] for row in rows} == {f"'{NAME}"}


def test_a_given_study_survives_regeneration_until_a_run_brings_its_own(tmp_path):
    database = tmp_path / "results.sqlite"
    store_runs(database, [small_run()])
    before = database.read_bytes()
    study = tmp_path / "study" / "mine.yaml"
    study.parent.mkdir()
    study.write_text("report: {logo: logo.png, formats: html, text: {conclusion: We will buy it.}}")
    (study.parent / "logo.png").write_bytes(png())
    assert report(tmp_path, "--study", str(study)) == 0
    shutil.rmtree(study.parent)
    (tmp_path / "report.html").unlink()
    assert report(tmp_path) == 0
    page = (tmp_path / "report.html").read_text()
    assert "We will buy it." in page
    assert "data:image/png" in page
    assert database.read_bytes() == before
    newer = asdict(ReportOptions(title="A newer title", formats=["html"]))
    store_runs(database, [small_run(study={"report": newer})])
    assert report(tmp_path) == 0
    assert "A newer title" in (tmp_path / "report.html").read_text()


def test_a_word_template_gives_its_styles(rendered, tmp_path):
    with (
        zipfile.ZipFile(rendered / "report.docx") as plain,
        zipfile.ZipFile(tmp_path / "house.docx", "w") as house,
    ):
        for name in plain.namelist():
            house.writestr(name, plain.read(name).replace(b'w:val="0B4F7C"', b'w:val="AB12CD"'))
    (tmp_path / "study.yaml").write_text("report: {word_template: house.docx}")
    store_runs(tmp_path / "results.sqlite", [small_run()])
    assert report(tmp_path, "--study", str(tmp_path / "study.yaml"), "--format", "docx") == 0
    with zipfile.ZipFile(tmp_path / "report.docx") as word:
        assert b"AB12CD" in word.read("word/styles.xml")


def test_a_failed_render_leaves_the_old_report(tmp_path, capsys):
    options = asdict(ReportOptions(logo="logo.png"))
    damaged = [Evidence("logo.png", png()[:30])]
    store_runs(
        tmp_path / "results.sqlite", [small_run(study={"report": options}, evidence=damaged)]
    )
    for name in ("report.html", "report.pdf"):
        (tmp_path / name).write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert report(tmp_path) == 1
    assert "cannot render the pdf report" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ("report: {text: {conclusions: x}}", "did you mean 'conclusion'"),
        ("report: {logo: absent.png}", "absent.png"),
        ("report: {logo: study.yaml}", "takes only .png"),
        ("report: {margin: 0}", "margin is a percentage"),
    ],
)
def test_bad_options_are_named(tmp_path, capsys, study, message):
    store_runs(tmp_path / "results.sqlite", [small_run()])
    (tmp_path / "study.yaml").write_text(study)
    assert report(tmp_path, "--study", str(tmp_path / "study.yaml")) == 2
    assert message in capsys.readouterr().err
