"""The user's own Nextflow, of any version, and a site's own compilers, MPI and Python."""

import json
import os
import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from shakedown.cli.pipeline_options import OPTION_NAMES
from shakedown.software.prefixes import activated, install_prefix
from shakedown.store.read import load_dataset
from support.copies import repository_at
from support.hosts import site_software
from support.runs import NEXTFLOW_RUN, OWN_BENCHMARKS, SHAKEDOWN, rows_in, run, started, the

pytestmark = pytest.mark.slow

OTHER_NEXTFLOWS = {
    "25.04.4": {"NXF_SYNTAX_PARSER": "v2"},
    "24.10.0": {"SHAKEDOWN_NEXTFLOW_VERSION": "24.10.0"},
}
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
    for name in OPTION_NAMES:
        assert f"\n  --{name} " in output
    assert "--size smoke|standard|full|source" in output
    assert "(default: quick)" in output
    assert "TOOLS" not in output
    assert not (tmp_path / "results").exists()


def decimal_commas(folder):
    """The variables of a German locale, where this host can make one."""
    made = ["localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8"]
    if not shutil.which("localedef") or run(made, folder).status:
        return {}
    variables = {"LOCPATH": folder, "LC_ALL": "de_DE.UTF-8"}
    assert run(["env", "printf", "%.1f", "1"], folder, **variables).output == "1,0"
    return variables


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """A run under each Nextflow, both at once and with one cache, in a German locale."""
    root = tmp_path_factory.mktemp("from-git")
    commit = repository_at(root / "project")
    (root / "study.yaml").write_text("{repeats: 1, experiments: [{benchmark: flaky}]}")
    command = [*NEXTFLOW_RUN[:-1], f"file://{root}/project", "--study", root / "study.yaml"]
    command += ["--benchmarks", OWN_BENCHMARKS, "--report", "false", "--system", "2024"]
    common = {"NXF_OFFLINE": "false", **decimal_commas(root)}
    with ExitStack() as stack:
        running = {}
        for version, variables in OTHER_NEXTFLOWS.items():
            (root / version).mkdir()
            own = {"NXF_ASSETS": root / version / "assets", **common, **variables}
            running[version] = stack.enter_context(started(command, root / version, **own))
        finished = {version: each.finish() for version, each in running.items()}
    return SimpleNamespace(root=root, commit=commit, finished=finished)


@pytest.mark.parametrize("version", OTHER_NEXTFLOWS)
@pytest.mark.long
def test_it_runs_from_a_git_url_under_other_nextflows(from_git, version):
    from_git.finished[version].expect(0)
    outdir = from_git.root / version / "results"
    row = the(rows_in(outdir), system="2024")
    assert (row["value"], row["resolved"]["runtime"]) == (1, "container")
    assert not (outdir / "report.html").exists()  # the strict parser passes "false" as text
    assert "MEASURE" in next(outdir.glob("pipeline_info/trace-*.txt")).read_text()
    [request] = outdir.glob("pipeline_info/*attempt-1.json")
    assert json.loads(request.read_text())["nextflow"] == version
    [info] = load_dataset(outdir / "results.sqlite").runs.values()
    assert info.revision == from_git.commit


@pytest.mark.long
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
