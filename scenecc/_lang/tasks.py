"""`task`: the built-in rewards."""

import dataclasses
from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import program
from scenecc._lang.fields import Name, Names, Number, Point, Positive, number, words
from scenecc._lang.model import Model, by_kind, key

_Outcome = Literal["terminate", "respawn", "continue"]
_Distance = Literal["euclidean", "geodesic"]


class _Task(Model):
    kind: str
    frame: Name = key("The frame that does the work: a robot, a hand or a tool.")
    point: Point = key("The point of that frame from which distances are measured.", [0, 0, 0])
    target: Name = key("The goal.")
    on_success: Annotated[_Outcome, words(_Outcome)] = key(
        "Whether success ends the episode, resamples the target from its `place`, or changes nothing.", "terminate"
    )
    bonus: Number = key("The reward for a step that succeeds.", 1)

    def lower(self, at: KeyPath) -> program.Task:
        return program.Task(
            kind=self.kind,
            frame=self.ref(at, "frame"),
            target=self.ref(at, "target"),
            at=at,
            point=self.point,
            on_success=self.on_success,
            bonus=self.bonus,
        )


class _Arrival(_Task):
    within: Positive | None = key("The distance that counts as arrived. Unset, the target's radius.", None)

    def lower(self, at: KeyPath) -> program.Task:
        return dataclasses.replace(super().lower(at), within=self.within)


class Reach(_Arrival):
    """Rewards each meter by which the frame nears the target, plus the bonus."""

    kind: Literal["reach"]
    distance: Annotated[_Distance, words(_Distance)] = key(
        "Measures in a straight line, or along a room's free floor, which also reports `spl`.", "euclidean"
    )

    def lower(self, at: KeyPath) -> program.Task:
        return dataclasses.replace(super().lower(at), distance=self.distance)


class Push(_Arrival):
    """Rewards each meter by which the frame nears the object and the object nears the target, plus the bonus."""

    kind: Literal["push"]
    object: Name = key("The object to bring to the target.")

    def lower(self, at: KeyPath) -> program.Task:
        return dataclasses.replace(super().lower(at), object=self.ref(at, "object"))


class Press(_Task):
    """Rewards each meter by which the frame nears the target, plus the bonus for touching the button that it marks."""

    kind: Literal["press"]
    frame: Name = key("The robot, or the body, that presses with any of its geoms.")
    target: Name = key("A placed `goal`. Each reset and each respawn puts it on any button, perhaps the same again.")
    buttons: Name = key("A solid object with `fixed: true`, whose instances are the buttons.")
    wrong_cost: Number = key("The cost of a step in which the frame touches another button.", 0)
    cooldown: Annotated[int, number(0, whole=True)] = key(
        "The steps after a success in which other buttons cost nothing, so that the frame can leave.", 0
    )
    blinds: Names | None = key("The `proximity` sensors that read 0 during the cooldown.", None)

    def lower(self, at: KeyPath) -> program.Task:
        if self.blinds and not self.cooldown:
            raise PlacedFaultError((*at, "blinds"), "unused-key", "there is no cooldown", "add `cooldown`")
        if self.cooldown and not (self.blinds or self.written("wrong_cost")):
            remedy = "add `wrong_cost` or `blinds`"
            raise PlacedFaultError((*at, "cooldown"), "unused-key", "nothing depends on the cooldown", remedy)
        blinds = self.refs(at, "blinds") if self.blinds else ()
        buttons = program.Buttons(self.ref(at, "buttons"), self.cooldown, self.wrong_cost, blinds)
        return dataclasses.replace(super().lower(at), buttons=buttons)


class _Carry(_Arrival):
    object: Name = key("The object to carry to the target.")
    fingers: Names = key("The bodies that must all press on the object for it to be grasped.")
    bonus: Number = key("The reward for a step that succeeds.", 5)

    def lower(self, at: KeyPath) -> program.Task:
        return dataclasses.replace(super().lower(at), object=self.ref(at, "object"), fingers=self.refs(at, "fingers"))


class Pick(_Carry):
    """Rewards reaching, grasping, carrying and holding still. Success, with the arm still, pays the bonus instead."""

    kind: Literal["pick"]


class PickAndPlace(_Carry):
    """Rewards reaching, grasping, carrying and letting go. It succeeds once the object rests in or on the target."""

    kind: Literal["place"]
    target: Name = key("A bin, another object to stack on, or any other solid; or a goal to set the object down in.")
    within: Positive | None = key(
        "How far to the side of the target's frame the object may rest. Unset, anywhere on a solid, or within a "
        "goal's radius.",
        None,
    )

    def lower(self, at: KeyPath) -> program.Task:
        if self.on_success == "respawn":
            message = "the target cannot respawn from under the object that rests on it"
            raise PlacedFaultError((*at, "on_success"), "unknown-value", message, "use `terminate` or `continue`")
        return super().lower(at)


class Wipe(_Arrival):
    """Instances of the target vanish when the frame comes within reach. Rewards the share wiped, and getting closer."""

    kind: Literal["wipe"]
    target: Name = key("The placed, counted entity to wipe away.")
    within: Positive = key("How far the tool reaches, in the target's plane.")

    def lower(self, at: KeyPath) -> program.Task:
        if self.on_success == "respawn":
            message = "what is wiped stays away until the next episode"
            raise PlacedFaultError((*at, "on_success"), "unknown-value", message, "use `terminate` or `continue`")
        return super().lower(at)


TaskKinds = Reach | Push | Press | Pick | PickAndPlace | Wipe
Task = Annotated[TaskKinds, *by_kind(TaskKinds)]
