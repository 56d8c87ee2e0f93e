"""The top level of a scene file: its version and its sections."""

from typing import Annotated, Any, Literal

from scenecc._diagnostics import Report, SceneError, nearest, suggest
from scenecc._ir.program import Segments
from scenecc._lang.actions import Action
from scenecc._lang.entities import Entity
from scenecc._lang.events import Event
from scenecc._lang.fields import PATH, Name, listed, number, words
from scenecc._lang.model import Model, key
from scenecc._lang.observations import Channels
from scenecc._lang.own_model import ModelSource
from scenecc._lang.parsing import MistakeError, shown
from scenecc._lang.physics import Episode, Physics
from scenecc._lang.python_task import PythonTask
from scenecc._lang.sensors import Sensor
from scenecc._lang.tasks import Task
from scenecc._lang.terms import Clip, CostTerm, Reward, Termination

VERSION = 1
SegmentsKey = Annotated[Segments, words(Segments)]


class Document(Model):
    """A scenecc scene: SI units, z up, full extents. Paths are relative to the file that holds them."""

    scenecc: Literal[1] = key("The version of the language.")
    extends: Annotated[tuple[str, ...], listed(PATH, least=0)] | None = key(
        "The scene that this one changes: a file, `builtin:NAME` for a shipped one, or a list of them "
        "in which later ones win.",
        None,
    )
    model: ModelSource | None = key(
        "An MJCF file that is the world, as its author wrote it: its names have no prefix, and its options, lights "
        "and sky are kept. In Python it may also be an `MjSpec` or an `MjModel`.",
        None,
    )
    physics: Physics = key("Time steps and the solver.", {})
    episode: Episode = key("The length of episodes.", {})
    entities: dict[str, Entity] = key("Robots, objects, backgrounds and the rest of the world, by name.", {})
    sensors: dict[str, Sensor] = key("The sensors, by name.", {})
    segments: SegmentsKey = key("What `segmentation` tells apart.", "body")
    observations: dict[str, Channels] | None = key(
        "Names for channels, such as `wrist.depth`; a list is flattened and joined. Unset, each sensor's first "
        "channel is observed under the sensor's name.",
        None,
    )
    actions: Action | list[Action] | None = key(
        "One group of actions, or a list of them in order. Unset, every actuator is mapped onto its range.", None
    )
    task: Task | None = key("The reward, and what success is.", None)
    python_task: Name | PythonTask | None = key(
        "A Python task that comes with scenecc, by name. A factory's `task=` wins over it.", None
    )
    rewards: dict[str, Reward] = key("Terms that add to the task's reward, by name.", {})
    costs: dict[str, CostTerm] = key("Conditions that add their `weight`, 1 if unset, to a step's cost, by name.", {})
    clip: Clip = key("Bounds on a step's whole reward and cost.", {})
    terminations: dict[str, Termination] = key("Conditions that end an episode, by name.", {})
    events: dict[str, Event] = key("What happens in the course of an episode, by name.", {})


def check_top_level(data: Any, report: Report) -> dict[str, Any]:
    """Returns the sections. Raises SceneError if `data` is no scene of this version."""
    if not isinstance(data, dict):
        message = f"a scene is a mapping, and this file holds {shown(data)}"
        report.error((), "wrong-type", message, "start with `scenecc: 1`, or run `scenecc new tabletop` for an example")
        raise SceneError(report.diagnostics)
    if "scenecc" in data:
        check_version(data["scenecc"], report)
    sections = dict(data)
    for name in data.keys() - Document.model_fields.keys():
        remedy = suggest(name, Document.model_fields)
        if isinstance(data[name], dict) and "kind" in data[name] and not nearest(name, ["task", "actions"]):
            remedy = "indent it under `entities` or `sensors`"
        report.error((name,), "unknown-key", f"unknown key `{name}`", remedy, on_key=True)
        meant = nearest(name, Document.model_fields)
        if meant and meant not in data:
            sections[meant] = data[name]  # so that what refers to its contents is no further mistake
    if "scenecc" not in sections:
        report.error((), "missing-key", "the file does not give its version", f"add `scenecc: {VERSION}` at the top")
    return sections


def check_version(version: Any, report: Report) -> None:
    try:
        number(VERSION, VERSION).parse(version)
    except MistakeError:
        message = f"the file's version is {shown(version)}, and this release reads version {VERSION}"
        report.error(("scenecc",), "unknown-version", message, f"upgrade scenecc, or write `scenecc: {VERSION}`")
        raise SceneError(report.diagnostics) from None
