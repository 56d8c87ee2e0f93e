"""The constants that `mj_setConst` derives from the inertia of bodies."""

from collections import defaultdict

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._link.index import FREE, ancestors

_AXES = np.eye(3)


class Fields:
    """A model's arrays, with one world's changes."""

    def __init__(self, model: mujoco.MjModel, changed: dict[str, jax.Array]) -> None:
        self.model = model
        self.changed = dict(changed)

    def __getitem__(self, name: str) -> jax.Array:
        own = getattr(self.model, name)
        return jnp.asarray(self.changed.get(name, own)).reshape(own.shape)

    def set(self, name: str, where: np.ndarray, values: jax.Array) -> None:
        field = self[name]
        self.changed[name] = field.at[where].set(values.astype(field.dtype))


def follow_inertia(fields: Fields, bodies: np.ndarray) -> None:
    """After the mass, the inertia and the center of mass of `bodies` have changed.

    Inverse weights follow for rigid free bodies. In a mechanism they only scale the softness of constraints, and stay.
    """
    model = fields.model
    carriers = np.unique([above for body in bodies for above in (0, *ancestors(model, body))])
    chains = [{0, *ancestors(model, body)} for body in range(model.nbody)]
    row_of = {carrier: row for row, carrier in enumerate(carriers.tolist())}
    rows, below = np.array(
        [(row_of[above], body) for body, chain in enumerate(chains) for above in chain & row_of.keys()]
    ).T
    fields.set("body_subtreemass", carriers, jax.ops.segment_sum(fields["body_mass"][below], rows, len(carriers)))

    trees_by_size = defaultdict(list)
    for root in np.unique(model.body_rootid[bodies]):
        (members,) = np.nonzero(model.body_rootid == root)
        is_free = model.body_jntnum[root] == 1 and model.jnt_type[model.body_jntadr[root]] == FREE
        if is_free and model.body_dofnum[members].sum() == 6:
            trees_by_size[len(members)].append(members)
    for trees in trees_by_size.values():
        _follow_free_bodies(fields, np.array(trees))


def _follow_free_bodies(fields: Fields, members: np.ndarray) -> None:
    """`members` is (trees, bodies): each a free body, and then those that are welded to it.

    With total mass m and inertia I about the center of mass, a point at r from it has the mean inverse mass
    1 / m + (|r|² tr(I⁻¹) - r I⁻¹ r) / 3, and the mean inverse moment tr(I⁻¹) / 3.
    """
    model = fields.model
    root_from_body = _poses_in_root(model, members)
    centers, quats = root_from_body @ rot.Pose(fields["body_ipos"][members], fields["body_iquat"][members])
    masses = fields["body_mass"][members]
    mass = masses.sum(axis=1)
    center = (masses[..., None] * centers).sum(axis=1) / mass[:, None]
    offsets = centers - center[:, None]
    axes = rot.rotate(quats[:, :, None], _AXES[None, None])  # (trees, bodies, 3, 3), one in each row
    own = (fields["body_inertia"][members][..., None, None] * axes[..., :, None] * axes[..., None, :]).sum(axis=2)
    inertia = (own + masses[..., None, None] * _point_inertia(offsets)).sum(axis=1)
    inverse = _inverse(inertia)
    turning = jnp.trace(inverse, axis1=1, axis2=2) / 3

    def moving(points: jax.Array) -> jax.Array:
        """(trees, n, 3) -> (trees, n)."""
        return 1 / mass[:, None] + (_point_inertia(points) * inverse[:, None]).sum(axis=(2, 3)) / 3

    def for_dofs(linear: jax.Array, angular: jax.Array) -> jax.Array:
        return jnp.concatenate([jnp.broadcast_to(part, (len(mass), 3)) for part in (linear, angular)], axis=1)

    dofs = model.body_dofadr[members[:, :1]] + np.arange(6)
    about_origin = inertia + mass[:, None, None] * _point_inertia(center)
    fields.set("body_invweight0", members, jnp.stack(jnp.broadcast_arrays(moving(offsets), turning[:, None]), axis=-1))
    fields.set("dof_invweight0", dofs, for_dofs(moving(center[:, None]), turning[:, None]))
    fields.set("dof_M0", dofs, for_dofs(mass[:, None], jnp.diagonal(about_origin, axis1=1, axis2=2)))


def _poses_in_root(model: mujoco.MjModel, members: np.ndarray) -> rot.Pose:
    poses = []
    for body in members.ravel():
        pose = rot.ORIGIN
        for link in ancestors(model, body)[1:]:
            pose @= rot.Pose(model.body_pos[link], model.body_quat[link])
        poses.append(pose)
    return rot.Pose(*(np.reshape(parts, (*members.shape, -1)) for parts in zip(*poses, strict=True)))


def _point_inertia(points: jax.Array) -> jax.Array:
    """(..., 3) -> (..., 3, 3), of a unit mass."""
    outer = points[..., :, None] * points[..., None, :]
    return (points * points).sum(axis=-1)[..., None, None] * np.broadcast_to(_AXES, outer.shape) - outer


def _inverse(matrices: jax.Array) -> jax.Array:
    """Of symmetric (n, 3, 3), without LAPACK. Scaling them first keeps a bead's determinant within float32."""
    scale = jnp.trace(matrices, axis1=1, axis2=2)[:, None, None]
    unit = matrices / scale
    cofactors = rot.cross(unit[:, np.array([1, 2, 0])], unit[:, np.array([2, 0, 1])])
    determinant = (unit[:, 0] * cofactors[:, 0]).sum(axis=-1)
    return cofactors / (determinant[:, None, None] * scale)
