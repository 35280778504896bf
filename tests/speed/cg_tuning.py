"""Times the sparse solver's tuning choices on a GPU, at 256³.

PYTHONPATH=src:tests python3 tests/speed/cg_tuning.py
"""

import json
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from kernels.building import assert_right, build
from shakedown.config.benchmarks import load_benchmarks
from shakedown.measure.protocol import parse_output

CASE = {"nx": 256, "ny": 256, "nz": 256}
# A file, what it says, and what else it might say.
CHOICES = {
    "2-in-flight": ("sliced.hpp", "entries_in_flight = 4", "entries_in_flight = 2"),
    "8-in-flight": ("sliced.hpp", "entries_in_flight = 4", "entries_in_flight = 8"),
    "cached-loads": ("sliced.hpp", "__ldcs(", "__ldg("),
    "blocks-of-128": ("gpu.cu", "int block_threads = 256", "int block_threads = 128"),
    "40-registers": ("gpu.cu", "resident_threads = 1024", "resident_threads = 1536"),
}


def with_choice(original, name, folder):
    file, old, new = CHOICES[name]
    copy = Path(shutil.copytree(original.folder, Path(folder, f"cg-{name}")))
    source = (copy / file).read_text()
    assert source.count(old) == 1, f"cg/{file} no longer says {old}"
    (copy / file).write_text(source.replace(old, new))
    return replace(original, folder=str(copy))


def main():
    original = load_benchmarks()["cg"]
    with tempfile.TemporaryDirectory() as folder:
        programs = build("gpu", [original, *(with_choice(original, n, folder) for n in CHOICES)])
    for name in [*programs, "cg"]:  # the first again, to show the noise
        command = [programs[name].path, "--seconds", "2", json.dumps(CASE)]
        printed = parse_output(subprocess.check_output(command, text=True))
        assert_right(printed)
        [line] = printed.cases
        rate, [setup] = line.metrics["rate"], line.metrics["setup"].samples
        print(
            f"{name:18} {statistics.median(rate.samples):6.1f} GFLOP/s, set-up {setup:.3f} s, "
            f"a set {rate.step_seconds:.4f} s, {line.notes}",
            flush=True,
        )


if __name__ == "__main__":
    main()
