"""Writes what is generated from the language's models: the JSON schema and the language reference."""

import json
from pathlib import Path
from typing import Any, get_args

from scenecc._lang.actions import ActionKinds
from scenecc._lang.entities import EntityKinds
from scenecc._lang.motion import MotionKinds
from scenecc._lang.schema import json_schema, schema_text
from scenecc._lang.sensors import SensorKinds
from scenecc._lang.sensors.depth_models import DepthModelKinds
from scenecc._lang.sensors.lens import DistortionKinds
from scenecc._lang.sensors.rays import PatternKinds
from scenecc._lang.shapes import ShapeKinds
from scenecc._lang.tasks import TaskKinds
from scenecc._lang.terms import ConditionKinds, CostTermKinds, RewardKinds, TerminationKinds
from scenecc._lang.textures import TextureKinds

Schema = dict[str, Any]
"""The JSON schema of one model."""

ROOT = Path(__file__).parents[1]
MARKER = "<!-- tools/generate.py writes everything below this line. -->"


def names_of(union: Any) -> list[str]:
    return [model.__name__ for model in get_args(union)]


# A model that is not listed follows the first one that refers to it.
SECTIONS = {
    "The file": ["Document"],
    "Entities": names_of(EntityKinds),
    "Shapes": [*names_of(ShapeKinds), "Shapes"],
    "Textures": [*names_of(TextureKinds), "TextureChoice"],
    "Placement, motion and cost": ["Place", *names_of(MotionKinds), "Cost"],
    "Sensors": [*names_of(SensorKinds), "NoiseTerms"],
    "Lens distortion": names_of(DistortionKinds),
    "Depth models": names_of(DepthModelKinds),
    "Patterns of rays": names_of(PatternKinds),
    "Actions": names_of(ActionKinds),
    "Tasks": names_of(TaskKinds),
    "Rewards": names_of(RewardKinds),
    "Conditions": names_of(ConditionKinds),
    "Events": ["PushEvent"],
}
# A title is otherwise the model's kinds, or else its name.
TITLES = {
    "Document": "Top level",
    "Cost": "`cost`",
    "PythonTask": "`python_task`",
    "Rooms": "`file: {choice: ...}`",
    "Room": "A choice",
    "TextureChoice": "`texture: {choice: ...}`",
    "Shapes": "`shape: {choice: ...}`",
    "NoiseTerms": "A channel's `noise`",
    "Transformed": "A channel in `observations`",
    "Servos": "`position_actuators`",
}
# Keys that many kinds share are described once, as this model has them.
MODEL_WITH_SHARED_KEYS = "Pose"
SHARED_KEYS = {
    "a pose": ["parent", "pos", "quat", "euler_deg"],
    "aiming": ["look_at", "up", "axes"],
    "noise and history": ["noise", "delay", "stack"],
    "a part": ["pos", "quat", "euler_deg", "color"],
    "a reward": ["weight", "when", "clip"],
}
OTHER_MODELS_WITH_SHARED_KEYS = {"a part": "Sphere", "a reward": "AliveReward"}


def model_sharing(group: str, models: dict[str, Schema]) -> Schema:
    return models[OTHER_MODELS_WITH_SHARED_KEYS.get(group, MODEL_WITH_SHARED_KEYS)]


def definitions_used(node: Any) -> list[str]:
    """The names of the definitions that a part of the schema refers to, in order."""
    if isinstance(node, list):
        return [name for item in node for name in definitions_used(item)]
    if not isinstance(node, dict):
        return []
    if "$ref" in node:
        return [node["$ref"].removeprefix("#/$defs/")]
    return definitions_used(list(node.values()))


def outline(models: dict[str, Schema]) -> dict[str, list[str]]:
    """The models of each section, with every model in exactly one."""
    placed = {name for names in SECTIONS.values() for name in names}
    placed |= {*names_of(TerminationKinds), *names_of(CostTermKinds)}  # the conditions again, with one more key

    def with_nested(name: str) -> list[str]:
        names = [name]
        for nested in definitions_used(models[name]["properties"]):
            if nested in models and nested not in placed:
                placed.add(nested)
                names += with_nested(nested)
        return names

    return {section: [each for name in names for each in with_nested(name)] for section, names in SECTIONS.items()}


def row(model: Schema, name: str) -> str:
    key = model["properties"][name]
    default = ""
    if name in model.get("required", ()):
        default = "required"
    elif key.get("default") is not None:
        default = "`" + json.dumps(key["default"]).replace('"', "") + "`"
    meaning = key["description"]
    if "enum" in key and "`" not in meaning:
        meaning += f" One of {quoted(key['enum'])}."
    if any(used.startswith("Random") for used in definitions_used(key)):
        meaning += " Can be random."
    return f"| `{name}` | {default} | {meaning} |"


def quoted(words: list[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def table(model: Schema, names: list[str]) -> str:
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *(row(model, name) for name in names)])


def entry(name: str, models: dict[str, Schema]) -> str:
    model = models[name]
    keys = dict(model["properties"])
    if name in TITLES:
        title = TITLES[name]
    elif kind := keys.pop("kind", None):
        title = quoted(kind.get("enum") or [kind["const"]])
    else:
        title = f"`{name.lower()}`"

    groups = [
        group
        for group, names in SHARED_KEYS.items()
        if all(keys.get(key) == model_sharing(group, models)["properties"][key] for key in names)
    ]
    own_keys = [key for key in keys if not any(key in SHARED_KEYS[group] for group in groups)]
    description = model["description"].replace("\n", " ")
    if groups:
        description += f" It has the keys of {', '.join(groups)}."
    paragraphs = [f"### {title}", description]
    if own_keys:
        paragraphs.append(table(model, own_keys))
    return "\n\n".join(paragraphs)


def reference() -> str:
    schema = json_schema()
    models = {name: model for name, model in schema["$defs"].items() if "title" in model} | {"Document": schema}
    paragraphs = ["## Keys that several kinds share"]
    for group, names in SHARED_KEYS.items():
        paragraphs += [f"### {group.capitalize()}", table(model_sharing(group, models), names)]
    for section, names in outline(models).items():
        paragraphs += [f"## {section}", *(entry(name, models) for name in names)]
    introduction = (ROOT / "docs/language.md").read_text(encoding="utf-8").partition(MARKER)[0]
    return introduction + MARKER + "\n\n" + "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    (ROOT / "schemas/scene.v1.json").write_text(schema_text(), encoding="utf-8")
    (ROOT / "docs/language.md").write_text(reference(), encoding="utf-8")
