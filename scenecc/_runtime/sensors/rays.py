"""A lidar, a height scan, or any other set of rays."""

from typing import Any

from scenecc._ir.program import Fan, Grid, RayList
from scenecc._link.ray_patterns import rays
from scenecc._trace.spec import RayBundle


def view_options(pattern: Fan | Grid | RayList) -> dict[str, Any]:
    return {"projection": RayBundle(*rays(pattern)), "shadows": False, "supersample": 1, "first_geom_wins": True}
