"""The tables in a PLY file, before they mean anything."""

import re
import struct
from dataclasses import dataclass, field

import numpy as np

from scenecc._build.meshes.numbers import parse_numbers
from scenecc._build.meshes.source import Source
from scenecc._text import decode

_TYPES = {
    **{"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "float": "f", "double": "d"},
    **{"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "int64": "q"},
    **{"uint64": "Q", "float16": "e", "float32": "f", "float64": "d"},
}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass(frozen=True)
class Property:
    """Types are `struct` codes. A list has a `length_type`."""

    name: str
    type: str
    length_type: str | None


@dataclass
class Element:
    """A table. Lists lie end to end in `values`, and have their `lengths`."""

    count: int
    properties: list[Property] = field(default_factory=list)
    values: dict[str, np.ndarray] = field(default_factory=dict)
    lengths: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass
class Header:
    size: int
    format: str = ""
    elements: dict[str, Element] = field(default_factory=dict)
    textures: list[str] = field(default_factory=list)


def read_header(source: Source, data: bytes) -> Header:
    if data[:64].lstrip()[:3].lower() != b"ply":
        raise source.invalid("it does not start like a PLY file")
    line_end = rb"\r\n" if data[3:5] == b"\r\n" else rb"[\r\n]"
    end = re.search(rb"(?<=[\r\n])end_header[ \t]*(%b|\n)" % line_end, data)
    if end is None:
        raise source.truncated("it ends inside its header")
    header = Header(end.end())
    element = Element(0)
    for raw_line in data[: end.start()].splitlines():
        line = decode(raw_line).text
        match line.split():
            case ["format", name, *_] if name in _BYTE_ORDERS:
                header.format = name
            case ["comment", key, _, *_] if key.lower() == "texturefile":
                header.textures.append(line.split(None, 2)[2].strip())
            case ["element", name, count] if count.isdigit():
                element = header.elements[name] = Element(int(count))
            case ["property", "list", length, kind, name] if length in _TYPES and kind in _TYPES:
                element.properties.append(Property(name.lower(), _TYPES[kind], _TYPES[length]))
            case ["property", kind, name] if kind in _TYPES:
                element.properties.append(Property(name.lower(), _TYPES[kind], None))
            case ["format" | "element" | "property", *_]:
                raise source.invalid(f"its header has the line `{line.strip()}`")
    if not header.format:
        raise source.invalid("its header names no format")
    return header


def read_records(source: Source, data: bytes, header: Header) -> None:
    """Fills the header's elements."""
    body = memoryview(data)[header.size :]
    is_text = header.format == "ascii"
    if is_text:  # Once parsed, text is a binary file in which everything is a double.
        body = memoryview(parse_numbers(source, bytes(body).rstrip(b"\0-+eE")).view(np.uint8).data)
    order = _BYTE_ORDERS[header.format]
    start = 0
    for name, element in header.elements.items():
        if not element.count or not element.properties:
            continue
        stored = [Property(p.name, "d", p.length_type and "d") if is_text else p for p in element.properties]
        try:
            start = _read_element(element, stored, order, body, start)
        except (EOFError, struct.error):
            raise source.truncated(f"it ends before its {element.count:,} `{name}` records do") from None
        for declared in element.properties if is_text else ():
            if np.dtype(declared.type).kind != "f" and (element.values[declared.name] % 1).any():
                raise source.invalid(f"its `{name}` records do not match its header")
    if is_text and start != len(body):
        raise source.invalid("it holds more numbers than its header declares")


def _read_element(element: Element, properties: list[Property], order: str, body: memoryview, start: int) -> int:
    """Returns where the element ends."""
    if element.count * sum(struct.calcsize(order + (p.length_type or p.type)) for p in properties) > len(body) - start:
        raise EOFError
    first, _ = _walk(properties, order, body, start, 1)
    lengths = {name: np.full(element.count, found[0]) for name, found in first.items()}
    fields: list[tuple[str, str, tuple[int, ...]]] = []
    for p in properties:
        if p.length_type:
            fields.append((f"{p.name} length", order + p.length_type, ()))
        fields.append((p.name, order + p.type, (first[p.name][0],) if p.length_type else ()))
    layout = np.dtype(fields)
    end = start + element.count * layout.itemsize
    if end <= len(body):  # Usually every record is like the first.
        records = np.frombuffer(body, layout, element.count, start)
        if all((records[f"{name} length"] == found).all() for name, found in lengths.items()):
            element.values = {p.name: records[p.name].ravel() for p in properties}
            element.lengths = lengths
            return end
    walked, end = _walk(properties, order, body, start, element.count)
    element.lengths = {name: np.array(found) for name, found in walked.items()}
    element.values = _gather(element, properties, order, body[start:end])
    return end


def _walk(
    properties: list[Property], order: str, body: memoryview, at: int, count: int
) -> tuple[dict[str, list[int]], int]:
    """Returns the length of each list in `count` records, and where they end."""
    lengths: dict[str, list[int]] = {p.name: [] for p in properties if p.length_type}
    steps = [
        (struct.Struct(order + p.length_type) if p.length_type else None, struct.calcsize(order + p.type), p.name)
        for p in properties
    ]
    for _ in range(count):
        for prefix, size, name in steps:
            if prefix is None:
                at += size
                continue
            length = int(prefix.unpack_from(body, at)[0])
            if length < 0:
                raise ValueError("a list of negative length")
            lengths[name].append(length)
            at += prefix.size + length * size
    if at > len(body):
        raise EOFError
    return lengths, at


def _gather(element: Element, properties: list[Property], order: str, body: memoryview) -> dict[str, np.ndarray]:
    """Picks each property's bytes out of records of different sizes."""
    sizes = np.zeros((element.count, len(properties), 2), np.int64)
    for column, p in enumerate(properties):
        sizes[:, column, 0] = struct.calcsize(order + p.length_type) if p.length_type else 0
        sizes[:, column, 1] = struct.calcsize(order + p.type) * element.lengths.get(p.name, 1)
    labels = np.arange(2 * len(properties), dtype=np.min_scalar_type(2 * len(properties)))
    owners = np.repeat(np.tile(labels, element.count), sizes.ravel())
    raw = np.frombuffer(body, np.uint8)
    return {p.name: raw[owners == 2 * column + 1].view(order + p.type) for column, p in enumerate(properties)}
