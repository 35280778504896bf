"""Trains an image classifier, for each case on the command line."""

import argparse
import time
from contextlib import ExitStack, closing

import torch
from checks import closing_checks, learning_checks
from compiling import refusals
from feeds import Loaded, LoadedToGpu, Synthetic
from images import Images
from learner import Learner
from pytorch_harness.compiler import choose_mode
from pytorch_harness.launch import Line, Measured, argument_parser, main
from pytorch_harness.timing import Timer


def measure(case: Line, arguments: argparse.Namespace, timer: Timer) -> Measured:
    world, folder, began = timer.world, arguments.images, time.monotonic()

    def trial() -> None:
        torch.compile(lambda values: 2 * values + 1)(torch.ones(8, device=world.device))

    notes: Line = choose_mode(case["mode"], "graphed", world, "torch.compile", trial)
    synthetic = Synthetic(case["batch"], case["pixels"], world)
    feed: Synthetic | Loaded = synthetic
    with ExitStack() as cleanup:
        if folder:
            images = cleanup.enter_context(closing(Images(folder, case["pixels"], world)))
            notes["images"] = images.total
            if case["storage"] == "shm":
                images.stage(world)
            kind = LoadedToGpu if world.on_gpu else Loaded
            loaded = kind(images, case["batch"], case["loaders"], case["prefetch"], world)
            feed = cleanup.enter_context(closing(loaded))
        learner = Learner(case["model"], case["precision"], notes["mode"], world)
        checks, metrics = learning_checks(learner, synthetic.pixels, world), {}
        if world.rank == 0:
            print(f"Set-up took {time.monotonic() - began:.0f} s", flush=True)
        if all(check.passed for check in checks):
            timings = timer.sample(
                lambda: learner.step(*feed.next()), [feed.waited], feed.period, feed.buffered
            )
            metrics["rate"] = timings.rate(case["batch"] * world.size)
            if folder:
                waits = [100 * world.max(share) for share in timings.shares[0]]
                metrics["input_wait"] = timings.series(waits)
        checks += closing_checks(learner, world)
    return Measured(metrics, checks, notes | refusals())


if __name__ == "__main__":
    keys = "model, precision, batch, pixels and mode; with --images, storage, loaders and prefetch"
    parser = argument_parser(__doc__, keys)
    parser.add_argument("--images", help="a folder with a subfolder for each class")
    main(parser.parse_args(), measure)
