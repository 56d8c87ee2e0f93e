"""Quaternions (wxyz) and poses, for NumPy and JAX arrays alike, over any leading axes."""

from typing import Any, NamedTuple

import numpy as np

Array = Any  # NumPy's or JAX's; naming the latter would import it


def namespace(*arrays: Array) -> Any:
    """JAX's NumPy if any argument is a JAX array, and NumPy itself otherwise."""
    for array in arrays:
        if hasattr(array, "__array_namespace__") and not isinstance(array, np.ndarray | np.generic):
            return array.__array_namespace__()
    return np


def _split(vector: Array) -> list[Array]:
    return [vector[..., axis] for axis in range(vector.shape[-1])]


def _join(*parts: Array) -> Array:
    xp = namespace(*parts)
    return xp.stack(xp.broadcast_arrays(*parts), axis=-1)


def norm(vector: Array) -> Array:
    return namespace(vector).sqrt((vector * vector).sum(axis=-1))


def unit(vector: Array) -> Array:
    """Leaves a zero vector as it is."""
    return vector / namespace(vector).maximum(norm(vector), 1e-15)[..., None]


def cross(a: Array, b: Array) -> Array:
    (ax, ay, az), (bx, by, bz) = _split(a), _split(b)
    return _join(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def multiply(a: Array, b: Array) -> Array:
    (aw, ax, ay, az), (bw, bx, by, bz) = _split(a), _split(b)
    return _join(
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    )


def conjugate(quat: Array) -> Array:
    w, x, y, z = _split(quat)
    return _join(w, -x, -y, -z)


def rotate(quat: Array, vector: Array) -> Array:
    twice = 2 * cross(quat[..., 1:], vector)
    w, (x, y, z) = quat[..., 0], _split(twice)
    (vx, vy, vz), (cx, cy, cz) = _split(vector), _split(cross(quat[..., 1:], twice))
    return _join(vx + w * x + cx, vy + w * y + cy, vz + w * z + cz)


def unrotate(quat: Array, vector: Array) -> Array:
    return rotate(conjugate(quat), vector)


def about(axis: Array, angle: Array) -> Array:
    xp = namespace(axis, angle)
    sine = xp.sin(angle / 2)
    return _join(xp.cos(angle / 2), *(sine * part for part in _split(axis)))


X, Y, Z = np.eye(3)
IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])


def from_euler(angles: Array) -> Array:
    """Roll, pitch and yaw in radians, about the fixed x, y and z axes in turn."""
    roll, pitch, yaw = _split(angles)
    return multiply(about(Z, yaw), multiply(about(Y, pitch), about(X, roll)))


def heading(quat: Array) -> Array:
    """The angle of the rotated +x about +z."""
    x, y, _ = _split(rotate(quat, X))
    return namespace(quat).arctan2(y, x)


def looking_along(forward: Array, up: Array) -> Array:
    """The rotation that takes +x to `forward`, with +z as near to `up` as it can be."""
    xp = namespace(forward, up)
    x, y, z = _split(forward)
    level = multiply(about(Z, xp.arctan2(y, x)), about(Y, xp.arctan2(-z, xp.hypot(x, y))))
    _, up_y, up_z = _split(unrotate(level, up))
    return multiply(level, about(X, xp.arctan2(-up_y, up_z)))


class Pose(NamedTuple):
    """A rigid transform: `a_from_b @ b_from_c` is `a_from_c`."""

    pos: Array
    quat: Array

    def __matmul__(self, other: "Pose") -> "Pose":
        return Pose(self.apply(other.pos), multiply(self.quat, other.quat))

    def apply(self, point: Array) -> Array:
        turned = rotate(self.quat, point)
        return (
            namespace(turned, self.pos).broadcast_to(self.pos, np.broadcast_shapes(turned.shape, self.pos.shape))
            + turned
        )

    def inverse(self) -> "Pose":
        return Pose(-unrotate(self.quat, self.pos), conjugate(self.quat))

    def pick(self, index: Any) -> "Pose":
        return Pose(self.pos[index], self.quat[index])


ORIGIN = Pose(np.zeros(3), IDENTITY)
