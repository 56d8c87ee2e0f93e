"""Writes what is generated from the language's models: the JSON schema and the language reference."""

import json
from pathlib import Path

from scenecc._lang.schema import json_schema, schema_text

ROOT = Path(__file__).parents[1]
MARKER = "<!-- tools/generate.py writes everything below this line. -->"
SECTIONS = {
    "The file": ["Document", "Physics", "Episode"],
    "Entities": [
        "Floor",
        "Table",
        "Object",
        "Background",
        "Rooms",
        "Room",
        "Robot",
        "Servos",
        "Hazard",
        "Goal",
        "Light",
    ],
    "Shapes": ["Block", "Sphere", "Rod", "Mesh"],
    "Placement, motion and cost": ["Place", "Chase", "Flee", "Orbit", "Patrol", "Cost"],
    "Sensors": ["Camera", "Intrinsics", "Rays", "Joints", "Proximity", "Compass", "Pose", "Imu", "Contact"],
    "Patterns of rays": ["Lidar", "Azimuth", "Elevation", "Grid", "RayList"],
    "Actions": ["Range", "Relative", "EndEffector"],
    "Tasks": ["Reach", "Push", "Pick", "Wipe"],
}
TITLES = {
    "Document": "Top level",
    "Rooms": "`file: {choice: ...}`",
    "Room": "A choice",
    "Servos": "`position_actuators`",
}
# Keys that many kinds share are described once.
GROUPS = {
    "a pose": ("Pose", ["parent", "pos", "quat", "euler_deg"]),
    "aiming": ("Pose", ["look_at", "up", "axes"]),
    "noise and history": ("Pose", ["noise", "delay", "stack"]),
}


def table(model, names):
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for name in names:
        key = model["properties"][name]
        default = "required" if name in model.get("required", ()) else key.get("default")
        default = default if default in ("required", None) else "`" + json.dumps(default).replace('"', "") + "`"
        words = (
            f" One of {', '.join(f'`{word}`' for word in key['enum'])}."
            if "enum" in key and "`" not in key["description"]
            else ""
        )
        random = " Can be random." if "/Random" in json.dumps(key) else ""
        rows.append(f"| `{name}` | {default or ''} | {key['description']}{words}{random} |")
    return "\n".join(rows)


def entry(name, models):
    model = models[name]
    keys, kind = dict(model["properties"]), model["properties"].get("kind", {})
    kinds = [] if name == "Cost" else kind.get("enum") or [kind["const"]] if kind else []
    title = ", ".join(f"`{each}`" for each in kinds) or TITLES.get(name, f"`{name.lower()}`")
    shared = []
    for group, (home, names) in GROUPS.items():
        if all(keys.get(each) == models[home]["properties"][each] for each in names):
            shared.append(group)
            keys = {key: value for key, value in keys.items() if key not in names}
    own = [key for key in keys if not (key == "kind" and kinds)]
    also = f" It has the keys of {', '.join(shared)}." if shared else ""
    return "\n\n".join(
        [f"### {title}", model["description"].replace("\n", " ") + also, *([table(model, own)] if own else [])]
    )


def reference():
    schema = json_schema()
    models = {name: model for name, model in schema["$defs"].items() if "title" in model} | {"Document": schema}
    assert set(models) == {name for names in SECTIONS.values() for name in names}, "list every model in SECTIONS"
    parts = ["## Keys that several kinds share"]
    parts += [f"### {group.capitalize()}\n\n{table(models[home], names)}" for group, (home, names) in GROUPS.items()]
    for section, names in SECTIONS.items():
        parts += [f"## {section}", *(entry(name, models) for name in names)]
    introduction = (ROOT / "docs/language.md").read_text(encoding="utf-8").partition(MARKER)[0]
    return introduction + MARKER + "\n\n" + "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    (ROOT / "schemas/scene.v1.json").write_text(schema_text(), encoding="utf-8")
    (ROOT / "docs/language.md").write_text(reference(), encoding="utf-8")
