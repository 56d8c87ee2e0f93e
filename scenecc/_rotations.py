"""Quaternions and poses, for NumPy and JAX arrays alike.

Vectors are (..., 3), quaternions (..., 4) in the order wxyz, and angles (...) in radians. Leading axes broadcast.
"""

from typing import Any, NamedTuple

import numpy as np

Array = Any  # NumPy's or JAX's; naming the latter would import it

X, Y, Z = np.eye(3)
IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])


def namespace(*arrays: Array) -> Any:
    """JAX's NumPy if any argument is a JAX array, and NumPy itself otherwise."""
    for array in arrays:
        if hasattr(array, "__array_namespace__") and not isinstance(array, np.ndarray | np.generic):
            return array.__array_namespace__()
    return np


def _split(vector: Array) -> list[Array]:
    """(..., n) -> n arrays of (...)."""
    return [vector[..., axis] for axis in range(vector.shape[-1])]


def _join(*parts: Array) -> Array:
    """n arrays of (...) -> (..., n)."""
    xp = namespace(*parts)
    return xp.stack(xp.broadcast_arrays(*parts), axis=-1)


def norm(vector: Array) -> Array:
    """The Euclidean length: (..., n) -> (...). Its derivative at the zero vector is 0."""
    squared = (vector * vector).sum(axis=-1)
    if namespace(vector) is np:
        return np.sqrt(squared)
    from scenecc._derivatives import sqrt  # imports JAX

    return sqrt(squared)


def unit(vector: Array) -> Array:
    """Normalizes (..., n), and leaves a zero vector as it is."""
    xp = namespace(vector)
    # Not `norm`: velocities are derivatives through this, and its rule would change their last digits.
    length = xp.maximum(xp.sqrt((vector * vector).sum(axis=-1)), 1e-15)
    return vector / length[..., None]


def cross(a: Array, b: Array) -> Array:
    """(..., 3), (..., 3) -> (..., 3)."""
    ax, ay, az = _split(a)
    bx, by, bz = _split(b)
    return _join(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def multiply(a: Array, b: Array) -> Array:
    """The Hamilton product, which rotates by `b` and then by `a`: (..., 4), (..., 4) -> (..., 4)."""
    aw, ax, ay, az = _split(a)
    bw, bx, by, bz = _split(b)
    return _join(
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    )


def conjugate(quat: Array) -> Array:
    """The inverse of a unit quaternion: (..., 4) -> (..., 4)."""
    w, x, y, z = _split(quat)
    return _join(w, -x, -y, -z)


def rotate(quat: Array, vector: Array) -> Array:
    """(..., 4), (..., 3) -> (..., 3). For the unit quaternion (w, u), it is v + w t + u x t, where t = 2 u x v."""
    t = 2 * cross(quat[..., 1:], vector)
    w = quat[..., 0]
    tx, ty, tz = _split(t)
    vx, vy, vz = _split(vector)
    cx, cy, cz = _split(cross(quat[..., 1:], t))
    return _join(vx + w * tx + cx, vy + w * ty + cy, vz + w * tz + cz)


def unrotate(quat: Array, vector: Array) -> Array:
    """Rotates by the inverse of `quat`: (..., 4), (..., 3) -> (..., 3)."""
    return rotate(conjugate(quat), vector)


def about(axis: Array, angle: Array) -> Array:
    """The quaternion of a unit axis and an angle: (..., 3), (...) -> (..., 4)."""
    xp = namespace(axis, angle)
    sine = xp.sin(angle / 2)
    return _join(xp.cos(angle / 2), *(sine * part for part in _split(axis)))


def from_euler(angles: Array) -> Array:
    """Roll, pitch and yaw, about the fixed x, y and z axes in turn: (..., 3) -> (..., 4)."""
    roll, pitch, yaw = _split(angles)
    return multiply(about(Z, yaw), multiply(about(Y, pitch), about(X, roll)))


def heading(quat: Array) -> Array:
    """The yaw, which is the angle of the rotated +x about +z: (..., 4) -> (...)."""
    x, y, _ = _split(rotate(quat, X))
    return namespace(quat).arctan2(y, x)


def looking_along(forward: Array, up: Array) -> Array:
    """The rotation that takes +x to `forward`, with +z nearest to `up`: (..., 3), (..., 3) -> (..., 4)."""
    xp = namespace(forward, up)
    x, y, z = _split(forward)
    yaw = about(Z, xp.arctan2(y, x))
    pitch = about(Y, xp.arctan2(-z, xp.hypot(x, y)))
    without_roll = multiply(yaw, pitch)
    _, up_y, up_z = _split(unrotate(without_roll, up))
    roll = about(X, xp.arctan2(-up_y, up_z))
    return multiply(without_roll, roll)


class Pose(NamedTuple):
    """A rigid transform: `a_from_b @ b_from_c` is `a_from_c`."""

    pos: Array
    """(..., 3)."""
    quat: Array
    """(..., 4)."""

    def __matmul__(self, other: "Pose") -> "Pose":
        return Pose(self.apply(other.pos), multiply(self.quat, other.quat))

    def apply(self, point: Array) -> Array:
        """Takes points (..., 3) from this pose's frame to its parent's."""
        rotated = rotate(self.quat, point)
        shape = np.broadcast_shapes(rotated.shape, self.pos.shape)
        translation = namespace(rotated, self.pos).broadcast_to(self.pos, shape)
        return translation + rotated

    def inverse(self) -> "Pose":
        return Pose(-unrotate(self.quat, self.pos), conjugate(self.quat))

    def pick(self, index: Any) -> "Pose":
        """Indexes the leading axes."""
        return Pose(self.pos[index], self.quat[index])


ORIGIN = Pose(np.zeros(3), IDENTITY)
SENSOR_FROM_OPENGL = Pose(np.zeros(3), np.array([0.5, 0.5, -0.5, -0.5]))
"""An MJCF camera looks along -z with +y up, and a sensor along +x with +z up."""
