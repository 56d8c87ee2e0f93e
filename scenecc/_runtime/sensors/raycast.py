"""Describes the scene and its traced sensors to the tracer."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np

from scenecc._ir import userdata
from scenecc._ir.program import Channel, Fan, RayCaster, Sensor
from scenecc._link.compiled import Compiled
from scenecc._link.index import SceneIndex
from scenecc._link.libraries import block_addresses, drawn_geoms
from scenecc._link.ray_patterns import seen_geoms
from scenecc._link.sensor_pose import mjcf_cameras
from scenecc._link.sensors import SENSORS
from scenecc._link.traced_channels import FRAME
from scenecc._runtime.data import Data, model_arrays_of
from scenecc._runtime.kinds import implementations
from scenecc._runtime.sensors.rays import frame_of, frame_view, with_spirals_turned
from scenecc._trace.spec import RenderScene, View

_CASTERS = [kind for kind, row in SENSORS.items() if row.traced and not row.merges]
_VIEW_OPTIONS = implementations("sensors", _CASTERS, "view_options")


class SensorTracer:
    """Traces exactly the channels that it is given, in one native call."""

    def __init__(self, compiled: Compiled, channels: Iterable[Channel], tracer: Any, varying: frozenset[str]) -> None:
        """`varying` names the fields of the model that each world brings."""
        from scenecc._trace.tracer import make_tracer  # Numba is slow to import, and many scenes cast no rays

        wanted: dict[str, list[str]] = {}
        self._framed: list[str] = []
        for sensor, channel in sorted(set(channels)):
            if channel == FRAME:
                self._framed.append(sensor)
            else:
                wanted.setdefault(sensor, []).append(channel)
        self._sensors = [compiled.index.sensors[name] for name in wanted]
        scene = dataclasses.replace(render_scene(compiled), varying=varying)
        self._varying = varying
        views = [_view(compiled.index, scene, compiled.index.sensors[name], names) for name, names in wanted.items()]
        self._userdata_scale = np.ones(compiled.model.nuserdata, np.float32)
        for name, view in zip(wanted, views, strict=True):
            caster = compiled.index.sensors[name].probe
            if isinstance(caster, RayCaster) and caster.address is not None:
                end = userdata.SENSOR_SIZE_WITH_CENTER if view.random_center else userdata.SENSOR_SIZE
                self._userdata_scale[caster.address :][userdata.SENSOR_FX : end] = caster.zoom
        views += [_frame_view(compiled.index, scene, compiled.index.sensors[name]) for name in self._framed]
        with jax.ensure_compile_time_eval():
            self._trace = make_tracer(scene, views, tracer=tracer)

    def __call__(self, data: Data) -> Mapping[Channel, jax.Array]:
        data = with_spirals_turned(self._sensors, data)
        state = data.qpos, data.mocap_pos, data.mocap_quat, data.userdata * self._userdata_scale
        views = self._trace(*state, **model_arrays_of(data, self._varying))
        count = len(self._sensors)
        traced: dict[Channel, jax.Array] = {
            (sensor.name, channel): array
            for sensor, view in zip(self._sensors, views[:count], strict=True)
            for channel, array in view.items()
        }
        for name, view in zip(self._framed, views[count:], strict=True):
            traced[name, FRAME] = frame_of(view["points"])
        return traced


def _view(index: SceneIndex, scene: RenderScene, sensor: Sensor, channels: Any) -> View:
    caster = sensor.probe
    assert isinstance(caster, RayCaster)
    frame = index.frame(sensor.mount.parent)
    pose = sensor.mount.pose()
    cameras = mjcf_cameras(index, sensor, caster)
    return View(
        body=frame.body,
        pos=tuple(pose.pos.tolist()),
        quat=tuple(pose.quat.tolist()),
        near=caster.near,
        far=caster.far,
        visible=seen_geoms(index, sensor, caster, any_alpha=scene.opacity_varies),
        channels=tuple(channels),
        align=caster.align,
        mount=(tuple(frame.offset.pos.tolist()), tuple(frame.offset.quat.tolist())),
        address=caster.address,
        site=frame.site,
        pose_camera=cameras.pose,
        lens_camera=cameras.lens,
        **_VIEW_OPTIONS[sensor.kind](caster.pattern),
    )


def _frame_view(index: SceneIndex, scene: RenderScene, sensor: Sensor) -> View:
    """The tracer poses a point cloud too, since its kinematics do not depend on the batch."""
    if not isinstance(sensor.probe, RayCaster):
        sensor = dataclasses.replace(sensor, probe=RayCaster(Fan((0.0,), (0.0,)), near=0, far=1, sees=None, ignores=()))
    return frame_view(_view(index, scene, sensor, ()))


def render_scene(compiled: Compiled) -> RenderScene:
    index = compiled.index
    model = compiled.model
    program = compiled.program
    segment_ids = {name: number for number, name in enumerate(index.segments)}
    metadata = program.looks
    geoms = index.geom_ids
    colors = [each for each in program.variations if each.kind == "color"]
    choices = [each for each in program.variations if each.kind == "choice"]
    textures = [each for each in program.variations if each.kind == "texture"]
    drawn = list(drawn_geoms(index))
    libraries = [library for library in program.libraries if library.candidates]
    return RenderScene(
        model=model,
        fingerprint=compiled.fingerprint,
        geom_segment=np.array([segment_ids.get(name, -1) for name in index.geom_segments], np.int32),
        vertex_colors={
            model.mesh(mesh).id: np.frombuffer(compiled.assets[file], np.uint8).reshape(-1, 3)
            for mesh, file in metadata.vertex_colors
        },
        alpha_cutoffs={model.material(name).id: cutoff for name, cutoff in metadata.alpha_cutoffs},
        unlit=frozenset(model.material(name).id for name in metadata.unlit),
        geom_choice={
            geoms[name]: (choice.address, option)
            for choice in choices
            for name, option in zip(choice.targets, choice.options, strict=True)
        }
        | {each.geom: (each.address + userdata.INSTANCE_OPTION, each.option) for each in drawn},
        library_addresses=frozenset(
            address + userdata.INSTANCE_OPTION
            for each in libraries
            for address in block_addresses(index, each).tolist()
        ),
        size_addresses={each.geom: each.address + userdata.INSTANCE_GEOM_SIZE for each in drawn if each.resized},
        color_addresses={geoms[name]: color.address for color in colors for name in color.targets},
        projected=frozenset(model.material(name).id for name in metadata.projected),
        texture_choices={
            geoms[name]: (each.address, len(each.value.parts[0].rows)) for each in textures for name in each.targets
        },
        light_addresses={model.light(light.name).id: light.address for light in program.lights},
    )
