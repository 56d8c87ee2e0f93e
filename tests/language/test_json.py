"""Scene files as a JSON library writes them."""

import json

import pytest
import trimesh
from helpers import written

import scenecc


@pytest.mark.parametrize(
    "options", [{}, {"indent": 2}, {"indent": 1, "separators": (",", ":\t")}, {"separators": ",:"}]
)
def test_escaped_surrogate_pairs_are_read(tmp_path, options):
    trimesh.creation.box().export(tmp_path / "\U0001f3e0.stl")
    content = {"scenecc": 1, "entities": {"\U00020bb7": {"kind": "background", "file": "\U0001f3e0.stl"}}}
    escaped = scenecc.build(written(tmp_path, json.dumps(content, **options), "escaped.json"))
    plain = scenecc.build(written(tmp_path, json.dumps(content, ensure_ascii=False), "plain.json"))
    assert (escaped.mj_model().body(1).name, escaped.fingerprint) == ("\U00020bb7", plain.fingerprint)


@pytest.mark.parametrize("name", [r"\ud83d", r"\ud83d\ude00\ude00", r"\ud83d\ude00\UFFFFFFFF"])
def test_an_escape_that_is_no_character_is_refused_on_its_line(tmp_path, name):
    (error,) = scenecc.validate(written(tmp_path, f'scenecc: 1\nentities:\n  "{name}": {{kind: floor}}\n'))
    assert (error.code, error.line) == ("syntax", 3)


def test_single_quotes_have_no_escapes(tmp_path):
    path = written(tmp_path, "scenecc: 1\nentities:\n  '\\ud83d\\ude00': {kind: goal, radius: 1}\n")
    assert scenecc.build(path).mj_model().body(1).name == r"\ud83d\ude00"
