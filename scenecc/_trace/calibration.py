"""A view's extrinsics and intrinsics, which follow the site and the MJCF cameras that they were taken from."""

import mujoco
import numpy as np

from scenecc._lenses import focal_length
from scenecc._rotations import SENSOR_FROM_OPENGL, Array, Pose, unit
from scenecc._trace import poses
from scenecc._trace.kernels import layout
from scenecc._trace.skeleton import Skeleton, Tracking, tracking
from scenecc._trace.spec import Pinhole, RenderScene, View
from scenecc._trace.tables import Columns
from scenecc._trace.values import ModelTable, ModelValues

_LENS_FIELDS = ("cam_fovy", "cam_sensorsize", "cam_intrinsic")


def view_tracking(model: mujoco.MjModel, view: View) -> Tracking:
    camera = view.pose_camera
    if camera is None:
        return Tracking(None, None)
    return tracking(model, model.cam_mode[camera], model.cam_bodyid[camera], model.cam_targetbodyid[camera])


def follows_given_lens(scene: RenderScene, view: View) -> bool:
    return view.lens_camera is not None and not scene.varying.isdisjoint(_LENS_FIELDS)


def calibration_table(scene: RenderScene, view: View, skeleton: Skeleton) -> ModelTable:
    follows, aims_at = view_tracking(scene.model, view)

    def columns(values: ModelValues) -> Columns:
        extrinsics = _mounted(scene, view, values) if follows is None else _following(view, values, follows)
        row = {**extrinsics, **_intrinsics(scene, view, values)}
        anchors = {"follows": skeleton.anchors([follows]), "aims_at": skeleton.anchors([aims_at])}
        return {name: values.xp.asarray(value)[None] for name, value in row.items()} | anchors

    return ModelTable(layout.Calibration, 1, columns)


def _mounted(scene: RenderScene, view: View, values: ModelValues) -> Columns:
    mount = Pose(*map(np.array, view.mount))
    if view.site is not None:
        mount = Pose(values["site_pos"][view.site], values["site_quat"][view.site])
    pose = Pose(np.array(view.pos, float), np.array(view.quat, float))
    if view.pose_camera is not None and not scene.varying.isdisjoint({"cam_pos", "cam_quat"}):
        written = _camera_pose(ModelValues(scene.model), view.pose_camera)
        pose = pose @ written.inverse() @ _camera_pose(values, view.pose_camera)
    return {"mount": poses.frame(*mount), "position": pose.pos, "quat_w": pose.quat[0], "quat_xyz": pose.quat[1:]}


def _camera_pose(values: ModelValues, camera: int) -> Pose:
    """In its body, with a sensor's axes."""
    return Pose(values["cam_pos"][camera], unit(values["cam_quat"][camera])) @ SENSOR_FROM_OPENGL.inverse()


def _following(view: View, values: ModelValues, follows: range) -> Columns:
    """It keeps the offset and the rotation that it has in the world when the joints are at `qpos0`."""
    offset = values["cam_poscom0" if len(follows) else "cam_pos0"][view.pose_camera]
    right, up, back = values["cam_mat0"][view.pose_camera].reshape(3, 3).T
    return {"mount": values.xp.stack([-back, -right, up, offset]), "quat_w": 1.0}


def _intrinsics(scene: RenderScene, view: View, values: ModelValues) -> Columns:
    pinhole = view.projection
    if not isinstance(pinhole, Pinhole):
        return {}
    fx, fy, cx, cy = pinhole.intrinsics
    if view.lens_camera is not None and follows_given_lens(scene, view):
        written_focal, written_principal = _lens(ModelValues(scene.model), view.lens_camera, pinhole)
        focal, principal = _lens(values, view.lens_camera, pinhole)
        fx, fy = focal / written_focal * np.array([fx, fy])
        cx, cy = np.array([cx, cy]) - (principal - written_principal)
    return {"fx": fx, "fy": fy, "cx": cx, "cy": cy}


def _lens(values: ModelValues, camera: int, pinhole: Pinhole) -> tuple[Array, Array]:
    """Focal lengths (2,) and the principal point's offset (2,), in pixels. A sensor size makes `fovy` void."""
    xp = values.xp
    fovy, sensor_size, intrinsic = (values[name][camera] for name in _LENS_FIELDS)
    has_sensor = sensor_size[1] > 0
    pixels_per_meter = np.array([pinhole.width, pinhole.height]) / xp.where(has_sensor, sensor_size, 1.0)
    focal = xp.where(has_sensor, intrinsic[:2] * pixels_per_meter, focal_length(pinhole.height, fovy))
    return focal, xp.where(has_sensor, intrinsic[2:] * pixels_per_meter, 0.0)
