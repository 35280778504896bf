"""How much a case puts in a scratch folder, by its parameters `scratch`, `volume` and `files`."""

from dataclasses import dataclass, replace
from typing import Literal

from shakedown.config.storage import SHARED, StorageSettings
from shakedown.core.wording import counted, size
from shakedown.model import Params
from shakedown.plan.sizing import Needs, UnsuitableError
from shakedown.plan.types import Layout

_LEAST = {"volume": 2**24, "files": 64}


@dataclass(frozen=True)
class Load:
    """The most that each of some nodes has in one folder."""

    volume: int
    files: int
    nodes: int = 1
    automatic: Literal["volume", "files"] | None = None  # what the study left for us to choose

    @classmethod
    def of(cls, asked: Params, resolved: Params, nodes: int) -> "Load":
        own = asked | resolved
        load = cls(int(own["volume"]), int(own["files"]), nodes)
        if "volume" in asked:
            return replace(load, automatic="volume") if asked["volume"] == "auto" else load
        return replace(load, automatic="files") if asked.get("files") == "auto" else load

    @property
    def params(self) -> Params:
        return {"volume": self.volume, "files": self.files}

    def within(self, most_bytes: float, most_files: float) -> "Load | None":
        """The load, halved as often as it must and may be; None if it cannot fit."""
        if self.volume * self.nodes <= most_bytes and self.files * self.nodes <= most_files:
            return self
        if not self.automatic or getattr(self, self.automatic) < 2 * _LEAST[self.automatic]:
            return None
        files = self.files // 2 if self.automatic == "files" else self.files
        return replace(self, volume=self.volume // 2, files=files).within(most_bytes, most_files)

    def __str__(self) -> str:
        files = counted(self.files * self.nodes, "file")
        return f"{size(self.volume * self.nodes, binary=True)} in {files}"


def within_caps(needs: Needs, point: Params, layout: Layout, site: StorageSettings) -> Needs:
    """The needs under the site's caps. Raises UnsuitableError if the case may not run."""
    if layout.copies > 1:
        raise UnsuitableError("copies would load one disk; raise `files` instead")
    if point["scratch"] != SHARED and layout.nodes > 1:
        raise UnsuitableError("a local disk serves one node; write `nodes: each`")
    if point["scratch"] == SHARED and not site.shared:
        raise UnsuitableError(
            "a shared file system is loaded only in a folder that the site names. "
            "Add to the site file: `storage: {shared: FOLDER}`"
        )
    if point["scratch"] == SHARED and layout.each_node:
        raise UnsuitableError("nodes load a shared file system together; write `nodes: all`")
    if not {"volume", "files"} <= (point | needs.resolved).keys():
        raise UnsuitableError("its `volume` and `files` are unknown, so no cap could hold")
    wanted = Load.of(point, needs.resolved, layout.nodes)
    if not (load := wanted.within(site.max_bytes, site.max_files)):
        raise UnsuitableError(
            f"it needs {wanted}, and the site's storage.max_bytes and storage.max_files allow "
            f"{Load(site.max_bytes, site.max_files)}"
        )
    chosen = {name: value for name, value in load.params.items() if point.get(name) != value}
    return replace(needs, resolved=needs.resolved | chosen)
