"""Rooms that collide: what their boxes cost, how well they fit, and whether rovers find their way among them.

Run `SCENECC_TEST_DATA=FOLDER python benchmarks/rooms.py [fit] [scan] [navigation]`. It needs Linux or macOS.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import trimesh
from scans import write_room
from scipy import ndimage
from scipy.spatial import KDTree

import scenecc
from scenecc import _rotations as rot
from scenecc._runtime.tasks.geodesic import task_geodesics

WORLDS = 50
EPISODES = 20  # for each world
KEEPOUT = 0.22
HULL_RADIUS = 0.17
HULL_HEIGHT = 0.24

BUILD = """
import json, sys, time
import scenecc
from scenecc._watch.hardware import peak_host_bytes
room = {"kind": "background", "file": sys.argv[1], "collides": sys.argv[2] == "True"}
entities = {"room": room}
if room["collides"]:
    entities["rover"] = {"kind": "robot", "file": "builtin:rover", "place": {"surface": "room"}}
wall, cpu = time.perf_counter(), time.process_time()
scenecc.build({"scenecc": 1, "entities": entities})
print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, peak_host_bytes() / 2**30]))
"""


def asset(name: str) -> str:
    return str(Path(os.environ["SCENECC_TEST_DATA"]) / "assets" / name)


def build_cost(file: str) -> dict[str, float]:
    """Of a whole build with an empty cache, in a process of its own, and the memory that it takes without colliders."""
    costs = []
    for collides in (True, False):
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", BUILD, file, str(collides)]
            costs.append(json.loads(subprocess.check_output(command, env=os.environ | {"SCENECC_CACHE_DIR": cache})))
    (wall, cpu, peak), (_, _, peak_without) = costs
    return {"seconds": wall, "cpu_seconds": cpu, "peak_gib": peak, "peak_gib_without": peak_without}


def posed(scene: scenecc.Scene) -> tuple[mujoco.MjModel, mujoco.MjData]:
    model = scene.mj_model()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return model, data


def room_geoms(model: mujoco.MjModel, kind: mujoco.mjtGeom) -> np.ndarray:
    return np.flatnonzero((model.geom_bodyid == model.body("room").id) & (model.geom_type == kind))


def visible_surface(model: mujoco.MjModel, data: mujoco.MjData) -> trimesh.Trimesh:
    parts = []
    for geom in room_geoms(model, mujoco.mjtGeom.mjGEOM_MESH):
        mesh = model.mesh(model.geom_dataid[geom])
        vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
        in_world = data.geom_xpos[geom] + vertices @ data.geom_xmat[geom].reshape(3, 3).T
        parts.append(trimesh.Trimesh(in_world, faces, process=False))
    return trimesh.util.concatenate(parts)


def fit() -> dict[str, Any]:
    """Distances are to the nearest of 4 million points on the mesh, so they err on the high side."""
    file = asset("rooms/apartment.glb")
    room = {"kind": "background", "file": file, "collides": True, "euler_deg": [0, 0, 30]}
    model, data = posed(scenecc.build({"scenecc": 1, "entities": {"room": room}}))
    surface = visible_surface(model, data)
    points = np.concatenate([trimesh.sample.sample_surface(surface, 4_000_000, seed=0)[0], surface.vertices])
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)

    covered = np.concatenate([points[:100_000], surface.vertices])
    outside = np.full(len(covered), np.inf)
    boxes = []
    for geom in room_geoms(model, mujoco.mjtGeom.mjGEOM_BOX):
        axes, center, half_size = data.geom_xmat[geom].reshape(3, 3), data.geom_xpos[geom], model.geom_size[geom]
        rows = np.flatnonzero(outside > 0)
        outside[rows] = np.minimum(outside[rows], (np.abs((covered[rows] - center) @ axes) - half_size).max(axis=1))
        boxes.append(trimesh.creation.box(2 * half_size, np.block([[axes, center[:, None]], [np.eye(4)[3]]])))
    errors, _ = tree.query(trimesh.sample.sample_surface(trimesh.util.concatenate(boxes), 50_000, seed=0)[0])
    return {
        "case": "apartment.glb",
        **build_cost(file),
        "boxes": len(boxes),
        "median_cm": 100 * float(np.median(errors)),
        "p95_cm": 100 * float(np.quantile(errors, 0.95)),
        "most_uncovered_mm": 1000 * max(float(outside.max()), 0.0),
    }


def scan() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "room.glb"
        triangles = write_room(file, 2_000_000)
        return {"case": f"{triangles:,} triangles", **build_cost(str(file))}


def follower(scene: scenecc.Scene) -> Any:
    """Steers one world's rover toward whichever point around it is nearest the goal along the floor."""
    index = scene._compiled.index
    geodesics = task_geodesics(index)
    goal = index.model.body("goal").mocapid[0]
    angles = np.linspace(-np.pi, np.pi, 48, endpoint=False)

    def act(data: Any) -> jax.Array:
        headings = rot.heading(data.qpos[3:7]) + angles
        around = data.qpos[None, :3] + 0.1 * jnp.stack([jnp.cos(headings), jnp.sin(headings), 0 * headings], axis=1)
        distances = jax.vmap(lambda point: geodesics.distance(index, data, point, data.mocap_pos[goal]))(around)
        error = jnp.asarray(angles)[distances.argmin()]
        forward = 0.5 * jnp.maximum(1 - jnp.abs(error) / 0.7, 0)
        turn = jnp.clip(0.35 * error, -0.3, 0.3)
        return jnp.stack([forward - turn, forward + turn])

    return act


