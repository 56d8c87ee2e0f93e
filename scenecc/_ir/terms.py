"""The terms of `rewards`, `costs`, `terminations` and `events`."""

from dataclasses import dataclass

from scenecc._diagnostics import KeyPath
from scenecc._ir.values import Ref, Value


@dataclass(frozen=True)
class Part:
    """One of the things that a term's names stand for, such as a foot."""

    frame: Ref
    """A body or a site."""
    solid: Ref
    """The body or entity whose contacts are the part's."""
    geom: Ref | None = None
    """Set if the part is this geom of that body alone."""


@dataclass(frozen=True)
class Term:
    """What rewards and conditions share. The kind's row in `_link/terms.py` says which fields it reads."""

    name: str
    kind: str
    at: KeyPath
    targets: tuple[Ref, ...] = ()
    others: tuple[Ref, ...] = ()
    """What the targets are measured against."""
    sensor: Ref | None = None
    """A command or a clock."""
    axes: str = "xyz"
    parts: tuple[Part, ...] = ()
    """What `targets` stand for. The build stage settles them."""
    measure_from: str = "origin"


@dataclass(frozen=True)
class Condition(Term):
    above: float | None = None
    below: float | None = None
    truncates: bool = False
    weight: float = 1.0
    """Under `costs`, what a step in which it holds costs."""


@dataclass(frozen=True)
class Reward(Term):
    weight: float = 1.0
    when: tuple[Condition, ...] = ()
    clip: tuple[float, float] | None = None
    std: float | None = None
    height: float = 0.0
    threshold: float = 0.0
    soft_limit: float = 1.0
    phases: tuple[float, ...] = ()
    address: int | None = None
    """Where `userdata` keeps a block for each foot's swing, if the kind follows them."""


@dataclass(frozen=True)
class Push:
    """Vectors are in the world's axes, and times in seconds."""

    name: str
    at: KeyPath
    targets: tuple[Ref, ...]
    every: Value | None = None
    velocity: Value | None = None
    angular_velocity: Value | None = None
    force: Value | None = None
    torque: Value | None = None
    duration: Value | None = None
    """Set if, and only if, there is a force or a torque."""
    bodies: tuple[str, ...] = ()
    address: int | None = None
    """Where `userdata` keeps a block for each of `bodies`. The build stage settles both."""


@dataclass(frozen=True)
class Clock:
    """The sensor that keeps a gait's time."""

    period: float

    @property
    def kind(self) -> str:
        return "clock"

    @property
    def targets(self) -> tuple[Ref, ...]:
        return ()
