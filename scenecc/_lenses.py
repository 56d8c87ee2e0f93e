"""From a camera's pixels to its rays, through OpenCV's lens models.

Both models move a point (u, v), to the right and down, by one formula. For `opencv` the point is where the ray crosses
the plane at depth 1. For `fisheye` its length is the ray's angle from the axis.
"""

import functools
import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from scenecc._rotations import Array, namespace

MIN_FOCAL_LENGTH = 0.01
MIN_FOV_DEG = 0.01
MAX_PINHOLE_FOV_DEG = 179
MAX_FISHEYE_FOV_DEG = 360
MAX_TABULATED_RAYS = 1 << 21  # a tracer solves for more than these at every step
TABULATED_RAY_BYTES = 18
GUESSES = 2048
NEWTON_STEPS = 16

_PROFILE_SAMPLES = 8192
_TANGENTIAL_REACH = 1.05  # how far beyond the radial fold the tangential terms may still carry a point


@dataclass(frozen=True)
class Distortion:
    """Part of the program, so its fields are a file format."""

    kind: Literal["opencv", "fisheye"]
    coefficients: tuple[float, ...]
    """k1 k2 p1 p2 [k3 [k4 k5 k6]], or a fisheye's k1 k2 k3 k4."""

    @property
    def padded(self) -> tuple[float, ...]:
        """To 8, as MuJoCo holds them."""
        return self.coefficients + (0.0,) * (8 - len(self.coefficients))

    @property
    def terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The radial factor's numerator (5,) and denominator (4,), in rising powers of r^2, and then p1 and p2."""
        if self.kind == "fisheye":
            return np.array([1, *self.coefficients]), np.array([1.0, 0, 0, 0]), np.zeros(2)
        k1, k2, p1, p2, k3, k4, k5, k6 = self.padded
        return np.array([1, k1, k2, k3, 0]), np.array([1, k4, k5, k6]), np.array([p1, p2])


class Optics(Protocol):
    """Intrinsics in pixels, whose centers are at whole numbers, and a distortion."""

    @property
    def intrinsics(self) -> tuple[float, float, float, float]: ...
    @property
    def distortion(self) -> Distortion | None: ...


def is_fisheye(distortion: Distortion | None) -> bool:
    return distortion is not None and distortion.kind == "fisheye"


def unless_pinhole(distortion: Distortion) -> Distortion | None:
    return distortion if is_fisheye(distortion) or any(distortion.coefficients) else None


def focal_length(height: int, fov_y_deg: Array, distortion: Distortion | None = None) -> Array:
    """In pixels, in NumPy or JAX. A fisheye spans the angle itself; any other lens does before its distortion."""
    xp = namespace(fov_y_deg)
    tan = math.tan if isinstance(fov_y_deg, float) else xp.tan  # NumPy's last digit depends on the processor
    if distortion is not None and distortion.kind == "fisheye":
        angle = xp.minimum(xp.radians(fov_y_deg) / 2, radial_profile(distortion).limit)
        return height / 2 / (angle * _polynomial(distortion.terms[0], angle * angle))
    return height / 2 / tan(xp.radians(fov_y_deg) / 2)


class RadialProfile(NamedTuple):
    limit: float
    """The length of (u, v) at which the lens folds back, or has no more angles to show."""
    guesses: np.ndarray
    """(GUESSES,): the length of (u, v) over its distorted length d, in steps of d / (1 + d). Zero beyond the limit."""


@functools.lru_cache(maxsize=64)
def radial_profile(distortion: Distortion) -> RadialProfile:
    radii = np.linspace(0, np.pi, _PROFILE_SAMPLES)
    if distortion.kind == "opencv":
        radii = np.tan(radii[:-1] / 2)
    numerator, denominator, tangential = distortion.terms
    with np.errstate(all="ignore"):
        distorted = radii * _polynomial(numerator, radii**2) / _polynomial(denominator, radii**2)
    rising = np.logical_and.accumulate(np.diff(distorted, prepend=-1) > 0)
    radii, distorted = radii[rising], distorted[rising]
    steps = np.maximum(np.arange(GUESSES), 0.01)
    wanted = steps / (GUESSES - steps)
    reach = distorted[-1] * (_TANGENTIAL_REACH if tangential.any() else 1)
    return RadialProfile(float(radii[-1]), np.where(wanted <= reach, np.interp(wanted, distorted, radii) / wanted, 0))


def pixel_rays(optics: Optics, column: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Directions (..., 3) with +x ahead and +z up, and each pixel's width (...) one step along its direction.

    A step is a meter of depth or, through a fisheye, of distance. Both are zero for a pixel that no ray reaches.
    """
    fx, fy, cx, cy = optics.intrinsics
    u, v = (column - cx) / fx, (row - cy) / fy
    ahead, area = np.ones(u.shape), np.ones(u.shape)
    if optics.distortion is not None:
        u, v, area = _undistorted(optics.distortion, u, v)
    if is_fisheye(optics.distortion):
        angle = np.hypot(u, v)
        shrink = np.sinc(angle / np.pi)
        ahead, u, v, area = np.cos(angle), u * shrink, v * shrink, area * shrink
    return np.stack([ahead, -u, -v], axis=-1) * (area > 0)[..., None], np.sqrt(np.maximum(area, 0)) / fy


def _polynomial(coefficients: np.ndarray, x: Array) -> Array:
    return functools.reduce(lambda total, coefficient: total * x + coefficient, coefficients[::-1].tolist())


def _undistorted(distortion: Distortion, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (u, v) that is moved to (x, y), and the area there of a unit of area here. All are zero where there is none.

    Newton's method, as in the tracers' `kernels/lens.py`.
    """
    limit, guesses = radial_profile(distortion)
    numerator, denominator, (p1, p2) = distortion.terms
    numerator_slope, denominator_slope = map(np.polynomial.polynomial.polyder, (numerator, denominator))
    length = np.hypot(x, y)
    guess = guesses[np.minimum(GUESSES * length / (1 + length), GUESSES - 1).astype(int)].ravel()
    found = np.zeros((3, x.size))
    pending = np.flatnonzero(guess)
    u, v = (guess * x.ravel())[pending], (guess * y.ravel())[pending]
    with np.errstate(all="ignore"):
        for _ in range(NEWTON_STEPS):
            r2 = u * u + v * v
            divisor = _polynomial(denominator, r2)
            radial = _polynomial(numerator, r2) / divisor
            slope = 2 * (_polynomial(numerator_slope, r2) - radial * _polynomial(denominator_slope, r2)) / divisor
            scale = radial + 2 * (p1 * v + p2 * u)
            error_x = u * scale + p2 * r2 - x.ravel()[pending]
            error_y = v * scale + p1 * r2 - y.ravel()[pending]
            xu, yv = scale + u * (u * slope + 4 * p2), scale + v * (v * slope + 4 * p1)
            mixed = u * v * slope + 2 * (p1 * u + p2 * v)
            determinant = xu * yv - mixed * mixed
            close = error_x**2 + error_y**2 < 1e-16
            solved = close & (determinant > 0) & (r2 <= limit**2)
            found[:, pending[solved]] = u[solved], v[solved], 1 / determinant[solved]
            u = (u - (yv * error_x - mixed * error_y) / determinant)[~close]
            v = (v - (xu * error_y - mixed * error_x) / determinant)[~close]
            pending = pending[~close]
    u, v, area = found.reshape(3, *x.shape)
    return u, v, area
