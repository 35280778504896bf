"""Finding a package's modules, so that adding one needs no central list."""

import importlib
import pkgutil
from types import ModuleType
from typing import Any


def members(package: ModuleType, name: str) -> dict[str, Any]:
    """The attribute of that name, by each of the package's modules that has it."""
    stems = (found.name for found in pkgutil.iter_modules(package.__path__))
    modules = {stem: importlib.import_module(f"{package.__name__}.{stem}") for stem in stems}
    return {stem: vars(module)[name] for stem, module in modules.items() if name in vars(module)}
