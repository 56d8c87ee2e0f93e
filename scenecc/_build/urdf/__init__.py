"""URDF in, a MuJoCo model specification out."""

from scenecc._build.urdf.robot import UrdfRobot, read_urdf

__all__ = ["UrdfRobot", "read_urdf"]
