"""The JSON schema of the language, for editors."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from scenecc._lang.document import VERSION, Document


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def tagged_union_schema(self, schema: Any) -> Any:
        """`discriminator` is OpenAPI's, and strict validators refuse it."""
        return {name: value for name, value in super().tagged_union_schema(schema).items() if name != "discriminator"}


def json_schema() -> dict[str, Any]:
    schema = Document.model_json_schema(schema_generator=_Generator)
    return {"$schema": _Generator.schema_dialect, **schema, "title": f"scenecc scene, version {VERSION}"}


def schema_text() -> str:
    return json.dumps(json_schema(), indent=1) + "\n"
