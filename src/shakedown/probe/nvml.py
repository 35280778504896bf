"""NVIDIA's management library, in which almost any query may be unsupported."""

import functools
from typing import Any


@functools.cache
def unavailable_because() -> str | None:
    try:
        import pynvml
    except ImportError:
        return "the Python package nvidia-ml-py is not installed"
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        return f"NVML did not start: {error}"
    return None


def ask(function: str, *arguments: object) -> Any:
    """The answer of `nvml<function>`, or None if this driver or GPU has none."""
    if unavailable_because():
        return None
    import pynvml

    try:
        answer = getattr(pynvml, f"nvml{function}")(*arguments)
    except (pynvml.NVMLError, AttributeError):
        return None
    return answer.decode() if isinstance(answer, bytes) else answer
