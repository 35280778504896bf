"""Where withheld values wait for their launches: in the user's own folder of the cache.

So a results folder holds neither them nor the key to their tags, even if its run is killed.
"""

import hmac
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from shakedown.config.site import Site
from shakedown.core.decoding import read_json
from shakedown.core.errors import ShakedownError
from shakedown.core.files import canonical_json, locked, write_atomically
from shakedown.core.paths import cache_dir
from shakedown.measure.withholding import ARGUMENT, is_marker, marker


@dataclass(frozen=True)
class Vault:
    run: str

    def marker_for(self, name: str, value: str) -> str:
        message = canonical_json([self.run, name, value]).encode()
        return marker(hmac.digest(self._key, message, "sha256").hex()[:16])

    def keep(self, values: Mapping[str, str]) -> None:
        """Store the values, which are by marker."""
        if values:
            _write_privately(self._file, canonical_json(values).encode())

    def empty(self) -> None:
        with suppress(FileNotFoundError):
            self._file.unlink()

    def value_of(self, name: str, recorded: str) -> str:
        if not is_marker(recorded):
            return recorded
        if recorded not in self._values:
            raise ShakedownError(
                f"the value of {name or 'a command'} is not in {self._file}; every node "
                "must see the same SHAKEDOWN_CACHE"
            )
        return self._values[recorded]

    def revealed(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {name: self.value_of(name, value) for name, value in variables.items()}

    def with_meters(self, site: Site) -> Site:
        """The site with the real arguments of its power meters' commands."""
        ipmi, command = (
            [self.value_of(ARGUMENT, word) for word in words]
            for words in (site.power.ipmi, site.power.command)
        )
        return replace(site, power=replace(site.power, ipmi=ipmi, command=command))

    def with_checks(self, site: Site) -> Site:
        """The site with the real commands of its checks."""
        checks = {
            name: replace(check, command=self.value_of(ARGUMENT, check.command))
            for name, check in site.checks.items()
        }
        return replace(site, checks=checks)

    @property
    def _file(self) -> Path:
        return _folder() / f"{self.run}.json"

    @cached_property
    def _values(self) -> dict[str, str]:
        return read_json(dict[str, str], self._file) if self._file.exists() else {}

    @cached_property
    def _key(self) -> bytes:
        path = _folder() / "key"
        if not path.exists():
            _make_folder()
            with locked(path.with_suffix(".lock")):
                if not path.exists():
                    _write_privately(path, secrets.token_bytes(32))
        return path.read_bytes()


def _folder() -> Path:
    return cache_dir().parent / f"private-{os.getuid()}"


def _make_folder() -> None:
    _folder().parent.mkdir(parents=True, exist_ok=True)
    _folder().mkdir(mode=0o700, exist_ok=True)
    _folder().chmod(0o700)  # which also masks a default ACL, and fails if it is another user's


def _write_privately(path: Path, content: bytes) -> None:
    _make_folder()
    write_atomically(path, content)
    path.chmod(0o600)
