"""The kinds of reward and of condition. A row gives a kind its keys, and `_runtime/terms/` has a function of its name.

The language reads these tables, so they import no MuJoCo.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from scenecc._ir.program import Program
from scenecc._ir.terms import Condition, Reward, Term
from scenecc._link.kinds import KindTable

REQUIRED: Any = ...


@dataclass(frozen=True)
class TermKind:
    description: str
    target: Literal["frame", "parts", "joints"] | None = None
    """What its `target` names, if it has one."""
    keys: Mapping[str, Any] = field(default_factory=dict)
    """Its other keys, which `_lang/terms.py` describes, each with its default."""
    contacts: bool = False
    """It needs the contacts of each part."""
    swings: bool = False
    """It needs each part's time in the air and greatest height."""
    last_action: bool = False
    command_size: int = 0
    """The fewest numbers that its command must have."""


_TRACKING = {"command": None, "std": 0.5}
_DISTANCE = {"to": REQUIRED, "axes": "xyz", "measure_from": "origin"}

REWARDS = KindTable(
    "reward",
    {
        "track_linear_velocity": TermKind(
            "exp(-e² / std²), where e is the error in the target's velocity along its own x and y. "
            "The command's first two numbers give that velocity.",
            "frame",
            _TRACKING,
            command_size=2,
        ),
        "track_angular_velocity": TermKind(
            "exp(-e² / std²), where e is the error in the target's rate about its own z. "
            "The command's third number gives that rate.",
            "frame",
            _TRACKING,
            command_size=3,
        ),
        "linear_velocity": TermKind(
            "The squared velocity of each target, in its own axes.", "parts", {"axes": "xyz", "std": None}
        ),
        "angular_velocity": TermKind(
            "The squared angular velocity of each target, in its own axes.", "parts", {"axes": "xyz", "std": None}
        ),
        "orientation": TermKind("The squared sine of each target's tilt from upright.", "parts", {"std": None}),
        "height": TermKind(
            "The squared error in each target's height.", "parts", {"height": REQUIRED, "over": None, "std": None}
        ),
        "distance": TermKind(
            "The least distance d from a target to any of `to`, in its plane for a disc. "
            "With `std`, it is 1 - tanh(d / std).",
            "parts",
            {**_DISTANCE, "std": None},
        ),
        "progress": TermKind(
            "The meters by which the least distance from a target to any of `to` fell in this step.",
            "parts",
            _DISTANCE,
        ),
        "contact": TermKind("The number of targets that touch something.", "parts", {"against": None}, contacts=True),
        "joint_deviation": TermKind(
            "The squared displacement of each joint from the initial pose.", "joints", {"std": None}
        ),
        "joint_limits": TermKind("How far each joint is beyond its soft limits.", "joints", {"soft_limit": 0.95}),
        "joint_velocity": TermKind("The squared velocity of each joint.", "joints"),
        "joint_acceleration": TermKind("The square of each joint's mean acceleration over the step.", "joints"),
        "joint_torque": TermKind("The squared torque of the actuators at each joint.", "joints"),
        "energy": TermKind("The actuators' power at each joint, without its sign.", "joints"),
        "action_magnitude": TermKind("The square of each action."),
        "action_rate": TermKind("The squared change in each action since the last step.", last_action=True),
        "feet_air_time": TermKind(
            "For each foot that lands, the seconds that it was in the air, less `threshold`.",
            "parts",
            {"threshold": 0.1, "against": None},
            contacts=True,
            swings=True,
        ),
        "feet_swing_height": TermKind(
            "For each foot that lands, (peak / height - 1)², where peak is the highest that it rose.",
            "parts",
            {"height": REQUIRED, "against": None},
            contacts=True,
            swings=True,
        ),
        "feet_clearance": TermKind(
            "The error in each foot's height, times its horizontal speed.", "parts", {"height": REQUIRED}
        ),
        "feet_slip": TermKind(
            "The squared horizontal speed of each foot that touches.", "parts", {"against": None}, contacts=True
        ),
        "feet_gait": TermKind(
            "The squared error in each foot's height, from height x max(0, sin 2π(t / period + phase)).",
            "parts",
            {"height": REQUIRED, "phases": REQUIRED, "clock": None, "std": None},
        ),
        "alive": TermKind("1. With `when`, it is a bonus for each step in which those conditions hold."),
        "termination": TermKind("1 in the step in which one of `terminations` terminates the episode."),
    },
)

_BOUNDS = {"above": None, "below": None}

CONDITIONS = KindTable(
    "condition",
    {
        "height": TermKind("Bounds each target's height.", "parts", {"over": None, **_BOUNDS}),
        "tilt": TermKind(
            "Bounds the angle between each target's z and the vertical.",
            "parts",
            {"above_deg": None, "below_deg": None},
        ),
        "distance": TermKind(
            "Bounds the least distance from a target to any of `to`.",
            "parts",
            {**_DISTANCE, **_BOUNDS},
        ),
        "speed": TermKind("Bounds each target's speed along the world's `axes`.", "parts", {"axes": "xyz", **_BOUNDS}),
        "contact": TermKind(
            "Holds if a target touches something. With `above` or `below`, it bounds the net force on each instead.",
            "parts",
            {"against": None, **_BOUNDS},
            contacts=True,
        ),
        "steps": TermKind("Bounds the number of steps that the episode has had, this one included.", keys=_BOUNDS),
        "command": TermKind("Bounds the length of a command.", keys={"command": None, **_BOUNDS}),
    },
)


def kind_of(term: Term) -> TermKind:
    return (REWARDS if isinstance(term, Reward) else CONDITIONS)[term.kind]


def conditions_of(program: Program) -> Iterator[Condition]:
    yield from program.terminations
    yield from program.cost_terms
    for reward in program.rewards:
        yield from reward.when


def terms_of(program: Program) -> list[Term]:
    return [*program.rewards, *conditions_of(program)]
