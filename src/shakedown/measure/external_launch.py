"""One launch of an external program: its working folders, its commands, and what it left."""

import json
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from shakedown.build.dataset_files import copy_dataset, dataset_folder
from shakedown.build.program import PMPI_SHIM, PROFILER
from shakedown.core.errors import ShakedownError
from shakedown.core.files import digest_of
from shakedown.machine import Machine
from shakedown.measure.external_log import Trailer, timed_trailer, trailer_line
from shakedown.measure.external_wrapper import EnvironmentWrapper
from shakedown.measure.mpi_start import as_own_job
from shakedown.measure.nccl_files import nccl_binds
from shakedown.measure.processes import ProcessResult
from shakedown.measure.rank_script import Invocation, Setting, library_folders
from shakedown.measure.ranks import Ran, Runner
from shakedown.measure.recipes import HOSTFILE, OutsideCase, Recipe, checks_of, recipe_of
from shakedown.model import Params
from shakedown.plan.datasets import dataset_path
from shakedown.plan.placement import Slot, merged
from shakedown.plan.sizing import UnsuitableError
from shakedown.plan.types import Group

_PREPARED = "prepared"
_RANK_INFO = ".ranks"
_MAX_FILE_BYTES = 32_000_000
# Or an MPI library would take a lone step of preparation for a rank of the job.
_ALONE = 'unset "${!SLURM_@}" "${!PMI@}" LD_PRELOAD'


@dataclass(frozen=True)
class Part:
    """What one copy does on one node."""

    place: list[int]
    node: int
    copy: int
    folder: str
    case: OutsideCase
    recipe: Recipe


