"""Hashes of all that decides how an episode goes, and of nothing that only decides how it is sensed.

A recording replays under any scene with the same ones. Their names and contents are part of its format.
"""

import dataclasses
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import mujoco
import numpy as np

from scenecc._build.manifest import plain
from scenecc._ir.program import Program
from scenecc._ir.values import Ref
from scenecc._link.compiled import digest
from scenecc._link.elements import initial_mj_data
from scenecc._link.index import SceneIndex, dof_addresses, qpos_addresses
from scenecc._link.libraries import mesh_vertices

ADDRESSES = (
    *("address", "air_time_address", "queue_address", "goal_address", "force_address"),
    *("action_address", "constants_address"),
)
"""The fields of a program that point into `userdata`."""
_SEEN_ONLY = ("visuals", "blinds")
_SEEN_QUANTITIES = ("color", "texture", "choice")  # a choice of rooms that collide shows in their colliders
_NOT_DYNAMICS = ("sensors", "observations", "lights", "looks", "segments", "source", "engine", "beyond_mjx", "model")
_BY_ENTITY = ("entities", "placements", "variations", "libraries", "motions", "costs", "joints")
_SECTIONS = {"episode_steps": "episode", "pushes": "events", "cost_terms": "costs"}

# The fields of MuJoCo's model that an author sets. Ids are left out, since scenery moves them.
_OPTIONS = """timestep impratio tolerance ls_tolerance noslip_tolerance ccd_tolerance gravity wind density viscosity
    o_margin o_solref o_solimp o_friction integrator cone solver iterations ls_iterations noslip_iterations
    ccd_iterations disableflags enableflags disableactuator"""
_FIELDS = {
    "body": "mass ipos iquat inertia gravcomp",
    "geom": """type contype conaffinity condim priority solref solimp size pos quat friction margin gap surfacevel
        adhesion fluid""",
    "site": "pos quat",
    "jnt": """type limited actfrclimited actgravcomp solref solimp pos axis stiffness stiffnesspoly springyield range
        actfrcrange margin""",
    "dof": "solref solimp frictionloss armature damping dampingpoly",
    "actuator": """trntype dyntype gaintype biastype ctrlspec cranklength dynprm gainprm biasprm actlimited actrange
        actearly delay damping dampingpoly armature forcelimited forcerange ctrllimited ctrlrange gear length0""",
    "tendon": """type tensionref limited actfrclimited solref_lim solimp_lim solref_fri solimp_fri range actfrcrange
        margin stiffness stiffnesspoly damping dampingpoly armature frictionloss lengthspring springyield length0""",
    "wrap": "type prm capstan",
    "eq": "type active0 solref solimp data",
    "pair": "dim solref solreffriction solimp margin gap adhesion friction",
    "flex": "contype conaffinity solref solimp friction margin radius vert stiffness bending damping edgestiffness",
}


def short_hash(value: Any) -> str:
    """Of parts of a program and of arrays, without addresses, and without the digits in which platforms differ."""

    def of_array(array: np.ndarray) -> str:
        return digest((np.round(np.asarray(array, "<f8"), 9) + 0.0).tobytes())  # adding zero turns -0.0 into 0.0

    text = json.dumps(plain(value, leave_out=(*ADDRESSES, *_SEEN_ONLY)), default=of_array)
    rounded = json.loads(text, parse_float=lambda number: round(float(number), 9) + 0.0)
    return digest(json.dumps(rounded, sort_keys=True).encode())[:16]


def nodes(value: Any) -> Iterator[Any]:
    """Every dataclass in a part of a program."""
    if dataclasses.is_dataclass(value):
        yield value
        value = tuple(vars(value).values())
    if isinstance(value, tuple):
        for item in value:
            yield from nodes(item)


