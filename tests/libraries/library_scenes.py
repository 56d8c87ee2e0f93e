"""Libraries to test with, and the scene that each drawn instance would be alone."""

import mujoco
import numpy as np
import trimesh
from helpers import scene

FLOOR = {"kind": "floor"}
PLACE = {"extent": [2, 2]}


def write_meshes(folder):
    """Two stones away from their origins, and a concave L. Returns the files in order."""
    rng = np.random.default_rng(1)
    for name, points, size in [("a", 9, [0.1, 0.06, 0.04]), ("b", 14, [0.12, 0.2, 0.16])]:
        trimesh.convex.convex_hull(rng.uniform(-0.3, 1, (points, 3)) * size).export(folder / f"{name}.obj")
    upright = trimesh.creation.box(bounds=[[0, 0, 0.04], [0.04, 0.05, 0.2]])
    (trimesh.creation.box(bounds=[[0, 0, 0], [0.15, 0.05, 0.039]]) + upright).export(folder / "c.obj")
    return [str(folder / f"{name}.obj") for name in "abc"]


def thing(shape, **keys):
    return {"kind": "object", "shape": shape, "place": PLACE, **keys}


def on_floor(shape, **keys):
    return scene(entities={"floor": FLOOR, "o": thing(shape, **keys)}, physics={"engine": "mujoco"})


def blocks(built, data, entity="o"):
    """(..., instances, 4): each instance's candidate, or -1, and the offsets of its size."""
    index = built._compiled.index
    count = len(index.names.entities[entity].roots)
    own = np.asarray(data.userdata)[..., index.libraries[entity].address :][..., : 4 * count]
    return own.reshape(*own.shape[:-1], count, 4)


def as_drawn(shape, built, block, entity="o"):
    """A lone primitive at the size that was drawn; any other shape as it is."""
    primitive = built._compiled.index.libraries[entity].candidates[int(block[0])].primitive
    if not (primitive and primitive.dimensions):
        return shape
    size = (primitive.size + block[1:].astype(float)).tolist()
    heights = {"cylinder": 2 * size[1], "capsule": 2 * (size[0] + size[1])}
    values = {"size": [2 * side for side in size], "radius": size[0], "height": heights.get(shape["kind"])}
    return {name: values.get(name, value) for name, value in shape.items()}


def inertia_tensor(quat, moments):
    axes = np.zeros(9)
    mujoco.mju_quat2Mat(axes, np.asarray(quat, float))
    return axes.reshape(3, 3) @ np.diag(moments) @ axes.reshape(3, 3).T
