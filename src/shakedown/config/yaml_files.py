"""Reads the YAML that people write, however their editor saved it.

Every scalar stays text until the schema gives it a type. YAML's own guesses would turn a time
limit of 1:30:00 into 5400, the system 007 into 7, and the setting `off` into false.
"""

import re
from pathlib import Path

import yaml

from shakedown.core.charset import decode
from shakedown.core.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 30
# These two count what aliases expand to.
MAX_VALUES = 100_000
MAX_CHARACTERS = 2_000_000
_NOTHING = ("", "~", "null", "Null", "NULL")
# Only an escape can give these, and no path, command or database can take them.
_NO_CHARACTER = re.compile(r"[\0\ud800-\udfff]")


def read_yaml(path: Path) -> object:
    return parse_yaml(read_settings(path), path)


def parse_yaml(content: bytes, path: Path) -> object:
    text = _text(content, path)
    try:
        _check_shape(text, path)
        documents = list(yaml.compose_all(text, Loader=yaml.BaseLoader))
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # the last two from "\U…"
        raise InputError(f"{path}: {_explain(error, text)}") from None
    converter = _Converter(path)
    contents = [converter.convert(document, 0) for document in documents]
    contents = [content for content in contents if content is not None]
    if len(contents) > 1:
        raise InputError(f"{path}: holds several YAML documents; remove the '---' between them")
    return contents[0] if contents else None


def read_settings(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes")
    if not content.strip():
        raise InputError(f"{path}: it is empty")
    return content


def _text(content: bytes, path: Path) -> str:
    try:
        text = decode(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    # Text pasted from a page or a document is indented with no-break spaces.
    return text.replace("\N{NO-BREAK SPACE}", " ").rstrip("\x1a")


def _check_shape(text: str, path: Path) -> None:
    depth = values = 0
    for event in yaml.parse(text, Loader=yaml.BaseLoader):
        values += isinstance(event, yaml.NodeEvent)
        if values > MAX_VALUES:
            raise InputError(f"{path}: more than the limit of {MAX_VALUES:,} values")
        if isinstance(event, yaml.ScalarEvent) and (odd := _NO_CHARACTER.search(event.value)):
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InputError(
                f"{path}: line {line}: {odd[0]!a} is not a character; for a backslash, "
                "use single quotes"
            )
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise InputError(f"{path}: nested deeper than the limit of {MAX_DEPTH} levels")


def _explain(error: Exception, text: str) -> str:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return f"not valid YAML: {str(error).splitlines()[0]}"
    number = error.problem_mark.line + 1
    if text[error.problem_mark.index :].startswith("\t"):
        return f"line {number} has a tab; YAML takes only spaces there"
    if text[error.problem_mark.index :].startswith("```"):
        return f"line {number} has Markdown's ```; keep only what is between those lines"
    return f"line {number} is not valid YAML: {error.problem}"


class _Converter:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.values = self.characters = 0

    def convert(self, node: yaml.Node, depth: int) -> object:
        self.values += 1
        self.characters += len(node.value)
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS or depth > MAX_DEPTH:
            raise InputError(
                f"{self.path}: its aliases expand past the limit of {MAX_VALUES:,} values, "
                f"{MAX_CHARACTERS:,} characters or {MAX_DEPTH} levels"
            )
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in _NOTHING else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, depth + 1) for item in node.value]
        return self._mapping(node, depth)

    def _mapping(self, node: yaml.Node, depth: int) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        for key_node, value_node in node.value:
            where = f"{self.path}: line {key_node.start_mark.line + 1}"
            key, value = key_node.value, self.convert(value_node, depth + 1)
            if not isinstance(key, str):
                raise InputError(f"{where}: a key must be a plain name; quote text that has {{{{")
            self.characters += len(key)
            if key in own:
                raise InputError(f"{where}: the key '{key}' is given twice")
            if key != "<<":
                own[key] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise InputError(f"{where}: '<<' takes keys and values")
                merged = base | merged
        return merged | own
