"""Runs each page's commands in order, as a reader would, though at the smallest size."""

import os
import re
import shlex
import shutil

import openpyxl
import pytest
from PIL import Image

from shakedown.core.paths import PROJECT
from shakedown.report.word import reference_document
from support.made_up_logs import gromacs
from support.manual import PAGES, filled, name_of, named_files, shell_lines
from support.runs import SHAKEDOWN, rows_in, run

pytestmark = [pytest.mark.slow, pytest.mark.long]

# Whole studies have tests of their own, so a shipped one is narrowed here.
NARROW = r"""
case " $* " in
*" --help "* | *" --benchmarks "*) ;;
*" --study gpu-server "* | *" --study cluster "* | *" --study acceptance "*)
    set -- "$@" --size smoke --only stream ;;
*) set -- "$@" --size smoke ;;
esac
"""
LEFT_OUT = {
    r"^tests/run": "it would run this test",
    r"tests/speed/|pytest|--runtime host": "it is for a GPU host, or takes a machine to itself",
    r"fetch|cache\.tar|SHAKEDOWN_CACHE": "gigabytes; tests/install has the same on a small lock",
    r"^tests/synthetic-reports": "tests/synthetic makes the same reports",
}
CONTRACT = [["benchmark", "metric", "min", "unit", "device"], ["stream", "triad", 1, "MB/s", "cpu"]]
CLAUSE = "clauses: [{benchmark: stream, metric: triad, min: 1 MB/s, params: {device: cpu}}]"


def commands_of(page):
    return [line for line in shell_lines(page) if not any(re.search(p, line) for p in LEFT_OUT)]


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/bash\n{body}\n")
    path.chmod(0o755)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measured")
    run([SHAKEDOWN, "run", "--size", "smoke", "--report", "false"], folder).expect(0)
    return folder / "results"


@pytest.fixture(scope="module")
def unlike(tmp_path_factory):
    """Two systems' made-up logs, and a database of each."""
    folder = tmp_path_factory.mktemp("unlike")
    for name, system, rate in [("old", "old-cluster", 10), ("new", "loan-node", 900)]:
        logs = folder / "logs" / system
        logs.mkdir(parents=True)
        for day in (1, 2, 3):
            (logs / f"{day}.log").write_text(gromacs(rate + day / 100, host=name, day=day))
        options = ["--system", system, "--each", "launch", "--db", f"{name}.sqlite"]
        run([SHAKEDOWN, "import", logs, *options], folder).expect(0)
    return folder


@pytest.fixture
def desk(tmp_path, measured, unlike):
    """A clone's top folder, with the files that the manual assumes."""
    ours = shlex.quote(str(SHAKEDOWN))
    script(tmp_path / "bin/shakedown", f'if [[ $1 == run ]]; then {NARROW} fi\nexec {ours} "$@"')
    project = shlex.quote(str(PROJECT / "main.nf"))
    nextflow = f'exec {ours} environment nextflow -- run {project} "${{@:3}}"'
    script(tmp_path / "bin/nextflow", NARROW + nextflow)
    for name in ("examples", "harness", "params"):
        shutil.copytree(PROJECT / name, tmp_path / name)
    for name in ("results", "before", "after"):
        shutil.copytree(measured, tmp_path / name)
    shutil.copy(measured / "results.sqlite", tmp_path / "before.sqlite")
    (tmp_path / "site.yaml").write_text("labels: {bios: default}")
    (tmp_path / "contract.yaml").write_text(CLAUSE)
    book = openpyxl.Workbook()
    for row in CONTRACT:
        book.active.append(row)
    book.save(tmp_path / "contract.xlsx")
    (tmp_path / "study.yaml").write_text("report: {currency: EUR}")
    for name in ("logo.png", "rack.jpg"):
        Image.new("RGB", (80, 40), "teal").save(tmp_path / name)
    (tmp_path / "house-style.docx").write_bytes(reference_document(None, ""))
    shutil.copytree(unlike, tmp_path, dirs_exist_ok=True)
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=name_of)
def test_a_pages_commands_work(page, desk, request):
    for name, text in named_files(page).items():
        (desk / name).parent.mkdir(exist_ok=True)
        (desk / name).write_text(text)
    [row, *_] = rows_in(desk / "results")
    [example, *_] = rows_in(desk / "examples/h100")
    values = {
        "--criteria FILE": "contract.yaml",
        "--db FILE": "results",
        "--junit FILE": "junit.xml",
        "--site FILE": "site.yaml",
        "--study FILE": "study.yaml",
        "--study NAME|FILE": "quick",
        "--system NAME": row["system"],
        "BASELINE": "before",
        "BENCHMARK": "stream",
        "CANDIDATE": "after",
        "DIR": "elsewhere",
        "ID": row["run"],
        "LIST": "stream",
        "PROGRAM": "true",
        "RUN": example["run"],
        "UNIT": "node",
    }
    mpi = run([SHAKEDOWN, "environment", "prefix", "cpu"], desk).expect(0).output.split()[-1]
    variables = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1}
    variables["PRTE_MCA_rmaps_default_mapping_policy"] = ":oversubscribe"
    for line in commands_of(page):
        command = ["bash", "-ec", filled(line, values)]
        if "-profile slurm" in line:
            command[-1] = f"PATH={desk}/bin:$PATH; {command[-1]}"  # logging in resets it
            command = request.getfixturevalue("cluster").login(command)
        folders = [desk / "bin", *[f"{mpi}/bin"] * line.startswith("mpi"), os.environ["PATH"]]
        done = run(command, desk, PATH=":".join(map(str, folders)), **variables)
        if "h100-node.yaml" in line:
            assert "Not accepted" in done.expect(1).output
        else:
            # Speeds at the smoke size prove nothing, so a verdict on them is inconclusive.
            is_verdict = any(f"shakedown {v}" in line for v in ("compare", "accept", "health"))
            is_verdict |= "weekly.sh" in line
            done.expect(3 if is_verdict and done.status == 3 else 0)
