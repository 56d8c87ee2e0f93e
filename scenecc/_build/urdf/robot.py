"""Puts a URDF robot together."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

from scenecc._build.arena import size_arena
from scenecc._build.meshes.source import Source
from scenecc._build.urdf.actuators import add_position_actuators
from scenecc._build.urdf.bodies import add_bodies
from scenecc._build.urdf.contacts import exclude_neighbors
from scenecc._build.urdf.geoms import Geoms
from scenecc._build.urdf.inertia import add_inertias
from scenecc._build.urdf.packages import Locator
from scenecc._build.urdf.parse import parse_urdf
from scenecc._faults import FaultError, Problem


@dataclass(frozen=True)
class UrdfRobot:
    """`spec` has one top-level body and holds its own assets. The rest is what MJCF cannot say about them, by name."""

    spec: mujoco.MjSpec
    vertex_colors: dict[str, np.ndarray]
    alpha_cutoffs: dict[str, float]
    unlit: frozenset[str]
    warnings: tuple[Problem, ...]


def read_urdf(
    path: Path,
    *,
    packages: Mapping[str, Path],
    free_base: bool,
    position_actuators: tuple[float | None, float | None] | None,
) -> UrdfRobot:
    """`position_actuators` is (kp, kv); either may be None, to be chosen for each joint from what it carries."""
    source = Source(path)
    description = parse_urdf(source)
    spec = mujoco.MjSpec()
    spec.modelname = description.name
    spec.compiler.degree = False
    geoms = Geoms(spec, source, Locator(path, packages, description.mesh_folder))
    try:
        bodies, weld_groups = add_bodies(spec, description, free_base=free_base)
        box_vertices = {name: geoms.add(body, description.links[name]) for name, body in bodies.items()}
        geoms.warn()
        add_inertias(source, description.links, bodies, weld_groups, box_vertices, geoms)
        spec.assets = geoms.assets
        data = _at_rest(spec)
        exclude_neighbors(spec, data, description.links, bodies, weld_groups)
        if position_actuators is not None:
            add_position_actuators(source, spec, data, description, *position_actuators)
    except (ValueError, mujoco.FatalError) as error:
        reason = " ".join(str(error).removeprefix("Error: ").split())
        raise FaultError(
            "invalid-urdf", f"MuJoCo cannot build {source.name}: {reason}", "correct the link or joint that it names"
        ) from error
    materials = geoms.materials.items()
    return UrdfRobot(
        spec=spec,
        vertex_colors=geoms.vertex_colors,
        alpha_cutoffs={name: each.alpha_cutoff for each, name in materials if each.alpha_cutoff is not None},
        unlit=frozenset(name for each, name in materials if each.unlit),
        warnings=tuple(source.warnings),
    )


def _at_rest(spec: mujoco.MjSpec) -> mujoco.MjData:
    """Poses, contacts and the load of gravity. Solving the contacts of a jammed robot could overflow."""
    spec = spec.copy()
    size_arena(spec)
    model = spec.compile()
    data = mujoco.MjData(model)
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_collision, mujoco.mj_comVel):
        stage(model, data)
    mujoco.mj_rne(model, data, 0, data.qfrc_bias)
    return data
