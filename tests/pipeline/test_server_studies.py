"""The studies of a GPU server, and throughput mode, where there is no GPU."""

import pytest

from support.bundles import assert_verifies
from support.runs import SHAKEDOWN, having, rows_in, run, the

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.mark.parametrize("study", ["gpu-server", "power-affinity"])
def test_the_gpu_cases_are_skipped_and_the_rest_are_measured(study, tmp_path):
    command = [SHAKEDOWN, "run", "--study", study, "--size", "smoke"]
    command += ["--skip", "wave,md,gromacs"]  # test_whole_studies.py runs the whole studies
    run(command, tmp_path, CUDA_VISIBLE_DEVICES="").expect(0)
    rows = rows_in(tmp_path / "results")
    assert {row["reason"] for row in having(rows, device="gpu")} == {"no GPU was found"}
    assert having(rows, benchmark="nbody", device="cpu", metric="rate", status="ok")
    assert "no GPU was found" in (tmp_path / "results/report.html").read_text()


def test_copies_run_together_and_a_sites_meter_gives_their_energy(tmp_path):
    (tmp_path / "site.yaml").write_text("power: {command: [echo, 250 W], interval: 0.05}")
    (tmp_path / "study.yaml").write_text(
        """
        repeats: 1
        experiments:
          - benchmark: nbody
            params: {device: cpu, precision: fp32, copies: 1}
            energy: true
          - benchmark: nbody
            params: {device: cpu, precision: fp32, copies: 2}
            seconds: 10.5
            oversubscribe: true
        """
    )
    command = [SHAKEDOWN, "run", "--study", "study.yaml", "--site", "site.yaml", "--size", "smoke"]
    run([*command, "--report", "false"], tmp_path).expect(0)
    rows = rows_in(tmp_path / "results")
    both = the(rows, copies=2, metric="rate")
    assert both["params"]["threads"] == the(rows, copies=1, metric="rate")["params"]["threads"] == 1
    metered = {row["metric"]: row["value"] for row in having(rows, copies=2, meter="site")}
    assert metered["power"] == pytest.approx(250)
    assert metered["work_per_watt"] == pytest.approx(both["value"] / 250)
    too_short = the(rows, copies=1, meter="site", metric="power")
    assert too_short["value"] is None
    assert too_short["reason"].startswith("not measured")
    assert_verifies(tmp_path / "results", tmp_path)
