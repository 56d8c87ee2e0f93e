"""The kinds of sensor. Each needs a row in `_link/sensors.py`, which gives it its channels."""

from typing import Annotated

from scenecc._lang.model import by_kind
from scenecc._lang.sensors.camera import Camera
from scenecc._lang.sensors.point_cloud import PointCloud
from scenecc._lang.sensors.probes import Compass, Contact, ForceTorque, Imu, Joints, Mjcf, Pose
from scenecc._lang.sensors.proximity import Proximity
from scenecc._lang.sensors.rays import Rays
from scenecc._lang.sensors.signals import Clock, Command, LastAction

SensorKinds = (
    Camera
    | Rays
    | PointCloud
    | Joints
    | Proximity
    | Compass
    | Pose
    | Imu
    | Contact
    | ForceTorque
    | LastAction
    | Command
    | Clock
    | Mjcf
)
Sensor = Annotated[SensorKinds, *by_kind(SensorKinds)]
