"""Where a sensor is in the world."""

import mujoco

from scenecc import _rotations as rot
from scenecc._ir import userdata
from scenecc._ir.program import RayCaster, Sensor
from scenecc._link.index import SceneIndex
from scenecc._rotations import Pose

_ALIGNMENTS = {
    "parent": lambda quat: quat,
    "yaw": lambda quat: rot.about(rot.Z, rot.heading(quat)),
    "world": lambda quat: rot.IDENTITY,
}


def sensor_world_pose(index: SceneIndex, data: mujoco.MjData, sensor: Sensor) -> Pose:
    """With its `align`, and the episode's random offsets. `data` must have been through `mj_kinematics`."""
    frame = index.frame(sensor.mount.parent)
    world_from_parent = Pose(data.xpos[frame.body], data.xquat[frame.body]) @ frame.offset
    parent_from_sensor = sensor.mount.pose()
    caster = sensor.probe
    if not isinstance(caster, RayCaster):
        return world_from_parent @ parent_from_sensor
    if caster.address is not None:
        offsets = data.userdata[caster.address :]
        pos = parent_from_sensor.pos + offsets[userdata.SENSOR_POS :][:3]
        quat = parent_from_sensor.quat + offsets[userdata.SENSOR_QUAT :][:4]
        parent_from_sensor = Pose(pos, rot.unit(quat))
    aligned = Pose(world_from_parent.pos, _ALIGNMENTS[caster.align](world_from_parent.quat))
    return aligned @ parent_from_sensor
