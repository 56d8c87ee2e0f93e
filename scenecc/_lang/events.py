"""`events`: what happens to the world in the course of an episode."""

from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import terms
from scenecc._ir.values import Value
from scenecc._lang.fields import POSITIVE, Names
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.randomness import RandomPoint, random_number

_Seconds = Annotated[Value, random_number(POSITIVE)]
_EFFECTS = ("velocity", "angular_velocity", "force", "torque")


class PushEvent(Model):
    """Kicks a body, or presses on it for a while. Vectors are in the world's axes, and are drawn for each push."""

    kind: Literal["push"]
    target: Names = key("Robots, objects or bodies. Each is pushed at times of its own.")
    every: _Seconds | None = key("Seconds until the next push. Unset, there is one, in the first step.", None)
    velocity: RandomPoint | None = key("Is added to that of a free body.", None)
    angular_velocity: RandomPoint | None = key("Is added to that of a free body.", None)
    force: RandomPoint | None = key("Acts at the body's center of mass.", None)
    torque: RandomPoint | None = key("Acts on the body.", None)
    duration: _Seconds | None = key("Seconds for which the force and the torque act.", None)

    def lower(self, name: str, at: KeyPath) -> terms.Push:
        if not self.written(*_EFFECTS):
            raise PlacedFaultError(at, "missing-key", f"`{name}` does nothing", "add `velocity`, or `force`")
        lasting = self.written("force", "torque")
        if lasting and self.duration is None:
            message = f"nothing says for how long the {lasting[0]} acts"
            raise PlacedFaultError((*at, lasting[0]), "missing-key", message, "add `duration`, in seconds")
        if self.duration is not None and not lasting:
            message = "a change of velocity takes no time"
            raise PlacedFaultError((*at, "duration"), "unused-key", message, "remove `duration`, or add a `force`")
        every, duration, *effects = (self.maybe_value(at, each) for each in ("every", "duration", *_EFFECTS))
        velocity, angular_velocity, force, torque = effects
        return terms.Push(name, at, self.refs(at, "target"), every, velocity, angular_velocity, force, torque, duration)


Event = Annotated[PushEvent, *by_kind(PushEvent)]
