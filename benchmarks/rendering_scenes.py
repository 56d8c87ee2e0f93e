"""The scenes and poses that the rendering benchmarks use."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jax.numpy as jnp
import mujoco
import numpy as np
import trimesh
import yaml

import scenecc

POSES = 64
SECONDS_PER_ROUND = 0.15
RGBD = ("rgb", "depth")
_STATE = ("time", "qpos", "qvel", "act", "ctrl", "mocap_pos", "mocap_quat", "userdata", "qacc_warmstart")


def frames_per_second(render: Callable[[], Any], frames: int) -> float:
    start = time.perf_counter()
    calls = 0
    while (elapsed := time.perf_counter() - start) < SECONDS_PER_ROUND:
        render()
        calls += 1
    return calls * frames / elapsed


def source(name: str) -> dict[str, Any]:
    """A scene from the test data, with its paths made absolute."""
    if not (data := os.environ.get("SCENECC_TEST_DATA")):
        raise SystemExit("set SCENECC_TEST_DATA to the folder that holds scenes/panda_apartment.yaml")
    folder = Path(data).resolve() / "scenes"
    scene = yaml.safe_load((folder / f"{name}.yaml").read_text())
    for entity in scene["entities"].values():
        if "file" in entity and not entity["file"].startswith("builtin:"):
            entity["file"] = str((folder / entity["file"]).resolve())
    return scene


def observing(scene: dict[str, Any], sensor: str, channels: tuple[str, ...]) -> scenecc.Scene:
    return scenecc.build({**scene, "observations": {channel: f"{sensor}.{channel}" for channel in channels}})


def with_room(scene: dict[str, Any], file: Any) -> dict[str, Any]:
    return {**scene, "entities": {**scene["entities"], "room": {"kind": "background", "file": file}}}


def with_room_merged(scene: scenecc.Scene) -> mujoco.MjModel:
    """The scene's model with all of its room as one mesh, which MuJoCo Warp renders fastest."""
    spec, model = scene._compiled.spec(), scene.mj_model()
    data = posed(model)[0]
    parts = []
    for geom in [geom for geom in spec.geoms if geom.name.startswith("room/")]:
        placed, mesh = data.geom(geom.name), model.mesh(geom.meshname)
        vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]] @ placed.xmat.reshape(3, 3).T + placed.xpos
        parts.append(trimesh.Trimesh(vertices, model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]], process=False))
        spec.delete(geom)
    whole = trimesh.util.concatenate(parts)
    shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    spec.add_mesh(name="merged", uservert=whole.vertices.ravel(), userface=whole.faces.ravel(), inertia=shell)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="merged", contype=0, conaffinity=0)
    return spec.compile()


def tessellated_room(folder: Path, triangles: int) -> str:
    """Writes a 6 x 5 x 3 m room of evenly sized triangles, whose walls ripple by a centimeter as a scan's do."""
    size = np.array([6.0, 5.0, 3.0])
    cells = np.rint(size * np.sqrt(triangles / (4 * size @ np.roll(size, 1)))).astype(int)
    walls = []
    for axis in range(3):
        u, v = (axis + 1) % 3, (axis + 2) % 3
        grid = np.arange((cells[u] + 1) * (cells[v] + 1)).reshape(cells[u] + 1, cells[v] + 1)
        corners = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=-1).reshape(-1, 4)
        faces = np.vstack([corners[:, [0, 1, 2]], corners[:, [0, 2, 3]]])
        for side in (0, 1):
            vertices = np.full((grid.size, 3), float(side))
            vertices[:, [u, v]] = np.indices(grid.shape).reshape(2, -1).T / cells[[u, v]]
            vertices = (vertices - (0.5, 0.5, 0.01)) * size
            rippled = vertices + 0.01 * np.sin(7 * np.roll(vertices, 1, axis=1))
            walls.append(trimesh.Trimesh(rippled, faces[:, ::-1] if side else faces, process=False))
    path = folder / f"room_{triangles}.ply"
    trimesh.util.concatenate(walls).export(path)
    return str(path)


def posed(model: mujoco.MjModel) -> list[mujoco.MjData]:
    """From the initial pose, limited hinges turn by up to 0.5 rad, others freely, and free slides by up to 0.5 m."""
    rng, poses = np.random.default_rng(0), []
    hinge, limited = model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE, model.jnt_limited.astype(bool)
    slide = model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE
    reach = np.select([hinge & ~limited, hinge | (slide & ~limited)], [np.pi, 0.5])
    for _ in range(POSES):
        data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, data, model.key("initial").id)
        data.qpos[model.jnt_qposadr] += rng.uniform(-reach, reach)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        poses.append(data)
    return poses


def batched(model: mujoco.MjModel, worlds: int = POSES) -> SimpleNamespace:
    """The fields of `mjx.Data` that an observer reads, on JAX's device. The poses are repeated to fill the batch."""
    poses = posed(model)
    fields = {name: np.array([getattr(data, name) for data in poses], np.float32) for name in _STATE}
    return SimpleNamespace(**{name: jnp.asarray(values[np.arange(worlds) % POSES]) for name, values in fields.items()})
