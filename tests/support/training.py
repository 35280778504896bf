"""Runs the training program without the pipeline, and makes image folders for it."""

import json
import os
import random
import statistics
import subprocess
import sys
from pathlib import Path

from PIL import Image

from kernels.building import with_fault
from shakedown.core.paths import PROJECT
from shakedown.measure.protocol import parse_output
from shakedown.software.prefixes import install_prefix, tools_prefix

FOLDER = PROJECT / "benchmarks" / "training"
SMALL = {"model": "resnet50", "precision": "fp32", "batch": 4, "pixels": 64, "mode": "eager"}
STAGED = SMALL | {"storage": "shm", "loaders": 2, "prefetch": 2}


def image_folder(folder, classes=3, each=8):
    """JPEG files of noise, in several sizes."""
    noise = random.Random(1)
    for number in range(classes * each):
        path = folder / f"class {number % classes}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        size = 100 + number, 90
        Image.frombytes("RGB", size, noise.randbytes(3 * size[0] * size[1])).save(path)
    return folder


def command(cases, *options, device="cpu", ranks=1, folder=FOLDER, script="train.py", under=()):
    """With the lock's PyTorch, or with the site's where the tests run without the locks."""
    python, mpirun = sys.executable, "mpirun"
    if tools_prefix():
        prefix = install_prefix("training" if device == "cpu" else "training-cuda")
        python, mpirun = prefix / "bin/python3", prefix / "bin/mpirun"
    launcher = [mpirun, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks]
    own = ["--device", device, "--ranks", ranks, "--interface", "lo"]
    own += ["--seconds", "0.01", "--min-samples", "1", *options, *map(json.dumps, cases)]
    start = ["env", f"PYTHONPATH={PROJECT / 'harness'}", python, "-B", Path(folder, script)]
    words = [*(launcher if ranks > 1 else []), *under, *start, *own]
    return list(map(str, words))


def input_waits(run, folder):
    """In percent, when `run(the program's folder, images)` has quick loaders, and slow ones."""
    line = "path, label = self._files[index]"
    slow = with_fault("training", "images.py", line, f"{line}; __import__('time').sleep(3)", folder)
    images = image_folder(folder / "images")
    cases = (run(program, images).cases[0] for program in (FOLDER, slow.folder))
    return [statistics.median(case.metrics["input_wait"].samples) for case in cases]


def finished(words, work, **variables):
    return subprocess.run(
        words,
        cwd=work,
        env=os.environ | {"OMP_NUM_THREADS": "1", "NCCL_SOCKET_IFNAME": "lo"} | variables,
        capture_output=True,
        text=True,
        timeout=1800,
        check=False,
    )


def trained(words, work, **variables):
    done = finished(words, work, **variables)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return parse_output(done.stdout)