def scenery(index: SceneIndex) -> set[str]:
    """The lights and the backgrounds that do not collide, but for those that carry something or that a rule names."""
    program = index.program
    lit = set(index.model.light_bodyid.tolist())
    geoms = defaultdict(list)
    for geom, body in zip(index.geom_ids, index.model.geom_bodyid.tolist(), strict=True):
        geoms[body].append(geom)
    found = set()
    for entity in program.entities:
        if entity.robot or entity.from_file or entity.roots != (entity.name,):
            continue
        body = index.body_ids[entity.name]
        is_room = [re.fullmatch(rf"{re.escape(entity.name)}/room\d+\.\d+", geom) for geom in geoms[body]]
        if body in lit or (is_room and all(is_room)):
            found.add(entity.name)
    found -= {room.entity for room in program.rooms} | {index.names.owner(name) for name in _named(program)}
    while carriers := found & {entity.parent for entity in program.entities if entity.name not in found}:
        found -= carriers
    return found


def dynamics_hashes(index: SceneIndex) -> dict[str, str]:
    """By what each covers, in words for a message."""
    parts = defaultdict(list)
    left_out = scenery(index)
    for name, value in _shared_parts(index):
        parts[name].append(value)
    for aspect, owner, value in (*_program_by_entity(index), *_model_by_entity(index)):
        if owner == "world" and index.program.model:
            parts[f"the {aspect} of `model`"].append(value)
        elif owner not in left_out:
            parts[f"the {aspect} of `{owner}`"].append(value)
    return {name: short_hash(values) for name, values in parts.items()}


def _rules(program: Program) -> dict[str, Any]:
    """A field that is not known to be harmless counts."""
    fields = [field for field in dataclasses.fields(program) if field.name not in (*_NOT_DYNAMICS, *ADDRESSES)]
    return {field.name: value for field in fields if (value := getattr(program, field.name)) != field.default}


def _named(program: Program) -> set[str]:
    return {node.name for node in nodes(tuple(_rules(program).values())) if isinstance(node, Ref)}


def _columns(model: mujoco.MjModel, prefix: str, rows: Any = slice(None)) -> list[np.ndarray]:
    return [getattr(model, f"{prefix}_{name}")[rows] for name in _FIELDS[prefix].split()]


def _shared_parts(index: SceneIndex) -> Iterator[tuple[str, Any]]:
    model, program = index.model, index.program
    for name, value in _rules(program).items():
        if name not in _BY_ENTITY:
            yield f"`{_SECTIONS.get(name, name)}`", value
    for name in sorted(_named(program) & index.sensors.keys()):
        if index.sensors[name].kind in ("command", "clock"):
            yield f"the sensor `{name}`, which the task reads", index.sensors[name].probe

    initial = initial_mj_data(model)
    bodies = list(index.body_ids)
    yield "the options of `physics`", [getattr(model.opt, name) for name in _OPTIONS.split()]
    yield "the order of the joints", list(index.joint_ids)
    yield "the actuators", [list(index.actuator_ids), initial.ctrl, initial.act, _columns(model, "actuator")]
    yield "the actuators", _driven(index)
    yield "the tendons", _columns(model, "tendon") + _columns(model, "wrap")
    yield "the equalities", _columns(model, "eq")
    for kind, *ids in zip(model.eq_objtype, model.eq_obj1id, model.eq_obj2id, strict=True):
        yield "the equalities", [mujoco.mj_id2name(model, kind, number) for number in ids]
    yield "the flexes", _columns(model, "flex")
    excluded = [[bodies[pair >> 16], bodies[pair & 0xFFFF]] for pair in model.exclude_signature.tolist()]
    paired = [bodies[body] for body in model.geom_bodyid[np.concatenate([model.pair_geom1, model.pair_geom2])]]
    yield "the pairs that collide", [sorted(map(sorted, excluded)), paired, _columns(model, "pair")]


def _driven(index: SceneIndex) -> list[Any]:
    """What each actuator acts on. Scenery moves no id of a joint, a tendon or a site."""
    model = index.model
    bodies = list(index.body_ids)
    on_body = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_BODY)
    return [model.actuator_trnid[~on_body], [bodies[body] for body in model.actuator_trnid[on_body, 0]]]


