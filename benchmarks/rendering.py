"""Rendering speed through the public API, beside MuJoCo Warp's renderer and Embree in the same run.

Run `SCENECC_TEST_DATA=FOLDER python benchmarks/rendering.py`. The peers need `mujoco-warp` and `open3d-cpu`.
Every case has 64 different poses, and scenecc's times include kinematics and the call through JAX.
"""

import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from rendering_peers import embree_caster, mujoco_warp_renderer
from rendering_scenes import (
    POSES,
    RGBD,
    batched,
    frames_per_second,
    observing,
    posed,
    source,
    tessellated_room,
    with_room,
    with_room_merged,
)

import scenecc
from scenecc._ffi.threads import thread_count

Row = dict[str, Any]
Contender = tuple[Callable[[], Any], int]  # a function, and how many frames it renders

ROUNDS = 7


def _compare(case: str, ours: Contender, peer_name: str, peer: Contender) -> Row:
    """Rounds alternate, so that a busy machine slows both alike. The figures are medians over rounds."""
    for render, _ in (ours, peer):
        render()
    rounds = [(frames_per_second(*ours), frames_per_second(*peer)) for _ in range(ROUNDS)]
    value, peer_value = (statistics.median(rates) for rates in zip(*rounds, strict=True))
    row = {"case": case, "value": value, "unit": "frames/s", "peer": peer_name, "peer_value": peer_value}
    return row | {"ratio": statistics.median(mine / theirs for mine, theirs in rounds)}


def _observer(scene: scenecc.Scene, worlds: int = POSES, choices: int = 1) -> Contender:
    observe = scene.observer()
    data = batched(scene.mj_model(), worlds)
    if choices > 1:
        data.userdata = jax.vmap(scene.env().reset)(jax.random.split(jax.random.key(0), worlds)).data.userdata
    return lambda: jax.block_until_ready(observe(data)), worlds


def _agreement(ours: Any, theirs: Any, among: Any) -> float:
    """The share of rays within a millimeter, to show that both sides did the same work."""
    return float(np.mean(np.abs(np.ravel(ours) - np.ravel(theirs))[np.ravel(among)] < 1e-3))


def _against_mujoco_warp(camera: str) -> Row:
    scene = observing(source("panda_apartment"), camera, RGBD)
    ours = _observer(scene)
    peer = mujoco_warp_renderer(with_room_merged(scene), camera)
    row = _compare(f"panda_apartment, {camera}, RGB-D", ours, "MuJoCo Warp", (peer, POSES))
    depth = peer().numpy()
    return row | {"agreement": _agreement(ours[0]()["depth"], depth, depth > 0)}


def _against_embree(case: str, description: dict[str, Any], sensor: str, channel: str) -> Row:
    scene = observing(description, sensor, ("points", "distance"))
    model = scene.mj_model()
    sensors = description["sensors"]
    seen = _observer(scene)[0]()
    above_eye = np.subtract(sensors[sensor]["pos"], sensors["eye"]["pos"])  # both are on the rover's vertical axis
    origins = np.array([data.camera("eye").xpos + above_eye for data in posed(model)])[:, None, None]
    directions = (np.asarray(seen["points"]) - origins) / np.asarray(seen["distance"])[..., None]
    peer = embree_caster(model, np.concatenate(np.broadcast_arrays(origins, directions), axis=-1), thread_count())
    row = _compare(case, _observer(observing(description, sensor, (channel,))), "Embree", (peer, POSES))
    distance = peer().numpy()
    return row | {"agreement": _agreement(seen["distance"], distance, distance < sensors[sensor]["far"])}


def _rows(folder: Path) -> Iterator[Row]:
    yield from map(_against_mujoco_warp, ("side", "wrist"))

    hotel, apartment = source("rover_hotel"), source("panda_apartment")
    yield _against_embree("rover_hotel, eye, depth", hotel, "eye", "depth")
    yield _against_embree("rover_hotel, 16 x 360 lidar", hotel, "scan", "distance")
    small, large = (tessellated_room(folder, triangles) for triangles in (100_000, 1_000_000))
    scan = with_room(hotel, large)
    scan["sensors"] = {"eye": hotel["sensors"]["eye"] | {"width": 64, "height": 64}}
    yield _against_embree("1M-triangle room, moving 64 x 64 depth", scan, "eye", "depth")

    def side_camera(room: Any, choices: int = 1) -> Contender:
        return _observer(observing(with_room(apartment, room), "side", RGBD), choices=choices)

    one_room = side_camera(small)
    yield _compare("side, 1M-triangle background", side_camera(large), "100k triangles", one_room)
    copies = [str(shutil.copy(small, folder / f"copy_{number}.ply")) for number in range(10)]
    yield _compare("side, ten backgrounds", side_camera({"choice": copies}, len(copies)), "one background", one_room)
    for camera in ("side", "wrist"):
        scene = observing(apartment, camera, RGBD)
        yield _compare(f"{camera}, 4,096 worlds", _observer(scene, 4096), "64 worlds", _observer(scene))


def measure() -> list[Row]:
    """Each row has `case`, `value`, `unit`, `peer`, `peer_value` and `ratio`. Some have `agreement`."""
    with tempfile.TemporaryDirectory() as folder:
        return list(_rows(Path(folder)))


if __name__ == "__main__":
    rows = measure()
    print(f"JAX on {jax.devices()[0].device_kind}, {thread_count()} CPU threads")
    print(f"{'case':40} {'frames/s':>9}  {'against':15} {'frames/s':>9} {'ratio':>7}  within 1 mm")
    for row in rows:
        agreement = f"{row['agreement']:.2%}" if "agreement" in row else ""
        figures = f"{row['value']:9,.0f}  {row['peer']:15} {row['peer_value']:9,.0f} {row['ratio']:7.2f}"
        print(f"{row['case']:40} {figures}  {agreement}")
