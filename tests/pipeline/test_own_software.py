"""The user's own Nextflow, of any version, and a site's own compilers, MPI and Python."""

import json
import os

import pytest

from shakedown.cli.pipeline_options import OPTION_NAMES
from shakedown.environment.prefixes import activated, install_prefix
from shakedown.store.read import load_dataset
from support.copies import git, repository_at
from support.hosts import site_software
from support.runs import NEXTFLOW_RUN, OWN_BENCHMARKS, SHAKEDOWN, rows_in, run, the

pytestmark = pytest.mark.slow

MPI_STUDY = """
repeats: 1
experiments:
  - benchmark: mpi
    params: {device: cpu, operation: latency, bytes: 8}
    variants: [default, container, mpich]
    oversubscribe: true
"""


def test_a_misspelt_parameter_gets_one_message_and_status_2(tmp_path):
    done = run([*NEXTFLOW_RUN, "--stduy", "quick"], tmp_path).expect(2)
    assert done.output.count("unknown option '--stduy'; did you mean '--study'?") == 1
    assert "ERROR" not in done.output
    assert not (tmp_path / "results").exists()


def test_help_lists_the_options_and_starts_nothing(tmp_path):
    output = run([*NEXTFLOW_RUN, "--help"], tmp_path).expect(0).output
    for name in set(OPTION_NAMES) - {"scheduler"}:
        assert f"\n  --{name} " in output
    assert "--size smoke|standard|full|source" in output
    assert "(default: quick)" in output
    assert "TOOLS" not in output
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("variables", "version"),
    [
        ({"NXF_SYNTAX_PARSER": "v2"}, "25.04.4"),
        ({"SHAKEDOWN_NEXTFLOW_VERSION": "24.10.0"}, "24.10.0"),
    ],
    ids=["strict-parser", "oldest-version"],
)
def test_it_runs_from_a_git_url_under_other_nextflows(tmp_path, variables, version):
    commit = repository_at(tmp_path / "project")
    git(tmp_path, "clone", "--quiet", "--bare", "project", "shakedown.git")
    command = [*NEXTFLOW_RUN[:-1], f"file://{tmp_path}/shakedown.git"]
    own = {"NXF_OFFLINE": "false", "NXF_ASSETS": tmp_path / "assets", **variables}
    (tmp_path / "study.yaml").write_text("{repeats: 1, experiments: [{benchmark: moody}]}")
    options = ["--study", "study.yaml", "--benchmarks", OWN_BENCHMARKS, "--report", "false"]
    run([*command, *options, "--system", "2024"], tmp_path, **own).expect(0)

    outdir = tmp_path / "results"
    row = the(rows_in(outdir), system="2024")
    assert (row["value"], row["resolved"]["runtime"]) == (1, "container")
    assert not (outdir / "report.html").exists()  # the strict parser passes "false" as text
    [request] = outdir.glob("pipeline_info/*attempt-1.json")
    assert json.loads(request.read_text())["nextflow"] == version
    [info] = load_dataset(outdir / "results.sqlite").runs.values()
    assert info.revision == commit


def test_runtime_host_uses_the_sites_software_and_installs_nothing(tmp_path):
    site = site_software(tmp_path, activated(install_prefix("cpu"), os.environ))
    (tmp_path / "study.yaml").write_text(MPI_STUDY)

    run([SHAKEDOWN, "doctor", "--runtime", "host"], tmp_path, **site).expect(0)
    options = ["--study", "study.yaml", "--size", "smoke", "--runtime", "host", "--report", "false"]
    run([SHAKEDOWN, "run", *options], tmp_path, **site).expect(0)

    rows = rows_in(tmp_path / "results")
    measured = the(rows, status="ok")
    assert (measured["resolved"]["runtime"], measured["resolved"]["ranks"]) == ("host", 2)
    assert "runs no containers" in the(rows, variant="container", metric="latency")["reason"]
    assert "only the site's MPI" in the(rows, variant="mpich", metric="latency")["reason"]
    assert [path.name for path in tmp_path.glob("cache/*/*")] == ["builds"]
