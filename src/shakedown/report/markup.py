"""The one place where text becomes Markdown, so that it can never become anything else."""

import re
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from shakedown.core.paths import PROJECT
from shakedown.core.wording import printable

TEMPLATES = PROJECT / "reports"
# People edit the result, so only what Pandoc or Quarto would act on is escaped.
_MARKUP = re.compile(r"[\\`*\[\]<{}|$^~@#]|(?<![^\W_])_|_(?![^\W_])|&(?=#|\w+;|$)|:(?=:)|!$")
_OPENS_A_BLOCK = re.compile(
    r"""^\ *(?: (?=[>:%] | [-+=](?:[-=\ ]|$))                      # a quotation, bullet or rule
             | \(?(?:\d+|[a-z]|[ivxlcdm]+)(?=[.)](?:\ |$))         # an item's number
             | table(?=:) )                                        # a caption""",
    re.IGNORECASE | re.VERBOSE,
)
_WEB_ADDRESS = re.compile(r"(https?://|mailto:)[\w.~:/?#@!&+,;=%-]+", re.ASCII)


class Markdown(str):
    """Text that is ready for the document, and is not escaped again."""

    __slots__ = ()


def escape(value: object) -> Markdown:
    """The value as literal text. Everything that a template prints comes through here."""
    if isinstance(value, Markdown):
        return value
    text = _MARKUP.sub(r"\\\g<0>", printable(str(value)))
    text = _OPENS_A_BLOCK.sub(r"\g<0>\\", text)
    return Markdown(re.sub(" {2,}", lambda spaces: " " + "&#32;" * (len(spaces[0]) - 1), text))


def templates(**escaping: Any) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        **escaping,
    )


def authored(markdown: str) -> Markdown:
    """An author's paragraphs, lists, emphasis, code, subheadings, tables and web links.

    The rest stays text: a database may come from a stranger, and Quarto would run its code
    cells and shortcodes, and embed any file that it names.
    """
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return Markdown(_blocks(SyntaxTreeNode(parser.parse(markdown))))


def _blocks(parent: SyntaxTreeNode) -> str:
    return "\n\n".join(_block(node) for node in parent.children)


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "heading":
            return f"### {_inline(node)}"
        case "bullet_list" | "ordered_list":
            marker = "-   " if node.type == "bullet_list" else "1.  "
            items = (_blocks(item).replace("\n", "\n    ") for item in node.children)
            return "\n".join(marker + item for item in items)
        case "blockquote":
            return "> " + _blocks(node).replace("\n", "\n> ")
        case "fence" | "code_block":
            lines = (f"[{escape(text)}]{{.line}}" for text in node.content.splitlines())
            return "::: command\n" + "".join(lines).replace("[ ", "[&#32;") + "\n:::"
        case "table":
            rows = [
                list(map(_inline, row.children)) for part in node.children for row in part.children
            ]
            rows.insert(1, [":--"] * len(rows[0]))
            return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return _inline(node)


def _inline(node: SyntaxTreeNode) -> str:
    inner = "".join(map(_inline, node.children))
    match node.type:
        case "text":
            return escape(node.content)
        case "softbreak" | "hardbreak":
            return " "
        case "code_inline":
            return f"[{escape(node.content)}]{{.literal}}"
        case "em":
            return f"*{inner}*"
        case "strong":
            return f"**{inner}**"
        case "link" if _WEB_ADDRESS.fullmatch(str(node.attrs["href"])):
            return f"[{inner}](<{node.attrs['href']}>)"
    return inner
