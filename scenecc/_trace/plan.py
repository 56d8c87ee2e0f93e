"""Turns a view into the fields of its `Job`, and decides what its static layers hold."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from scenecc._trace import poses
from scenecc._trace.assets import Assets
from scenecc._trace.geometry import Group
from scenecc._trace.kernels import layout
from scenecc._trace.materials import cutoff_of, rgba_of, skybox_of, surface_row
from scenecc._trace.sensors import sensor_fields
from scenecc._trace.skeleton import Skeleton, active_lights, bodies_of_light, light_fields, moving_bodies
from scenecc._trace.spec import RenderScene, View
from scenecc._trace.tables import table
from scenecc._trace.triangulate import is_triangulated

_LAYER_BYTES_PER_RAY = 24
_MAX_LAYER_BYTES = 1 << 29  # for one view; choices that would need more are traced at every step
_MAX_LAYERS = 4096
_UNBOUNDED = 1e15


@dataclass(frozen=True, eq=False)
class Plan:
    fields: Mapping[str, Any]
    """Every field of the `Job` but the batch's inputs, outputs and scratch, and the static layers."""
    channels: tuple[str, ...]
    layer_inputs: tuple[np.ndarray, ...]
    """A batch of inputs with one world for each static layer. It is empty where there are none."""
    layer_words: int
    """The length of `layer_floats`, and of `layer_ints`."""
    assets: Assets

    def baking_fields(self) -> dict[str, Any]:
        """The same view of the static instances alone. Colors that will be relit at every step are left out."""
        wanted = {"rgb": self.fields["wanted"].get("rgb", False) and not self.fields["relit"]}
        changes = {"instance_count": self.fields["static_count"], "static_count": 0, "baking": True, "wanted": wanted}
        return {**self.fields, **changes}