def drive(scene: scenecc.Scene) -> list[tuple[np.ndarray, float, float]]:
    """The first episodes of each world: the rover's positions (steps, 3), its success and its SPL."""
    envs = scene.vector_env(WORLDS, physics="mujoco")
    act = jax.jit(jax.vmap(follower(scene)))
    state = envs.reset(jax.random.key(0))
    paths: list[list[np.ndarray]] = [[] for _ in range(WORLDS)]
    episodes: list[list[Any]] = [[] for _ in range(WORLDS)]
    while min(map(len, episodes)) < EPISODES:
        for path, position in zip(paths, np.asarray(state.data.qpos[:, :3]), strict=True):
            path.append(position)
        state = envs.step(state, act(state.data))
        for world in np.flatnonzero(state.terminated | state.truncated):
            outcome = (float(np.asarray(state.metrics[name])[world]) for name in ("success", "spl"))
            episodes[world].append((np.array(paths[world]), *outcome))
            paths[world] = []
    return [episode for own in episodes for episode in own[:EPISODES]]


def reachable_floor(surface: trimesh.Trimesh) -> KDTree:
    """The largest connected floor on which the hull fits, found from points of the mesh and not from the boxes."""
    cell = 0.02
    points = trimesh.sample.sample_surface(surface, 8_000_000, seed=0)[0]
    origin = points[:, :2].min(axis=0) - 1
    cells = np.round((points[:, :2] - origin) / cell).astype(int)
    has_floor, blocked = np.zeros((2, *cells.max(axis=0) + 50), bool)
    has_floor[tuple(cells[np.abs(points[:, 2]) < 0.02].T)] = True
    blocked[tuple(cells[(points[:, 2] > 0.02) & (points[:, 2] < HULL_HEIGHT)].T)] = True
    is_open = ndimage.binary_closing(has_floor, iterations=2) & ~blocked
    parts, _ = ndimage.label(ndimage.distance_transform_edt(is_open) * cell >= HULL_RADIUS)
    return KDTree(origin + cell * np.argwhere(parts == 1 + np.bincount(parts.ravel())[1:].argmax()))


def navigation() -> dict[str, Any]:
    place = {"surface": "room", "keepout": KEEPOUT}
    entities = {
        "ground": {"kind": "floor", "visible": False},
        "room": {"kind": "background", "file": asset("rooms/apartment.glb"), "collides": True},
        "rover": {"kind": "robot", "file": asset("rover.xml"), "place": {**place, "yaw_deg": {"uniform": [0, 360]}}},
        "goal": {"kind": "goal", "radius": 0.2, "visible": False, "place": place},
    }
    scene = scenecc.build({
        "scenecc": 1,
        "physics": {"engine": "mujoco", "timestep": 0.004, "substeps": 25},
        "episode": {"steps": 500},
        "entities": entities,
        "task": {"kind": "reach", "frame": "rover/base", "target": "goal", "distance": "geodesic"},
    })  # fmt: skip
    paths, successes, spls = zip(*drive(scene), strict=True)

    model, data = posed(scene)
    only_room = np.array([0, 0, 1, 0, 0, 0], np.uint8)

    def crosses_mesh(start: np.ndarray, end: np.ndarray) -> bool:
        hit = mujoco.mj_ray(
            model, data, start, end - start + 1e-9, only_room, flg_static=True, bodyexclude=-1, geomid=None
        )
        return bool(0 <= hit <= 1)

    through_walls = sum(any(map(crosses_mesh, path[:-1].astype(float), path[1:].astype(float))) for path in paths)
    to_floor, _ = reachable_floor(visible_surface(model, data)).query([path[0, :2] for path in paths])
    return {
        "case": f"{len(paths):,} rovers",
        "through_walls": through_walls,
        "off_reachable_floor": int((to_floor > 0.02).sum()),
        "success": float(np.mean(successes)),
        "spl": float(np.mean(spls)),
    }


CASES = {case.__name__: case for case in (fit, scan, navigation)}


def measure() -> list[dict[str, Any]]:
    return [case() for case in CASES.values()]


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        print(CASES[name](), flush=True)
