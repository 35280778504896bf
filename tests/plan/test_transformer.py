"""Sizing `transformer` to the machine."""

from dataclasses import replace

import pytest

from shakedown.core.paths import PROJECT
from shakedown.plan.planner import make_plan
from support.machines import experiment, partition, server, setup_of

SERVER = server()


def with_gpus(**facts):
    return replace(SERVER, gpus=[replace(gpu, **facts) for gpu in SERVER.gpus])


def planned(folder, params, machine=SERVER, nodes=1, **options):
    setup = setup_of(folder, experiment("transformer", params), "{}", **options)
    return make_plan(setup, machine, partition(nodes))


def resolved(folder, params, *where, **options):
    plan = planned(folder, params, *where, **options)
    return [case.params | case.resolved for group in plan.groups for case in group.cases]


def test_an_h100_trains_the_same_model_and_batch_on_any_number_of_gpus(tmp_path):
    cases = resolved(tmp_path, "device: gpu, gpus: sweep")
    shape = {"width": 4096, "hidden": 14336, "kv_heads": 32, "layers": 6, "vocabulary": 32000}
    for case in cases:
        assert case.items() >= (shape | {"batch": 4, "context": 4096, "recompute": "off"}).items()
        assert (case["precision"], case["shards"]) == ("bf16", case["gpus"])
    assert len(cases) > 2


@pytest.mark.parametrize(
    ("gigabytes", "trained", "served"),
    [(180, "1.7b", "8b"), (24, "400m", "8b"), (16, "400m", "1.7b"), (4, "30m", "400m")],
)
def test_the_model_suits_the_gpu_and_names_the_case(tmp_path, gigabytes, trained, served):
    machine = with_gpus(memory_bytes=gigabytes * 10**9)
    plan = planned(tmp_path, "device: gpu, task: [training, inference]", machine)
    models = {(c.params["task"], c.params["model"]) for g in plan.groups for c in g.cases}
    assert models == {("training", trained), ("inference", served)}


@pytest.mark.parametrize("model", ["2m", "30m", "400m", "1.7b", "8b", "30b", "70b", "400b"])
def test_a_models_name_gives_its_weights(tmp_path, model):
    params = f"device: gpu, model: {model}, nodes: all, gpus: all"
    [case] = resolved(tmp_path, params, with_gpus(memory_bytes=180 * 10**9), 128)
    named = float(model[:-1]) * {"m": 1e6, "b": 1e9}[model[-1]]
    assert case["weights"] == pytest.approx(named, rel=0.05)


@pytest.mark.parametrize(
    ("model", "gpus", "nodes", "arrangement"),
    [
        ("8b", 8, 1, (1, 8, "off")),
        ("8b", 4, 1, (2, 4, "on")),
        ("1.7b", 4096, 512, (4, 64, "off")),
        ("1.7b", 248, 31, (4, 8, "off")),
        ("70b", 248, 31, (2, 248, "on")),
    ],
)
def test_the_batch_the_shards_and_recomputing_follow_the_memory(
    tmp_path, model, gpus, nodes, arrangement
):
    [case] = resolved(tmp_path, f"device: gpu, model: {model}, gpus: {gpus}", SERVER, nodes)
    assert (case["batch"], case["shards"], case["recompute"]) == arrangement


def test_one_launch_serves_several_batches(tmp_path):
    [group] = planned(tmp_path, "device: gpu, task: inference").groups
    assert [(c.params["batch"], c.resolved["context"]) for c in group.cases] == [
        (batch, 1024) for batch in (1, 8, 64)
    ]


def test_cpus_and_older_gpus_run_fp32_eagerly(tmp_path):
    cases = resolved(tmp_path, "", with_gpus(compute_capability="7.0"))
    assert [(case["precision"], case["mode"]) for case in cases] == [("fp32", "eager")] * 2


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ("device: gpu, model: 8b, gpus: 1", "of GPU memory"),
        ("device: gpu, model: 70b, task: inference, batch: 1", "of GPU memory"),
        ("device: cpu, precision: fp8", "fp8 is a format of GPUs"),
        ("device: gpu, precision: fp8, task: inference, batch: 1", "fp8 is for training"),
        ("device: gpu, precision: fp8, batch: 1, context: 100", "multiple of 16 tokens"),
        ("device: gpu, gpus: 4, shards: 3", "3 shards do not divide 4 ranks"),
        ("device: gpu, gpus: 4, batch: 6, scaling: strong", "cannot share 6 sequences"),
        ("device: cpu, mode: fused", "need a GPU"),
        ("device: cpu, context: 1", "at least 2 tokens"),
    ],
)
def test_what_cannot_run_is_skipped_with_the_reason(tmp_path, params, reason):
    [skipped] = planned(tmp_path, params).skipped
    assert reason in skipped.reason


@pytest.mark.parametrize(
    ("machine", "runtime"), [(replace(SERVER, gpus=[]), "container"), (SERVER, "host")]
)
def test_acceptance_needs_no_pytorch_without_gpus_or_our_locks(tmp_path, machine, runtime):
    study = (PROJECT / "params/studies/acceptance.yaml").read_text()
    plan = make_plan(setup_of(tmp_path, study, "{}", runtime=runtime), machine, partition(2))
    assert "transformer" not in {group.benchmark for group in plan.groups}
    assert "transformer" in {each.benchmark for each in plan.skipped}
