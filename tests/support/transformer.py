"""Runs the transformer's program without the pipeline."""

from kernels.building import with_fault
from shakedown.core.paths import PROJECT
from support import training

FOLDER = PROJECT / "benchmarks" / "transformer"
SHAPE = {"width": 256, "hidden": 768, "kv_heads": 1, "layers": 2, "vocabulary": 1024}
SERVED = SHAPE | {
    "task": "inference",
    "batch": 2,
    "context": 64,
    "precision": "fp32",
    "mode": "eager",
}
TRAINED = SERVED | {"task": "training", "shards": 1, "recompute": "off"}
GRADIENTS = "the gradients against one rank's in fp32"
CACHE = "the cached decode against a full forward pass"


def ran(work, cases, fault=None, variables=None, **keys):
    """Its output; `fault` is a file, a piece of it, and what to put there instead."""
    folder = with_fault("transformer", *fault, work).folder if fault else FOLDER
    words = training.command(cases, folder=folder, script="run.py", **keys)
    return training.trained(words, work, **variables or {})
