"""The constants that `mj_setConst` derives from a robot's inertia. A reset computes them, and `userdata` keeps them.

With the inertia matrix M at `qpos0`, the inverse weight of anything with the Jacobian J is the mean of the diagonal of
J M⁻¹ Jᵀ. Those weights set how soft contacts, limits and friction loss are.
"""

import functools
from collections.abc import Mapping

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._link.elements import element_ids
from scenecc._link.index import BALL, FREE, SceneIndex
from scenecc._link.inertial_constants import constant_rows

_einsum = functools.partial(jnp.einsum, precision="highest")
_ONLY_SLIDES = 2  # in `body_simple`


class InertialConstants:
    """For the scene's model. Below, n counts the dofs of the trees whose inertia is random, and b their bodies."""

    def __init__(self, index: SceneIndex) -> None:
        self.model = model = index.model
        self.rows = constant_rows(model, index.program.variations)
        self.bodies, self.dofs = self.rows["body_invweight0"], self.rows["dof_invweight0"]
        data = mujoco.MjData(model)
        for stage in (
            mujoco.mj_kinematics,
            mujoco.mj_comPos,
            mujoco.mj_tendon,
            mujoco.mj_transmission,
            mujoco.mj_makeM,
        ):
            stage(model, data)

        jacobians = np.zeros((len(self.bodies), 2, 3, model.nv))
        for body, (linear, angular) in zip(self.bodies, jacobians, strict=True):
            mujoco.mj_jacBodyCom(model, data, linear, angular, body)
        self.linear, self.angular = jacobians[..., self.dofs].swapaxes(0, 1)
        """Each (b, 3, n)."""
        self.body_axes = data.xmat[self.bodies].reshape(-1, 3, 3)
        self.principal = data.ximat[self.bodies].reshape(-1, 3, 3).mT @ self.angular

        inertia = np.zeros((model.nv, model.nv))
        for unit, row in zip(np.eye(model.nv), inertia, strict=True):
            mujoco.mj_mulM(model, data, row, unit)
        of_bodies = np.einsum("b,bki,bkj->ij", model.body_mass[self.bodies], self.linear, self.linear)
        of_bodies += np.einsum("bk,bki,bkj->ij", model.body_inertia[self.bodies], self.principal, self.principal)
        self.other_inertia = inertia[np.ix_(self.dofs, self.dofs)] - of_bodies - np.diag(model.dof_armature[self.dofs])
        """That of tendons and actuators."""

        tendons = _dense(data.ten_J, model.ten_J_rownnz, model.ten_J_rowadr, model.ten_J_colind, model.nv)
        moments = _dense(data.actuator_moment, data.moment_rownnz, data.moment_rowadr, data.moment_colind, model.nv)
        moments = moments[self.rows["actuator_acc0"]]
        self.tendons, self.moments = tendons[:, self.dofs], moments[:, self.dofs]
        # A tendon may also pull on trees that never change.
        others = np.setdiff1d(np.arange(model.nv), self.dofs)
        block = inertia[np.ix_(others, others)]
        self.other_tendon_weights = (tendons[:, others] * np.linalg.solve(block, tendons[:, others].T).T).sum(axis=1)
        self.other_squared_acc0 = np.square(np.linalg.solve(block, moments[:, others].T)).sum(axis=0)

    def __call__(self, changed: Mapping[str, jax.Array]) -> jax.Array:
        """The block of `userdata`, for a world in which these fields of the model differ."""
        model, bodies = self.model, self.bodies

        def field(name: str) -> jax.Array:
            return jnp.asarray(changed.get(name, getattr(model, name)))

        mass = field("body_mass")[bodies]
        shift = _einsum("bij,bj->bi", self.body_axes, field("body_ipos")[bodies] - model.body_ipos[bodies])
        linear = self.linear + jnp.cross(self.angular, shift[:, :, None], axis=1)
        inertia = self.other_inertia + jnp.diag(field("dof_armature")[self.dofs])
        inertia += _einsum("b,bki,bkj->ij", mass, linear, linear)
        inertia += _einsum("bk,bki,bkj->ij", field("body_inertia")[bodies], self.principal, self.principal)
        inverse = _inverse(inertia)

        def weights(jacobian: jax.Array | np.ndarray) -> jax.Array:
            return _einsum("...i,ij,...j->...", jacobian, inverse, jacobian)

        of_bodies = jnp.stack([weights(linear).mean(axis=1), weights(self.angular).mean(axis=1)], axis=1)
        of_dofs = _einsum("ij,j->i", _joint_means(model, self.dofs), jnp.diagonal(inverse))
        slides = model.body_simple[bodies] == _ONLY_SLIDES
        if slides.any():
            owners = np.searchsorted(bodies, model.dof_bodyid[self.dofs])
            of_bodies = jnp.where(slides[:, None], np.array([[1, 0]]) / mass[:, None], of_bodies)
            of_dofs = jnp.where(slides[owners], 1 / mass[owners], of_dofs)
        accelerations = _einsum("ai,ij->aj", self.moments, inverse)
        constants = {
            "body_invweight0": of_bodies,
            "dof_invweight0": of_dofs,
            "dof_M0": jnp.diagonal(inertia),
            "tendon_invweight0": self.other_tendon_weights + weights(self.tendons),
            "actuator_acc0": jnp.sqrt(self.other_squared_acc0 + jnp.square(accelerations).sum(axis=1)),
        }
        return jnp.concatenate([constants[name].ravel() for name in self.rows])


