"""Reading the hardware and software that a log names."""

import functools
import re
from dataclasses import replace

from shakedown.parsers.outcome import GpuFacts, Platform
from shakedown.parsers.text import count, distinct, word

_LISTED_GPU = r"^GPU \d+: (.+) \(UUID: "
# Intel MPI's I_MPI_DEBUG, Open MPI's --report-bindings, and Cray's MPICH_RANK_REORDER_DISPLAY.
_RANK_HOST = (
    r"MPI startup\(\): \d+ \d+ ([A-Za-z][\w.-]*)"
    r"|^\[([\w.-]+):\d+\] (?:MCW r|R)ank \d+ (?:is not )?bound"
    r"|^\[PE_\d+\]: rank \d+ is on (\S+)"
)
# The line with which NVIDIA's builds of STREAM and BabelStream derive the memory's peak.
_MEMORY_PEAK = (
    r'Device \d+: ".+" (\d{1,4}) SMs\((\d{1,2})[.,](\d)\) '
    r"Memory: (\d{1,5}) ?MHz x (\d{1,5})-bit = [\d.]+ GB/s PEAK"
)
_DEVICE_INFO = (
    r"Peak clock frequency:? (\d{1,5}) MHz\nSM(?: version :)? (\d{1,2})(\d)\n"
    r"Number of SMs(?: :)? (\d{1,4})\n"
)
_LAUNCH = r"(?:mpirun|mpiexec|srun) (.*)"


def sole(pattern: str, text: str) -> str | None:
    """The matches' group, if they all have the same."""
    found = distinct(pattern, text)
    return found[0] if len(found) == 1 else None


def versions(found: dict[str, str | None]) -> dict[str, str]:
    return {name: version for name, version in found.items() if version}


def cuda_version(code: int | None) -> str | None:
    """CUDA's own number for a version: 12040 is 12.4."""
    return f"{code // 1000}.{code % 1000 // 10}" if code and code >= 1000 else None


@functools.lru_cache(maxsize=1)  # each of a launch's many results asks
def stated_gpu(text: str) -> GpuFacts | None:
    """The facts from which a GPU's peak follows, if all the GPUs in the log share them."""
    if len(lines := set(re.findall(_MEMORY_PEAK, text))) == 1:
        sms, major, minor, mhz, bits = lines.pop()
        return GpuFacts(int(sms), f"{major}.{minor}", None, float(mhz), int(bits))
    if len(lines := set(re.findall(_DEVICE_INFO, text))) == 1:
        mhz, major, minor, sms = lines.pop()
        return GpuFacts(int(sms), f"{major}.{minor}", float(mhz))
    return None


def job_platform(text: str) -> Platform:
    """What a job script printed beside its programs, with nvidia-smi or lscpu."""
    driver = word(r"^\| NVIDIA-SMI \S+ Driver Version: (\d\S*)", text)
    return Platform(
        gpu_model=sole(_LISTED_GPU, text),
        cpu_model=sole(r"^Model name: (.+)\n", text),
        software=versions({"driver": driver}),
    )


def mpi_platform(before: str) -> Platform:
    """The hosts and the MPI that a launcher, or its echoed command, names before a program."""
    library = word(r"Intel\(R\) MPI Library, Version (\d[\d.]*(?: Update \d+)?)", before)
    return Platform(
        distinct(_RANK_HOST, before) or _commanded_hosts(before),
        software=versions({"MPI": f"Intel MPI {library}" if library else None}),
    )


def _commanded_hosts(before: str) -> tuple[str, ...]:
    commands = distinct(_LAUNCH, before)
    command = f" {commands[0]} " if len(commands) == 1 else ""
    listed = word(r" (?:-H|--?hosts?|-w|--nodelist)[ =]([\w.:,-]+) ", command) or ""
    slots = re.findall(r"([\w.-]+)(?::(\d{1,6}))?", listed)
    ranks = count(r" --?np? (\d{1,9}) ", command)
    # With slots to spare, the ranks may all be on the first host.
    is_full = not ranks or ranks >= sum(int(number or 1) for _, number in slots)
    return tuple(dict.fromkeys(host for host, _ in slots)) if is_full else ()


def top_folder(path: str | None) -> str | None:
    """The start of an absolute path, which tells file systems apart, and not one job's folders."""
    return word(r"\A(/(?:mnt/|media/)?[^/]+)", path or "")


def completed(own: Platform, job: Platform) -> Platform:
    """The program's own word counts first."""
    return replace(
        own,
        gpu_model=own.gpu_model or job.gpu_model,
        cpu_model=own.cpu_model or job.cpu_model,
        software={**job.software, **own.software},
    )
