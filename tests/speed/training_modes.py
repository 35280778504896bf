"""Times training in each mode against the eager one, and says where a step's time goes.

It needs only a Python with PyTorch and torchvision. Each mode is printed as it ends, the slowest to
compile last. TORCHINDUCTOR_* variables try the compiler's other settings.
"""

import argparse
import multiprocessing
import statistics
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benchmarks" / "training"))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "harness"))

from checks import closing_checks, learning_checks
from compiling import refusals
from feeds import Synthetic
from learner import Learner
from pytorch_harness.compiler import use_cache
from pytorch_harness.timing import Copies, Timer
from pytorch_harness.world import World

MODES = ["eager", "graphed", "compiled", "tuned"]
PROFILED_STEPS = 3


def rate_of(mode: str, asked: argparse.Namespace, eager: float | None) -> float:
    began, world = time.monotonic(), World(1, asked.device)
    torch.manual_seed(1)
    feed = Synthetic(asked.batch, asked.pixels, world)
    learner = Learner(asked.model, asked.precision, mode, world)
    checks = learning_checks(learner, feed.pixels, world)
    set_up = time.monotonic() - began
    timings = Timer(world, Copies(world), asked.seconds, 3).sample(
        lambda: learner.step(*feed.next())
    )
    if failed := [check for check in checks + closing_checks(learner, world) if not check.passed]:
        raise ArithmeticError(f"it does not train: {failed}")
    rate = asked.batch / statistics.median(timings.step_seconds)
    said = [f"{rate:,.1f} images/s", *([f"{rate / eager:.3f} times eager"] if eager else [])]
    said += [f"set-up {set_up:.0f} s", *refusals().values()]
    device = torch.cuda.get_device_name() if world.on_gpu else "the CPU"
    print(f"{mode} on {device}: {'; '.join(said)}", flush=True)
    if asked.kernels:
        print_kernels(learner, feed, world, asked.kernels)
    return rate


def print_kernels(learner: Learner, feed: Synthetic, world: World, count: int) -> None:
    kinds = torch.profiler.ProfilerActivity
    with torch.profiler.profile(activities=[kinds.CUDA if world.on_gpu else kinds.CPU]) as profile:
        for _ in range(PROFILED_STEPS):
            learner.step(*feed.next())
        world.wait_for_device()
    spent = {
        event.key: event.self_device_time_total if world.on_gpu else event.self_cpu_time_total
        for event in profile.key_averages()
    }
    totals = {"all": sum(spent.values())}
    totals["all of Triton's"] = sum(us for name, us in spent.items() if name.startswith("triton"))
    for name, us in sorted((spent | totals).items(), key=lambda each: -each[1])[:count]:
        print(f"  {us / 1000 / PROFILED_STEPS:8.2f} ms a step  {name[:90]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modes", nargs="*", default=MODES)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="gpu")
    parser.add_argument("--model", choices=["resnet50", "inception3"], default="resnet50")
    parser.add_argument("--precision", choices=["fp32", "tf32", "fp16", "bf16"], default="fp16")
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--pixels", type=int, default=224)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--kernels", type=int, default=0, help="list this many of the costliest")
    asked = parser.parse_args()
    if unknown := set(asked.modes) - set(MODES):
        parser.error(f"{unknown.pop()} is not one of {', '.join(MODES)}")
    use_cache()
    case = f"{asked.model} in {asked.precision}, {asked.batch} images of {asked.pixels} pixels"
    print(f"PyTorch {torch.__version__}: {case}", flush=True)
    rates: dict[str, float] = {}
    for mode in asked.modes:
        # Apart, since a profiler slows what follows it, and a CUDA error ends all that does.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            try:
                rates[mode] = process.submit(rate_of, mode, asked, rates.get("eager")).result()
            except Exception:
                print(f"{mode} failed:\n{traceback.format_exc()[-2500:]}", flush=True)
    sys.exit(rates.keys() != set(asked.modes))


if __name__ == "__main__":
    main()
