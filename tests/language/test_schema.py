import json

import jsonschema
import pytest
import yaml
from helpers import ROOT, SCENES

from scenecc._lang.schema import schema_text

SCHEMA = json.loads((ROOT / "schemas/scene.v1.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)


def test_the_committed_schema_is_current():
    assert json.loads(schema_text()) == SCHEMA, "run `python tools/generate.py`"


def test_every_key_is_described():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    models = [SCHEMA, *(each for each in SCHEMA["$defs"].values() if "title" in each)]
    assert len(models) > 30
    assert all(key["description"] for model in models for key in model["properties"].values())


@pytest.mark.parametrize("path", sorted(SCENES.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_schema_accepts_the_shipped_scenes(path):
    VALIDATOR.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    "table", [{"size": [1, 1]}, {"size": [1, 1, 1], "colour": [1, 1, 1]}, {"size": [1, 1, -1]}, {}]
)
def test_the_schema_refuses_mistakes(table):
    with pytest.raises(jsonschema.ValidationError):
        VALIDATOR.validate({"scenecc": 1, "entities": {"table": {"kind": "table", **table}}})
