"""What a backend does."""

import abc
import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._link.compiled import Compiled, captured_warnings
from scenecc._link.elements import element_ids
from scenecc._link.force_sensors import force_sensor_bodies
from scenecc._link.index import Frame
from scenecc._link.model_fields import FOLLOWED, SEEN_BY_MJCF_SENSORS, field_of
from scenecc._runtime.actions.thrust import with_held_thrust
from scenecc._runtime.data import Data, applied_of, model_arrays_of
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.physics.contact_pairs import ContactPairs
from scenecc._runtime.physics.divergence import diverged_if, has_blown_up
from scenecc._runtime.physics.inertial_constants import stored_constants
from scenecc._runtime.physics.lean_model import lean_spec, name_geoms
from scenecc._runtime.physics.libraries.fields import LibraryFields
from scenecc._runtime.physics.libraries.model import compile_with_libraries
from scenecc._runtime.physics.randomized_model import randomized_fields, undo_shortcuts, unsimplify
from scenecc._runtime.pushes import with_pushes

EVOLVING = ("qpos", "qvel", "act", "qacc_warmstart")
"""The fields of `Data` that physics changes."""
NO_WRENCHES: Any = np.zeros((0, 2, 3), np.float32)
NO_DERIVATIVE = 'physics="{}" has no derivatives; use physics="mjx", or wrap what it returns in jax.lax.stop_gradient'


class Advanced(NamedTuple):
    data: Data
    """With `time` unchanged."""
    qpos_trajectory: jax.Array
    """(substeps, nq): after each substep."""
    overflowed: jax.Array
    """Whether a contact buffer was too small."""


class Actuation(NamedTuple):
    qfrc_actuator: jax.Array
    """(nv,), in joint space."""
    actuator_force: jax.Array
    """(nout,), before the transmissions."""

    @classmethod
    def of(cls, computed: Any) -> "Actuation":
        """From an `mjx.Data`."""
        return cls(computed.qfrc_actuator, computed.actuator_force)


class Dynamics(NamedTuple):
    qacc: jax.Array
    """(nv,)"""
    touching: jax.Array
    """(pairs,), for each row of `ContactPairs.parts`."""
    force: jax.Array
    """(pairs, 3), in the world's axes."""
    sensordata: jax.Array
    """Of the lean model. It is empty unless the scene reads an MJCF sensor."""
    wrenches: jax.Array
    """(bodies, 2, 3), for each of `Backend.weighed_bodies`: the torque and the force that hold it, in its own frame."""
    actuation: Actuation | None = None
    """From a backend that gets it in the same pass."""


class Unsolved(NamedTuple):
    actuation: Actuation
    touching: jax.Array | None = None
    """As in `Dynamics`, from a backend that `finds_contacts_unsolved`."""


