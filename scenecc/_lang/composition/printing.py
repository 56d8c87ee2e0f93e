"""Writes a merged scene as YAML that reads back the same."""

import sys
from typing import Any

import yaml

from scenecc._lang.paths import anchor_of
from scenecc._lang.reader import Numeral, Quoted, is_plain_text


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, value: str) -> yaml.ScalarNode:
    text = _path_of(value) or str(value)
    # PyYAML quotes what YAML 1.1 would misread, and the language is YAML 1.2.
    style = None if is_plain_text(text) and text.isprintable() else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _numeral(dumper: _Dumper, value: Numeral) -> yaml.ScalarNode:
    if path := _path_of(value):
        return _text(dumper, path)
    implicit_tag = dumper.resolve(yaml.ScalarNode, value.text, (True, False))  # type: ignore[no-untyped-call]
    return dumper.represent_scalar(implicit_tag, value.text)


def _path_of(value: Any) -> str | None:
    anchor = anchor_of(value)
    return anchor.path if anchor else None


_Dumper.add_representer(str, _text)
_Dumper.add_representer(Quoted, _text)
_Dumper.add_representer(Numeral, _numeral)


def as_yaml(data: dict[str, Any], *, is_unicode: bool) -> str:
    """`data` must have been lowered, which is how its paths become known."""
    sections = {"scenecc": data["scenecc"]} | {name: item for name, item in data.items() if item is not None}
    blocks = [
        yaml.dump(
            {name: item},
            Dumper=_Dumper,
            sort_keys=False,
            default_flow_style=None if isinstance(item, dict | list) else False,
            allow_unicode=is_unicode,
            width=sys.maxsize,
        )
        for name, item in sections.items()
    ]
    return "".join(blocks)
