"""Where a sensor is in the world."""

from typing import NamedTuple

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir import userdata
from scenecc._ir.depth import Spiral
from scenecc._ir.program import RayCaster, Sensor
from scenecc._link.elements import element_ids
from scenecc._link.index import SceneIndex
from scenecc._link.spiral import spiral_angle
from scenecc._rotations import Pose

_ALIGNMENTS = {
    "parent": lambda quat: quat,
    "yaw": lambda quat: rot.about(rot.Z, rot.heading(quat)),
    "world": lambda quat: rot.IDENTITY,
}


def sensor_world_pose(index: SceneIndex, data: mujoco.MjData, sensor: Sensor) -> Pose:
    """With its `align`, its random offsets and a spiral's turn. `data` must have been through `mj_kinematics`."""
    caster = sensor.probe
    if isinstance(caster, RayCaster) and caster.source is not None:
        camera = element_ids(index.model, "camera")[caster.source]
        if index.model.cam_mode[camera] != mujoco.mjtCamLight.mjCAMLIGHT_FIXED:
            return _tracking_pose(index.model, data, camera)
    frame = index.frame(sensor.mount.parent)
    world_from_parent = Pose(data.xpos[frame.body], data.xquat[frame.body]) @ frame.offset
    parent_from_sensor = sensor.mount.pose()
    if not isinstance(caster, RayCaster):
        return world_from_parent @ parent_from_sensor
    if caster.address is not None:
        offsets = data.userdata[caster.address :]
        pos = parent_from_sensor.pos + offsets[userdata.SENSOR_POS :][:3]
        quat = parent_from_sensor.quat + offsets[userdata.SENSOR_QUAT :][:4]
        parent_from_sensor = Pose(pos, rot.unit(quat))
    if isinstance(caster.pattern, Spiral):
        parent_from_sensor @= Pose(np.zeros(3), rot.about(rot.Z, spiral_angle(np.array(data.time))))
    aligned = Pose(world_from_parent.pos, _ALIGNMENTS[caster.align](world_from_parent.quat))
    return aligned @ parent_from_sensor


def _tracking_pose(model: mujoco.MjModel, data: mujoco.MjData, camera: int) -> Pose:
    mujoco.mj_comPos(model, data)
    mujoco.mj_camlight(model, data)
    quat = np.empty(4)
    mujoco.mju_mat2Quat(quat, data.cam_xmat[camera])
    return Pose(data.cam_xpos[camera].copy(), quat) @ rot.SENSOR_FROM_OPENGL.inverse()


class MjcfCameras(NamedTuple):
    """The ids of the MJCF cameras that have a sensor's pose and its lens."""

    pose: int | None
    lens: int | None


def mjcf_cameras(index: SceneIndex, sensor: Sensor, caster: RayCaster) -> MjcfCameras:
    """For each, its source, or else the camera that the scene wrote under the sensor's name."""
    sources = caster.source, caster.lens_source
    written = None if sensor.name in sources else _written_camera(index, sensor)
    ids = element_ids(index.model, "camera")
    return MjcfCameras(*(written if name is None else ids[name] for name in sources))


def _written_camera(index: SceneIndex, sensor: Sensor) -> int | None:
    """A user's own model may have an unrelated camera of that name."""
    model = index.model
    camera = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, sensor.name)
    if camera < 0 or sensor.camera is None or model.cam_mode[camera] != mujoco.mjtCamLight.mjCAMLIGHT_FIXED:
        return None
    frame = index.sensor_frame(sensor)
    pose = frame.offset @ rot.SENSOR_FROM_OPENGL
    same_rotation = np.isclose(abs(pose.quat @ model.cam_quat[camera]), 1)
    same_place = model.cam_bodyid[camera] == frame.body and np.allclose(pose.pos, model.cam_pos[camera], 1e-4, 1e-5)
    return camera if same_place and same_rotation else None
