"""What an external program's optional adapter.py works with.

That file may define `recipe(case) -> Recipe`, which gives the command and the inputs, and
`checks(case, log) -> list[Check]`, which judges the answer beyond what the log's format does.
"""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from shakedown.build.dataset_files import dataset_folder
from shakedown.config.benchmarks import Benchmark
from shakedown.config.programs import filled
from shakedown.config.site import Site
from shakedown.config.variants import Variant
from shakedown.core.errors import InputError
from shakedown.core.hooks import UnsuitableError, call_hook
from shakedown.machine import Machine
from shakedown.measure.protocol import Check
from shakedown.measure.rank_script import program_arguments
from shakedown.model import Params
from shakedown.plan.placement import Slot
from shakedown.plan.types import Group

__all__ = ["DISK", "Check", "OutsideCase", "Recipe", "checks_of", "recipe_of"]

HOSTFILE = "hostfile"  # in the working folder: a line for each rank
DISK = "disk"  # there too, for a program with `scratch_files`: its folder on the scratch disk


@dataclass(frozen=True)
class OutsideCase:
    """One copy of a case, as one of its nodes sees it. Paths are as the program sees them."""

    group: Group
    variant: Variant
    machine: Machine
    slots: list[Slot]  # this node's, by local rank
    seed: int
    program: str  # the site's path, or else the benchmark's `executable`
    folder: str  # the benchmark's own
    prefix: str | None  # where our lock is installed; None for a site's build
    input: str | None  # the site's dataset: its file, or its folder
    dataset: Path | None  # the same, as the adapter itself can read it
    site: Site = field(default_factory=Site)
    node: int = 0  # its position in the job

    @property
    def params(self) -> Params:
        """The benchmark's own parameters, with `auto` resolved."""
        return self.group.cases[0].arguments

    @property
    def harness_arguments(self) -> list[str]:
        """The arguments for a program that takes the harness's, and prints its lines."""
        return program_arguments(self.group, self.seed)

    @property
    def dataset_folder(self) -> Path:
        """The folder of the site's dataset, as the adapter itself can read it."""
        return dataset_folder(self.dataset or Path())

    def beside_program(self, name: str) -> str:
        """Another program of the same installation."""
        return str(PurePosixPath(self.program).with_name(name))

    def input_file(self, *endings: str) -> str:
        """The dataset if it is a file, or else the one in its folder whose name ends so."""
        return self.input if self.input and self.input != "." else self.neighbour(*endings)

    def neighbour(self, *endings: str) -> str:
        """The one file in the dataset's folder with the first of these endings that any has."""
        names = sorted(path.name for path in self.dataset_folder.iterdir())
        for ending in endings:
            found = [name for name in names if name.endswith(ending)]
            if len(found) > 1:
                raise UnsuitableError(f"{self.dataset} has several of a kind: {', '.join(found)}")
            if found:
                return found[0]
        raise UnsuitableError(f"{self.dataset} has no file that ends in {' or '.join(endings)}")

    @property
    def ranks(self) -> int:
        return self.group.layout.ranks

    @property
    def threads(self) -> int:
        return self.slots[0].threads

    @property
    def gpus(self) -> list[str]:
        """The UUIDs of this node's GPUs, in the order of CUDA_VISIBLE_DEVICES."""
        return list(dict.fromkeys(gpu for slot in self.slots for gpu in slot.gpus))

    @property
    def gpus_per_node(self) -> int:
        return len(self.gpus)


@dataclass(frozen=True)
class Recipe:
    command: list[str]  # of each rank, in the working folder
    files: dict[str, str] = field(default_factory=dict)  # written there first
    # Then run there in turn, each as one process with the program's software. A job does this
    # once for all the launches that have the same files and steps.
    prepare: list[list[str]] = field(default_factory=list)
    prepare_on_all_ranks: list[list[str]] = field(default_factory=list)  # after those
    variables: dict[str, str] = field(default_factory=dict)  # they replace the site's
    timed_until_exit: bool = False  # unless it prints what `timed_until` looks for
    # With `scratch_files`: untimed commands, which end on all nodes before the next one starts.
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


def recipe_of(benchmark: Benchmark, case: OutsideCase) -> Recipe:
    recipe: Recipe | None = call_hook(_adapter(benchmark), "recipe", case, about=case.params)
    if recipe:
        return recipe
    if not (benchmark.program and benchmark.program.command):
        raise InputError(f"{_adapter(benchmark)} has no recipe(), and the benchmark no command")
    try:
        return Recipe(filled(benchmark.program.command, _placeholders(case)))
    except KeyError as name:
        raise InputError(f"its command needs {name}, which this case does not have") from None


def checks_of(benchmark: Benchmark, case: OutsideCase, log: str) -> list[Check]:
    return list(call_hook(_adapter(benchmark), "checks", case, log, about=case.params) or [])


def _adapter(benchmark: Benchmark) -> Path:
    return Path(benchmark.folder) / "adapter.py"


def _placeholders(case: OutsideCase) -> dict[str, object]:
    nodes = case.group.layout.nodes
    values = {
        "program": case.program or None,
        "folder": case.folder,
        "input": case.input,
        "hostfile": HOSTFILE,
        "disk": DISK,
        "seed": case.seed % 2**31,
        "device": case.group.toolchain.device,
        "nodes": nodes,
        "ranks": case.ranks,
        "ranks_per_node": len(case.slots),
        "threads": case.threads,
        "gpus": nodes * case.gpus_per_node,
        "gpus_per_node": case.gpus_per_node,
    }
    return {name: value for name, value in {**values, **case.params}.items() if value is not None}
