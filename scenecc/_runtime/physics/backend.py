"""What a backend does, and the lean model that all of them step."""

import abc
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._link.compiled import Compiled, captured_warnings
from scenecc._link.index import SceneIndex, ancestors
from scenecc._link.names import entity_of
from scenecc._runtime.data import Data
from scenecc._runtime.physics.contact_pairs import ContactPairs

EVOLVING = ("qpos", "qvel", "act", "qacc_warmstart")
"""The fields of `Data` that physics changes."""


class Dynamics(NamedTuple):
    qacc: jax.Array
    touching: jax.Array
    """For each of `ContactPairs.pairs`."""
    force: jax.Array
    """In the world's axes."""


class Backend(abc.ABC):
    """Steps one world. The lean model has the scene's joints and actuators, in the same order."""

    def __init__(self, compiled: Compiled) -> None:
        self.compiled, self.index = compiled, compiled.index
        self.touches = ContactPairs(self.index)

    @abc.abstractmethod
    def advance(self, data: Data, substeps: int) -> tuple[Data, jax.Array, jax.Array]:
        """Returns the data (with `time` unchanged), `qpos` after each substep, and whether a buffer overflowed."""

    @abc.abstractmethod
    def dynamics(self, data: Data) -> Dynamics:
        """Accelerations and contacts in this very state."""

    def prepare(self, spec: mujoco.MjSpec) -> None:  # noqa: B027
        """A backend's own additions to the lean model."""

    @cached_property
    def model(self) -> mujoco.MjModel:
        """The scene's model without what cannot affect motion: markers, backgrounds and visual meshes."""
        full, spec = self.index.model, self.compiled.spec()
        needed = _needed_bodies(self.index)
        for element in (*spec.sensors, *spec.cameras, *spec.lights, *spec.keys):
            spec.delete(element)
        for name, body in self.index.body_ids.items():
            if not needed[body] and needed[full.body_parentid[body]]:
                spec.delete(spec.body(name))
        spec.compiler.discardvisual = not (full.opt.density or full.opt.viscosity)  # drag acts on visual geoms too
        spec.nuserdata = 0
        self.prepare(spec)
        with captured_warnings():
            return spec.compile()

    @cached_property
    def mocap_bodies(self) -> np.ndarray:
        return np.flatnonzero(self.model.body_mocapid >= 0)

    def inputs(self, data: Data) -> dict[str, jax.Array]:
        """The lean model's state."""
        kept = np.array(
            [self.index.model.body(self.model.body(body).name).mocapid[0] for body in self.mocap_bodies], int
        )
        state = {name: getattr(data, name) for name in (*EVOLVING, "ctrl")}
        return state | {"mocap_pos": data.mocap_pos[kept], "mocap_quat": data.mocap_quat[kept]}

    def overrides(self, data: Data) -> dict[str, jax.Array]:
        """The fields of the lean model that differ in this episode, with the constants that follow from them."""
        model, fields = self.model, dict[str, jax.Array]()

        def at(name: str, index: Any) -> Any:
            return fields.get(name, jnp.asarray(getattr(model, name))).at[index]

        for variation in self.index.program.variations:
            change = data.userdata[variation.address]
            if variation.kind == "friction":
                geoms = [
                    mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, name + end)
                    for name in variation.targets
                    for end in ("", ".mjx")
                ]
                fields["geom_friction"] = at("geom_friction", (np.array([g for g in geoms if g >= 0], int), 0)).add(
                    change
                )
            elif (
                variation.kind == "mass"
                and (body := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, variation.targets[0])) > 0
            ):
                ratio = 1 + change / model.body_mass[body]
                dofs = np.flatnonzero(model.dof_bodyid == body)
                fields["body_subtreemass"] = at("body_subtreemass", np.array([0, *ancestors(model, body)])).add(change)
                for name, index in (("body_mass", body), ("body_inertia", body), ("dof_M0", dofs)):
                    fields[name] = at(name, index).multiply(ratio)
                for name, index in (("body_invweight0", body), ("dof_invweight0", dofs)) if len(dofs) else ():
                    fields[name] = at(name, index).divide(ratio)
        return fields

    def refuse_hidden_state(self) -> None:
        model = self.index.model
        if (
            model.opt.enableflags & mujoco.mjtEnableBit.mjENBL_SLEEP
            or model.npluginstate
            or model.nhistory
            or model.nplastic
        ):
            raise ValueError(
                "sleeping, plasticity, MuJoCo's own delays and plugins with state keep values that a State does not; "
                "remove them from the robot's file"
            )


def _needed_bodies(index: SceneIndex) -> np.ndarray:
    model = index.model
    needed = np.array([name == "world" or index.names.entities[entity_of(name)].robot for name in index.body_ids])
    needed |= (model.body_dofnum[model.body_weldid] > 0) & (model.body_mass > 0)
    needed[model.geom_bodyid[(model.geom_contype | model.geom_conaffinity) != 0]] = True
    needed[model.geom_bodyid[np.concatenate([model.pair_geom1, model.pair_geom2])]] = True
    for body in range(model.nbody - 1, 0, -1):
        needed[model.body_parentid[body]] |= needed[body]
    return needed
