"""`rewards`, `costs`, `terminations` and `clip`. Each kind's model is made from its row in `_link/terms.py`."""

import dataclasses
import functools
import math
import operator
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, create_model

from scenecc._diagnostics import AlreadyReportedError, KeyPath, PlacedFaultError, quoted, suggest
from scenecc._ir import terms
from scenecc._ir.program import Sensor
from scenecc._ir.signals import CommandGenerator
from scenecc._ir.values import Ref
from scenecc._lang.cost import MeasureFrom
from scenecc._lang.fields import NUMBER, Flag, Name, Names, NonNegative, Number, Positive, listed, number, vector, words
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.parsing import is_list
from scenecc._link.terms import CONDITIONS, REQUIRED, REWARDS, TermKind, kind_of

T = TypeVar("T", bound=terms.Term)
_Axes = Literal["x", "y", "z", "xy", "xz", "yz", "xyz"]
_Angle = Annotated[float, number(0, 180)]
_Bounds = Annotated[tuple[float, float], vector(NUMBER, 2)]

_TARGETS: dict[str, tuple[Any, str]] = {
    "frame": (Name, "A robot, a body or a site."),
    "parts": (Names, "Entities, bodies, geoms or sites."),
    "joints": (Names, "Robots or joints."),
}
_KEYS: dict[str, tuple[Any, str]] = {
    "to": (Names, "Entities, bodies, geoms or sites."),
    "against": (Names, "The entities or bodies whose contacts count. Unset, all do."),
    "over": (Name, "The frame above which heights are measured. Unset, they are above the ground."),
    "command": (Name, "A `command` sensor. Unset, the scene's only one."),
    "clock": (Name, "A `clock` sensor. Unset, the scene's only one."),
    "axes": (Annotated[_Axes, words(_Axes)], "The components that count."),
    "measure_from": (MeasureFrom, "Each target's `origin`, or the `surface` of its colliding geoms, negative inside."),
    "std": (Positive, "The error at which the term has mostly died away. With it, the term is 1 at no error."),
    "height": (NonNegative, "The height that is wanted."),
    "threshold": (NonNegative, "The seconds in the air that earn nothing."),
    "soft_limit": (Annotated[float, number(0, 1)], "The middle share of each joint's range that is free."),
    "phases": (Annotated[tuple[float, ...], listed(number(0, 1))], "For each foot, its lead as a share of the period."),
    "above": (Number, "It holds above this."),
    "below": (Number, "It holds below this."),
    "above_deg": (_Angle, "It holds above this."),
    "below_deg": (_Angle, "It holds below this."),
}
_OTHERS = ("to", "against", "over")
_SENSORS = ("command", "clock")


class _Term(Model):
    kind: str

    def lowered(self, cls: type[T], name: str, at: KeyPath) -> T:
        """With the fields that a key of the same name gives, and the names that it refers to."""
        values = dict(self)
        fields = {field.name: values[field.name] for field in dataclasses.fields(cls) if field.name in values}
        for each, value in values.items():
            if value is not None and each in ("target", *_OTHERS):
                refs = (self.ref(at, each),) if isinstance(value, str) else self.refs(at, each)
                fields["targets" if each == "target" else "others"] = refs
            elif value is not None and each in _SENSORS:
                fields["sensor"] = self.ref(at, each)
        return cls(name=name, at=at, **fields)


class _Condition(_Term):
    def lower(self, name: str, at: KeyPath) -> terms.Condition:
        condition = self.lowered(terms.Condition, name, at)
        upper, lower = (each for each in type(self).model_fields if each.startswith(("above", "below")))
        above, below = getattr(self, upper), getattr(self, lower)
        if above is None and below is None and not kind_of(condition).contacts:
            raise PlacedFaultError(at, "missing-key", f"`{self.kind}` needs a bound", f"add `{upper}` or `{lower}`")
        if above is not None and below is not None and above <= below:
            message = f"everything is above {above:g} or below {below:g}, so this always holds"
            remedy = "swap them; for what lies between, list two conditions under `when`"
            raise PlacedFaultError((*at, upper), "out-of-range", message, remedy)
        if upper.endswith("_deg"):
            above, below = (None if bound is None else math.radians(bound) for bound in (above, below))
        return dataclasses.replace(condition, above=above, below=below)


class _Termination(_Condition):
    truncates: Flag = key("Whether the episode ends as `truncated`, as it does when out of time.", False)


class _CostTerm(_Condition):
    weight: Number = key("The cost of a step in which it holds.", 1)


class Clip(Model):
    """Bounds a step's totals, after everything that adds to them. The metrics of the terms stay as they are."""

    reward: _Bounds | None = key("The least and the greatest reward.", None)
    cost: _Bounds | None = key("The least and the greatest cost. With [0, 1], several costs of 1 count once.", None)

    def lower(self, at: KeyPath) -> "Clip":
        for name, bounds in self:
            _check_bounds(bounds, (*at, name))
        return self


