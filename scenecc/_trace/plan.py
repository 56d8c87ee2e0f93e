"""Turns a view into the fields of its `Job`, and decides what its static layers hold."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from scenecc._static_layers import LAYER_BYTES_PER_RAY, MAX_LAYER_BYTES
from scenecc._trace.assets import Assets
from scenecc._trace.calibration import calibration_table, view_tracking
from scenecc._trace.draws import is_drawn
from scenecc._trace.geometry import Group
from scenecc._trace.instances import Instances
from scenecc._trace.kernels import layout
from scenecc._trace.kernels.structs import dtype_of
from scenecc._trace.lenses import lens_fields
from scenecc._trace.lights import Lights
from scenecc._trace.materials import skybox_of
from scenecc._trace.sensors import sensor_fields
from scenecc._trace.skeleton import Skeleton, moving_bodies
from scenecc._trace.spec import OPACITY_FIELDS, RenderScene, View
from scenecc._trace.tables import table
from scenecc._trace.triangulate import is_triangulated
from scenecc._trace.values import ModelTable, ModelValues

_MAX_LAYERS = 4096
_GEOMETRY = ("body_pos", "body_quat", "geom_pos", "geom_quat", "geom_size")
_STATIC_GEOMETRY = (*_GEOMETRY, *OPACITY_FIELDS)


@dataclass(frozen=True, eq=False)
class Plan:
    fields: Mapping[str, Any]
    """Every field of the `Job` but the batch's inputs, outputs and scratch, and the static layers."""
    channels: tuple[str, ...]
    world_tables: Mapping[str, ModelTable]
    """The tables that depend on `RenderScene.varying` or on a draw. They are inputs, in place of those in `fields`."""
    layer_inputs: tuple[np.ndarray, ...]
    """A batch of inputs with one world for each static layer. It is empty where there are none."""
    layer_words: int
    """The length of `layer_floats`, and of `layer_ints`."""
    assets: Assets
    fixed: np.ndarray
    """bool (instances,): which have the same place and size in every world. The static ones are among them."""

    def baking_fields(self, *, keeps_shadows: bool = False) -> dict[str, Any]:
        """The same view of the static instances alone. Colors that will be relit at every step are left out."""
        keeps_colors = not self.fields["relit"] or (keeps_shadows and self.fields["only_shadows_vary"])
        wanted = {"rgb": self.fields["wanted"].get("rgb", False) and keeps_colors}
        changes = {"instance_count": self.fields["static_count"], "static_count": 0, "baking": True, "wanted": wanted}
        return {**self.fields, **changes, "strides": {}}


