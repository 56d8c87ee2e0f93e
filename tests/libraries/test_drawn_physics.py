"""What is drawn moves as a scene that was built with that shape alone does in plain MuJoCo."""

import jax
import mujoco
import numpy as np
import pytest
import trimesh
from helpers import at_start, scene
from libraries.library_scenes import FLOOR, as_drawn, blocks, inertia_tensor, on_floor, thing, write_meshes

from scenecc._runtime.physics import make_backend

RANGE = {"uniform": [0.04, 0.2]}
PRIMITIVES = [
    {"kind": "box", "size": RANGE},
    {"kind": "ellipsoid", "size": RANGE, "pos": [0.02, 0, 0.03], "euler_deg": [20, 30, 0]},
    {"kind": "sphere", "radius": {"normal": [0.05, 0.01]}},
    {"kind": "cylinder", "radius": {"choice": [0.03, 0.08]}, "height": RANGE},
    {"kind": "capsule", "radius": {"uniform": [0.02, 0.04]}, "height": {"uniform": [0.1, 0.2]}},
]
BIN = {"kind": "bin", "size": [0.2, 0.15, 0.1], "wall": 0.01}
HAMMER = [
    {"kind": "capsule", "radius": 0.02, "height": 0.3},
    {"kind": "box", "size": [0.1, 0.05, 0.05], "pos": [0.01, 0, 0.15], "euler_deg": [0, 0, 30]},
]


def world(batch, number):
    return jax.tree.map(lambda array: array[number], batch)


def one_world_for_each(built, data):
    options = blocks(built, data)[:, 0, 0].astype(int)
    assert set(options) == set(range(len(built._compiled.index.libraries["o"].candidates)))
    return enumerate(np.unique(options, return_index=True)[1])


def raised(data):
    """A shape that starts at its resting height touches or not as its size is rounded."""
    return data.replace(qpos=data.qpos.at[:, 2].add(0.001))


def plain_steps(built, qpos, steps):
    model, data = at_start(built)
    data.qpos = qpos
    mujoco.mj_step(model, data, steps * built._compiled.program.substeps)
    return data.qpos


@pytest.mark.slow
def test_mass_inertia_resting_height_and_motion_are_those_of_each_shape_alone(tmp_path):
    files = write_meshes(tmp_path)
    meshes = {"kind": "mesh", "file": str(tmp_path / "*.obj"), "scale": {"choice": [0.8, 1.25]}}
    shapes = [{"kind": "mesh", "file": file, "scale": scale} for file in files for scale in (0.8, 1.25)]
    shapes += [*PRIMITIVES, BIN, HAMMER]
    keys = {"euler_deg": [25, 0, 0], "density": 700}
    built = on_floor({"choice": [meshes, *shapes[6:]]}, **keys)
    envs = built.vector_env(256)
    start = envs.reset(jax.random.key(0))
    state = start.replace(data=raised(start.data))
    for _ in range(8):
        state = envs.step(state, np.zeros((256, 0)))
    backend = make_backend("mujoco", built._compiled)
    fields = jax.tree.map(np.asarray, jax.jit(jax.vmap(backend.overrides))(start.data))

    for option, number in one_world_for_each(built, start.data):
        alone = on_floor(as_drawn(shapes[option], built, blocks(built, start.data)[number, 0]), **keys)
        model, data = at_start(alone)
        body = model.body("o").id
        own = {name: array[number] for name, array in fields.items()}
        drawn = backend.model.body("o").id
        for name in ("body_mass", "body_subtreemass", "body_invweight0"):
            np.testing.assert_allclose(own[name][drawn], getattr(model, name)[body], rtol=1e-5)
        for name in ("dof_M0", "dof_invweight0"):
            np.testing.assert_allclose(own[name], getattr(model, name), rtol=1e-5)
        np.testing.assert_allclose(own["body_ipos"][drawn], model.body_ipos[body], atol=1e-7)
        inertia = inertia_tensor(model.body_iquat[body], model.body_inertia[body])
        found = inertia_tensor(own["body_iquat"][drawn], own["body_inertia"][drawn])
        np.testing.assert_allclose(found, inertia, atol=1e-5 * inertia.max())
        np.testing.assert_allclose(start.data.qpos[number, 2], data.qpos[2], atol=1e-6)
        np.testing.assert_allclose(
            state.data.qpos[number], plain_steps(alone, raised(start.data).qpos[number], 8), atol=1e-4
        )


