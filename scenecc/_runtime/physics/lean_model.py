"""The lean model, which every backend steps: the scene's without markers, backgrounds and visual meshes."""

from xml.etree import ElementTree

import mujoco
import numpy as np

from scenecc._link.compiled import Compiled
from scenecc._link.elements import name_unnamed
from scenecc._link.force_sensors import force_sensor_bodies, subtree
from scenecc._link.index import SceneIndex
from scenecc._link.names import entity_of


def lean_spec(compiled: Compiled, *, keep_visuals: bool) -> mujoco.MjSpec:
    """It has the scene's joints and actuators in the same order, and only the MJCF sensors that the scene reads."""
    read = compiled.index.read_mjcf_sensors
    # An MJCF sensor, or a user's own model, may refer to anything.
    is_whole = keep_visuals or read or compiled.program.model
    spec = compiled.spec() if is_whole else _spec_without_visuals(compiled)
    name_unnamed(spec.bodies, "body")
    name_unnamed(spec.sensors, "sensor")
    unread = [sensor for number, sensor in enumerate(spec.sensors) if number not in read]
    for element in (*spec.tuples, *unread, *spec.lights, *spec.keys):
        spec.delete(element)
    spec.nuserdata = 0
    return spec


def name_geoms(spec: mujoco.MjSpec) -> None:
    """Gives those of a user's own model the names that the scene knows them by."""
    if not all(geom.name for geom in spec.geoms):
        spec.compile()  # which numbers them
        name_unnamed(sorted(spec.geoms, key=lambda geom: geom.id), "geom")


def _spec_without_visuals(compiled: Compiled) -> mujoco.MjSpec:
    index = compiled.index
    needed = dict(zip(index.body_ids, _needed_bodies(index), strict=True))
    # In the text, since each deletion from a spec takes time in proportion to the whole.
    root = ElementTree.fromstring(compiled.xml)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag != "body" or needed.get(child.get("name", ""), True)]
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, "unicode"), assets=dict(compiled.assets))
    for camera in list(spec.cameras):
        spec.delete(camera)
    option = index.model.opt
    spec.compiler.discardvisual = not (option.density or option.viscosity)  # drag acts on visual geoms too
    return spec


def _needed_bodies(index: SceneIndex) -> np.ndarray:
    model = index.model
    imported = {entity.name for entity in index.program.entities if entity.robot or entity.from_file}
    needed = np.array([name == "world" or entity_of(name) in imported for name in index.body_ids])
    needed |= (model.body_dofnum[model.body_weldid] > 0) & (model.body_mass > 0)
    needed[model.geom_bodyid[(model.geom_contype | model.geom_conaffinity) != 0]] = True
    needed[model.geom_bodyid[np.concatenate([model.pair_geom1, model.pair_geom2])]] = True
    for placement in index.program.placements:  # the anchors of tethers
        needed[[index.body_ids[handle.body] for handles in placement.handles for handle in handles[1:]]] = True
    for body in force_sensor_bodies(index).values():
        needed |= subtree(model, body)
    for body in range(model.nbody - 1, 0, -1):
        needed[model.body_parentid[body]] |= needed[body]
    return needed
