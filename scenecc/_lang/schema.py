"""The JSON schema of the language, for editors."""

import json
from collections.abc import Container
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from scenecc._lang.document import VERSION, Document
from scenecc._lang.randomness import SHARED_AS


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def tagged_union_schema(self, schema: Any) -> Any:
        """`discriminator` is OpenAPI's, and strict validators refuse it."""
        return {name: value for name, value in super().tagged_union_schema(schema).items() if name != "discriminator"}


def json_schema() -> dict[str, Any]:
    """Of a whole scene."""
    schema = Document.model_json_schema(schema_generator=_Generator)
    for model in schema["$defs"].values():
        if "kind" in model["properties"]:
            model["properties"]["kind"].setdefault("description", model["description"])
    shared: dict[str, Any] = {}
    schema = _hoisted(schema, shared)
    schema["$defs"] |= dict(sorted(shared.items()))
    return {"$schema": _Generator.schema_dialect, **schema, "title": f"scenecc scene, version {VERSION}"}


def _hoisted(node: Any, shared: dict[str, Any]) -> Any:
    """Moves each part that names itself into `shared`, so that it is written once."""
    if isinstance(node, list):
        return [_hoisted(item, shared) for item in node]
    if not isinstance(node, dict):
        return node
    node = {name: _hoisted(item, shared) for name, item in node.items()}
    if name := node.pop(SHARED_AS, None):
        shared[name] = node
        return {"$ref": f"#/$defs/{name}"}
    return node


def editor_schema() -> dict[str, Any]:
    """Of a file, which may be partial if it extends another: no key is then required, and any may be `null`."""
    whole = json_schema()
    definitions = whole["$defs"]
    models = {name: model for name, model in definitions.items() if "title" in model}
    partials = {f"Partial{name}": _partial_model(name, model, models) for name, model in models.items()}
    sections = {
        name: {"description": section["description"], **_nullable(_partial(section, models))}
        for name, section in whole["properties"].items()
    }
    sensors = whole["properties"]["sensors"]
    sensor = sensors["additionalProperties"]
    with_preset = {"required": ["kind", "preset"], **_partial(sensor, models)}  # the preset gives what is left out
    sensors["additionalProperties"] = {"anyOf": [sensor, with_preset]}
    return {name: value for name, value in whole.items() if name != "required"} | {
        "$defs": definitions | partials,
        "properties": sections,
        "if": {"required": ["extends"]},
        "else": {"required": whole["required"], "properties": whole["properties"]},
    }


def _partial_model(name: str, model: dict[str, Any], models: Container[str]) -> dict[str, Any]:
    keys = {}
    for key, whole in model["properties"].items():
        partial = _partial(whole, models)
        if partial == whole:
            partial = {"$ref": f"#/$defs/{name}/properties/{key}"}
        keys[key] = _nullable(partial)
    return {"type": "object", "additionalProperties": False, "properties": keys}


def _partial(schema: dict[str, Any], models: Container[str]) -> dict[str, Any]:
    """It does not enter lists, which are replaced whole."""
    partial = dict(schema)
    if (name := schema.get("$ref", "").removeprefix("#/$defs/")) in models:
        partial["$ref"] = f"#/$defs/Partial{name}"
    for keyword in ("oneOf", "anyOf"):  # without its `kind`, a mapping may fit several
        if keyword in schema:
            partial["anyOf"] = [_partial(option, models) for option in partial.pop(keyword)]
    if isinstance(schema.get("additionalProperties"), dict):
        partial["additionalProperties"] = _nullable(_partial(schema["additionalProperties"], models))
    return partial


def _nullable(schema: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "null"}]}


def schema_text() -> str:
    return json.dumps(editor_schema(), indent=1) + "\n"
