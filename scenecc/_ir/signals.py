"""What lies between a true value and an observation: noise, latency and transforms; and the commands to a policy."""

from dataclasses import dataclass
from typing import Literal

from scenecc._diagnostics import KeyPath
from scenecc._ir.values import Ref, Value


@dataclass(frozen=True)
class ChannelNoise:
    """Any noise but a plain Gaussian of a fixed size, which `Sensor.noise` holds."""

    channel: str
    std: Value | None = None
    half_width: Value | None = None
    bias: Value | None = None
    """The build stage gives it a number for each component."""
    address: int | None = None
    """Where `userdata` keeps an episode's offsets, if any term is random."""

    @property
    def random(self) -> bool:
        return any(term is not None and term.random for term in (self.std, self.half_width, self.bias))


@dataclass(frozen=True)
class RandomDelay:
    steps: Value
    address: int | None = None
    """Where `userdata` keeps an episode's offset. The build stage settles it."""


@dataclass(frozen=True)
class CommandGenerator:
    value: Value
    every: Value | None = None
    """In seconds."""
    zero_chance: float = 0.0
    address: int | None = None
    """Of its block in `userdata`. The build stage settles it."""

    @property
    def kind(self) -> str:
        return "command"

    @property
    def targets(self) -> tuple[Ref, ...]:
        return ()

    @property
    def size(self) -> int:
        return len(self.value.nominal)

    @property
    def random(self) -> bool:
        return self.value.random or self.zero_chance > 0


@dataclass(frozen=True)
class Transform:
    """clip(reading * scale + offset). `scale` and `offset` have one number, or one for each along the last axis."""

    at: KeyPath = ()
    scale: tuple[float, ...] | None = None
    offset: tuple[float, ...] | None = None
    clip: tuple[float, float] | None = None
    clean: bool = False
    """The reading is taken without noise and delay."""
    components: tuple[int, ...] | None = None
    encoding: Literal["sin_cos", "rotation_matrix"] | None = None
    """These two act first, in this order, along the last axis."""

    @property
    def changes_values(self) -> bool:
        return bool(self.scale or self.offset or self.clip or self.components or self.encoding)
