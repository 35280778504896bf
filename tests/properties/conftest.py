"""The same examples every time. With SHAKEDOWN_FUZZ=N, N times as many, and new ones."""

import tempfile

from hypothesis import HealthCheck, Phase, settings
from hypothesis.configuration import set_hypothesis_home_dir

from properties.effort import FUZZING, examples

_CACHES = tempfile.TemporaryDirectory(prefix="shakedown-hypothesis-")
set_hypothesis_home_dir(_CACHES.name)
settings.register_profile(
    "shakedown",
    examples(100),
    derandomize=not FUZZING,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("shakedown")


def pytest_unconfigure():
    _CACHES.cleanup()