def stored_constants(
    index: SceneIndex, model: mujoco.MjModel, userdata: jax.Array, fields: Mapping[str, jax.Array]
) -> dict[str, jax.Array]:
    """Those fields of a backend's `model`. Where `userdata` holds 0, as it does before a reset, they stay."""
    address = index.program.constants_address
    if address is None:
        return {}
    scene_ids = {"body_invweight0": [index.body_ids[name] for name in element_ids(model, "body")]}
    constants = {}
    for name, rows in constant_rows(index.model, index.program.variations).items():
        addresses = np.full(getattr(index.model, name).shape, -1)
        addresses[rows] = address + np.arange(addresses[rows].size).reshape(addresses[rows].shape)
        address += addresses[rows].size
        addresses = addresses[scene_ids.get(name, slice(None))]
        is_read = name != "dof_M0" or model.dof_simplenum[rows].any()
        if len(rows) and is_read:
            stored = userdata[np.maximum(addresses, 0)]
            constants[name] = jnp.where((addresses >= 0) & (stored > 0), stored, fields.get(name, getattr(model, name)))
    return constants


def _dense(values: np.ndarray, counts: np.ndarray, starts: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    matrix = np.zeros((len(counts), width))
    for row, count, start in zip(matrix, counts, starts, strict=True):
        row[columns[start : start + count]] = values[start : start + count]
    return matrix


def _joint_means(model: mujoco.MjModel, dofs: np.ndarray) -> np.ndarray:
    """(n, n): averages over the three dofs of a ball, and over each half of a free joint."""
    joints = model.dof_jntid[dofs]
    within = dofs - model.jnt_dofadr[joints]
    groups = dofs - np.where(np.isin(model.jnt_type[joints], [FREE, BALL]), within % 3, 0)
    together = groups[:, None] == groups
    return together / together.sum(axis=1, keepdims=True)


def _inverse(matrix: jax.Array) -> jax.Array:
    """Of a positive definite matrix, by Gauss-Jordan elimination, since LAPACK can hang in a large batch."""

    def sweep(pivot: jax.Array, matrix: jax.Array) -> jax.Array:
        is_pivot = jnp.arange(len(matrix)) == pivot
        row = jnp.where(is_pivot, 1, matrix[pivot]) / matrix[pivot, pivot]
        others = jnp.where(is_pivot[None], 0, matrix) - matrix[:, pivot, None] * row[None]
        return jnp.where(is_pivot[:, None], row[None], others)

    return jax.lax.fori_loop(0, len(matrix), sweep, matrix)
