"""Sensors that read what a policy did and what it is asked to do, and nothing of the world."""

import dataclasses
from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath
from scenecc._ir import terms
from scenecc._ir.program import Probe
from scenecc._ir.signals import CommandGenerator
from scenecc._ir.values import Value
from scenecc._lang.fields import POSITIVE, Positive, number
from scenecc._lang.model import key
from scenecc._lang.randomness import RandomNumbers, random_number
from scenecc._lang.sensors.base import BaseSensor


class LastAction(BaseSensor):
    """The last action, clipped to [-1, 1] and before any `scale`. It is 0 after a reset."""

    kind: Literal["action"]

    def probe(self, at: KeyPath) -> Probe:
        return Probe("action")


class Clock(BaseSensor):
    """The sine and cosine of 2π t / period, by which a policy can keep a gait's time. t starts with the episode."""

    kind: Literal["clock"]
    period: Positive = key("The seconds in one cycle.")

    def probe(self, at: KeyPath) -> terms.Clock:
        return terms.Clock(self.period)


class Command(BaseSensor):
    """Numbers that tell a policy what to do, such as a velocity to walk at."""

    kind: Literal["command"]
    numbers: RandomNumbers = key("A number, or a list of any length.", alias="value")
    every: Annotated[Value, random_number(POSITIVE)] | None = key(
        "Seconds until it is drawn again. Unset, it lasts for the episode.", None
    )
    zero_chance: Annotated[float, number(0, 1)] = key("The chance that a draw gives all zeros, as for standing.", 0)

    def probe(self, at: KeyPath) -> CommandGenerator:
        value = dataclasses.replace(self.numbers, at=(*at, "value"))
        return CommandGenerator(value, self.maybe_value(at, "every"), self.zero_chance)
