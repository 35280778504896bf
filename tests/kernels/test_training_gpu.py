"""Training on whatever GPU there is. Several ranks share the first GPU."""

import pytest

from kernels.building import APART, MACHINE, assert_right, failed_checks, with_fault
from support.training import SMALL, STAGED, command, input_waits, trained

pytestmark = [
    pytest.mark.slow,
    pytest.mark.long,
    pytest.mark.gpu,
    pytest.mark.skipif(not MACHINE.gpus, reason="this machine has no NVIDIA GPU"),
]

MIXED = SMALL | {"precision": "fp16", "batch": 16}


def on_gpu(work, cases, *options, **keys):
    first = MACHINE.gpus[0].uuid
    return trained(command(cases, *options, device="gpu", **keys), work, CUDA_VISIBLE_DEVICES=first)


def test_each_precision_and_network_learns(tmp_path):
    newer = ["tf32", "bf16"] if float(MACHINE.gpus[0].compute_capability) >= 8 else []
    cases = [MIXED | {"precision": precision} for precision in ["fp32", "fp16", *newer]]
    printed = on_gpu(tmp_path, [*cases, MIXED | {"model": "inception3", "pixels": 299}])
    assert_right(printed)
    assert printed.ranks[0].gpus == [MACHINE.gpus[0].uuid]


@pytest.mark.parametrize("mode", ["eager", "graphed"])
def test_a_step_never_waits_for_the_gpu(tmp_path, mode):
    step = "learner.step(*feed.next())"
    strictly = "torch.cuda.set_sync_debug_mode"
    guarded = f"({strictly}('error'), {step}, {strictly}('default'))"
    strict = with_fault("training", "train.py", step, guarded, tmp_path).folder
    printed = on_gpu(tmp_path, [MIXED | {"mode": mode}], folder=strict)
    assert_right(printed)
    assert "fallback" not in printed.cases[0].notes


@pytest.mark.parametrize("mode", ["compiled", "tuned"])
def test_the_other_compiled_modes_learn(tmp_path, mode):
    # Tuning all of ResNet-50's kernels would take many minutes.
    layers = ["Conv2d(3, 2048, 8, 8, bias=False)", "BatchNorm2d(2048)", "ReLU()"]
    layers += ["AdaptiveAvgPool2d(1)", "Flatten()", "Linear(2048, CLASSES)"]
    shallow = f"torch.nn.Sequential({', '.join(f'torch.nn.{each}' for each in layers)})"
    small = with_fault("training", "learner.py", "torchvision.models.resnet50()", shallow, tmp_path)
    printed = on_gpu(tmp_path, [MIXED | {"mode": mode}], folder=small.folder)
    assert_right(printed)
    assert "fallback" not in printed.cases[0].notes


def test_a_batch_that_does_not_fit_is_skipped_and_the_next_one_runs(tmp_path):
    line = "torch.backends.cudnn.benchmark = True"
    limit = "torch.cuda.set_per_process_memory_fraction(4e9 / torch.cuda.mem_get_info()[1])"
    limited = with_fault("training", "learner.py", line, f"{line}; {limit}", tmp_path).folder
    cases = [MIXED | {"batch": 512, "pixels": 224}, MIXED]
    large, small = on_gpu(tmp_path, cases, folder=limited).cases
    assert large.unsupported == "a batch of 512 does not fit in the GPU's memory"
    assert small.metrics["rate"].samples


def test_the_wait_for_input_tells_slow_loaders_from_quick_ones(tmp_path):
    def run(folder, images):
        case = STAGED | MIXED | {"batch": 2, "loaders": 1, "prefetch": 1}
        return on_gpu(tmp_path, [case], "--images", images, folder=folder)

    quick, slow = input_waits(run, tmp_path)
    assert quick < 30 < slow <= 100


def test_a_step_that_updates_nothing_has_no_figure(tmp_path):
    step = "self._scaler.step(self._optimizer)"
    faulty = with_fault("training", "learner.py", step, "pass", tmp_path).folder
    [line] = on_gpu(tmp_path, [SMALL], folder=faulty).cases
    assert failed_checks(line) == ["the loss on a repeated batch"]


@pytest.mark.parametrize("mode", ["eager", "graphed"])
def test_two_ranks_agree_through_nccl(tmp_path, mode):
    printed = on_gpu(tmp_path, [MIXED | {"mode": mode}], ranks=2, under=APART)
    assert_right(printed)
    assert printed.ranks[0].communication["nccl_transport"] == "NET/Socket"
