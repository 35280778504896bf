"""The GPU kernels, on whatever GPU there is. Several logical devices share the first one."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from kernels.building import APART, MACHINE, assert_right, build, failed_checks, run, with_fault
from shakedown.config.benchmarks import load_benchmarks
from shakedown.core.paths import PROJECT
from shakedown.measure.telemetry import Sampler
from shakedown.store.read import load_dataset

pytestmark = [
    pytest.mark.slow,
    pytest.mark.gpu,
    pytest.mark.skipif(not MACHINE.gpus, reason="this machine has no NVIDIA GPU"),
]

TESTED_HERE = [
    *("stream", "transfer", "gemm", "p2p", "reduce", "scan"),
    *("nbody", "montecarlo", "burn", "idle", "mpi", "nccl"),
]
FAULTS = [
    ("stream", "gpu.cu", "if (i >= pairs) return;", "if (i + 1 >= pairs) return;"),
    ("nbody", "gpu.cu", "count * sizeof(Body<T>), stream", "(count - 1) * sizeof(Body<T>), stream"),
    ("gemm", "product.hpp", "&one_, a, a_.get(), b,", "&one_, b, a_.get(), a,"),
    # Each pair of deviates used as one: the prices are still right on average.
    ("montecarlo", "gpu.cu", "follow(normals.y);", "follow(normals.x);"),
    ("scan", "gpu.cu", "needs_start ? start_value() : 0", "needs_start ? start_value() + 1 : 0"),
    ("burn", "gpu.cu", "cublas.multiply(n, a, b, product,", "cublas.multiply(n, b, a, product,"),
]
PRECISIONS = ["fp64", "fp32"]
COLLECTIVES = ["all_reduce", "all_gather", "reduce_scatter", "broadcast", "alltoall", "sendrecv"]
NBODY = [{"bodies": 3001, "precision": each} for each in PRECISIONS]
MONTE_CARLO = [{"options": 500, "paths": 65536, "precision": each} for each in PRECISIONS]
SUMS = [
    {"n": 100_003, "precision": precision, "communication": communication}
    for precision in PRECISIONS
    for communication in ("on", "off")
]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    ours = [load_benchmarks()[name] for name in TESTED_HERE]
    return build("gpu", ours + [with_fault(*fault, folder) for fault in FAULTS])


@pytest.fixture(scope="module")
def sanitizer():
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not on PATH")
    return ["compute-sanitizer", "--error-exitcode", "9"]


def logical(count):
    return {"SHAKEDOWN_GPUS": ",".join("0" * count)}


def test_the_kernels_of_one_gpu(programs):
    printed = run(programs["stream"], [{"n": 2**26 + 3}])
    assert_right(printed)
    assert printed.cases[0].notes["triad_block"] in (128, 256, 512, 1024)
    precisions = [*PRECISIONS, "fp16"]
    precisions += ["tf32", "bf16"] * (float(MACHINE.gpus[0].compute_capability) >= 8)
    assert_right(run(programs["gemm"], [{"n": 1001, "precision": each} for each in precisions]))
    copies = [
        {"direction": direction, "memory": memory, "bytes": 100_003}
        for direction in ("h2d", "d2h", "d2d")
        for memory in ("pinned", "pageable")
    ]
    printed = run(programs["transfer"], copies)
    assert_right(printed)
    assert printed.ranks[0].gpus[0] in [gpu.uuid for gpu in MACHINE.gpus]
    burns = [{"n": 1024, "products": 3, "precision": each} for each in ("fp16", "fp64")]
    assert_right(run(programs["burn"], burns))
    assert_right(run(programs["idle"], [{"context": each} for each in ("none", "created", "none")]))


def test_copies_by_a_kernel(programs, sanitizer):
    sizes = [5, 100_003, 2**25 + 4099]
    copies = [
        {"direction": direction, "memory": "pinned", "bytes": size, "engine": "sm"}
        for direction, own in (("h2d", sizes), ("d2h", sizes), ("d2d", [100_000]))
        for size in own
    ]
    assert_right(run(programs["transfer"], copies, under=sanitizer))
    pair = {"src_position": 0, "dst_position": 1, "peer_access": "on", "engine": "sm"}
    copies = [pair | {"direction": each, "bytes": sizes[-1]} for each in ("uni", "bi")]
    assert_right(run(programs["p2p"], copies, **logical(2)))


def test_oblong_products_in_every_layout(programs):
    shape = {"m": 300, "n": 517, "k": 1001, "precision": "fp64", "tile": "128x128"}
    layouts = ["NN", "TN", "NT", "TT"]
    printed = run(programs["gemm"], [shape | {"layout": each} for each in layouts])
    assert_right(printed)
    assert [line.notes["shape"] for line in printed.cases] == [f"300x517x1001 {x}" for x in layouts]


def test_8_bit_products_say_how_they_sum_and_a_wrong_one_fails(programs):
    if float(MACHINE.gpus[0].compute_capability) < 8.9:
        pytest.skip("this GPU has no FP8")
    cases = [{"n": 1008, "precision": each} for each in ("int8", "fp8")]
    cases.append(cases[1] | {"accumulation": "fast"})
    printed = run(programs["gemm"], cases)
    assert_right(printed)
    sums = [line.notes["sums"] for line in printed.cases]
    assert sums == ["int32", "promoted to fp32", "the tensor cores' own"]
    assert printed.cases[0].checks[0].error == 0
    assert all(map(failed_checks, run(programs["faulty-gemm"], cases).cases))


@pytest.mark.parametrize("devices", [2, 3, 4])
def test_work_shared_among_devices_under_the_sanitizer(programs, sanitizer, devices):
    pairs = [
        {"src_position": 0, "dst_position": devices - 1, "bytes": 100_000}
        | {"direction": direction, "peer_access": access}
        for direction, access in (("uni", "on"), ("bi", "off"))
    ]
    for name, cases in (("nbody", NBODY), ("montecarlo", MONTE_CARLO), ("p2p", pairs)):
        assert_right(run(programs[name], cases, under=sanitizer, **logical(devices)))
    for name in ("reduce", "scan"):
        assert_right(run(programs[name], SUMS, ranks=devices, under=sanitizer))


def test_shared_memory_has_no_races(programs, sanitizer):
    racecheck = [*sanitizer, "--tool", "racecheck"]
    assert_right(run(programs["nbody"], [{"bodies": 700, "precision": "fp32"}], under=racecheck))


def test_nccl_and_staged_mpi_between_three_ranks(programs):
    cases = [{"operation": each, "bytes": 100_004} for each in COLLECTIVES]
    printed = run(programs["nccl"], cases, ranks=3, under=APART, NCCL_SOCKET_IFNAME="lo")
    assert_right(printed)
    assert printed.ranks[0].communication["nccl_transport"] == "NET/Socket"
    for line, factor in zip(printed.cases, [4 / 3, 2 / 3, 2 / 3, 1, 2 / 3, 1], strict=True):
        bus, algorithm = (line.metrics[name].samples[0] for name in ("busbw", "algbw"))
        assert bus == pytest.approx(factor * algorithm)
    staged = [
        {"operation": each, "bytes": 1004, "buffer": "staged"}
        for each in ("allreduce", "broadcast", "alltoall")
    ]
    assert_right(run(programs["mpi"], staged, ranks=3))


@pytest.mark.parametrize(
    ("name", "case", "ranks", "check"),
    [
        ("stream", {"n": 2**26}, None, "triad"),
        ("gemm", {"n": 1024, "precision": "fp16"}, None, "C x"),
        ("nbody", NBODY[0], None, "the same positions on every GPU"),
        ("montecarlo", MONTE_CARLO[0], None, "spread"),
        ("scan", SUMS[0], 2, "every prefix"),
        ("burn", {"n": 1024, "products": 3, "precision": "fp16"}, None, "words that differ"),
    ],
)
def test_a_planted_mistake_fails_the_check(programs, name, case, ranks, check):
    [line] = run(programs[f"faulty-{name}"], [case], ranks, **logical(2)).cases
    assert any(what.startswith(check) for what in failed_checks(line))


def test_another_process_on_the_gpu_is_noticed(programs):
    uuid = MACHINE.gpus[0].uuid
    assert Sampler([uuid], 1).finish().flags == []
    command = [programs["idle"].path, "--seconds", "2", '{"context": "created"}']
    with subprocess.Popen(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": uuid}) as other:
        watch = Sampler([uuid], 0)
        other.wait()
    seen = watch.finish()
    assert seen.flags == ["foreign-gpu-process"]
    assert min(seen.trace(uuid, "power").values) > 0


def test_the_pipeline_flags_logical_devices_as_shared(programs, tmp_path):
    study = Path(__file__).with_name("one-gpu-as-many.yaml")
    command = [PROJECT / "bin/shakedown", "run", "--study", study, "--size", "smoke"]
    command += ["--outdir", tmp_path, "--report", "false"]
    first_gpu = {"CUDA_VISIBLE_DEVICES": MACHINE.gpus[0].uuid}
    subprocess.run(command, env=os.environ | first_gpu, check=True, timeout=3000)
    results = load_dataset(tmp_path / "results.sqlite").results
    measured = [result for result in results if result.status == "ok"]
    assert len({result.benchmark for result in measured}) == 9
    assert all("shared-device" in result.flags for result in measured)
    assert {r.resolved["transport"] for r in measured if r.benchmark == "nccl"} == {"NET/Socket"}