def _program_by_entity(index: SceneIndex) -> Iterator[tuple[str, str, Any]]:
    program = index.program
    yield from (("shape or parent", entity.name, entity) for entity in program.entities)
    yield from (("placement", placement.entity, placement) for placement in program.placements)
    yield from (("drawn shapes", library.entity, library) for library in program.libraries)
    yield from (("motion", entity, motion) for entity, motion in program.motions)
    yield from (("cost", entity, cost) for entity, cost in program.costs)
    yield from (("starting state", index.names.owner(each.joint), each) for each in program.joints)
    for each in program.variations:
        if each.kind not in _SEEN_QUANTITIES:
            yield f"random {each.kind}", index.names.owner(each.targets[0]), each


def _model_by_entity(index: SceneIndex) -> Iterator[tuple[str, str, Any]]:
    model = index.model
    bodies = list(index.body_ids)
    initial = initial_mj_data(model)
    is_felt = ((model.geom_contype | model.geom_conaffinity) != 0) | model.geom_fluid.any(axis=1)
    is_felt[np.concatenate([model.pair_geom1, model.pair_geom2])] = True
    for body in np.flatnonzero(~_idle_bodies(index, is_felt)):
        name = bodies[body]
        owner = index.names.owner(name)
        yield "pose", owner, [name, bodies[model.body_parentid[body]], model.body_pos[body], model.body_quat[body]]
        if model.body_dofnum[model.body_weldid[body]]:
            yield "mass", owner, _columns(model, "body", body)
    for owner, joints in _by_owner(index, index.joint_ids.items()):
        positions, dofs = qpos_addresses(model, joints), dof_addresses(model, joints)
        yield "joints", owner, [_columns(model, "jnt", joints), _columns(model, "dof", dofs)]
        yield "starting state", owner, [initial.qpos[positions], initial.qvel[dofs]]
        yield "starting state", owner, [model.qpos0[positions], model.qpos_spring[positions]]
    for owner, sites in _by_owner(index, index.site_ids.items()):
        yield "sites", owner, _columns(model, "site", sites)
    for owner, geoms in _by_owner(index, (item for item in index.geom_ids.items() if is_felt[item[1]])):
        carriers = [bodies[body] for body in model.geom_bodyid[geoms]]
        yield "colliders", owner, [carriers, _columns(model, "geom", geoms), _surfaces(model, geoms)]
    for library in index.program.libraries:
        meshes = [collider.mesh for each in library.candidates for collider in each.colliders if collider.mesh]
        yield "drawn shapes", library.entity, [mesh_vertices(model, model.mesh(name).id) for name in meshes]


def _idle_bodies(index: SceneIndex, is_felt: np.ndarray) -> np.ndarray:
    """(nbody,): those of a user's own model that can only hold cameras, lights and what is merely seen."""
    model = index.model
    named = _named(index.program)
    idle = np.array([name != "world" and index.names.in_model(name) and name not in named for name in index.body_ids])
    idle &= (model.body_jntnum == 0) & (model.body_mocapid < 0)
    idle &= (model.body_mass == 0) | (model.body_dofnum[model.body_weldid] == 0)
    idle[np.concatenate([model.geom_bodyid[is_felt], model.site_bodyid])] = False
    for body in range(model.nbody - 1, 0, -1):
        idle[model.body_parentid[body]] &= idle[body]
    return idle


def _by_owner(index: SceneIndex, elements: Iterable[tuple[str, int]]) -> Iterable[tuple[str, list[int]]]:
    owned = defaultdict(list)
    for name, number in elements:
        owned[index.names.owner(name)].append(number)
    return owned.items()


def _surfaces(model: mujoco.MjModel, geoms: list[int]) -> list[np.ndarray]:
    """The meshes and height fields of some geoms."""
    found = []
    for kind, asset in dict.fromkeys(zip(model.geom_type[geoms].tolist(), model.geom_dataid[geoms], strict=True)):
        if kind == mujoco.mjtGeom.mjGEOM_HFIELD:
            found += [model.hfield(asset).size, model.hfield(asset).data]
        elif asset >= 0:
            found.append(mesh_vertices(model, asset))
    return found
