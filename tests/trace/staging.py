"""Scenes, views and reference rays for the tracer's tests, built without the rest of scenecc."""

import hashlib
import itertools

import mujoco
import numpy as np

from scenecc._trace.spec import Pinhole, RayBundle, RenderScene, View
from scenecc._trace.tracer import make_tracer

GEOMETRY = ("depth", "distance", "segmentation", "normal", "points")
DOWN = (0.5**0.5, 0, 0.5**0.5, 0)


def scene_of(source, **extras):
    """A scene from MJCF, an MjSpec or a model. Each geom is its own segment."""
    spec = mujoco.MjSpec.from_string(source) if isinstance(source, str) else source
    model = spec.compile() if isinstance(spec, mujoco.MjSpec) else spec
    saved = np.empty(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, buffer=saved)
    fingerprint = hashlib.sha256(saved.tobytes() + repr(extras).encode()).hexdigest()
    return RenderScene(model, fingerprint, np.arange(model.ngeom), **extras)


def pinhole(width=32, height=24, fov_y_deg=60):
    focal = height / 2 / np.tan(np.radians(fov_y_deg) / 2)
    return Pinhole(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


def bundle(origins, directions):
    origins, directions = np.broadcast_arrays(np.asarray(origins, float), np.asarray(directions, float))
    return RayBundle(origins, directions / np.linalg.norm(directions, axis=-1, keepdims=True))


def looking(pos, target):
    ahead = np.subtract(target, pos) / np.linalg.norm(np.subtract(target, pos))
    left = np.cross((0, 0, 1), ahead) / np.linalg.norm(ahead[:2])
    quat = np.empty(4)
    mujoco.mju_mat2Quat(quat, np.column_stack([ahead, left, np.cross(ahead, left)]).ravel())
    return {"pos": tuple(pos), "quat": tuple(quat)}


def view_of(scene, projection=None, channels=GEOMETRY, **options):
    defaults = {"body": 0, "pos": (0, 0, 0), "quat": (1, 0, 0, 0), "near": 0.0, "far": 20.0}
    defaults["visible"] = scene.model.geom_group <= 2
    return View(projection=projection or pinhole(), channels=channels, **(defaults | options))


def inputs_of(data):
    return tuple(np.float32(array) for array in (data.qpos, data.mocap_pos, data.mocap_quat, data.userdata))


def render(scene, view, data=None, *, tracer="numba", userdata=None):
    data = data or mujoco.MjData(scene.model)
    if userdata is not None:
        data.userdata[:] = userdata
    (channels,) = make_tracer(scene, [view], tracer=tracer)(*inputs_of(data))
    return {name: np.asarray(array) for name, array in channels.items()}


def rotation(quat):
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, np.divide(quat, np.linalg.norm(quat)))
    return matrix.reshape(3, 3)


def world_rays(data, view):
    """Origins and directions, where a step of one along a direction is a step of one in `near` and `far`."""
    projection = view.projection
    if isinstance(projection, Pinhole):
        row, column = np.mgrid[: projection.height, : projection.width]
        sideways, upwards = (projection.cx - column) / projection.fx, (projection.cy - row) / projection.fy
        directions = np.stack([np.ones(row.shape), sideways, upwards], axis=-1)
        origins = np.zeros_like(directions)
    else:
        origins, directions = projection.origins, projection.directions
    body = data.xmat[view.body].reshape(3, 3)
    axes = body @ rotation(view.quat)
    return origins @ axes.T + body @ view.pos + data.xpos[view.body], directions @ axes.T


def mj_ray_channels(model, data, view):
    """What MuJoCo's C engine says that a view sees."""
    mujoco.mj_kinematics(model, data)
    origins, directions = world_rays(data, view)
    depth, geoms = np.full(origins.shape[:-1], float(view.far)), np.full(origins.shape[:-1], -1)
    normals, geom, normal = np.zeros_like(origins), np.zeros(1, np.int32), np.zeros(3)
    groups = np.array([1, 1, 1, 0, 0, 0], np.uint8)
    for index in np.ndindex(depth.shape):
        direction = directions[index]
        t = mujoco.mj_ray(
            model, data, origins[index] + view.near * direction, direction, groups, True, -1, geom, normal
        )
        if 0 <= t < view.far - view.near:
            depth[index], geoms[index] = view.near + t, geom[0]
            normals[index] = -np.sign(normal @ direction) * normal
    return {
        "depth": depth,
        "distance": depth * np.linalg.norm(directions, axis=-1),
        "segmentation": geoms,
        "normal": normals,
        "points": origins + depth[..., None] * directions,
    }