class Backend(abc.ABC):
    """Steps one world. The lean model has the scene's joints and actuators, in the same order."""

    static_pairs: ClassVar[bool] = True
    """Whether the pairs of geoms that can collide are settled with the model."""
    static_meshes: ClassVar[bool] = False
    """Whether each geom's mesh is."""
    finds_contacts_unsolved: ClassVar[bool] = False
    """Whether `unsolved` tells what touches."""

    def __init__(self, compiled: Compiled, *, lean: bool = True) -> None:
        """Unless it is `lean`, its model keeps every body and geom, and so takes the arrays of a user's model."""
        self.lean = lean
        self.compiled = compiled
        self.index = compiled.index
        self.contact_pairs = ContactPairs(self.index)
        self.weighed_bodies = sorted(set(force_sensor_bodies(self.index).values()))
        """The bodies that have `force_torque` sensors, in the scene's model."""

    def advance(self, data: Data, substeps: int) -> Advanced:
        """Takes this many substeps. A world that blows up is left with NaN in its state."""
        advanced = self.integrate(data, substeps)
        return advanced._replace(data=diverged_if(has_blown_up(self.index.model, advanced.data), advanced.data))

    @abc.abstractmethod
    def integrate(self, data: Data, substeps: int) -> Advanced:
        """The engine's part of `advance`."""

    @abc.abstractmethod
    def dynamics(self, data: Data) -> Dynamics:
        """Accelerations and contacts in this very state."""

    @abc.abstractmethod
    def unsolved(self, data: Data) -> Unsolved:
        """What needs no solver in this very state, without running it where the engine allows."""

    @property
    def solves_anyway(self) -> bool:
        """Whether `dynamics` has the actuators' forces, and is known to be wanted. Only speed depends on it."""
        return False

    def prepare(self, spec: mujoco.MjSpec) -> None:  # noqa: B027
        """A backend's own additions to the lean model."""

    def prepare_compiled(self) -> None:  # noqa: B027
        """Stands for `prepare` when there is no spec, and refuses what would need one."""

    @cached_property
    def model(self) -> mujoco.MjModel:
        """The lean model. Its sensors are on, since a file that turns its own off does not mean the scene's."""
        model = self._compile()
        model.opt.disableflags &= ~mujoco.mjtDisableBit.mjDSBL_SENSOR.value
        undo_shortcuts(model, self.index.program.variations)
        return model

    def _compile(self) -> mujoco.MjModel:
        if self.compiled.binary:
            self.prepare_compiled()
            return copy.copy(self.index.model)
        spec = lean_spec(self.compiled, keep_visuals=not self.lean)
        with captured_warnings():
            if self.contact_pairs.single_geoms:
                name_geoms(spec)
            unsimplify(spec, self.index.program.variations)
            self.prepare(spec)
            return compile_with_libraries(spec, self.index, static_meshes=self.static_meshes)

    @cached_property
    def library_fields(self) -> LibraryFields:
        return LibraryFields(self.index, self.model, static_pairs=self.static_pairs)

    @cached_property
    def scene_bodies(self) -> np.ndarray:
        """For each body of the lean model, its id in the scene's."""
        return np.array([self.index.body_ids[name] for name in element_ids(self.model, "body")])

    @cached_property
    def geom_parts(self) -> np.ndarray:
        """For each geom of the lean model, its part as `ContactPairs` numbers them."""
        parts = self.scene_bodies[self.model.geom_bodyid]
        if single := self.contact_pairs.single_geoms:
            geoms = element_ids(self.model, "geom")
            parts[[geoms[name] for name in single]] = list(single.values())
        return parts

    @cached_property
    def _lean_weighed_bodies(self) -> np.ndarray:
        return np.array([self.scene_bodies.tolist().index(body) for body in self.weighed_bodies], int)

    def wrenches(self, cfrc_int: rot.Array, subtree_com: rot.Array, xpos: rot.Array, xquat: rot.Array) -> rot.Array:
        """`Dynamics.wrenches`, from those fields of the lean model's data, each shaped (..., nbody, width)."""
        bodies = self._lean_weighed_bodies
        torque, force = cfrc_int[..., bodies, :3], cfrc_int[..., bodies, 3:]
        lever = subtree_com[..., self.model.body_rootid[bodies], :] - xpos[..., bodies, :]
        in_world = rot.namespace(force).stack([torque + rot.cross(lever, force), force], axis=-2)
        return rot.unrotate(xquat[..., bodies, None, :], in_world)

    def sensor_addresses(self, sensor: int) -> np.ndarray:
        """Where `Dynamics.sensordata` has a sensor of the scene's model."""
        name = list(element_ids(self.index.model, "sensor"))[sensor]
        kept = element_ids(self.model, "sensor")[name]
        return self.model.sensor_adr[kept] + np.arange(self.model.sensor_dim[kept])

    def read_sensors(self, sensordata: jax.Array) -> jax.Array:
        return sensordata if self.index.read_mjcf_sensors else jnp.zeros(0)

    @cached_property
    def mocap_bodies(self) -> np.ndarray:
        return np.flatnonzero(self.model.body_mocapid >= 0)

    def inputs(self, data: Data) -> dict[str, jax.Array]:
        """The lean model's state."""
        kept = self.index.model.body_mocapid[self.scene_bodies[self.mocap_bodies]]
        state = {name: getattr(data, name) for name in (*EVOLVING, "ctrl")}
        if self.index.read_mjcf_sensors:  # which may be clocks
            state["time"] = data.time
        state |= with_held_thrust(self.index, data, with_pushes(self.index, data, applied_of(data)))
        if "xfrc_applied" in state:
            state["xfrc_applied"] = self._kept_wrenches(data, state["xfrc_applied"])
        return state | {"mocap_pos": data.mocap_pos[kept], "mocap_quat": data.mocap_quat[kept]}

    def _kept_wrenches(self, data: Data, wrenches: jax.Array) -> jax.Array:
        """(nbody, 6) for the lean model. A force on a body that it lacks acts on the one that carries that body."""
        full = self.index.model
        kinematics = Kinematics(full, data)

        def center(body: int) -> jax.Array:
            return kinematics.pose(Frame(body)).apply(full.body_ipos[body])

        for body in np.setdiff1d(np.flatnonzero(full.body_dofnum[full.body_weldid]), self.scene_bodies):
            carrier = full.body_weldid[body]
            force, torque = jnp.split(wrenches[body], 2)
            torque += jnp.cross(center(body) - center(carrier), force)
            wrenches = wrenches.at[carrier].add(jnp.concatenate([force, torque]))
        return wrenches[self.scene_bodies]

    def overrides(self, data: Data) -> dict[str, jax.Array]:
        """The fields of the lean model that differ in this episode, with the constants that follow from them."""
        fields = model_arrays_of(data, FOLLOWED["dynamics"])
        if self.index.read_mjcf_sensors:
            fields |= model_arrays_of(data, SEEN_BY_MJCF_SENSORS)
        if "geom_size" in fields:
            fields |= _geom_bounds(self.model, fields["geom_size"])
        fields = self.library_fields(data, fields)
        fields = randomized_fields(self.model, self.index.program.variations, data.userdata, fields)
        return fields | stored_constants(self.index, self.model, data.userdata, fields)

    def refuse_hidden_state(self) -> None:
        model = self.index.model
        sleeps = model.opt.enableflags & mujoco.mjtEnableBit.mjENBL_SLEEP
        if sleeps or model.npluginstate or model.nhistory or model.nplastic:
            raise ValueError(
                "sleeping, plasticity, MuJoCo's own delays and plugins with state keep values that a State does not; "
                "remove them from the MJCF"
            )


def with_fields(model: Any, fields: Mapping[str, jax.Array]) -> Any:
    """An `mjx.Model` with those of the fields that its implementation has, but for `geom_dataid`, which is static."""
    known = {name: own for name in fields if name != "geom_dataid" and (own := field_of(model, name)) is not None}
    return model.tree_replace({name: fields[name].reshape(own.shape) for name, own in known.items()})


def _geom_bounds(model: mujoco.MjModel, size: jax.Array) -> dict[str, jax.Array]:
    """Spheres and boxes that hold the solid primitives at these sizes (ngeom, 3)."""
    kinds = mujoco.mjtGeom
    is_solid = (model.geom_type >= kinds.mjGEOM_SPHERE.value) & (model.geom_type <= kinds.mjGEOM_BOX.value)
    radius = size.sum(axis=1)
    box = radius[:, None] * np.array([[0, 0, 0, 1, 1, 1]])
    return {
        "geom_rbound": jnp.where(is_solid, radius, model.geom_rbound),
        "geom_aabb": jnp.where(is_solid[:, None], box, model.geom_aabb),
    }