class Workspace:
    def __init__(self, runner: Runner, scratch: Path, group: Group, setting: Setting) -> None:
        self._runner, self._scratch, self._group, self._setting = runner, scratch, group, setting
        setup, self._program = runner.attempt.header.setup, runner.attempt.programs[group.build]
        self._site, self._benchmark = setup.site, setup.benchmarks[group.benchmark]
        assert self._benchmark.program
        self._external = self._benchmark.program
        path = group.cases and dataset_path(group.cases[0].params, self._benchmark, setup.site)
        self._dataset = Path(path) if path else None
        self._has_ranks = bool(group.toolchain.mpi) and not self._external.starts_ranks
        self._parts: list[Part] = []

    def lay_out(
        self, places: list[list[int]], slots: dict[int, list[Slot]], nodes: list[Machine], seed: int
    ) -> None:
        group, dataset, in_place = self._group, self._dataset, self._external.dataset_in_place
        self._places, self._slots = places, slots
        folder = dataset and dataset_folder(dataset)
        engine = self._runner.attempt.probed.engine
        self._wrapper = EnvironmentWrapper(
            self._scratch,
            group.toolchain,
            self._program,
            self._site,
            engine,
            folder if in_place else None,
        )
        self._wrapper.write_script()
        seen = (
            str(dataset if in_place else dataset.relative_to(folder))
            if dataset and folder
            else None
        )
        paths = (
            self._program.path or "",
            self._wrapper.folder,
            self._wrapper.prefix,
            seen,
            dataset,
        )
        variant = self._runner.attempt.header.setup.study.variants[group.variant]
        variant = replace(variant, env=self._runner.attempt.vault.revealed(variant.env))
        site = self._runner.attempt.vault.with_checks(self._site)
        each = group.layout.ranks // group.layout.nodes
        for place in places:
            for copy in range(group.layout.copies):
                for node in place:
                    own = slots[node][copy * each : (copy + 1) * each]
                    case = OutsideCase(group, variant, nodes[node], own, seed, *paths, site, node)
                    case = self._case_at(place, case)
                    recipe = recipe_of(self._benchmark, case)
                    self._parts.append(Part(place, node, copy, f"{place[0]}-{copy}", case, recipe))

    def prepare(self, staging: Path) -> None:
        """Fill the working folders. `staging` keeps what took steps to make, for later launches."""
        recipe, made = self._parts[0].recipe, self._scratch / _PREPARED
        steps = recipe.prepare, recipe.prepare_on_all_ranks
        ranks = self._group.layout.ranks if recipe.prepare_on_all_ranks else None
        kept = staging / digest_of(
            [self._group.build, str(self._dataset), recipe.files, steps, ranks]
        )
        if not kept.exists():
            self._make(made, recipe)
            if any(steps):
                made.rename(kept)
        for name in dict.fromkeys(part.folder for part in self._parts):
            shutil.copytree(kept if any(steps) else made, self._scratch / name, symlinks=True)
            slots = [s for part in self._parts if part.folder == name for s in part.case.slots]
            (self._scratch / name / HOSTFILE).write_text("".join(f"{s.host}\n" for s in slots))

    def run(self, *, profiled: bool) -> list[Ran]:
        ran = self._started(
            [(part, part.recipe.command) for part in self._parts], profiled=profiled
        )
        return [
            replace(
                here, results=[self._completed(e, place[0], n) for n, e in enumerate(here.results)]
            )
            for here, place in zip(ran, self._places, strict=True)
        ]

    def _started(self, own: list[tuple[Part, list[str]]], *, profiled: bool) -> list[Ran]:
        """Run these parts' commands at once."""
        commands: dict[int, tuple[Part, list[str]]] = {}
        slots = {part.node: self._slots[part.node] for part, _ in own}
        wanted = {PROFILER: profiled, PMPI_SHIM: self._benchmark.is_read_from_log}
        preloaded = [library for library in wanted if wanted[library] and self._has_ranks]
        for part, words in own:
            variables = self._own_job(part) | self._variables(part.recipe)
            if preloaded:
                variables["SHAKEDOWN_RANK_INFO"] = (
                    f"{self._wrapper.work}/{part.folder}/{_RANK_INFO}"
                )
            command = self._wrapper.wrap(part.folder, variables, words, preloaded)
            count = len(part.case.slots) if self._has_ranks else 1
            first = (part.node * self._group.layout.copies + part.copy) * count
            commands |= dict.fromkeys(range(first, first + count), (part, command))
        if self._external.starts_ranks:
            firsts = dict.fromkeys(part.place[0] for part, _ in own)
            slots = {node: merged(slots[node], self._group.layout.copies) for node in firsts}
        return self._runner.run(self._group, self._invocation(commands), slots, self._scratch)

    def _case_at(self, place: list[int], case: OutsideCase) -> OutsideCase:
        return case

    def _container(self, part: Part) -> list[str]:
        return self._wrapper.container()

    def _own_job(self, part: Part) -> dict[str, str]:
        """What keeps a program's own mpirun or srun off the job's other nodes."""
        names, cluster = self._runner.nodes.names, self._runner.attempt.header.cluster
        if self._has_ranks or cluster.kind != "slurm" or len(part.place) == len(names):
            return {}
        hostfile = f"{self._wrapper.work}/{part.folder}/{HOSTFILE}"
        return as_own_job([names[node] for node in part.place], hostfile)

    def _variables(self, recipe: Recipe) -> dict[str, str]:
        """The variables to set within the container, so that they replace an image's own."""
        supplied = self._group.toolchain.supplied
        late = self._setting.late(in_container=bool(self._program.image))
        own = self._runner.attempt.vault.revealed(supplied.env) if supplied else {}
        return late | own | recipe.variables

    def _invocation(self, by_rank: dict[int, tuple[Part, list[str]]]) -> Invocation:
        commands = {rank: command for rank, (_, command) in by_rank.items()}
        container, ours = self._container(self._parts[0]), self._group.toolchain.environment
        folders = library_folders(ours, self._site) if ours and container else None
        if self._has_ranks and self._runner.start_of(self._group).in_image:
            tuning = nccl_binds(self._parts[0].case.machine, self._setting.early)
            around = [*(f"{name}={value}" for name, value in tuning.items()), *container]
            return Invocation(self._setting.early, commands, folders, True, around=["env", *around])
        contained = {n: self._container(part) + command for n, (part, command) in by_rank.items()}
        return Invocation(self._setting.early, contained, folders, self._has_ranks)

    def _make(self, folder: Path, recipe: Recipe) -> None:
        folder.mkdir()
        if self._dataset and not self._external.dataset_in_place:
            copy_dataset(self._dataset, folder)
        for name, text in recipe.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        steps = [(step, False) for step in recipe.prepare]
        steps += [(step, self._has_ranks) for step in recipe.prepare_on_all_ranks]
        for step, on_all_ranks in steps:
            command = self._wrapper.wrap(_PREPARED, self._variables(recipe), step)
            result = self._on_all_ranks(command) if on_all_ranks else self._alone(command)
            if result.status != 0:
                output = self._runner.attempt.mask.output(result.stdout + result.stderr)
                said = [line.strip() for line in output.splitlines()]
                last = " | ".join([line[:200] for line in said if any(map(str.isalpha, line))][-8:])
                how = "was too slow" if result.status is None else "failed"
                raise ShakedownError(f"`{shlex.join(step)}` {how}: {last}")
        for earlier in self._outputs(folder):  # it would be taken for this launch's
            earlier.unlink()

    def _alone(self, command: list[str]) -> ProcessResult:
        variables = [f"{name}={value}" for name, value in self._setting.early.items()]
        whole = ["env", *variables, *self._wrapper.container(), *command]
        script = self._scratch / "prepare.sh"
        lines = [*self._runner.preamble(self._group), _ALONE, f"exec {shlex.join(whole)}\n"]
        script.write_text("\n".join(lines))
        return self._runner.alone(self._group, self._parts[0].node, script)

    def _on_all_ranks(self, command: list[str]) -> ProcessResult:
        """Run the command on all ranks of the first copy at the first place."""
        layout = self._group.layout
        one = replace(layout, copies=1, ranks_per_node=layout.ranks_per_node // layout.copies)
        first = self._parts[0].folder
        slots = {part.node: part.case.slots for part in self._parts if part.folder == first}
        count = one.ranks_per_node
        ranks = (node * count + rank for node in slots for rank in range(count))
        invocation = self._invocation(dict.fromkeys(ranks, (self._parts[0], command)))
        [ran] = self._runner.run(replace(self._group, layout=one), invocation, slots, self._scratch)
        return ran.results[0]

    def _completed(
        self, result: ProcessResult, node: int, copy: int, notes: Params | None = None
    ) -> ProcessResult:
        """Standard output, followed by all else that the verdict needs."""
        part = next(part for part in self._parts if (part.node, part.copy) == (node, copy))
        folder, log = self._scratch / part.folder, result.stdout
        for path in self._outputs(folder):
            log += f"\nSHAKEDOWN file {json.dumps(str(path.relative_to(folder)))}\n{_read(path)}"
        trailer = timed_trailer(
            result, self._external.timed_until, or_exit=part.recipe.timed_until_exit
        )
        trailer = replace(trailer, notes=notes or {})
        try:
            if result.status == 0:
                trailer = replace(trailer, checks=checks_of(self._benchmark, part.case, log))
        except (ShakedownError, UnsuitableError) as error:
            trailer = replace(trailer, problem=f"its answer could not be checked: {error}")
        rank_info = _read(folder / _RANK_INFO) if (folder / _RANK_INFO).exists() else ""
        return replace(result, stdout=f"{log}\n{rank_info}{trailer_line(asdict(trailer))}")

    def _outputs(self, folder: Path) -> Iterator[Path]:
        for pattern in self._external.outputs:
            yield from (path for path in sorted(folder.glob(pattern)) if path.is_file())


def unstarted(why: ShakedownError | UnsuitableError) -> ProcessResult:
    if isinstance(why, UnsuitableError):
        trailer = Trailer(problem=str(why), status="skipped")
    else:
        trailer = Trailer(problem=f"its input could not be prepared: {why}")
    return ProcessResult(1, trailer_line(asdict(trailer)), "")


def _read(path: Path) -> str:
    """The file's text. Of a longer one the two ends, which hold the settings and the results."""
    with path.open("rb") as stream:
        content = stream.read(_MAX_FILE_BYTES // 2)
        stream.seek(max(len(content), path.stat().st_size - _MAX_FILE_BYTES // 2))
        gap = b"\n" if stream.tell() > len(content) else b""
        return (content + gap + stream.read()).decode(errors="replace")
