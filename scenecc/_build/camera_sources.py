"""`source` on a camera: the pose, lens and resolution of a camera in a model or a robot's file."""

import dataclasses

import mujoco
import numpy as np

from scenecc import _limits
from scenecc._build.entity_tree import EntityTree
from scenecc._diagnostics import KeyPath, PlacedFaultError, Report, suggest
from scenecc._ir.program import CalibrationFile, Camera, CameraSource, Observation, RayCaster, Sensor
from scenecc._ir.values import Mount, Ref, Value
from scenecc._ir.world import World
from scenecc._lenses import Distortion, focal_length, is_fisheye, unless_pinhole
from scenecc._link.elements import element_ids
from scenecc._link.sensors import SENSORS
from scenecc._rotations import SENSOR_FROM_OPENGL, Pose


def observe_every_camera(world: World, model: mujoco.MjModel, report: Report) -> World:
    """The world that a bare model stands for. Its one sensor is a template with the language's defaults."""
    (template,) = world.sensors
    sensors = []
    for name, camera in element_ids(model, "camera").items():
        if _is_orthographic(model, camera):
            message = f"`{name}` is orthographic, so it is left out"
            report.warn(("model",), "unsupported", message, "use a perspective camera")
            continue
        at = ("sensors", name)
        channels = tuple(SENSORS["camera"].channels)
        sensors.append(
            dataclasses.replace(template, name=name, at=at, channels=channels, inherits=CameraSource(Ref(name, at)))
        )
    if not model.ncam:
        remedy = "add a <camera>, or name this file as `model` in a scene file that has `sensors`"
        report.warn(("model",), "no-cameras", "the model has no cameras, so nothing is observed", remedy)
    observations = [
        Observation(f"{sensor.name}_{channel}", ((sensor.name, channel),), joined=False)
        for sensor in sensors
        for channel in ("rgb", "depth")
    ]
    return dataclasses.replace(world, sensors=tuple(sensors), observations=tuple(observations))


def inherit_from_source(sensor: Sensor, model: mujoco.MjModel, tree: EntityTree) -> Sensor:
    """`model` holds the entities, and none of the scene's own cameras yet."""
    source = sensor.inherits
    caster = sensor.probe
    assert source is not None
    assert isinstance(caster, RayCaster)
    assert sensor.camera is not None
    name = source.camera.name
    camera = _find(source.camera, model, tree)
    if not source.has_lens and _is_orthographic(model, camera):
        remedy = "give `fov_y_deg` beside `source`, to see through a pinhole from the same pose"
        raise PlacedFaultError(source.camera.at, "unsupported", f"`{name}` is orthographic", remedy)
    pattern = _lens(sensor.camera, source, model, camera)
    check_image_side(pattern, name, source.camera.at)
    keeps_pose = not (source.has_parent or source.has_pos or source.has_rotation)
    if keeps_pose and caster.align != "parent" and model.cam_mode[camera] != mujoco.mjtCamLight.mjCAMLIGHT_FIXED:
        message = f"`{name}` tracks a body, which already decides how it turns"
        raise PlacedFaultError((*sensor.at, "align"), "conflicting-keys", message, "remove `align`")
    caster = dataclasses.replace(
        caster, pattern=pattern, source=name if keeps_pose else None, lens_source=None if source.has_lens else name
    )
    return dataclasses.replace(sensor, mount=_mount(sensor, source, model, camera, tree), probe=caster, inherits=None)


def check_image_side(camera: Camera, name: str, at: KeyPath) -> None:
    if max(camera.shape) > _limits.IMAGE_SIDE:
        message = (
            f"`{name}` has {camera.width:,} x {camera.height:,} pixels, beyond the limit of {_limits.IMAGE_SIDE:,}"
        )
        raise PlacedFaultError(at, "limit", message, "give a smaller `width` and `height`")


def check_ray_total(sensors: list[Sensor]) -> None:
    """The language counted the last one's rays before its resolution was known."""
    total = sum(sensor.ray_count for sensor in sensors)
    if total > _limits.RAYS:
        message = f"`{sensors[-1].name}` brings one world to {total:,} rays, beyond the limit of {_limits.RAYS:,}"
        raise PlacedFaultError(sensors[-1].at, "limit", message, "give a smaller `width` and `height`")


