"""Changes the words of an edited Quarto project, however each of its files spells them."""

import csv
import html
import io
import re
from collections.abc import Callable
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path, PurePosixPath

from shakedown.core.charset import decode
from shakedown.core.errors import InputError
from shakedown.report.project import PROJECT_FOLDER, Project, Stamp, checksum, replace_project

Change = Callable[[str], str]

_CODE = (".css", ".scss", ".js", ".lua", ".typ")
_MARKED_UP = (".svg", ".html", ".xml")
_BITMAPS = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_WITHHELD = "Picture withheld"
_BLANK_SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="100">'
    '<rect width="400" height="100" fill="lightgrey"/>'
    f'<text x="200" y="55" text-anchor="middle">{_WITHHELD}</text></svg>'
)
# A figure's label may be wrapped within a name, after a hyphen or an underscore.
_LINE_BREAK = r"[-_]?(?:\\n|</tspan><tspan[^<>]*>)"
# And those of JSON, Markdown and XML.
_ESCAPE = _LINE_BREAK + r"|\\u[0-9a-fA-F]{4}|\\[!-/:-@\[-`{-~]|&#?\w+;"
_TAG = re.compile(r"((?!</tspan><tspan)(?!(?<=</tspan>)<tspan)</?[A-Za-z][^<>]*>)")
_TOKEN = re.compile(rf"{_ESCAPE}|[^\W_]+|.", re.S)
_PIECE = re.compile(r'(?:\\[^\n]|[^\s"|])(?:(?:\\[^\n]|[^\n"|])*(?:\\[^\n]|[^\s"|]))?')
_ATTRIBUTE = re.compile(r'="([^"]*)"')
_CUT_WORD = re.compile(r"[\w.-]*…[\w.-]*")  # a label that was too long may hold part of a name


def rewrite_project(project: Project, outdir: Path, words: Change, code: Change) -> list[str]:
    """Write the project with its texts and file names changed. Returns the files left out."""
    files, checksums, left_out = {}, {}, []
    for name, content in project.files.items():
        is_edited, new_name = name in project.edited, "/".join(map(words, name.split("/")))
        text = _text_of(content)
        if not is_edited and (text is None or name.startswith(("theme/", "pictures/"))):
            files[new_name] = content  # ours, or one of the study's own files
        elif text is None or new_name in files:
            left_out.append(name)
            if new_name in files or not (blank := _blank_picture(name)):
                continue
            files[new_name] = blank  # without one, the report that shows it would not build
        else:
            files[new_name] = _changed(PurePosixPath(name), text, words, code).encode()
        # The old checksums go, since a guess at a name could be tested on them.
        checksums[new_name] = "" if is_edited else checksum(files[new_name])
    replace_project(outdir / PROJECT_FOLDER, files, Stamp(project.stamp.results, checksums))
    return left_out


def edited_texts(project: Project) -> list[str]:
    texts = (_text_of(project.files.get(name, b"")) for name in project.edited)
    return [_unescaped(text) for text in texts if text]


def _text_of(content: bytes) -> str | None:
    """None for a file that has, or embeds, what no search for a name can read."""
    if content.startswith(
        (b"%PDF", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8", b"\x1f\x8b", b"{\\rtf")
    ):
        return None
    with suppress(InputError):
        text = decode(content)
        return None if "\0" in text or re.search(r";base64,\s*[\w+/]{16}", text) else text
    return None


def _blank_picture(name: str) -> bytes | None:
    """One in the file's format which says that it was withheld, if the file is a picture."""
    from PIL import Image, ImageDraw

    suffix = PurePosixPath(name).suffix.lower()
    if suffix == ".svg":
        return _BLANK_SVG.encode()
    if suffix not in _BITMAPS:
        return None
    picture, saved = Image.new("RGB", (400, 100), "lightgrey"), io.BytesIO()
    ImageDraw.Draw(picture).text((200, 50), _WITHHELD, "black", anchor="mm", font_size=16)
    picture.save(saved, Image.registered_extensions()[suffix])
    return saved.getvalue()


def _changed(path: PurePosixPath, text: str, words: Change, code: Change) -> str:
    suffix = path.suffix.lower()

    def in_label(label: str) -> str:
        return words(_CUT_WORD.sub("…", label) if "…" in label else label)

    def whole(text: str) -> str:
        return _keeping_escapes(text, in_label if suffix in (*_MARKED_UP, ".json") else words)

    def pieces(text: str) -> str:
        return _PIECE.sub(lambda piece: whole(piece[0]), text)

    if suffix in _CODE:
        return code(text)
    if suffix == ".csv":
        with suppress(csv.Error):
            rows, stream = list(csv.reader(io.StringIO(text))), io.StringIO()
            changed = [list(map(words, row)) for row in rows]
            csv.writer(stream, lineterminator="\n").writerows(changed)
            return code(text if changed == rows else stream.getvalue())
    if suffix not in _MARKED_UP:
        return code(pieces(text))  # the second finds a name or secret that spans two pieces
    parts = _TAG.split(text)
    parts[::2] = map(whole if suffix == ".svg" else pieces, parts[::2])
    parts[1::2] = (_ATTRIBUTE.sub(lambda one: f'="{pieces(one[1])}"', tag) for tag in parts[1::2])
    return code("".join(parts))


def _keeping_escapes(text: str, change: Change) -> str:
    """The text as `change` leaves what it stands for, with the rest spelt as it was."""
    if not re.search(_ESCAPE, text):
        return change(text)
    written = _TOKEN.findall(text)
    meant = list(map(_unescaped, written))
    if (changed := change("".join(meant))) == "".join(meant):
        return text
    new = re.findall(r"[^\W_]+|.", changed, re.S)
    steps = SequenceMatcher(None, meant, new, autojunk=False).get_opcodes()
    return "".join(
        "".join(written[start:end] if step == "equal" else new[new_start:new_end])
        for step, start, end, new_start, new_end in steps
    )


def _unescaped(text: str) -> str:
    def meaning(found: re.Match[str]) -> str:
        if re.fullmatch(_LINE_BREAK, found[0]):
            return found[0][0] if found[0][0] in "-_" else " "
        if found[0].startswith("&"):
            return html.unescape(found[0])
        return chr(int(found[0][2:], 16)) if len(found[0]) > 2 else found[0][1]

    return re.sub(_ESCAPE, meaning, text)
