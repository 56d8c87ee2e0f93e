"""The signed distance from points to the surface of some geoms, such as a robot's links.

Each geom is a box or a cylinder, rounded by a radius: a sphere is a rounded point, and a capsule a rounded line. A mesh
or an ellipsoid counts as the box that holds it.
"""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._link.index import Frame
from scenecc._runtime.derived import DerivedState

_SPHERE, _CAPSULE, _CYLINDER = (
    getattr(mujoco.mjtGeom, f"mjGEOM_{name}").value for name in ("SPHERE", "CAPSULE", "CYLINDER")
)


def surface_distances(state: DerivedState, geoms: np.ndarray, points: jax.Array) -> jax.Array:
    """From each of `points` (n, 3) in the world to the nearest of the geoms, shaped (n,). It is negative inside one."""
    model = state.index.model
    kinds, sizes = model.geom_type[geoms], model.geom_size[geoms]
    centers, half_sizes = np.split(model.geom_aabb[geoms], 2, axis=1)
    radii = np.where(np.isin(kinds, [_SPHERE, _CAPSULE]), sizes[:, 0], 0)
    half_sizes = np.maximum(half_sizes - radii[:, None], 0)

    bodies = state.kinematics.poses([Frame(int(body)) for body in model.geom_bodyid[geoms]])
    mounts = rot.Pose(model.geom_pos[geoms], model.geom_quat[geoms])
    poses = bodies @ rot.Pose(mounts.apply(centers), mounts.quat)
    local = jnp.abs(rot.unrotate(poses.quat[None], points[:, None] - poses.pos[None]))  # (n, geoms, 3)
    beyond = local - half_sizes[None]
    if (is_cylinder := kinds == _CYLINDER).any():
        radial = rot.norm(local[..., :2]) - half_sizes[None, :, 0]
        of_cylinder = jnp.stack([radial, jnp.full_like(radial, -jnp.inf), beyond[..., 2]], axis=-1)
        beyond = jnp.where(is_cylinder[None, :, None], of_cylinder, beyond)
    distances = rot.norm(jnp.maximum(beyond, 0)) + jnp.minimum(beyond.max(axis=-1), 0)
    return (distances - radii[None]).min(axis=1)
