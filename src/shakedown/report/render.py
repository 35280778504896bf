"""From a database to its report's files, through the templates and Quarto."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from shakedown.config.report_options import Format
from shakedown.core.commands import output_of
from shakedown.core.errors import ShakedownError, explain
from shakedown.core.files import write_atomically
from shakedown.document.blocks import Document, Figure, Table
from shakedown.model.dataset import Dataset
from shakedown.report.compose import compose
from shakedown.report.evidence import Sources, embedded_logs, source_data
from shakedown.report.inputs import ReportInputs, evaluation_for, stored_inputs, warn
from shakedown.report.labels import labelled
from shakedown.report.markup import templates
from shakedown.report.project import Project, update_project
from shakedown.report.quarto import project_files
from shakedown.software.prefixes import tools_environment, tools_prefix
from shakedown.store.read import load_evidence, load_run_evidence

_QUARTO_FORMATS = {"html": "html", "pdf": "typst", "docx": "docx"}


def write_report(
    database: Path,
    dataset: Dataset,
    inputs: ReportInputs,
    formats: Iterable[Format],
    outdir: Path,
    sent: Project | None = None,
) -> list[Path]:
    """Write the report and its project, and return its files. `sent` is a bundle's project.

    None is replaced unless every format renders. No project on disk is ever built.
    """
    document = compose(evaluation_for(inputs, dataset, database), inputs)
    authors_own = stored_inputs(database, dataset).files
    descriptions = [
        file
        for owner, file in reversed(load_run_evidence(database))
        if owner.id in dataset.machines
        and owner.origin != "measured"
        and not file.name.startswith(f"raw/{owner.id}/")
        and file.name not in authors_own
    ]
    sources = Sources(dataset, partial(load_evidence, database), descriptions)
    project = project_files(document, inputs)
    made = with_evidence(build(project, list(dict.fromkeys(formats))), document, sources)
    files = {outdir / f"report.{kind}": content for kind, content in made.items()}
    for path, content in files.items():
        write_atomically(path, content)
    try:
        update_project(outdir, project, dataset, sent)
    except OSError as error:  # the report itself is there
        warn(f"the editable project was not written: {explain(error)}")
    return list(files)


def render(
    document: Document, inputs: ReportInputs, formats: Sequence[Format], sources: Sources
) -> dict[Format, bytes]:
    """The document in each format."""
    return with_evidence(build(project_files(document, inputs), formats), document, sources)


def build(project: Mapping[str, bytes], formats: Sequence[Format]) -> dict[Format, bytes]:
    """What Quarto makes of the project, in a temporary folder that a failure does not leave."""
    environment = tools_environment()
    quarto = shutil.which("quarto", path=environment.get("PATH"))
    if quarto is None:
        raise ShakedownError(
            "cannot render the report: there is no quarto on PATH; run `shakedown report` on "
            "this database without --runtime host, here or on another machine"
        )
    if prefix := tools_prefix():  # for a machine without fonts
        environment.setdefault("TYPST_FONT_PATHS", str(prefix / "fonts"))
    with tempfile.TemporaryDirectory(prefix="shakedown-report-") as scratch:

        def make(kind: Format) -> bytes:
            # A copy for each format, since Quarto's intermediate files have the same names.
            folder, cache = Path(scratch, kind), Path(scratch, f"{kind}-cache")
            cache.mkdir()
            for name, content in project.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            # Quarto and Deno keep caches under the home folder, which may be read-only.
            homes = ("XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "DENO_DIR", "TMPDIR")
            private = environment | dict.fromkeys(homes, str(cache))
            source = str(folder / "report.qmd")
            command = [quarto, "render", source, "--to", _QUARTO_FORMATS[kind], "--no-execute"]
            output_of(command, f"render the {kind} report", private)
            return (folder / f"report.{kind}").read_bytes()

        with ThreadPoolExecutor() as pool:
            return dict(zip(formats, pool.map(make, formats), strict=True))


def with_evidence(
    made: dict[Format, bytes], document: Document, sources: Sources
) -> dict[Format, bytes]:
    """The files, with data and logs in the HTML: added after Quarto, which never sees a log."""
    if "html" not in made:
        return made
    exhibits = [one for one in labelled(document).blocks if isinstance(one, Figure | Table)]
    found = source_data(exhibits, sources)
    logs = embedded_logs(found.values(), sources.read_logs, len(made["html"]))
    html = templates(autoescape=True)

    def fill(place: re.Match[str]) -> str:
        if place[1] == "logs":
            return html.get_template("web/logs.html.jinja").render(logs=logs)
        template = html.get_template("web/data.html.jinja")
        data = found.get(place[1])  # a photograph has none
        return template.render(data=data, label=place[1], logs=logs) if data else ""

    page = re.sub(r'<div data-evidence="([\w-]+)">\s*</div>', fill, made["html"].decode())
    return made | {"html": page.encode()}
