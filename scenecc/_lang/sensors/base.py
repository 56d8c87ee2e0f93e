"""The keys that sensors share: noise and history, a pose, and what rays can see."""

import dataclasses
from typing import Annotated, Any, ClassVar, Literal, get_args

import numpy as np

from scenecc import _limits
from scenecc import _rotations as rot
from scenecc._diagnostics import KeyPath, PlacedFaultError, suggest
from scenecc._ir import program
from scenecc._ir.depth import PointCloud, Spiral
from scenecc._ir.signals import CommandGenerator
from scenecc._ir.terms import Clock
from scenecc._ir.values import Mount, Ref, Value
from scenecc._lang.fields import NAME, Direction, Names, Positive, listed, number, words
from scenecc._lang.model import Model, key
from scenecc._lang.pose import Aimed
from scenecc._lang.sensors.noise import Delay, Noise, lower_delay, lower_noise
from scenecc._link.sensors import SENSORS

_Axes = Literal["robot", "opengl", "opencv"]
# Each convention's frame from scenecc's (+x ahead, +z up).
_FROM_SCENECC = {
    "robot": rot.IDENTITY,
    "opengl": np.array([0.5, -0.5, 0.5, 0.5]),
    "opencv": np.array([0.5, 0.5, -0.5, 0.5]),
}


class BaseSensor(Model):
    channels: ClassVar[tuple[str, ...]]

    noise: dict[str, Noise] = key(
        "For each channel named, the standard deviation of Gaussian noise in its units (0 to 255 for `rgb`), or "
        "`{std, half_width, bias}`.",
        {},
    )
    delay: Delay = key("Latency: readings arrive this many steps late.", 0)
    stack: Annotated[int, number(1, _limits.HISTORY, whole=True)] | None = key(
        "Stacks this many readings on a new first axis, oldest first.", None
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        if "kind" in cls.model_fields:
            (kind,) = get_args(cls.model_fields["kind"].annotation)
            cls.channels = tuple(SENSORS[kind].channels)

    def probe(
        self, at: KeyPath
    ) -> program.RayCaster | PointCloud | program.Proximity | CommandGenerator | Clock | program.Probe:
        raise NotImplementedError

    def sensor_mount(self, at: KeyPath) -> Mount:
        return Mount(Ref("world"), Value.fixed([0, 0, 0]))

    def lower(self, name: str, at: KeyPath) -> program.Sensor:
        probe = self.probe(at)
        noisy = [channel for channel, row in SENSORS[probe.kind].channels.items() if row.noisy]
        for channel in self.noise.keys() - noisy:
            message = f"`{name}` has no channel `{channel}` that can be noisy"
            raise PlacedFaultError((*at, "noise", channel), "unknown-channel", message, suggest(channel, noisy))
        noise, noise_terms = lower_noise(self.noise, at)
        delay, random_delay = lower_delay(self.delay, at)
        return program.Sensor(
            name,
            at,
            self.sensor_mount(at),
            probe,
            self.channels,
            noise=noise,
            delay=delay,
            stack=self.stack,
            noise_terms=noise_terms,
            random_delay=random_delay,
        )


class PosedSensor(BaseSensor, Aimed):
    up: Direction | None = key("With `look_at`: which way is up. Unset, the parent's +z, or +x along that.", None)
    axes: Annotated[_Axes, words(_Axes)] = key(
        "What the rotation describes: +x ahead and +z up (`robot`), a MuJoCo camera (`opengl`), or a calibration's "
        "camera (`opencv`).",
        "robot",
    )

    def sensor_mount(self, at: KeyPath) -> Mount:
        mount = self.mount(at)
        if self.look_at is not None:
            if self.axes != "robot":
                message = "`axes` says how to read a rotation, and `look_at` gives none"
                raise PlacedFaultError((*at, "axes"), "unused-key", message, "remove `axes`")
            return dataclasses.replace(mount, up=self.up)
        if self.up is not None:
            raise PlacedFaultError((*at, "up"), "unused-key", "`up` acts only with `look_at`", "add it, or remove `up`")
        quat = rot.multiply(np.array(mount.quat), _FROM_SCENECC[self.axes])
        return dataclasses.replace(mount, quat=tuple(quat.tolist()))


class CastingSensor(PosedSensor):
    far: Positive = key("The range, in meters. A miss reads as the ray's far end.", 20)
    sees: Names | None = key("Entities, bodies, patterns or geoms of the `model` to see, leaving out all others.", None)
    ignores: Annotated[tuple[str, ...], listed(NAME, least=0)] | None = key(
        "The same, to see through. Unset, `rays` without `sees` ignore the robot that carries them.", None
    )
    dropout: Annotated[float, number(0, 1)] = key("The chance that a ray reads 0 in `depth` and `distance`.", 0)

    def caster(
        self, at: KeyPath, pattern: program.Camera | program.Fan | Spiral | program.Grid | program.RayList, near: float
    ) -> program.RayCaster:
        if near >= self.far:
            here = (*at, "far" if self.written("far") else "near")
            message = f"`near` ({near:g}) is not less than `far` ({self.far:g})"
            raise PlacedFaultError(here, "out-of-range", message, "raise `far`, or lower `near`")
        sees = None if self.sees is None else self.refs(at, "sees")
        hides_carrier = self.ignores is None and sees is None and not isinstance(pattern, program.Camera)
        ignores = None if hides_carrier else self.refs(at, "ignores")
        return program.RayCaster(pattern, near=near, far=self.far, sees=sees, ignores=ignores, dropout=self.dropout)