def plan_view(scene: RenderScene, view: View, assets: Assets) -> Plan:
    model = scene.model
    wants_rgb = "rgb" in view.channels
    lights = active_lights(model) if wants_rgb else []
    light_bodies = [body for light in lights for body in bodies_of_light(model, light)]
    skeleton = Skeleton.reaching(model, [view.body, *model.geom_bodyid[view.visible], *light_bodies])
    sensor = sensor_fields(view, skeleton.number(view.body))
    samples = sensor["sensor"]["end_sample"] - sensor["sensor"]["first_sample"]
    rays = samples * sensor["sensor"]["tiles"] * layout.TILE

    moves = moving_bodies(model)
    groups = _visible_groups(scene, view, assets)
    is_fixed = not moves[view.body] and view.address is None
    candidates = [group for group in groups if is_fixed and not moves[model.geom_bodyid[group[0]]]]
    max_layers = min(_MAX_LAYER_BYTES // (rays * _LAYER_BYTES_PER_RAY), _MAX_LAYERS)
    static, options = _fit_layers(scene, candidates, max_layers)
    groups.sort(key=lambda group: group not in static)
    layer_inputs = _layer_inputs(model, options, has_layers=bool(static))

    geometry, mipmaps = assets.geometry, assets.mipmaps
    lights_change = moves[light_bodies].any() or any(light in scene.light_addresses for light in lights)
    fields = {
        **sensor,
        **skeleton.fields(),
        **light_fields(scene, skeleton, lights),
        **_instance_fields(scene, view, assets, skeleton, groups),
        **_choice_fields(options),
        "wanted": dict.fromkeys(view.channels, True),
        "needs_surface_ids": not {"rgb", "segmentation"}.isdisjoint(view.channels),
        "nodes": geometry.nodes,
        "node_ints": geometry.nodes,
        "leaves": geometry.leaves,
        "triangles": geometry.triangles,
        "triangle_slots": geometry.triangle_slots,
        "textures": mipmaps.textures,
        "levels": mipmaps.levels,
        "texels": mipmaps.texels,
        "skybox": skybox_of(model),
        "static_count": len(static),
        "relit": bool(lights_change or (view.shadows and model.light_castshadow[lights].any())),
        "qpos_size": model.nq,
        "mocap_count": model.nmocap,
        "userdata_size": model.nuserdata,
    }
    layer_words = 3 * rays * len(layer_inputs[0])
    return Plan(fields, view.channels, layer_inputs, layer_words, assets)


def _visible_groups(scene: RenderScene, view: View, assets: Assets) -> list[Group]:
    """The geoms of each instance. Cheap and small ones come first, since what they hide need not be traced."""
    primitives = [(geom,) for geom in np.flatnonzero(view.visible).tolist() if not is_triangulated(scene.model, geom)]
    meshes = [group for group in assets.groups if view.visible[list(group)].any()]
    return [*primitives, *sorted(meshes, key=lambda group: assets.geometry.bvhs[group].radius)]


def _fit_layers(scene: RenderScene, groups: list[Group], max_layers: int) -> tuple[set[Group], dict[int, list[int]]]:
    """The groups that the layers hold, and the options at each `userdata` address that tell the layers apart."""
    if max_layers < 1:
        return set(), {}
    found: defaultdict[int, set[int]] = defaultdict(set)
    weights: defaultdict[int, float] = defaultdict(float)
    for group in groups:
        if choice := scene.geom_choice.get(group[0]):
            address, option = choice
            found[address].add(option)
            weights[address] += scene.model.geom_rbound[list(group)].sum()
    options: dict[int, list[int]] = {}
    for address in sorted(found, key=lambda address: -weights[address]):
        if math.prod(len(values) + 1 for values in (found[address], *options.values())) <= max_layers:
            options[address] = sorted(found[address])
    held = {group for group in groups if group[0] not in scene.geom_choice or scene.geom_choice[group[0]][0] in options}
    return held, options


def _choice_fields(options: Mapping[int, list[int]]) -> dict[str, Any]:
    starts = itertools.accumulate(map(len, options.values()), initial=0)
    rows = [
        {"address": address, "first_option": start, "options": len(values)}
        for (address, values), start in zip(options.items(), starts, strict=False)
    ]
    values = np.array([value for values in options.values() for value in values], np.float32)
    return {"choices": table(layout.Choice, rows), "choice_count": len(rows), "options": values}


def input_shapes(model: mujoco.MjModel) -> tuple[tuple[int, ...], ...]:
    """Of one world, in the order of `layout.INPUTS`."""
    return (model.nq,), (model.nmocap, 3), (model.nmocap, 4), (model.nuserdata,)


def _layer_inputs(
    model: mujoco.MjModel, options: Mapping[int, list[int]], *, has_layers: bool
) -> tuple[np.ndarray, ...]:
    """Each is (layers, ...). NaN stands for an option that shows none of the static geoms."""
    combinations = []
    if has_layers:
        combinations = list(itertools.product(*([*values, np.nan] for values in options.values())))
    inputs = tuple(np.zeros((len(combinations), *shape), np.float32) for shape in input_shapes(model))
    for userdata, combination in zip(inputs[-1], combinations, strict=True):
        userdata[list(options)] = combination
    return inputs


def _instance_fields(
    scene: RenderScene, view: View, assets: Assets, skeleton: Skeleton, groups: list[Group]
) -> dict[str, Any]:
    model = scene.model
    instances: list[dict[str, Any]] = []
    surfaces: list[dict[str, Any]] = []
    for number, group in enumerate(groups):
        geom = group[0]
        choice_address, option = scene.geom_choice.get(geom, (-1, 0))
        shape = _mesh_shape(assets, group) if is_triangulated(model, geom) else _primitive_shape(model, geom)
        shape["radius"] = shape["radius"] * 1.0001 + 1e-4  # culling must outlast rounding
        instances.append(
            {
                **shape,
                "body": skeleton.number(model.geom_bodyid[geom]),
                "first_surface": len(surfaces),
                "choice_address": choice_address,
                "option": option,
                "translucent": rgba_of(model, geom)[3] < 1,
                "casts_shadow": model.geom_castshadow[geom],
                "has_holes": cutoff_of(scene, geom) > 0 or not view.visible[list(group)].all(),
            }
        )
        surfaces += [
            {**surface_row(scene, geom), "instance": number, "hidden": not view.visible[geom]} for geom in group
        ]
    return {
        "instances": table(layout.Instance, instances),
        "instance_count": len(instances),
        "surfaces": table(layout.Surface, surfaces),
        "segments": np.array([-1, *(scene.geom_segment[geom] for group in groups for geom in group)], np.int32),
    }


def _mesh_shape(assets: Assets, group: Group) -> dict[str, Any]:
    return {"shape": layout.MESH, "pose": poses.IDENTITY, **vars(assets.geometry.bvhs[group])}


def _primitive_shape(model: mujoco.MjModel, geom: int) -> dict[str, Any]:
    shape = model.geom_type[geom]
    a, b, c = model.geom_size[geom]
    half_extents = {
        layout.PLANE: (a if a > 0 else _UNBOUNDED, b if b > 0 else _UNBOUNDED, 0),
        layout.SPHERE: (a, a, a),
        layout.CAPSULE: (a, a, a + b),
        layout.CYLINDER: (a, a, b),
        layout.ELLIPSOID: (a, b, c),
        layout.BOX: (a, b, c),
    }
    size = half_extents[shape]
    radius = math.hypot(*size) if shape == layout.PLANE else model.geom_rbound[geom]
    return {"shape": shape, "pose": poses.geom_frame(model, geom), "size": size, "radius": radius}