def _find(ref: Ref, model: mujoco.MjModel, tree: EntityTree) -> int:
    cameras = element_ids(model, "camera")
    if ref.name in cameras:
        return cameras[ref.name]
    tree.names.skip_if_broken(ref)
    remedy = "there is none in a `model` or a robot's file; remove `source`, and give a pose"
    if cameras:
        owned = [name for name in cameras if name.partition("/")[2] == ref.name]
        remedy = suggest(owned[0] if owned else ref.name, cameras)
    raise PlacedFaultError(ref.at, "unknown-camera", f"there is no MJCF camera `{ref.name}`", remedy)


def _is_orthographic(model: mujoco.MjModel, camera: int) -> bool:
    return model.cam_projection[camera] == mujoco.mjtProjection.mjPROJ_ORTHOGRAPHIC


def _distortion(model: mujoco.MjModel, camera: int) -> Distortion | None:
    coefficients = tuple(model.cam_distortion[camera].tolist())
    if model.cam_projection[camera] == mujoco.mjtProjection.mjPROJ_FISHEYE:
        return Distortion("fisheye", coefficients[:4])
    return unless_pinhole(Distortion("opencv", coefficients))


def resolution(written: Camera, source: CameraSource | CalibrationFile, width: int, height: int) -> tuple[int, int]:
    """From the source's own. One written side keeps the proportions. MuJoCo's default of 1 x 1 stands for none."""
    if width * height <= 1 or (source.has_width and source.has_height):
        return written.width, written.height
    if source.has_width:
        return written.width, max(1, round(height * written.width / width))
    if source.has_height:
        return max(1, round(width * written.height / height)), written.height
    return width, height


def _lens(written: Camera, source: CameraSource, model: mujoco.MjModel, camera: int) -> Camera:
    width, height = resolution(written, source, *model.cam_resolution[camera].tolist())
    distortion = written.distortion if source.has_distortion else _distortion(model, camera)
    sized = dataclasses.replace(written, width=width, height=height, distortion=distortion)
    if source.has_lens and written.fov_y_deg is None:  # intrinsics, in the pixels of this image
        return sized
    center = np.array([width - 1, height - 1]) / 2
    sensor_size = model.cam_sensorsize[camera].astype(float)
    if source.has_lens:
        fov = written.fov_y_deg
        assert fov is not None
        focal = np.full(2, focal_length(height, fov.nominal[0], distortion))
    elif not sensor_size.all():  # MuJoCo's `fovy` is a pinhole's, whatever the lens
        fov = None if is_fisheye(distortion) else Value.fixed([model.cam_fovy[camera]])
        focal = np.full(2, focal_length(height, model.cam_fovy[camera]))
    else:
        pixels_per_meter = np.array([width, height]) / sensor_size
        fov = None
        focal = model.cam_intrinsic[camera, :2] * pixels_per_meter
        center -= model.cam_intrinsic[camera, 2:] * pixels_per_meter
    (fx, fy), (cx, cy) = focal.tolist(), center.tolist()
    return dataclasses.replace(sized, fx=fx, fy=fy, cx=cx, cy=cy, fov_y_deg=fov)


def _mount(sensor: Sensor, source: CameraSource, model: mujoco.MjModel, camera: int, tree: EntityTree) -> Mount:
    name = source.camera.name
    tracks = model.cam_mode[camera] != mujoco.mjtCamLight.mjCAMLIGHT_FIXED
    has_some_pose = source.has_parent or source.has_pos or source.has_rotation
    if tracks and has_some_pose and not (source.has_pos and source.has_rotation):
        message = f"`{name}` tracks a body, so one part of its pose cannot be replaced"
        remedy = "give both `pos` and a rotation, which fixes it to its parent, or no part of a pose"
        raise PlacedFaultError(source.camera.at, "conflicting-keys", message, remedy)
    pose = Pose(model.cam_pos[camera], model.cam_quat[camera]) @ SENSOR_FROM_OPENGL.inverse()
    mount = sensor.mount
    if not source.has_parent:
        body = list(element_ids(model, "body"))[model.cam_bodyid[camera]]
        if body != "world" and body not in tree.frames:
            message = f"`{name}` is fixed to the world of its robot's file, which a reset moves"
            raise PlacedFaultError(source.camera.at, "unsupported", message, "put the camera in a body of that file")
        mount = dataclasses.replace(mount, parent=Ref(body, source.camera.at))
    if not source.has_pos:
        mount = dataclasses.replace(mount, pos=Value.fixed(pose.pos))
    if not source.has_rotation:
        mount = dataclasses.replace(mount, quat=tuple(pose.quat.tolist()))
    return mount
