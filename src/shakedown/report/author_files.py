"""Reading the files that a study's report options name."""

from pathlib import Path

from shakedown.acceptance.reading import criteria_file
from shakedown.config.report_options import ReportOptions
from shakedown.errors import InputError
from shakedown.model import Evidence

_MOST_FILE_BYTES = 20_000_000
_SIGNATURES = {".png": b"\x89PNG", ".jpg": b"\xff\xd8", ".jpeg": b"\xff\xd8", ".docx": b"PK"}
_PICTURES = (".png", ".jpg", ".jpeg", ".svg")


def author_files(options: ReportOptions, folder: Path) -> list[Evidence]:
    """Pictures, Word template and criteria, each under the name that the study gives it."""

    def content(name: str) -> bytes:
        if name == options.criteria:
            return criteria_file(folder / name)
        return _read(folder / name, (".docx",) if name == options.word_template else _PICTURES)

    return [Evidence(name, content(name)) for name in options.files]


def _read(path: Path, suffixes: tuple[str, ...]) -> bytes:
    suffix = path.suffix.lower()
    if suffix not in suffixes:
        raise InputError(f"{path}: the report takes only {', '.join(suffixes)} here")
    try:
        with path.open("rb") as stream:
            content = stream.read(_MOST_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: the study's report needs this file: {error.strerror}") from None
    if len(content) > _MOST_FILE_BYTES:
        raise InputError(f"{path}: larger than {_MOST_FILE_BYTES // 10**6} MB")
    if not (b"<svg" in content if suffix == ".svg" else content.startswith(_SIGNATURES[suffix])):
        raise InputError(f"{path}: not a {suffix} file, despite its name")
    return content