def plan_view(scene: RenderScene, view: View, assets: Assets) -> Plan:
    model = scene.model
    lights = Lights(scene, wanted="rgb" in view.channels)
    tracked = view_tracking(model, view).bodies
    skeleton = Skeleton.reaching(model, [view.body, *tracked, *model.geom_bodyid[view.visible], *lights.bodies])
    sensor = sensor_fields(view, skeleton.number(view.body))
    samples = sensor["sensor"]["end_sample"] - sensor["sensor"]["first_sample"]
    rays = samples * sensor["sensor"]["tiles"] * layout.TILE
    calibration = calibration_table(scene, view, skeleton)

    moves = moving_bodies(model)
    groups = _visible_groups(scene, view, assets)
    is_fixed = not (moves[view.body] or tracked) and view.address is None
    uses_layers = is_fixed and not _static_hits_vary(scene, calibration)
    candidates = [group for group in groups if uses_layers and not moves[model.geom_bodyid[group[0]]]]
    candidates = [group for group in candidates if not is_drawn(scene, group)]
    max_layers = min(MAX_LAYER_BYTES // (rays * LAYER_BYTES_PER_RAY), _MAX_LAYERS)
    static, options = _fit_layers(scene, candidates, max_layers)
    groups.sort(key=lambda group: (group not in static, is_drawn(scene, group)))
    layer_inputs = _layer_inputs(model, options, has_layers=bool(static))

    geometry, mipmaps = assets.geometry, assets.mipmaps
    instances = Instances(scene, view, geometry, skeleton, groups)
    tables = {**skeleton.tables(), **instances.tables(), "lights": lights.table(skeleton), "calibration": calibration}
    written, world_tables = _written_tables(scene, tables)
    lights_move = moves[lights.bodies].any() or any(light in scene.light_addresses for light in lights.ids)
    shading_varies = not world_tables.keys().isdisjoint({"lights", "surfaces", "bodies"})
    has_shadows = view.shadows and model.light_castshadow[lights.ids].any()
    fields = {
        **sensor,
        **lens_fields(scene, view, sensor["sensor"]),
        **written,
        **_choice_fields(options),
        "strides": {name: each.rows for name, each in world_tables.items()},
        "body_count": len(skeleton.bodies),
        "instance_count": tables["instances"].rows,
        "light_count": tables["lights"].rows,
        "segments": np.array([-1, *scene.geom_segment[instances.geoms]], np.int32),
        "wanted": dict.fromkeys(view.channels, True),
        "uses": _uses(scene, instances.geoms, written["surfaces"]),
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
        "relit": bool(lights_move or shading_varies or has_shadows),
        "only_shadows_vary": bool(has_shadows and not (lights_move or shading_varies)),
        "qpos_size": model.nq,
        "mocap_count": model.nmocap,
        "userdata_size": model.nuserdata,
    }
    layer_words = 3 * rays * len(layer_inputs[0])
    fixed = _fixed_instances(scene, groups, moves, tables["instances"].rows)
    return Plan(fields, view.channels, world_tables, layer_inputs, layer_words, assets, fixed)


def _uses(scene: RenderScene, geoms: np.ndarray, surface_words: np.ndarray) -> dict[str, Any]:
    """`surface_words` is the table of surfaces for the model as it is written."""
    surfaces = surface_words.reshape(-1).view(dtype_of(layout.Surface))
    textures_vary = bool(scene.model.ntex) and not scene.varying.isdisjoint({"geom_matid", "mat_texid"})
    cutouts_vary = textures_vary and bool(scene.alpha_cutoffs)
    cutouts = surfaces[surfaces["cutoff"] > 0]
    return {
        "meshes": any(is_triangulated(scene.model, geom) for geom in geoms),
        "textures": textures_vary or (surfaces["mapping"] != layout.UNTEXTURED).any(),
        "cutouts": cutouts_vary or len(cutouts) > 0,
        "cutouts_without_uv": cutouts_vary or (cutouts["mapping"] != layout.FROM_UV).any(),
        "translucency": scene.opacity_varies or (surfaces["alpha"] < 1).any(),
    }


def _fixed_instances(scene: RenderScene, groups: list[Group], moves: np.ndarray, rows: int) -> np.ndarray:
    """The groups that are not drawn come first, with a row each."""
    fixed = np.zeros(rows, bool)
    if scene.varying.isdisjoint(_GEOMETRY):
        geoms = [group[0] for group in groups if not is_drawn(scene, group)]
        fixed[: len(geoms)] = ~moves[scene.model.geom_bodyid[geoms]]
    return fixed


def _written_tables(
    scene: RenderScene, tables: Mapping[str, ModelTable]
) -> tuple[dict[str, np.ndarray], dict[str, ModelTable]]:
    """Each table for the model as it is written, and then those that differ between worlds."""
    written = {}
    world_tables = {}
    for name, each in tables.items():
        values = ModelValues(scene.model)
        written[name] = np.ascontiguousarray(each.words(values)) if each.rows else np.zeros(0, np.int32)
        if values.read & {*scene.varying, "userdata"}:
            world_tables[name] = each
    return written, world_tables


def _static_hits_vary(scene: RenderScene, calibration: ModelTable) -> bool:
    """Whether a fixed sensor's rays could hit static geoms elsewhere in one world than in another."""
    _, varying = _written_tables(scene, {"calibration": calibration})
    holes_vary = bool(scene.alpha_cutoffs) and any(name.startswith("mat_tex") for name in scene.varying)
    return bool(varying) or holes_vary or not scene.varying.isdisjoint(_STATIC_GEOMETRY)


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
