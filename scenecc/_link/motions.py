"""The kinds of motion."""

from dataclasses import dataclass

from scenecc._link.kinds import KindTable


@dataclass(frozen=True)
class MotionKind:
    follows_path: bool
    """Its position is a function of the time and of where it started. Otherwise it steers from where it is."""


MOTIONS = KindTable(
    "motion",
    {
        "chase": MotionKind(follows_path=False),
        "flee": MotionKind(follows_path=False),
        "orbit": MotionKind(follows_path=True),
        "patrol": MotionKind(follows_path=True),
    },
)
