"""The kinds of motion."""

from dataclasses import dataclass

from scenecc._ir.program import Entity, Placement
from scenecc._link.kinds import KindTable
from scenecc._link.layout import is_flat


@dataclass(frozen=True)
class MotionKind:
    follows_path: bool
    """Its position is a function of the time and of where it started. Otherwise it steers from where it is."""


MOTIONS = KindTable(
    "motion",
    {
        "chase": MotionKind(follows_path=False),
        "flee": MotionKind(follows_path=False),
        "steer": MotionKind(follows_path=False),
        "orbit": MotionKind(follows_path=True),
        "patrol": MotionKind(follows_path=True),
    },
)


def anchor_name(instance: str) -> str:
    """The mocap body that a tethered instance is welded to. No entity's name has a dot, so none owns it."""
    return f"anchor.{instance}"


def keeps_to_plane(entity: Entity, placement: Placement) -> bool:
    """Whether it does as it steers. Discs and what rests on a surface do; a ball, or anything in a volume, does not."""
    floating_ball = bool(entity.radius) and placement.region is None
    return entity.disc or (is_flat(placement) and not floating_ball)
