"""One world at one instant, and what follows from its state."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir.values import Ref, Vec3
from scenecc._link.compiled import Compiled
from scenecc._link.contact_queries import ContactQuery
from scenecc._link.force_sensors import force_sensor_bodies
from scenecc._link.index import Frame, SceneIndex
from scenecc._runtime import physics
from scenecc._runtime.batching import reproducible
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics, separation
from scenecc._runtime.physics.backend import NO_WRENCHES, Actuation, Backend, Dynamics, Unsolved
from scenecc._runtime.physics.selection import select_backend


class DerivedState:
    """It remembers what it has computed, so it must not outlive the trace that made it."""

    def __init__(self, index: SceneIndex, backend: Callable[[], Backend], data: Data) -> None:
        self.index = index
        self.backend = backend
        self.data = data
        self.kinematics = Kinematics(index.model, data)
        self._dynamics: Dynamics | None = None
        self._unsolved: Unsolved | None = None
        self.task_air_times: dict[str, Any] | None = None
        """Under a Python task, those that `userdata` has no room for, by sensor. Reading one adds it."""

    @property
    def dynamics(self) -> Dynamics:
        if self._dynamics is None:
            self._dynamics = self._forward()
        return self._dynamics

    @property
    def actuation(self) -> Actuation:
        if not self.index.model.nv:
            return Actuation(jnp.zeros(0), jnp.zeros(self.index.model.nout))
        if self._is_solved() and self.dynamics.actuation is not None:
            return self.dynamics.actuation
        return self._without_solver().actuation

    def _is_solved(self) -> bool:
        """Whether the solver has run or will, so that a second pass would add nothing."""
        return self._dynamics is not None or self.backend().solves_anyway or not self.index.model.nv

    def _without_solver(self) -> Unsolved:
        if self._unsolved is None:
            self._unsolved = self.backend().unsolved(self.data)
        return self._unsolved

    def _touching_pairs(self) -> jax.Array:
        if self._is_solved() or not self.backend().finds_contacts_unsolved:
            return self.dynamics.touching
        touching = self._without_solver().touching
        assert touching is not None
        return touching

    @property
    def has_dynamics(self) -> bool:
        """Whether anything has asked for them, or for the actuators' forces."""
        return self._dynamics is not None or self._unsolved is not None

    def _forward(self) -> Dynamics:
        if self.index.model.nv or self.index.read_mjcf_sensors or force_sensor_bodies(self.index):
            return self.backend().dynamics(self.data)
        pairs = len(self.backend().contact_pairs.parts)
        return Dynamics(jnp.zeros(0), jnp.zeros(pairs, bool), jnp.zeros((pairs, 3)), jnp.zeros(0), NO_WRENCHES)

    def with_data(self, data: Data, *, affects_physics: bool = True) -> "DerivedState":
        """After a change that physics cannot feel, its work is not repeated."""
        changed = DerivedState(self.index, self.backend, data)
        if not affects_physics:
            changed._dynamics = self._dynamics
            changed._unsolved = self._unsolved
        return changed

    def pose(self, ref: Ref) -> rot.Pose:
        return self.kinematics.pose(self.index.frame(ref))

    def point(self, ref: Ref, offset: Vec3) -> jax.Array:
        """A point of a frame, in the world, shaped (3,)."""
        if not any(offset):
            return self.pose(ref).pos
        return self.pose(ref).apply(jnp.array(offset))

    def distance(self, point: jax.Array, target: Ref) -> jax.Array:
        """To a disc, it is measured in the disc's plane."""
        return rot.norm(separation(point, self.pose(target), flat=self.index.is_disc(target)))

    def in_axes_of(self, frame: Frame, vector: rot.Array) -> jax.Array:
        """From the world's axes, shaped (3,), with the same bits in a step and in its replay."""

        def turned(data: Data, vector: jax.Array) -> jax.Array:
            return rot.unrotate(Kinematics(self.index.model, data).pose(frame).quat, vector)

        return reproducible(turned)(self.data, jnp.asarray(vector))

    def touching(self, query: ContactQuery) -> jax.Array:
        signs = self.backend().contact_pairs.signs(query)
        return (self._touching_pairs() & (signs != 0)).any()

    def contact_force(self, query: ContactQuery) -> jax.Array:
        """The net force on the geoms that feel, in the world's axes, shaped (3,)."""
        signs = self.backend().contact_pairs.signs(query)
        return (signs[:, None] * self.dynamics.force).sum(axis=0)


Derive = Callable[[Data], DerivedState]


def backend_on_demand(compiled: Compiled, physics_name: str | None, *, lean: bool = True) -> Callable[[], Backend]:
    """For those who observe without stepping: the backend is made only if an acceleration or a contact is read."""
    if physics_name is not None:
        physics.check_name(physics_name)
    return functools.cache(lambda: physics.make_backend(select_backend(compiled, physics_name), compiled, lean=lean))


def derive_on_demand(compiled: Compiled, physics_name: str | None, *, lean: bool = True) -> Derive:
    return functools.partial(DerivedState, compiled.index, backend_on_demand(compiled, physics_name, lean=lean))
