"""The shipped studies' reports follow their documents, and every figure of them can be drawn."""

from functools import partial

import pytest

from analysis import synthetic_studies
from analysis.synthetic import PEER, Bench, info, node
from shakedown.config.study import load_study
from shakedown.document.blocks import Figure, Table
from shakedown.document.plots import picture
from shakedown.model import Run
from shakedown.report.compose import compose
from shakedown.report.inputs import ReportInputs, stored_inputs
from shakedown.store.read import load_traces
from shakedown.topics.base import evaluate
from support.documents import composed, front_words, section, stored, words


def report(tmp_path, run, study=None):
    inputs = ReportInputs(load_study(study).report) if study else ReportInputs()
    evaluation = evaluate(
        stored(tmp_path, run), read_traces=partial(load_traces, tmp_path / "results.sqlite")
    )
    return compose(evaluation, inputs)


def captions(document, name):
    blocks = (block for one in document.appendix if one.name == name for block in one.blocks)
    return " ".join(one.caption for one in blocks if isinstance(one, Figure | Table))


def in_order(document, *names):
    return [one.name for one in document.appendix if one.name in names] == list(names)


def test_gpu_server(tmp_path):
    document = report(tmp_path, synthetic_studies.gpu_server(), "gpu-server")
    assert in_order(document, "system", "topology", "p2p", "transfer", "nbody", "scan", "burn")
    assert "only among GPUs 0–3 and among GPUs 4–7" in words(document.blocks)
    assert "as the driver reports it" in captions(document, "topology")
    assert "against as many lone copies" in captions(document, "transfer")
    assert "GPU 5 is 10% slower than its peers" in words(document.blocks)
    assert "that of the traffic" in captions(document, "scan")
    assert "sensors" in captions(document, "burn")
    assert "Speed-up from 1 to 8 GPUs" in captions(document, "comparison")


def test_power_affinity(tmp_path):
    document = report(tmp_path, synthetic_studies.power_affinity(), "power-affinity")
    assert in_order(document, "system", "transfer", "nbody", "idle", "energy")
    assert "each core with each GPU" in captions(document, "transfer")
    assert "IPMI" in words(section(document, "energy"))
    assert "RAPL meter was not measured" in words(section(document, "limits"))
    assert "skipped" not in front_words(document)


def test_vendor_lab(tmp_path):
    runs = [synthetic_studies.vendor_lab(*each) for each in (("a", 16), ("b", 24, 0.9), ("c", 32))]
    evaluation = evaluate(stored(tmp_path, *runs))
    document = compose(evaluation, ReportInputs(load_study("vendor-lab").report))
    assert in_order(document, "system", "hpl", "hpcg", "stream", "comparison")
    headers = [set(one.header) for one in section(document, "hpl") if isinstance(one, Table)]
    assert any({"Rmax", "Rpeak", "Efficiency", "GFLOP/s per W", "P×Q"} <= one for one in headers)
    assert "tensor FLOP a clock" in words(section(document, "system"))
    assert "The official rules are not met by 5 HPCG cases on a" in words(section(document, "hpcg"))
    assert "by its memory modules" in captions(document, "stream")


def test_a_cluster_shows_its_routes_and_keeps_its_profile_apart(tmp_path):
    document = report(tmp_path, synthetic_studies.fabric())
    routes = next(one for one in section(document, "mpi") if isinstance(one, Table))
    assert ["ipoib", "TCP on ib0 (IP over InfiniBand)", "n0 and n1"] in [
        [row[0], *row[-2:]] for row in routes.body
    ]
    assert "each MPI call" in captions(document, "mpi-profile")
    assert "MPI_" not in front_words(document)


def test_a_shared_device_has_no_table_and_no_figure(tmp_path):
    bench = Bench()
    for source in (0, 1):
        params = {"src": source, "dst": 1 - source}
        bench.add("p2p", params, {"bandwidth": (PEER, 1200)}, flags=["shared-device"])
    document = composed(stored(tmp_path, Run(info(), bench.cases, [node(gpus=1)])))
    assert "several logical devices on one GPU" in words(section(document, "limits"))
    assert "1,200" not in words(document.blocks)
    assert not captions(document, "p2p")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["power_affinity", "fabric"])
def test_every_figure_can_be_drawn(tmp_path, name):
    for block in report(tmp_path, getattr(synthetic_studies, name)()).blocks:
        if isinstance(block, Figure):
            assert b"<svg" in picture(block.draw(), ["svg"])["svg"]


def test_a_chosen_run_is_reported_under_its_own_study(tmp_path):
    runs = [Run(info(id=name, study={"name": name})) for name in ("first", "second")]
    dataset = stored(tmp_path, *runs).of_runs(["first"])
    assert stored_inputs(tmp_path / "results.sqlite", dataset).name == "first"
