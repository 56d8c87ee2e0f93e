"""Parses XML as robot and mesh exporters write it."""

import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from scenecc._build.meshes.source import Source
from scenecc._faults import FaultError
from scenecc._text import decode

_LINE = "#line"  # No attribute in a file can have this name.


def parse_xml(source: Source, data: bytes, code: str) -> Element:
    """Prefixes stay part of the names, since exporters often leave them undeclared."""
    text = decode(data).text.rstrip("\0")
    text = re.sub(r"<\?xml\s[^>]*\?>", "", text, count=1)  # It may come late, or name the wrong encoding.
    builder = TreeBuilder()
    parser = expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        builder.start(tag, attributes | {_LINE: str(parser.CurrentLineNumber)})

    def refuse_entity(name: str, *_: object) -> None:
        raise FaultError(code, f"{source.name} defines the XML entity `{name}`", "expand it with `xmllint --noent`")

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    finishing = False
    try:
        parser.Parse(text, False)
        finishing = True
        parser.Parse("", True)
    except expat.ExpatError as error:
        if finishing and "<" in text:
            raise source.truncated("its XML ends early") from None
        message = f"{source.name} is not well-formed XML: {expat.ErrorString(error.code)} on line {error.lineno}"
        raise FaultError(code, message, "correct that line, or export the file again") from None
    return builder.close()


def line_of(element: Element) -> str:
    return element.attrib[_LINE]