def sphere_mesh(rings):
    """The vertices and outward faces of a closed unit sphere, made by dividing a cube's sides."""
    side = np.linspace(-1, 1, rings + 1)
    grid = np.stack([*np.meshgrid(side, side, indexing="ij"), np.ones((rings + 1, rings + 1))], axis=-1)
    quads = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2).reshape(-1, 4, 3)
    triangles = np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])
    sides = [np.roll(sign * triangles[:, ::sign], axis, -1) for axis, sign in itertools.product(range(3), (1, -1))]
    vertices, faces = np.unique(np.concatenate(sides).reshape(-1, 3).round(9) + 0.0, axis=0, return_inverse=True)
    return vertices / np.linalg.norm(vertices, axis=1, keepdims=True), faces.reshape(-1, 3)


def add_mesh(spec, name, vertices, faces, **options):
    shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    return spec.add_mesh(name=name, uservert=np.ravel(vertices), userface=np.ravel(faces), inertia=shell, **options)


def random_model(seed, offset=(0, 0, 0)):
    """Every geom type, on the world, on a chain with every joint type, and on a mocap body and its child."""
    rng = np.random.default_rng(seed)
    kinds, joints = mujoco.mjtGeom, mujoco.mjtJoint
    spec = mujoco.MjSpec()
    spec.nuserdata = 9
    spec.worldbody.add_light(pos=np.add(offset, (1, 2, 3)))
    vertices, faces = sphere_mesh(8)
    add_mesh(spec, "lump", vertices * rng.uniform(0.2, 0.3, (len(vertices), 1)), faces)
    spec.add_hfield(name="hills", nrow=7, ncol=9, size=(0.6, 0.4, 0.3, 0.1), userdata=rng.random(63))

    def pose(reach):
        return {"pos": rng.uniform(-reach, reach, 3), "quat": rng.normal(size=4)}

    root = spec.worldbody.add_body(pos=offset)
    root.add_geom(type=kinds.mjGEOM_PLANE, size=(0, 0, 1), pos=(0, 0, -4))
    root.add_geom(type=kinds.mjGEOM_PLANE, size=(2, 1, 1), pos=(0.5, 0, -3.5))
    root.add_geom(type=kinds.mjGEOM_HFIELD, hfieldname="hills", **pose(1))
    bodies = [root, spec.worldbody.add_body(name="free", pos=offset)]
    bodies[-1].add_freejoint()
    for chain in ([joints.mjJNT_HINGE], [joints.mjJNT_BALL], [joints.mjJNT_SLIDE, joints.mjJNT_HINGE], []):
        bodies.append(bodies[-1].add_body(**pose(0.4)))
        for kind in chain:
            reference = 0 if kind == joints.mjJNT_BALL else rng.uniform(-0.3, 0.3)
            bodies[-1].add_joint(type=kind, pos=rng.uniform(-0.2, 0.2, 3), axis=rng.normal(size=3), ref=reference)
    bodies[-1].name = "tip"
    bodies.append(spec.worldbody.add_body(mocap=True, pos=offset))
    bodies.append(bodies[-1].add_body(**pose(0.5)))
    solids = (
        kinds.mjGEOM_SPHERE,
        kinds.mjGEOM_CAPSULE,
        kinds.mjGEOM_ELLIPSOID,
        kinds.mjGEOM_CYLINDER,
        kinds.mjGEOM_BOX,
    )
    for body in bodies:
        for kind in rng.permutation(len(solids))[:3]:
            body.add_geom(type=solids[kind], size=rng.uniform(0.05, 0.3, 3), rgba=(*rng.random(3), 1), **pose(1))
        for group in (0, 1, 3):
            body.add_geom(type=kinds.mjGEOM_MESH, meshname="lump", group=group, rgba=(*rng.random(3), 1), **pose(1))
    return spec.compile()


def random_data(model, seed):
    """Quaternions are left unnormalized. Values are ones that float32 holds exactly."""
    rng, data = np.random.default_rng(seed), mujoco.MjData(model)
    for array in (data.qpos, data.mocap_pos, data.mocap_quat):
        array[:] = np.float32(array + rng.normal(0, 0.4, array.shape))
    return data


def add_texture(spec, name, image, kind=mujoco.mjtTexture.mjTEXTURE_2D, **options):
    height, width, channels = image.shape
    spec.add_texture(
        name=name, type=kind, width=width, height=height, nchannel=channels, **options
    ).data = image.tobytes()
