"""The JSON schema of the language, for editors."""

import json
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


def schema_text() -> str:
    return json.dumps(json_schema(), indent=1) + "\n"
