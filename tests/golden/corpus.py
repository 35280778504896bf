"""The databases behind the golden files, and their conclusions as stable text."""

import contextlib
import hashlib
import io
import json
import lzma
import os
import shutil
from pathlib import Path

from analysis import synthetic, synthetic_studies
from shakedown.cli.main import main
from shakedown.cli.report_options import given_inputs
from shakedown.core.paths import PROJECT
from shakedown.document.blocks import Bullets, Figure, Labelled, Paragraph, Table
from shakedown.ingest.importer import import_paths
from shakedown.report.compose import compose
from shakedown.report.inputs import evaluation_for, stored_inputs
from shakedown.store.read import load_dataset
from shakedown.store.write import store_runs

DATA = Path(__file__).with_name("data")
PUBLISHED = PROJECT / "examples/published"
H100_RUNS = {
    "quick": "20261225-112704-d25f24",
    "gpu-server": "20261225-113203-58fcc8",
    "solvers": "20261229-034127-b7fb17",
    "power-affinity": "20261229-034949-24bbaf",
}
SYNTHETIC = sorted(path.name.removesuffix(".sqlite.xz") for path in DATA.glob("*.sqlite.xz"))
FAULTS = {
    "faults-server": lambda: [synthetic.server(8), synthetic.server(4, "slow", 0.8)],
    "faults-cluster": lambda: [synthetic.cluster(8)],
    "faults-stress": lambda: [synthetic_studies.gpu_server()],
    "faults-power": lambda: [synthetic_studies.power_affinity()],
    "faults-fabric": lambda: [synthetic_studies.fabric()],
    "faults-memory": lambda: [
        synthetic_studies.vendor_lab("even", 16),
        synthetic_studies.vendor_lab("uneven", 12, 0.9),
    ],
}
NAMES = ["h100", "published", "logs", *SYNTHETIC, *FAULTS]


def build(name, folder):
    database = folder / "results.sqlite"
    if name == "h100":
        shutil.copy(PROJECT / "examples/h100-server/results.sqlite", database)
    elif name in FAULTS:
        store_runs(database, FAULTS[name]())
    elif name in SYNTHETIC:
        database.write_bytes(lzma.decompress((DATA / f"{name}.sqlite.xz").read_bytes()))
    else:
        files = PUBLISHED.glob("*.csv") if name == "published" else _sample_logs()
        copies = [shutil.copy(file, folder) for file in sorted(files)]
        for copy in copies:  # a file without a date is dated by its last change
            os.utime(copy, (1_700_000_000, 1_700_000_000))
        assert not import_paths(copies, database, None if name == "published" else "a").refused
    return database


def _sample_logs():
    """A fixed list, so that a new format's sample moves no golden."""
    names = (
        *("amber", "babelstream", "bandwidthtest", "gpu-burn", "gromacs", "hoomd", "hpcg", "hpl"),
        *("hpl-mxp", "intel-linpack", "lammps", "lsdyna", "namd", "nbody", "nccl-tests", "osu"),
        *("osu.bandwidth", "nvbandwidth", "openfoam", "p2p", "shoc", "specfem3d", "stream"),
    )
    return [PROJECT / f"tests/samples/logs/{name}.txt" for name in names]


def output_of(*words):
    """The exit status and the standard output of a command."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = main([str(word) for word in words])
    return status, output.getvalue()


def json_of(*words):
    return json.loads(output_of(*words, "--format", "json")[1])


def rounded(value):
    """To five digits, which every platform and version of SciPy agrees on."""
    if isinstance(value, dict):
        return {key: rounded(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return float(f"{value:.5g}") + 0 if isinstance(value, float) else value


def digest(items):
    """How many there are, and a checksum of them in any order."""
    text = "\n".join(sorted(json.dumps(rounded(item)) for item in items))
    return f"{len(items)}#{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def findings_text(database, *options):
    lines = []
    for finding in json_of("findings", "--db", database, *options):
        rows = digest([[row["run"], row["case_id"], row["metric"]] for row in finding["rows"]])
        lines.append(f"{finding['kind']} {finding['severity']} rows={rows}: {finding['text']}")
        lines.append(f"    {json.dumps(rounded(finding['data']), ensure_ascii=False)}")
    return lines


def report_text(database, run=None, study=None):
    """The report's words and cells, and which results each figure draws."""
    dataset = load_dataset(database)
    dataset = (dataset.of_runs([run]) if run else dataset).latest()
    inputs = given_inputs(str(study), dataset) if study else stored_inputs(database, dataset)
    evaluation = evaluation_for(inputs, dataset, database)
    document = compose(evaluation, inputs)
    lines = [f"# {document.title} | {document.byline} | {document.notice}"]
    lines += [line for block in document.front.blocks for line in _block_text(block)]
    for section in [*document.body, *document.appendix]:
        lines.append(f"## {section.title}")
        lines += [line for block in section.blocks for line in _block_text(block)]
    return lines


def _block_text(block):
    if isinstance(block, Paragraph):
        parts = (p if isinstance(p, str) else f"[{type(p).__name__}]" for p in block.parts)
        return ["".join(parts).strip()]
    if isinstance(block, Labelled):
        return [f"{block.label}: {block.text}"]
    if isinstance(block, Bullets):
        return [f"- {item}" for item in block.items]
    if not isinstance(block, Figure | Table):
        return [f"({type(block).__name__})"]
    rows = digest([list(row.key) for row in block.rows])
    cells = [block.header, *block.body] if isinstance(block, Table) else []
    caption = f"{type(block).__name__} rows={rows}: {block.caption}"
    return [caption, *("    " + " | ".join(row) for row in cells)]


def verdict_text(database, *words):
    """The terminal's text, and a checksum of each part of the JSON."""
    status, text = output_of(*words)
    data = json.loads(output_of(*words, "--format", "json")[1].replace(str(database), "DB"))
    parts = {key: digest(part) for key, part in data.items() if isinstance(part, list)}
    return [f"exit status {status}", *text.replace(str(database), "DB").splitlines(), str(parts)]
