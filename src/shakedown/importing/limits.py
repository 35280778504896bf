"""A bound on what one log may yield, so that no parser can fill the memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from shakedown.errors import InputError

MAX_RESULTS = 200_000
_left: ContextVar[int | None] = ContextVar("results_left", default=None)


@contextmanager
def limited_results() -> Iterator[None]:
    token = _left.set(MAX_RESULTS)
    try:
        yield
    finally:
        _left.reset(token)


def spend(results: int) -> None:
    if (left := _left.get()) is not None:
        if results > left:
            raise InputError(f"it has more than {MAX_RESULTS:,} results and matrix cells")
        _left.set(left - results)
