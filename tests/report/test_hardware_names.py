"""The short names of systems that titles use."""

from dataclasses import replace

import pytest

from shakedown.document.hardware_names import cpu_name, hardware_name
from shakedown.machine import Cpu, Gpu, Machine
from shakedown.model import RunInfo
from shakedown.model.dataset import Dataset
from shakedown.topics.base import evaluate
from support.machines import server


def name_of(*nodes):
    run = RunInfo("r", "imported", "s", "2024-01-01T00:00:00Z")
    return hardware_name(evaluate(Dataset({"r": run}, [], {"r": list(nodes)})), "s")


def with_gpus(*names, host="node"):
    return replace(server(0, 0, host), gpus=[Gpu(*each) for each in enumerate(names)])


@pytest.mark.parametrize(
    ("model", "short"),
    [
        ("Intel(R) Xeon(R) CPU E5-2697 v2 @ 2.70GHz", "Intel Xeon E5-2697 v2"),
        ("Intel(R) Xeon(R) CPU E5-2670 0 @ 2.60GHz", "Intel Xeon E5-2670"),
        ("AMD EPYC 7742 64-Core Processor", "AMD EPYC 7742"),
        ("Intel(R) Xeon(R) Platinum 8480+", "Intel Xeon Platinum 8480+"),
        ("Processor", "Processor"),
    ],
)
def test_a_cpu_loses_its_clutter(model, short):
    assert cpu_name(model) == short


def test_a_system_is_named_by_its_gpus_or_else_its_cpus():
    h100 = "NVIDIA H100 80GB HBM3"
    assert name_of(with_gpus(*[h100] * 8)) == "8 × H100 SXM server"
    assert name_of(replace(with_gpus(h100), virtual=True)) == "H100 SXM virtual machine"
    assert name_of(*(with_gpus(h100, host=f"n{n}") for n in range(3))) == "3-node H100 SXM cluster"
    assert name_of(with_gpus(h100, "NVIDIA Z9")) == "H100 SXM and Z9 server"
    assert name_of(with_gpus()) == "2 × Made-up server"
    assert name_of(Machine("node")) is None
    assert name_of() is None


def test_a_log_gives_no_count():
    logged = Machine("", "GROMACS log", cpu=Cpu("X"), gpus=[Gpu(0, "Z9"), Gpu(1, "Z9")])
    assert name_of(logged) == "Z9 system"
