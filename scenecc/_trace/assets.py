"""The large tables of a scene, built when a view first needs them and shared for as long as any tracer uses them."""

import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenecc._trace.geometry import Geometry, Group, build_geometry, mesh_groups
from scenecc._trace.materials import cutoffs, skybox_of, textures_of
from scenecc._trace.mipmaps import Mipmaps, build_mipmaps
from scenecc._trace.spec import RenderScene, View
from scenecc._trace.values import ModelValues


@dataclass(frozen=True)
class Assets:
    groups: list[Group]
    geometry: Geometry
    mipmaps: Mipmaps


_geometries: weakref.WeakValueDictionary[str, Geometry] = weakref.WeakValueDictionary()
_mipmaps: weakref.WeakValueDictionary[str, Mipmaps] = weakref.WeakValueDictionary()
_held_by_scene: weakref.WeakKeyDictionary[RenderScene, Assets] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def assets_for(scene: RenderScene, views: Sequence[View]) -> Assets:
    """Tables with at least what the views can see. Where the last ones fall short, larger ones take their place."""
    groups = [group for group in mesh_groups(scene) if any(view.visible[list(group)].any() for view in views)]
    textures = {texture for view in views for texture in _textures_read(scene, view) if texture >= 0}
    with _lock:
        geometry = _geometries.get(scene.fingerprint)
        if geometry is None:
            geometry = build_geometry(scene, sorted(groups))
        elif not geometry.bvhs.keys() >= set(groups):
            geometry = build_geometry(scene, sorted({*groups, *geometry.bvhs}))
        _geometries[scene.fingerprint] = geometry

        mipmaps = _mipmaps.get(scene.fingerprint)
        if mipmaps is None:
            mipmaps = build_mipmaps(scene.model, textures)
        elif not mipmaps.held >= textures:
            mipmaps = build_mipmaps(scene.model, textures | mipmaps.held)
        _mipmaps[scene.fingerprint] = mipmaps

        assets = _held_by_scene[scene] = Assets(groups, geometry, mipmaps)
    return assets


def _texture_options(scene: RenderScene, view: View) -> set[int]:
    geoms = np.array([geom for geom in scene.texture_choices if view.visible[geom]], int)
    firsts = textures_of(ModelValues(scene.model), geoms).tolist()
    choices = {(first, scene.texture_choices[geom][1]) for geom, first in zip(geoms.tolist(), firsts, strict=True)}
    return {first + option for first, options in choices for option in range(options)}


def _textures_read(scene: RenderScene, view: View) -> list[int]:
    model = scene.model
    wants_rgb = "rgb" in view.channels
    if not scene.varying.isdisjoint({"geom_matid", "mat_texid"}) and (wants_rgb or scene.alpha_cutoffs):
        return list(range(model.ntex))
    values = ModelValues(model)
    geoms = np.flatnonzero(view.visible)
    if wants_rgb:
        return [skybox_of(model), *textures_of(values, geoms).tolist(), *_texture_options(scene, view)]
    return textures_of(values, geoms)[cutoffs(scene, values, geoms) > 0].tolist()
