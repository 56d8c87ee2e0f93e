"""What 300 instances that no ray hits cost the Warp tracer, against what one does. Warp runs on the CPU.

Run `python benchmarks/gpu_culling.py`. It needs the `cuda` extra and no GPU. Each sensor moves and has 4,096 rays. The
times are of the whole call, so they include placing the instances and building each world's tree.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import mujoco
import numpy as np
import warp as wp

from scenecc._trace.spec import Pinhole, RayBundle, RenderScene, View
from scenecc._trace.tracer import make_tracer

COUNTS = (1, 300)
WORLDS = 16
ROUNDS = 15
RADIUS = 1e-4  # so small that the spheres slip between the rays, which is checked
CAMERA = Pinhole(64, 64, 55.0, 55.0, 31.5, 31.5)


class Case(NamedTuple):
    projection: Pinhole | RayBundle
    lower: tuple[float, float, float]
    upper: tuple[float, float, float]
    """The corners of the box that the spheres fill. The sensor is at the origin, and looks along +x."""
    shadows: bool = False


def _lidar() -> RayBundle:
    up, around = np.meshgrid(np.radians(np.linspace(-15, 15, 16)), np.arange(256) * np.pi / 128, indexing="ij")
    directions = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1)
    return RayBundle(np.zeros_like(directions), directions)


CASES = {
    "behind a camera": Case(CAMERA, (-6, -2, -2), (-2, 2, 2)),
    "in a camera's view": Case(CAMERA, (3.5, -2, -2), (7.5, 2, 2)),
    "around a lidar": Case(_lidar(), (-6, -6, -1), (6, 6, 1)),
    "among shadow rays": Case(CAMERA, (-5, -2, -2), (-1, 2, 2), shadows=True),
}


def _model(case: Case, count: int, moving: bool) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    spec.worldbody.add_body(mocap=True)
    if case.shadows:  # a wall that fills the view, lit from behind the camera
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=(0.1, 4, 4), pos=(4, 0, 0))
        spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=(1, 0.05, -0.05))
    for position in np.random.default_rng(0).uniform(case.lower, case.upper, (count, 3)):
        spec.worldbody.add_body(pos=position, mocap=moving).add_geom(size=(RADIUS, 0, 0))
    return spec.compile()


def _renderer(case: Case, count: int, moving: bool) -> Callable[[], np.ndarray]:
    model = _model(case, count, moving)
    scene = RenderScene(model, repr((case, count, moving)), np.arange(model.ngeom))
    channel = "rgb" if case.shadows else "distance"
    visible = np.ones(model.ngeom, bool)
    view = View(1, (0, 0, 0), (1, 0, 0, 0), case.projection, 0.0, 20.0, visible, (channel,), shadows=case.shadows)
    trace = jax.jit(jax.vmap(make_tracer(scene, [view], tracer="warp")))
    data = mujoco.MjData(model)
    state = (data.qpos, data.mocap_pos, data.mocap_quat, data.userdata)
    inputs = [jax.numpy.asarray(np.stack([array] * WORLDS), np.float32) for array in state]
    return lambda: np.asarray(trace(*inputs)[0][channel])


def _nanoseconds_a_ray(render: Callable[[], Any]) -> float:
    start = time.process_time()
    render()
    return (time.process_time() - start) * 1e9 / (WORLDS * 4096)


def measure() -> list[dict[str, Any]]:
    """The least CPU time of rounds that alternate."""
    wp.config.log_level = wp.LOG_WARNING
    rows = []
    for name, case in CASES.items():
        for moving in (False, True):
            renderers = [_renderer(case, count, moving) for count in COUNTS]
            np.testing.assert_array_equal(*(render() for render in renderers))
            rounds = [list(map(_nanoseconds_a_ray, renderers)) for _ in range(ROUNDS)]
            one, many = map(min, zip(*rounds, strict=True))
            instances = f"{'moving' if moving else 'fixed'}, {name}"
            rows.append({"instances": instances, "one, ns a ray": one, "300, ns a ray": many, "ratio": many / one})
    return rows


if __name__ == "__main__":
    for row in measure():
        print(f"{row.pop('instances'):28}", *(f"{name}: {value:7.1f} " for name, value in row.items()))
