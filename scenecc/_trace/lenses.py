"""A view's lens for the kernels: a table of its rays if they never change, or else what solving for them takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scenecc._lenses import MAX_TABULATED_RAYS, pixel_rays, radial_profile
from scenecc._trace.calibration import follows_given_lens
from scenecc._trace.kernels import layout
from scenecc._trace.sensors import tiled
from scenecc._trace.spec import Pinhole, RenderScene, View
from scenecc._trace.tables import aligned_zeros, packed

_KINDS = {"opencv": layout.OPENCV, "fisheye": layout.FISHEYE}
_HUGE = 1e30


def lens_fields(scene: RenderScene, view: View, sensor: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a job. `sensor` is its `Sensor`."""
    camera = view.projection
    if not isinstance(camera, Pinhole) or camera.distortion is None:
        return {}
    kind = _KINDS[camera.distortion.kind]
    samples = range(sensor["first_sample"], sensor["end_sample"])
    varies = (view.address is not None and camera.offsets != "none") or follows_given_lens(scene, view)
    if not varies and len(samples) * sensor["tiles"] * layout.TILE <= MAX_TABULATED_RAYS:
        rays = aligned_zeros((len(samples), sensor["tiles"], 4, layout.TILE), np.float32)
        for plane, sample in zip(rays, samples, strict=True):
            plane[:] = tiled(_sample_rays(camera, sample, sensor["supersample"])[None], 1 << sensor["tile_shift"])
        windows = _windows(rays.reshape(-1, 4, layout.TILE))
        return {"lens": {"kind": kind, "tabulated": True}, "rays": rays.ravel(), "windows": windows}
    numerator, denominator, (p1, p2) = camera.distortion.terms
    limit, guesses = radial_profile(camera.distortion)
    radial = {"numerator": numerator[1:4], "eighth_power": numerator[4], "denominator": denominator[1:]}
    lens = {"kind": kind, **radial, "p1": p1, "p2": p2, "limit": limit}
    return {"lens": lens, "lens_guesses": guesses.astype(np.float32)}


def _sample_rays(camera: Pinhole, sample: int, supersample: int) -> np.ndarray:
    """(height, width, 4): each direction, and the sample's width. A pixel without a ray looks ahead, with no width."""
    row, column = np.mgrid[: camera.height, : camera.width].astype(float)
    if sample > 0:
        down, across = (np.array(divmod(sample - 1, supersample)) + 0.5) / supersample - 0.5
        row, column = row + down, column + across
    directions, widths = pixel_rays(camera, column, row)
    directions[widths == 0] = 1, 0, 0
    return np.dstack([directions, widths / supersample])


def _windows(rays: np.ndarray) -> np.ndarray:
    """A `Window` for each tile of `rays` (tiles, 4, lanes)."""
    x, y, z, widths = rays.transpose(1, 0, 2)
    ahead = (widths > 0) & (x > 0)
    u, v = -np.stack([y, z]) / np.maximum(x, 1e-20)
    columns = {
        "left": u.min(axis=1, where=ahead, initial=_HUGE),
        "right": u.max(axis=1, where=ahead, initial=-_HUGE),
        "top": v.min(axis=1, where=ahead, initial=_HUGE),
        "bottom": v.max(axis=1, where=ahead, initial=-_HUGE),
        "looks_back": ((widths > 0) & ~ahead).any(axis=1),
    }
    return np.ascontiguousarray(packed(layout.Window, len(rays), columns, np))
