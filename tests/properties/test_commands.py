"""Whatever gets past a parser must not break the commands that follow it."""

import io
import json
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from properties.damage import damaged, damaged_bytes
from properties.effort import examples
from shakedown.cli.main import main
from shakedown.core.paths import PROJECT
from support.bundles import FORMAT_1
from support.samples import LOGS, SAMPLES, TABLES

CRITERIA = {
    "criteria.yaml": """clauses:
  - {benchmark: stream, metric: triad, min: 2.9 TB/s, params: {gpus: ">= 1"}, min_launches: 2}
  - {benchmark: gemm, metric: rate, min: 85% of ceiling, max: 100% of ceiling}
  - {benchmark: stream, metric: triad, max: 3% spread between GPUs, min_devices: 2}
""",
    "machine.csv": """benchmark,metric,min,equals,unit,host,min_nodes
inventory,GPUs,,8 x H100 SXM,,n[01-04],3 of 4
inventory,memory,2,,TB,,
inventory,driver,550.90,,,,
inventory,port speed,,400 Gb/s,,,
counters,link drops,,none,,,95%
coverage,ports,31 of 32,,,,
""",
    "criteria.csv": """clause,benchmark,metric,gpus,min,max,unit
4.1,stream,triad,1,2900.5,,GB/s
4.2,lammps,elapsed,>= 2,,3.5,min
""",
}


def said(*words):
    """The exit status and the output. A refusal must give its reason."""
    out, errors = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with redirect_stdout(out), redirect_stderr(errors):
        status = main(list(map(str, words)))
    assert status != 2 or errors.getvalue().startswith("shakedown: ")
    return status, out.buffer.getvalue().decode()


def assert_imports_or_refuses(text):
    with tempfile.TemporaryDirectory() as folder:
        file, db = Path(folder, "file"), Path(folder, "db")
        file.write_text(text)
        status, _ = said(
            "import", file, SAMPLES / "tables/results.csv", "--db", db, "--system=alpha"
        )
        assert status in (0, 1)
        for command in ("export", "findings"):
            status, output = said(command, "--db", db, "--format", "json")
            assert status == 0
            json.loads(output, parse_constant=pytest.fail)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("imported") / "db"
    assert said("import", SAMPLES / "tables/results.csv", "--db", path)[0] == 0
    return path


@examples(30)
@given(damaged([*LOGS.values(), *TABLES.values()]))
def test_what_a_damaged_file_imports_can_be_exported_and_analysed(text):
    assert_imports_or_refuses(text)


@examples(15)
@given(st.data(), st.sampled_from(["csv", "json"]))
def test_a_damaged_export_imports_or_is_refused(db, data, format):
    assert_imports_or_refuses(
        data.draw(damaged([said("export", "--db", db, "--format", format)[1]]))
    )


@examples(25)
@pytest.mark.parametrize("name", CRITERIA)
@given(st.data())
def test_damaged_criteria_give_a_verdict_or_an_error(db, name, data):
    db.with_name(name).write_text(data.draw(damaged([CRITERIA[name]])))
    status, output = said("accept", "--db", db, "--criteria", db.with_name(name), "--format=json")
    assert status == 2 or (status == 0) == (json.loads(output)["verdict"] == "pass")


@examples(10)
@given(damaged_bytes(FORMAT_1.read_bytes()))
def test_a_damaged_bundle_gives_its_own_results_or_none(db, content):
    db.with_name("bundle").write_bytes(content)
    status, output = said("export", "--db", db.with_name("bundle"))
    assert status == 2 or output == said("export", "--db", FORMAT_1)[1]


@examples(20)
@given(st.data())
def test_a_damaged_database_gives_results_or_an_error(db, data):
    sound = (PROJECT / "tests/formats/database-1.sqlite").read_bytes()
    content = data.draw(damaged_bytes(sound))
    db.with_name("damaged").write_bytes(content)
    status, output = said("export", "--db", db.with_name("damaged"))
    assert (status == 0) == output.startswith("run,")
    assert db.with_name("damaged").read_bytes() == content