def _check_bounds(bounds: tuple[float, float] | None, at: KeyPath) -> None:
    if bounds and bounds[0] >= bounds[1]:
        raise PlacedFaultError(at, "out-of-range", "the low end is not below the high end", "swap them")


def _kinds(table: Mapping[str, TermKind], base: type[_Term], suffix: str) -> Any:
    """The union of a model for each row."""
    models = []
    for kind, row in table.items():
        fields: dict[str, Any] = {"kind": (Literal[kind], REQUIRED)}
        if row.target:
            annotation, description = _TARGETS[row.target]
            fields["target"] = annotation, key(description)
        for name, default in row.keys.items():
            annotation, description = _KEYS[name]
            fields[name] = (annotation | None if default is None else annotation), key(description, default)
        title = kind.title().replace("_", "") + suffix
        models.append(create_model(title, __base__=base, __doc__=row.description, **fields))
    return functools.reduce(operator.or_, models)


ConditionKinds = _kinds(CONDITIONS, _Condition, "Condition")
TerminationKinds = _kinds(CONDITIONS, _Termination, "Termination")
CostTermKinds = _kinds(CONDITIONS, _CostTerm, "Cost")
CostTerm: Any = Annotated[CostTermKinds, *by_kind(CostTermKinds)]
Condition: Any = Annotated[ConditionKinds, *by_kind(ConditionKinds)]
Termination: Any = Annotated[TerminationKinds, *by_kind(TerminationKinds)]
_Conditions: Any = Annotated[
    list[Condition],
    BeforeValidator(lambda data: data if is_list(data) else [data], json_schema_input_type=Condition | list[Condition]),
]


class _Reward(_Term):
    weight: Number = key("Multiplies the term. It is negative for a penalty.")
    when: _Conditions | None = key("The term is 0 unless these conditions all hold.", None)
    clip: _Bounds | None = key("Bounds the term, before its weight.", None)

    def lower(self, name: str, at: KeyPath) -> terms.Reward:
        reward = self.lowered(terms.Reward, name, at)
        _check_bounds(reward.clip, (*at, "clip"))
        if kind_of(reward).swings and dict(self).get("height") == 0:
            message = "the peak is divided by `height`, which is 0"
            raise PlacedFaultError((*at, "height"), "out-of-range", message, "use a value greater than 0")
        when = self.when or []
        places = [(*at, "when")] if len(when) == 1 else [(*at, "when", place) for place in range(len(when))]
        conditions = (condition.lower(name, place) for condition, place in zip(when, places, strict=True))
        return dataclasses.replace(reward, when=tuple(conditions))


RewardKinds = _kinds(REWARDS, _Reward, "Reward")
Reward: Any = Annotated[RewardKinds, *by_kind(RewardKinds)]


def with_sensors(term: T, sensors: Mapping[str, Sensor | None]) -> T:
    """Names the command or clock of a term and of its conditions. None stands for a sensor that had a mistake."""
    if isinstance(term, terms.Reward):
        term = dataclasses.replace(term, when=tuple(with_sensors(each, sensors) for each in term.when))
    row = kind_of(term)
    kind = next((name for name in _SENSORS if name in row.keys), None)
    if kind is None:
        return term
    ref = _sensor(term, kind, sensors)
    sensor = sensors[ref.name]
    if sensor and isinstance(sensor.probe, CommandGenerator) and sensor.probe.size < row.command_size:
        message = f"`{term.kind}` needs {row.command_size} numbers, and `{ref.name}` has {sensor.probe.size}"
        raise PlacedFaultError(ref.at, "wrong-length", message, "write the command as [forward, left, yaw rate]")
    return dataclasses.replace(term, sensor=ref)


def _sensor(term: terms.Term, kind: str, sensors: Mapping[str, Sensor | None]) -> Ref:
    names = [name for name, sensor in sensors.items() if sensor and sensor.kind == kind]
    broken = [name for name, sensor in sensors.items() if sensor is None]
    missing = f"add a sensor with `kind: {kind}`"
    if term.sensor:
        if term.sensor.name not in (*names, *broken):
            remedy = suggest(term.sensor.name, names) if names else missing
            raise PlacedFaultError(term.sensor.at, "unknown-sensor", f"there is no {kind} `{term.sensor.name}`", remedy)
        return term.sensor
    if len(names) > 1:
        message = f"the scene has several {kind}s: {quoted(names)}"
        raise PlacedFaultError(term.at, "missing-key", message, f"add `{kind}: {names[0]}`")
    if not names and broken:
        raise AlreadyReportedError
    if not names:
        raise PlacedFaultError(term.at, "unknown-sensor", f"`{term.name}` needs a {kind}, and there is none", missing)
    return Ref(names[0], term.at)
