"""The ray that a lens bends onto a point of the image, where no table holds it. It follows `scenecc._lenses`."""

from scenecc._lenses import GUESSES, NEWTON_STEPS

from .dialect import (
    Floats,
    Mask,
    Vec,
    any_lane,
    gather,
    inline,
    maximum,
    minimum,
    routine,
    spread,
    sqrt,
    to_ints,
    vec,
    where,
    without,
)
from .layout import FISHEYE, Job

_TOLERANCE = 2e-6  # in focal lengths, near the image's center


@inline
def _cubic(coefficients: Vec, x: Floats) -> Floats:
    return coefficients.x + x * (coefficients.y + x * coefficients.z)


@inline
def _cubic_slope(coefficients: Vec, x: Floats) -> Floats:
    """Of `x` times `_cubic`."""
    return coefficients.x + x * (2.0 * coefficients.y + x * (3.0 * coefficients.z))


@inline
def _cos_and_sinc(square: Floats) -> tuple[Floats, Floats]:
    """Of an angle up to pi, from its square, by the series for half of it."""
    h = 0.25 * square
    cosine = 1.0 + h * (-0.5 + h * (1.0 / 24.0 + h * (-1.0 / 720.0 + h * (1.0 / 40320.0 + h * -2.63e-7))))
    sinc = 1.0 + h * (-1.0 / 6.0 + h * (1.0 / 120.0 + h * (-1.0 / 5040.0 + h * (1.0 / 362880.0 + h * -2.41e-8))))
    return 1.0 - 2.0 * h * sinc * sinc, sinc * cosine


@routine
def solve_lens(job: Job, x: Floats, y: Floats, live: Mask) -> tuple[Vec, Floats]:
    """`x` and `y` are in focal lengths, to the right and down.

    Returns the direction in the camera's frame, and how much the lens widens a pixel, which is zero if it has no ray.
    """
    lens = job.lens
    length = sqrt(x * x + y * y)
    place = minimum(maximum(float(GUESSES) * length / (1.0 + length), 0.0), float(GUESSES - 1))
    guess = gather(job.lens_guesses, to_ints(place))
    tolerance = _TOLERANCE * (1.0 + length)
    u = x * guess
    v = y * guess
    started = live & (guess > 0.0)
    pending = live & (guess > 0.0)
    r2 = spread(0.0)
    determinant = spread(0.0)
    for _ in range(NEWTON_STEPS):
        r2 = u * u + v * v
        highest = lens.eighth_power * r2 * r2 * r2
        inverse = 1.0 / (1.0 + r2 * _cubic(lens.denominator, r2))
        radial = (1.0 + r2 * (_cubic(lens.numerator, r2) + highest)) * inverse
        slope = _cubic_slope(lens.numerator, r2) + 4.0 * highest - radial * _cubic_slope(lens.denominator, r2)
        slope = 2.0 * slope * inverse
        scale = radial + 2.0 * (lens.p1 * v + lens.p2 * u)
        error_x = u * scale + lens.p2 * r2 - x
        error_y = v * scale + lens.p1 * r2 - y
        xu = scale + u * (u * slope + 4.0 * lens.p2)
        yv = scale + v * (v * slope + 4.0 * lens.p1)
        mixed = u * v * slope + 2.0 * (lens.p1 * u + lens.p2 * v)
        determinant = xu * yv - mixed * mixed
        # A ray that is close stays as it is, so it does not depend on the others of its tile.
        pending = without(pending, error_x * error_x + error_y * error_y < tolerance * tolerance)
        if not any_lane(pending):
            break
        step = 1.0 / determinant
        u = where(pending, u - (yv * error_x - mixed * error_y) * step, u)
        v = where(pending, v - (xu * error_y - mixed * error_x) * step, v)
    solved = without(started, pending) & (determinant > 0.0) & (r2 <= lens.limit * lens.limit)
    ahead = spread(1.0)
    shrink = spread(1.0)
    if lens.kind == FISHEYE:
        ahead, shrink = _cos_and_sinc(r2)
    direction = where(solved, vec(ahead, -u * shrink, -v * shrink), vec(1.0, 0.0, 0.0))
    return direction, where(solved, sqrt(maximum(shrink / determinant, 0.0)), 0.0)
