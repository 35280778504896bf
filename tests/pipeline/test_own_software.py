"""The user's own Nextflow, of any version, and a site's own compilers, MPI and Python."""

import json
import os
import shlex
import sys

import pytest

from shakedown.environment.nextflow import nextflow_launcher
from shakedown.environment.prefixes import activated, install_prefix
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


@pytest.mark.parametrize(
    ("variables", "version"),
    [
        ({"NXF_SYNTAX_PARSER": "v2"}, "25.04.4"),
        ({"SHAKEDOWN_NEXTFLOW_VERSION": "24.10.0"}, "24.10.0"),
    ],
    ids=["strict-parser", "oldest-version"],
)
def test_it_runs_under_other_nextflows(tmp_path, variables, version):
    (tmp_path / "study.yaml").write_text("{repeats: 1, experiments: [{benchmark: moody}]}")
    options = ["--study", "study.yaml", "--benchmarks", OWN_BENCHMARKS, "--report", "false"]
    run([*NEXTFLOW_RUN, *options, "--system", "2024"], tmp_path, **variables).expect(0)

    outdir = tmp_path / "results"
    row = the(rows_in(outdir), system="2024")
    assert (row["value"], row["resolved"]["runtime"]) == (1, "container")
    assert not (outdir / "report.html").exists()  # the strict parser passes "false" as text
    [request] = outdir.glob("pipeline_info/*attempt-1.json")
    assert json.loads(request.read_text())["nextflow"] == version


def test_runtime_host_uses_the_sites_software_and_installs_nothing(tmp_path):
    """The site's software is played by a lock's prefix, put on PATH as a module would."""
    site = activated(install_prefix("cpu"), os.environ)
    command, variables = nextflow_launcher()
    own = [f"{name}={variables[name]}" for name in ("NXF_HOME", "NXF_OFFLINE", "NXF_CLI")]
    (tmp_path / "bin").mkdir()
    for name, body in {
        "nextflow": f'exec env {shlex.join([*own, *command])} "$@"',
        "python3": f'exec {shlex.quote(sys.executable)} "$@"',
        "micromamba": "exit 1",
    }.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    site |= {"PATH": f"{tmp_path}/bin:{site['PATH']}", "SHAKEDOWN_CACHE": tmp_path / "cache"}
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