@pytest.mark.slow
def test_random_mass_and_friction_and_a_welded_child_follow_the_drawn_shape():
    shapes = [PRIMITIVES[0], HAMMER]
    knob = {
        "kind": "object",
        "shape": {"kind": "sphere", "radius": 0.03},
        "parent": "o",
        "fixed": True,
        "pos": [0, 0.2, 0.1],
    }
    keys = {"mass": {"uniform": [0.5, 2]}, "friction": {"uniform": [0.1, 0.5]}}
    for extra, random in [({"knob": knob}, {}), ({}, keys)]:
        built = scene(entities={"floor": FLOOR, "o": thing({"choice": shapes}, **random), **extra})
        data = built.vector_env(8, physics="mujoco").reset(jax.random.key(0)).data
        backend = make_backend("mujoco", built._compiled)
        data = raised(data).replace(qvel=data.qvel + np.array([[1.0, 0, 0, 0, 0, 2]]))
        fields, moved = jax.jit(jax.vmap(lambda data, b=backend: (b.overrides(data), b.advance(data, 60).data)))(data)
        for option, number in one_world_for_each(built, data):
            values = {
                each.kind: float(each.value.nominal[0] + data.userdata[number, each.address])
                for each in built._compiled.program.variations
            }
            assert values.keys() == random.keys()
            shape = as_drawn(shapes[option], built, blocks(built, data)[number, 0])
            model, truth = at_start(scene(entities={"floor": FLOOR, "o": thing(shape, **values), **extra}))
            np.testing.assert_allclose(fields["dof_invweight0"][number], model.dof_invweight0, rtol=1e-5)
            np.testing.assert_allclose(fields["body_invweight0"][number][-1], model.body_invweight0[-1], rtol=1e-5)
            truth.qpos, truth.qvel = data.qpos[number], data.qvel[number]
            mujoco.mj_step(model, truth, 60)
            np.testing.assert_allclose(moved.qpos[number], truth.qpos, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mujoco", "mjx", "warp"])
def test_a_ball_lands_on_what_was_drawn_and_falls_through_what_is_absent(tmp_path, physics):
    trimesh.creation.box(bounds=[[-0.1, -0.1, 0], [0.1, 0.1, 0.05]]).export(tmp_path / "low.obj")
    trimesh.creation.cylinder(0.1, segment=[[0, 0, 0], [0, 0, 0.2]], sections=6).export(tmp_path / "tall.obj")
    drum = {"kind": "cylinder", "radius": {"uniform": [0.1, 0.2]}, "height": RANGE}
    shape = {"choice": [{"kind": "mesh", "file": str(tmp_path / "*.obj")}, drum]}
    ball = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.02}, "mass": 0.01, "pos": [0.01, 0, 0.23]}
    ledge = {"kind": "object", "shape": {"kind": "box", "size": [0.1, 0.1, RANGE]}, "fixed": True, "pos": [1, 0, 0]}
    entities = {
        "floor": FLOOR,
        "o": thing(shape, count={"choice": [0, 1, 1, 1]}, place={"extent": [0, 0]}),
        "ball": ball,
    }
    if physics != "mjx":  # which would compile many more colliders
        entities |= {"ledge": ledge, "second": ball | {"pos": [1, 0, 0.13]}}
    sensors = {"felt": {"kind": "contact", "parent": "ball", "target": "o"}}
    built = scene(
        entities=entities, sensors=sensors if physics != "mjx" else {}, physics={"timestep": 0.002, "substeps": 50}
    )
    envs = built.vector_env(16, physics=physics)
    state = envs.reset(jax.random.key(1))
    for _ in range(7):
        state = envs.step(state, np.zeros((16, 0)))

    block = blocks(built, state.data)[:, 0]
    options = block[:, 0].astype(int)
    assert set(options) == {-1, 0, 1, 2}
    tops = np.choose(options + 1, [0, 0.05, 0.2, 0.12 + 2 * block[:, 2]])
    height = {
        name: np.asarray(state.data.qpos[:, built.mj_model().joint(name).qposadr[0] + 2])
        for name in ("ball", "second")
        if name in entities
    }
    np.testing.assert_allclose(height["ball"], tops + 0.02, atol=2e-3)
    assert not state.terminated.any()
    if physics != "mjx":
        np.testing.assert_array_equal(state.obs["felt"][:, 0], options >= 0)
        np.testing.assert_allclose(
            height["second"], 0.06 + blocks(built, state.data, "ledge")[:, 0, 3] + 0.02, atol=2e-3
        )


@pytest.mark.slow
def test_mjx_stacks_one_drawn_hull_on_another(tmp_path):
    """Their numbers of vertices, faces and edges differ, so the smaller is padded."""
    for sides, height in [(3, 0.04), (6, 0.08)]:
        prism = trimesh.creation.cylinder(0.1, segment=[[0, 0, 0], [0, 0, height]], sections=sides)
        prism.export(tmp_path / f"{sides}.obj")
    built = scene(entities={"floor": FLOOR, "o": thing({"kind": "mesh", "file": str(tmp_path / "*.obj")}, count=2)})
    envs = built.vector_env(12, physics="mjx")
    state = envs.reset(jax.random.key(0), layout={"o": {"pos": [[0, 0, 0.001], [0, 0, 0.09]]}})
    for _ in range(25):
        state = envs.step(state, np.zeros((12, 0)))
    options = blocks(built, state.data)[..., 0]
    assert len(np.unique(options, axis=0)) == 4
    np.testing.assert_allclose(state.data.qpos[:, 9], np.where(options[:, 0], 0.08, 0.04), atol=2e-3)
