"""The Word file from which Pandoc takes a report's styles, page size, header and footer."""

import io
import re
import zipfile
from xml.sax.saxutils import escape

from shakedown.report.markup import TEMPLATES

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_HEADER_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.header+xml"
# Our own, in reports/word, by their places in a Word file.
_PARTS = {
    "[Content_Types].xml": "types.xml",
    "_rels/.rels": "package.rels",
    "word/_rels/document.xml.rels": "document.rels",
    "word/document.xml": "document.xml",
    "word/footer1.xml": "footer.xml",
    "word/styles.xml": "styles.xml",
}


def reference_document(house_style: bytes | None, notice: str | None) -> bytes:
    """Ours, or the authors' template with the styles that it lacks; headed by the notice."""
    parts = {name: (TEMPLATES / "word" / file).read_bytes() for name, file in _PARTS.items()}
    if house_style:
        ours = parts["word/styles.xml"]
        with zipfile.ZipFile(io.BytesIO(house_style)) as source:
            parts |= {name: source.read(name) for name in source.namelist()}
        theirs = parts["word/styles.xml"]
        styles = re.finditer(rb'<w:style [^>]*(w:styleId="[^"]*").*?</w:style>', ours, re.DOTALL)
        lacking = b"".join(style[0] for style in styles if style[1] not in theirs)
        parts["word/styles.xml"] = theirs.replace(b"</w:styles>", lacking + b"</w:styles>")
    if notice:
        _head_with(notice, parts)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as target:
        for name, content in parts.items():
            target.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # undated
    return stream.getvalue()


def _head_with(notice: str, parts: dict[str, bytes]) -> None:
    """Make the notice the header, in place of any that a template has."""

    def edit(name: str, pattern: str, replacement: str) -> None:
        parts[name] = re.sub(pattern, replacement, parts[name].decode()).encode()

    # Pandoc copies only the parts whose names begin with "header".
    part = "header-notice.xml"
    if f"word/{part}" not in parts:
        declaration = f'<Override PartName="/word/{part}" ContentType="{_HEADER_TYPE}"/>'
        edit("[Content_Types].xml", "(?=</Types>)", declaration)
    parts[f"word/{part}"] = (
        f'<w:hdr xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"><w:p><w:pPr><w:jc w:val="right"/>'
        f"</w:pPr><w:r><w:rPr><w:b/></w:rPr><w:t>{escape(notice)}</w:t></w:r></w:p></w:hdr>"
    ).encode()
    relation = f'<Relationship Id="notice" Type="{_RELATIONS}/header" Target="{part}"/>'
    edit("word/_rels/document.xml.rels", '<Relationship [^>]*/header"[^>]*>', "")
    edit("word/_rels/document.xml.rels", "(?=</Relationships>)", relation)
    references = "".join(
        f'<w:headerReference xmlns:r="{_RELATIONS}" w:type="{pages}" r:id="notice"/>'
        for pages in ("default", "first", "even")
    )
    edit("word/document.xml", "<w:headerReference [^>]*>", "")
    edit("word/document.xml", "<w:sectPr */>", "<w:sectPr></w:sectPr>")
    edit("word/document.xml", "<w:sectPr[^>]*>", rf"\g<0>{references}")
