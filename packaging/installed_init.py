"""Shakedown as pip installs it: project/ is laid out as a checkout is, with the package inside.

The command runs on a Python of its own, which must see our modules and none of their neighbours.
"""

from importlib.metadata import version
from pathlib import Path

__path__ = [str(Path(__file__).parent / "project" / "src" / "shakedown")]
__version__ = version("shakedown")
