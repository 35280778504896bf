"""Where compiled code is kept, and whether any can be made here."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

from .world import UnsupportedError, World

_DRIVER_IN_CONTAINER = Path("/.singularity.d/libs")


def use_cache() -> Path:
    """Where compiled code is kept on this node, so that only a case's first launch compiles."""
    if "TORCHINDUCTOR_CACHE_DIR" not in os.environ:
        own = Path(tempfile.gettempdir(), f"shakedown-compiled-{os.getuid()}")
        own.mkdir(mode=0o700, exist_ok=True)
        if own.lstat().st_uid != os.getuid():
            raise RuntimeError(f"{own} is not yours; set TORCHINDUCTOR_CACHE_DIR")
        software = hashlib.sha256(f"{sys.prefix} {torch.__version__}".encode()).hexdigest()
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(own / software[:12])
    folder = Path(os.environ["TORCHINDUCTOR_CACHE_DIR"]).resolve()
    os.environ["TRITON_CACHE_DIR"] = str(folder / "triton")
    return folder


def choose_mode(
    asked: str, automatic: str, world: World, compiler: str, trial: Callable[[], object]
) -> dict[str, str]:
    """The `mode`, and the reason for a `fallback`. A mode that was named is never replaced."""
    mode = automatic if asked == "auto" else asked
    obstacle = world.first(_obstacle(trial)) if mode != "eager" else None
    if obstacle and asked != "auto":
        raise UnsupportedError(f"mode '{asked}' needs {compiler}: {obstacle}")
    return {"mode": "eager", "fallback": obstacle} if obstacle else {"mode": mode}


def _obstacle(trial: Callable[[], object]) -> str | None:
    if "1" in (os.environ.get("TORCH_COMPILE_DISABLE"), os.environ.get("TORCHDYNAMO_DISABLE")):
        return "it is switched off"
    if (_DRIVER_IN_CONTAINER / "libcuda.so.1").exists():  # Triton would ask ldconfig, which we lack
        os.environ.setdefault("TRITON_LIBCUDA_PATH", str(_DRIVER_IN_CONTAINER))
    try:
        trial()
    except Exception as error:  # a missing compiler, header or Triton each raise their own kind
        said = [line for line in str(error).splitlines() if line.strip()]
        return f"it does not work here ({' '.join(said[:2])[:200]})"
    return None
