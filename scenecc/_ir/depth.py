"""How real depth cameras and lidars err, and the point clouds that are made from them."""

from dataclasses import dataclass

from scenecc._ir.values import Ref, Vec3


@dataclass(frozen=True)
class DepthModel:
    """Noise has the standard deviation `base_noise + range_noise * range ** 2`, in meters."""

    min_range: float
    max_range: float | None
    max_incidence_deg: float
    step: float
    base_noise: float
    range_noise: float
    baseline: float | None = None
    """How far to the right a stereo camera's second imager is. None for time of flight."""


@dataclass(frozen=True)
class Spiral:
    """Rays spread evenly over a band of elevations. The whole set turns about +z as time passes."""

    count: int
    band_deg: tuple[float, float]

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.count,)


@dataclass(frozen=True)
class PointCloud:
    sources: tuple[Ref, ...]
    """Cameras and ray sensors."""
    count: int
    crop: tuple[Vec3, Vec3] | None = None
    clean: bool = False
    """It leaves out its sources' noise. Only images for people do."""

    @property
    def kind(self) -> str:
        return "point_cloud"

    @property
    def targets(self) -> tuple[Ref, ...]:
        """It names nothing in the model."""
        return ()
