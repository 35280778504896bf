"""Results and health as Prometheus reads them, and the manual's weekly run."""

import shutil
import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from health.fleets import Fleet
from shakedown.cli.main import main
from shakedown.core.paths import PROJECT
from shakedown.model import Metric
from support.deliveries import stored
from support.manual import named_files
from support.rolls import drained
from support.verdicts import case, database, measured

FILES = named_files(PROJECT / "docs/monitoring.md")
AWKWARD = 'a "b"\\n\n} 1 é'
DAY = 86_400
FIRST_DAY = 1_767_225_600


def exported(capsys, db):
    capsys.readouterr()
    assert main(["export", "--db", db, "--format", "prometheus"]) == 0
    return capsys.readouterr().out


def finder(text):
    samples = [one for family in text_string_to_metric_families(text) for one in family.samples]
    assert len({(one.name, *sorted(one.labels.items())) for one in samples}) == len(samples)

    def values(name, **labels):
        own = (one for one in samples if one.name == f"shakedown_{name}")
        return [one.value for one in own if labels.items() <= one.labels.items()]

    return values


@pytest.fixture
def sick(tmp_path):
    later = Fleet(4).slow(0.5, "n3", 5).leave_out(drained("n2"))
    return stored(tmp_path / "sick", Fleet(4), later)


@pytest.fixture
def varied(tmp_path):
    units = {"us": 2.5, "%": 99, "GFLOP/s": 7, "steps/s": 3, "ns/day": 4, AWKWARD: 5}
    cases = [case([value], "app", AWKWARD, Metric(unit), of=unit) for unit, value in units.items()]
    cases += [case([3000], size="smoke"), case([2000], n=1), case([2100], n="1")]
    return database(tmp_path / "varied", measured(1, *cases, system=AWKWARD))


def test_only_current_results_with_the_verdict_and_what_is_missing(sick, capsys):
    values = finder(exported(capsys, sick))
    triad = {"benchmark": "stream", "params": "device=gpu,gpu=5"}
    assert values("result_bytes_per_second", host="n3", **triad) == [pytest.approx(1.54e12, 0.03)]
    assert values("result_bytes_per_second", host="n2") == []
    assert [values("health", verdict=v) for v in ("healthy", "faulty")] == [[0], [1]]
    assert values("faults") == values("fault", host="n3", component="GPU 5") == [1]
    assert values("untested_nodes") == values("node_untested", host="n2") == [1]
    assert values("node_health", verdict="healthy") == [1, 0, 0, 1]
    assert values("last_run_timestamp_seconds") == [FIRST_DAY + DAY]
    assert set(values("measured_timestamp_seconds")) == {FIRST_DAY + DAY}


def test_base_units_and_users_text(varied, capsys):
    values = finder(exported(capsys, varied))
    own = {"system": AWKWARD, "metric": AWKWARD}
    assert values("result_seconds", **own) == [2.5e-6]
    assert values("result_ratio", **own) == [0.99]
    assert values("result_flops_per_second", **own) == [7e9]
    assert values("result_per_second", unit="steps/s") == [3]
    assert values("result_value", unit=AWKWARD) == [5]
    assert sorted(values("result_bytes_per_second", void="")) == [2e12, 2.1e12]
    assert values("result_bytes_per_second", void="smoke") == [3e12]


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on PATH")
def test_promtool_takes_the_metrics_and_the_manual_s_rules(sick, varied, capsys, tmp_path):
    for db in (sick, varied):
        text = exported(capsys, db).encode()
        subprocess.run(["promtool", "check", "metrics"], input=text, check=True)
    (tmp_path / "rules.yml").write_text(FILES["rules.yml"])
    subprocess.run(["promtool", "check", "rules", tmp_path / "rules.yml"], check=True)


@pytest.mark.slow
@pytest.mark.long
def test_the_weekly_run_speaks_only_of_trouble(tmp_path):
    """`run` is replaced by a copy of a made-up week. The manual's test has the real one."""
    (tmp_path / "weekly.sh").write_text(FILES["weekly.sh"])
    for folder in ("bin", "weekly"):
        (tmp_path / folder).mkdir()
    (tmp_path / "bin/shakedown").write_text(
        '#!/bin/bash\n[[ $1 == run ]] && exec cp "${@: -1}" weekly/results.sqlite\n'
        f'PYTHONPATH={PROJECT}/src exec {sys.executable} -m shakedown "$@"\n'
    )
    (tmp_path / "bin/shakedown").chmod(0o755)
    stored(tmp_path / "before.sqlite", Fleet(1))

    def week(name, fleet):
        db = stored(tmp_path / name, Fleet(1), fleet)
        done = subprocess.run(
            ["bash", tmp_path / "weekly.sh", db], capture_output=True, check=False
        )
        healthy = finder((tmp_path / "shakedown.prom").read_text())("health", verdict="healthy")
        return done.returncode, (done.stdout + done.stderr).decode(), healthy

    assert week("same", Fleet(1)) == (0, "", [1])
    status, said, healthy = week("slower", Fleet(1).slow(0.91, benchmarks="stream"))
    assert (status, "regression" in said.lower(), healthy) == (1, True, [1])
