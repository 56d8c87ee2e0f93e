"""The sky, the default lights, the cameras, and the clip planes that MuJoCo's own renderers use."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from scenecc._ir.program import Camera, RayCaster, Sensor
from scenecc._link.index import SceneIndex
from scenecc._rotations import Pose

_TO_OPENGL = Pose(np.zeros(3), np.array([0.5, 0.5, -0.5, -0.5]))


def add_lighting(spec: mujoco.MjSpec, *, declared_lights: bool) -> None:
    spec.add_texture(
        name="sky",
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=[0.5, 0.65, 0.85],
        rgb2=[0.92, 0.94, 0.97],
        width=64,
        height=384,
    )
    headlight = spec.visual.headlight
    headlight.specular = [0, 0, 0]
    headlight.ambient, headlight.diffuse = ([0.3] * 3, [0.0] * 3) if declared_lights else ([0.4] * 3, [0.27] * 3)
    if not declared_lights:
        sun = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
        spec.worldbody.add_light(type=sun, pos=[1, 2, 5], dir=[0.15, -0.3, -1], diffuse=[0.4] * 3, specular=[0.2] * 3)


def add_camera(body: mujoco.MjsBody, name: str, pose: Pose, lens: Camera) -> None:
    pose = pose @ _TO_OPENGL
    camera = body.add_camera(name=name, pos=pose.pos, quat=pose.quat, resolution=[lens.width, lens.height])
    if lens.fov_y_deg is not None:
        camera.fovy = lens.fov_y_deg.nominal[0]
    else:
        camera.sensor_size = [lens.width * 1e-5, lens.height * 1e-5]
        camera.focal_pixel = [lens.fx, lens.fy]
        camera.principal_pixel = [(lens.width - 1) / 2 - lens.cx, (lens.height - 1) / 2 - lens.cy]


def frame_the_action(spec: mujoco.MjSpec, index: SceneIndex, data: mujoco.MjData, backdrop: np.ndarray) -> None:
    """MuJoCo scales its clip planes by the model's extent, which a large background would make huge."""
    model = index.model
    finite = index.visible & (model.geom_rbound > 0)
    subject = finite & ~backdrop if (finite & ~backdrop).any() else finite
    if subject.any():
        centres, radii = data.geom_xpos[subject], model.geom_rbound[subject, None]
        low, high = (centres - radii).min(axis=0), (centres + radii).max(axis=0)
    else:
        low, high = -np.ones(3), np.ones(3)
    extent = round(max(float((high - low).max()), 0.1), 3)
    spec.stat.center, spec.stat.extent = ((low + high) / 2).round(3), extent
    cameras = _cameras(index.program.sensors)
    everything = float((np.linalg.norm(data.geom_xpos, axis=-1) + model.geom_rbound).max(initial=0))
    spec.visual.map.znear = max(min((caster.near for caster, _ in cameras), default=0.01), 0.001) / extent
    spec.visual.map.zfar = math.ceil(max(50, 4 * everything, *(caster.far for caster, _ in cameras))) / extent
    spec.visual.global_.offwidth = max([640, *(lens.width for _, lens in cameras)])
    spec.visual.global_.offheight = max([480, *(lens.height for _, lens in cameras)])


def _cameras(sensors: Sequence[Sensor]) -> list[tuple[RayCaster, Camera]]:
    casters = [sensor.probe for sensor in sensors if isinstance(sensor.probe, RayCaster)]
    return [(caster, caster.pattern) for caster in casters if isinstance(caster.pattern, Camera)]
