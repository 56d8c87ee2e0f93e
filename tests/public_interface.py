"""Describes what users can call, as JSON: python tests/public_interface.py tests/samples/interface_VERSION.json

Objects are reached as users reach them, so the names and homes of their classes are free to change.
"""

import enum
import inspect
import json
import sys
import tempfile
import typing
from pathlib import Path

import scenecc  # isort: skip  (before JAX starts)
import gymnasium
import jax
import typer.main

from scenecc._cli import app

SCENE = {
    "scenecc": 1,
    "entities": {"robot": {"kind": "robot", "file": "builtin:point"}},
    "sensors": {"where": {"kind": "pose", "target": "robot"}},
}
SPECIAL_METHODS = ("__call__", "__enter__", "__exit__")
CONSTRUCTED_BY_USERS = ("ArraySpec", "Diagnostic", "SceneError", "State", "TaskResult")


class ContextKeeper:
    """A task that keeps the context which it is given."""

    def reset(self, context):
        self.context = context
        return scenecc.TaskResult()

    def step(self, context, memory):
        return scenecc.TaskResult()


def public_objects(folder):
    """One of everything that the public functions return. States are traced for their shapes, and never computed."""
    scene = scenecc.build(SCENE)
    task = ContextKeeper()
    env = scene.env(task=task, physics="mujoco")
    playground = scene.playground_env(physics="mujoco")
    state = jax.eval_shape(env.reset, jax.random.key(0))
    playground_state = jax.eval_shape(playground.reset, jax.random.key(0))
    diagnostics = scenecc.validate({"scenecc": 1, "entities": 0})
    return {
        "ArraySpec": scene.action_spec,
        "Context": task.context,
        "Diagnostic": diagnostics[0],
        "Scene": scene,
        "SceneError": scenecc.SceneError(diagnostics),
        "State": state,
        "State.data": state.data,
        "Task": scenecc.Task,
        "TaskResult": scenecc.TaskResult(),
        "env": env,
        "gym_env": scene.gym_env(physics="mujoco"),
        "gym_vector_env": scene.gym_vector_env(2, physics="mujoco"),
        "observer": scene.observer(physics="mujoco"),
        "playground_env": playground,
        "playground_state": playground_state,
        "playground_training": playground.wrap_for_brax_training(playground, 10),
        "recorder": scene.recorder(folder / "unwritten.npz"),
        "vector_env": scene.vector_env(2, physics="mujoco"),
    }


def arguments(function):
    """Each public argument's kind, with its position and its default if it has them."""
    described = {}
    for position, argument in enumerate(inspect.signature(function).parameters.values()):
        if argument.name.startswith("_"):
            continue
        entry = described[argument.name] = {"kind": argument.kind.name.lower()}
        if argument.kind in (argument.POSITIONAL_ONLY, argument.POSITIONAL_OR_KEYWORD):
            entry["position"] = position
        if argument.default is not argument.empty:
            entry["default"] = repr(argument.default)
    return described


def members(instance):
    """Attributes and methods, without those that only another library's base class gives."""
    owner = instance if inspect.isclass(instance) else type(instance)
    names = set(getattr(instance, "__dict__", ()))
    for base in owner.__mro__:
        if base.__module__.startswith("scenecc."):
            names.update(vars(base))
    described = {}
    for name in sorted(names):
        if name.startswith("_") and name not in SPECIAL_METHODS:
            continue
        # A static look-up, since some properties are costly.
        member = inspect.getattr_static(instance, name)
        if not callable(member):
            described[name] = {"kind": "attribute"}
        elif name == "__exit__":  # only `with` calls it
            described[name] = {"kind": "function"}
        else:
            described[name] = {"kind": "function", "arguments": arguments(getattr(instance, name))}
    return described


def python_interface():
    described = {}
    for name in scenecc.__all__:
        member = getattr(scenecc, name)
        entry = described[f"scenecc.{name}"] = {"kind": "class" if inspect.isclass(member) else "function"}
        if inspect.isfunction(member) or name in CONSTRUCTED_BY_USERS:
            entry["arguments"] = arguments(member)
    with tempfile.TemporaryDirectory() as folder, scenecc.build(SCENE).viewer() as viewer:
        for owner, instance in (public_objects(Path(folder)) | {"viewer": viewer}).items():
            described |= {f"{owner}.{name}": entry for name, entry in members(instance).items()}
    return described


def choices(annotation):
    """The values of an enumeration, which may be optional. Typer's own record of them differs between its releases."""
    kinds = (annotation, *typing.get_args(annotation))
    return [member.value for kind in kinds if isinstance(kind, enum.EnumType) for member in kind]


def command_arguments(command):
    """Options by each of their spellings, and positional arguments by their position, since users type no name."""
    described = {}
    annotations = typing.get_type_hints(command.callback)
    positional = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for parameter in command.params:
        entry = {"kind": "flag" if getattr(parameter, "is_flag", False) else "value"}
        if parameter.multiple or parameter.nargs == -1:
            entry["repeats"] = True
        if not parameter.required:
            entry["default"] = str(parameter.default)
        if allowed := choices(annotations.get(parameter.name)):
            entry["choices"] = allowed
        if parameter in positional:
            described[f"argument {positional.index(parameter) + 1}"] = entry
        else:
            described |= dict.fromkeys(parameter.opts + parameter.secondary_opts, entry)
    return described


def command_line_interface():
    root = typer.main.get_command(app)
    commands = {"scenecc": root} | {f"scenecc {name}": command for name, command in root.commands.items()}
    return {name: {"kind": "command", "arguments": command_arguments(command)} for name, command in commands.items()}


def gymnasium_interface():
    return {
        name: {"kind": "environment", "scene": spec.kwargs["scene"], "vector": spec.vector_entry_point is not None}
        for name, spec in gymnasium.registry.items()
        if spec.namespace == "scenecc"
    }


PARTS = {"python": python_interface, "command line": command_line_interface, "gymnasium": gymnasium_interface}

if __name__ == "__main__":
    interface = {part: describe() for part, describe in PARTS.items()}
    with Path(sys.argv[1]).open("x", encoding="utf-8") as file:  # a released record is never replaced
        print(json.dumps(interface, indent=1, sort_keys=True), file=file)
