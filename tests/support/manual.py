"""What the manual's pages show."""

import re
import shlex

from shakedown.core.paths import PROJECT

PAGES = [
    PROJECT / "README.md",
    *sorted(PROJECT.glob("docs/*.md")),
    *sorted(PROJECT.glob("examples/*/README.md")),
]
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
_OPTIONAL = re.compile(r" \[((?:-|[A-Z])[^]]*)]")


def name_of(page):
    return str(page.relative_to(PROJECT))


def blocks(page, language):
    return [text for kind, text in _BLOCK.findall(page.read_text("utf-8")) if kind == language]


def prose(page):
    return _BLOCK.sub("", page.read_text("utf-8"))


def named_files(page):
    """Blocks that stand under a file's name."""
    return dict(
        re.findall(r"^`([\w./-]+)`\n\n```\w*\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    )


def shell_lines(page):
    """A line with [optional] parts comes once without them, and once with each."""
    for block in blocks(page, "sh"):
        for written in block.replace("\\\n", "").splitlines():
            line = re.sub(r"(^|\s)#.*", "", written).strip()
            if line:
                bare = _OPTIONAL.sub("", line)
                yield bare
                yield from (f"{bare} {part}" for part in _OPTIONAL.findall(line))


def filled(line, values):
    """`values` are found by `--option PLACEHOLDER`, or else by the placeholder alone."""

    def value(found):
        option, placeholder = found[1] or "", found[2]
        return option + shlex.quote(str(values.get(found[0]) or values[placeholder]))

    line = re.sub(r'(--[a-z-]+ )?(?<![\w$=/-])([A-Z]{2,})(?:\|[A-Z]+)?(?![\w=."-])', value, line)
    return re.sub(r"(--[a-z-]+ \w+)\|[\w|]+", r"\1", line)
