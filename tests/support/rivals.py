"""Made-up systems that ran the same work in different ways. Every run is labelled synthetic."""

from shakedown.model import Metric
from support.verdicts import case, run

NS_DAY, FLOPS, STEPS = Metric("ns/day"), Metric("GFLOP/s"), Metric("steps/s")
PRODUCT = Metric("GFLOP/s", ceiling="arithmetic")


def dynamics(rate, ranks, nodes=1, **params):
    params = {"dataset": "membrane", "device": "cpu", "threads": 1, "steps": 10000} | params
    return case(rate, "gromacs", "rate", NS_DAY, ranks=ranks, nodes=nodes, **params)


def on_gpus(rate, gpus, nodes=1, **params):
    return dynamics(rate, gpus, nodes, device="gpu", gpus=gpus, **params)


def generations():
    """Node for node: newest 5, accelerated 3, wide 1.5, twin 1.25, other twin 1.24, oldest 1."""
    systems = {
        "oldest": [dynamics(1.6, 20), dynamics(2, 20, threads=2), dynamics(3.8, 40, 2, threads=2)],
        "twin": [dynamics(2.5, 20)],
        "other-twin": [dynamics(1.1, 24), dynamics(2.48, 24, threads=2, steps=1000)],
        "wide": [dynamics(3, 48), dynamics(40, 48, dataset="lysozyme")],
        "accelerated": [on_gpus(2.4, 1), on_gpus(6, 4)],
        "newest": [dynamics(10, 96), dynamics(15.2, 192, 2)],
        "stranger": [dynamics(90, 64, dataset="peptide")],
    }
    return [run(1, *cases, system=name) for name, cases in systems.items()]


def one_gpu(system, memory=1.0, arithmetic=1.0, mixed=1.0):
    """Of its applications, HPCG and LAMMPS are limited by memory, and HPL and N-body not."""
    gpu = {"device": "gpu", "gpus": 1, "nodes": 1}
    return run(
        1,
        case(3000 * memory, device="gpu", gpu=0),
        case(60000 * arithmetic, "gemm", "rate", PRODUCT, precision="fp64", **gpu),
        case(500 * memory * 0.98 ** (memory != 1), "hpcg", "rate", FLOPS, **gpu),
        case(90 * memory, "lammps", "rate", STEPS, **gpu),
        case(45000 * arithmetic, "hpl", "rate", PRODUCT, **gpu),
        case(20000 * arithmetic * mixed, "nbody", "rate", FLOPS, **gpu),
        system=system,
    )
