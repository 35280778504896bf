"""A stand-in for the pynvml module."""

import sys
from types import SimpleNamespace

from shakedown.probe import nvml


class FakeNvml:
    """`answers` are by function, without its prefix. Any other function is "not supported"."""

    class NVMLError(Exception):
        pass

    def __init__(self, gpus, **answers):
        self.answers = {
            **({"Init": None} if gpus else {}),
            "SystemGetDriverVersion": b"550.1",
            "SystemGetCudaDriverVersion": 12040,
            "DeviceGetCount": gpus,
            "DeviceGetHandleByIndex": lambda index: f"GPU-{index}",
            "DeviceGetHandleByUUID": lambda uuid: uuid,
            "DeviceGetUUID": lambda handle: handle,
            "DeviceGetName": "Made-up GPU",
            "DeviceGetPciInfo": SimpleNamespace(domain=0, bus=0x1B, device=0),
            "DeviceGetCudaComputeCapability": (9, 0),
            "DeviceGetNumGpuCores": 132 * 128,
            "DeviceGetEccMode": [1, 0],
            "DeviceGetEnforcedPowerLimit": 700_000,
            "DeviceGetCurrPcieLinkWidth": 16,
            "DeviceGetPowerUsage": 350_500,
            "DeviceGetTemperature": 61,
            "DeviceGetClockInfo": 1980,
            "DeviceGetComputeRunningProcesses": [],
        } | answers

    def __getattr__(self, name):
        if not name.startswith("nvml"):
            raise AttributeError(name)

        def call(*arguments):
            if name[4:] not in self.answers:
                raise self.NVMLError("Not Supported")
            answer = self.answers[name[4:]]
            return answer(*arguments) if callable(answer) else answer

        return call

    def install(self, monkeypatch):
        monkeypatch.setitem(sys.modules, "pynvml", self)
        uncached = getattr(nvml.unavailable_because, "__wrapped__", nvml.unavailable_because)
        monkeypatch.setattr(nvml, "unavailable_because", uncached)
        return self
