"""Trains or serves a decoder with random weights, for each case on the command line."""

import argparse
from dataclasses import replace

import torch
from inference import measure_inference
from pytorch_harness.compiler import choose_mode
from pytorch_harness.launch import Line, Measured, argument_parser, main
from pytorch_harness.timing import Timer
from trainer import Method
from training import measure_training


def measure(case: Line, arguments: argparse.Namespace, timer: Timer) -> Measured:
    def trial() -> None:
        Method(mode="fused").operations.swiglu(torch.ones(16, 32, device=timer.world.device))

    mode = choose_mode(case["mode"], "fused", timer.world, "Triton", trial)
    method = Method(case["precision"], mode["mode"])
    if case["task"] == "training":
        method = replace(method, shards=case["shards"], recompute=case["recompute"] == "on")
    task = measure_training if case["task"] == "training" else measure_inference
    found = task(case, method, arguments.seed, timer)
    return replace(found, notes=mode | found.notes)


if __name__ == "__main__":
    keys = "the values that `shakedown plan` resolves"
    main(argument_parser(__doc__, keys).parse_args(), measure)
