"""Prepares a user's spec for entities, so that neither changes what the other means."""

from collections.abc import Iterable

import mujoco

from scenecc._build.robots.compiler_settings import apply_compiler_settings
from scenecc._diagnostics import Report
from scenecc._ir.world import EntitySpec
from scenecc._link.elements import element_ids, name_unnamed
from scenecc._link.names import entity_of

_DEFAULTED = ("geom", "joint", "site", "camera", "light", "mesh", "material", "pair", "texture")
_NOT_SETTINGS = ("name", "classname", "info", "plugin", "compiler", "frame")
_NAMED = {"body": "bodies", "site": "sites", "joint": "joints", "geom": "geoms", "actuator": "actuators"}


def prepare_for_entities(spec: mujoco.MjSpec) -> None:
    """`spec` has been compiled. Its elements hold what their defaults gave them, so those can be cleared."""
    for noun, plural in _NAMED.items():
        name_unnamed(sorted(getattr(spec, plural), key=lambda element: element.id), noun)
    spec.compiler.fusestatic = False
    spec.compiler.discardvisual = False
    apply_compiler_settings(spec, spec.compile())
    blank = mujoco.MjSpec()
    for noun in _DEFAULTED:
        _copy_settings(source=getattr(blank.default, noun), target=getattr(spec.default, noun))


def _copy_settings(*, source: object, target: object) -> None:
    for name, attribute in vars(type(source)).items():
        if isinstance(attribute, property) and attribute.fset and name not in _NOT_SETTINGS:
            setattr(target, name, getattr(source, name))


def clashing_entities(model: mujoco.MjModel, entities: Iterable[EntitySpec], report: Report) -> set[str]:
    """Reports the entities whose names, or whose parts' names, the model already uses."""
    used = {entity_of(name): f"{noun} `{name}`" for noun in reversed(_NAMED) for name in element_ids(model, noun)}
    clashing = [entity for entity in entities if entity.name in used]
    for entity in clashing:
        message = f"the model already has the {used[entity.name]}"
        report.error(entity.at, "duplicate-name", message, "give the entity another name", on_key=True)
    return {entity.name for entity in clashing}
