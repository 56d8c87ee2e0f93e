"""Scenes that once went wrong in silence, against plain MuJoCo and closed forms."""

import jax
import mujoco
import numpy as np
import pytest
from helpers import codes, scene, written
from physics import mjcf_features as features

BOTH = ["mujoco", pytest.param("mjx", marks=pytest.mark.slow)]
BOX = {"kind": "box", "size": [0.2, 0.2, 0.2]}


def robot(folder, body, name="r.xml", **keys):
    return {"kind": "robot", "file": str(written(folder, f"<mujoco>{body}</mujoco>", name)), **keys}


def stepped(built, physics, steps=1, action=0.0):
    env = built.env(physics=physics)
    state = env.reset(jax.random.key(0))
    for _ in range(steps):
        state = env.step(state, np.full(built.action_spec.shape, action))
    return state


@pytest.mark.parametrize("physics", BOTH)
def test_an_actuator_s_damping_and_armature_move_to_its_joint(tmp_path, physics):
    body = features.actuator("motor", 'gear="2" damping="3" armature=".5" ctrlrange="-1 1"', joint='range="-5 5"')
    entity = robot(tmp_path, features.option('integrator="implicitfast"') + body)
    truth = mujoco.MjData(alone := mujoco.MjModel.from_xml_path(entity["file"]))
    truth.ctrl = 1
    mujoco.mj_step(alone, truth, 200)
    built = scene(entities={"r": entity})
    assert codes(built) == ["mjx-substitute"] * 2
    assert truth.qpos[0] > np.radians(5)
    np.testing.assert_allclose(stepped(built, physics, 20, 1.0).data.qpos, truth.qpos, atol=1e-5)


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (features.SMOOTH["joint stiffness polynomial"], "polynomial `stiffness`"),
        (features.actuator("general", f'{features.FILTER} actearly="true" ctrlrange="-1 1"'), "actearly"),
        (features.CONTACTS["surfacevel"], "surfacevel"),
        (features.CONTACTS["adhesion"], "adhesion"),
        (features.option('integrator="discrete"') + features.arm(), "discrete"),
    ],
    ids=lambda value: value[:12],
)
def test_what_mjx_would_ignore_builds_for_the_c_engine_and_is_refused_by_name(tmp_path, body, name):
    built = scene(entities={"r": robot(tmp_path, body)})
    assert [(warning.code, warning.key) for warning in built.warnings] == [("mjx-unsupported", "entities.r.file")]
    with pytest.raises(ValueError, match=f'{name}.*physics="mujoco"'):
        built.env()
    assert not stepped(built, "mujoco").terminated


@pytest.mark.parametrize("physics", BOTH)
def test_drag_on_a_drone_leaves_a_stiff_servo_at_rest(tmp_path, physics):
    drone = '<option density="1.2" viscosity=".5"/><worldbody><body pos="0 0 9"><freejoint/><geom size=".1" mass=".1"/>'
    entities = {
        "drone": robot(tmp_path, drone + "</body></worldbody>", "drone.xml"),
        "r": robot(tmp_path, features.actuator("position", 'kp="9000" kv="2000" ctrlrange="-1 1"')),
    }
    truth = mujoco.MjData(alone := mujoco.MjModel.from_xml_path(entities["drone"]["file"]))
    mujoco.mj_step(alone, truth, 500)
    qvel = stepped(scene(entities=entities), physics, 50).data.qvel
    assert abs(qvel[6]) < 1e-3
    assert qvel[2] == pytest.approx(truth.qvel[2], rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["contact", "constraint"])
def test_mjx_needs_no_collider_where_contacts_are_disabled(tmp_path, flag):
    pair = '<contact><pair geom1="ground" geom2="g" margin=".1"/></contact>'
    body = features.touching('type="ellipsoid" size=".1 .2 .1"', features.SLAB, pair)
    entities = {
        "r": robot(tmp_path, features.option(**{flag: "disable"}) + body),
        "box": {"kind": "object", "shape": BOX},
    }
    assert stepped(scene(entities=entities), "mjx").data.qvel.min() == pytest.approx(-9.81 * 0.02, rel=1e-4)


@pytest.mark.parametrize("physics", BOTH)
@pytest.mark.parametrize("mass", [{"uniform": [3e-5, 4e-5]}, {"choice": [1e-7, 1000]}], ids=["bead", "wide"])
def test_a_tiny_random_mass_rests_on_the_floor(mass, physics):
    bead = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.001}, "pos": [0, 0, 0.001], "mass": mass}
    envs = scene(entities={"ground": {"kind": "floor"}, "bead": bead}).vector_env(6, physics=physics)
    state = envs.reset(jax.random.key(0))
    for _ in range(10):
        state = envs.step(state, np.zeros((6, 0)))
        assert not state.metrics["diverged"].any()
    np.testing.assert_allclose(state.data.qpos[:, 2], 0.001 - 0.00037, atol=2e-5)  # MuJoCo's resting penetration


@pytest.mark.parametrize("priority", [0, 1, 7])
@pytest.mark.parametrize("friction", [0.05, {"choice": [0.05, 0.05]}], ids=["fixed", "random"])
def test_an_object_s_friction_holds_under_feet_of_any_priority(tmp_path, priority, friction):
    foot = f"""<worldbody><body pos="0 0 .0996"><joint type="slide" axis="1 0 0"/><joint type="slide"/>
      <geom size=".1" friction=".8" priority="{priority}"/></body></worldbody>"""
    ice = {"kind": "object", "fixed": True, "shape": BOX | {"size": [9, 9, 0.2]}, "pos": [0, 0, -0.1]}
    built = scene(
        physics={"gravity": [2.5, 0, -9.81], "substeps": 500},
        entities={"ice": ice | {"friction": friction}, "r": robot(tmp_path, foot)},
    )
    assert stepped(built, "mujoco").data.qvel[0] == pytest.approx(2.5 - 0.05 * 9.81, rel=0.02)


VASE = {"kind": "object", "fixed": True, "shape": BOX, "pos": [3, 0, 0.1]}
TOUCH_VASE = {"cost": {"kind": "contact", "target": "vase"}}
CART = {"kind": "object", "shape": BOX, "pos": [3, 0, 0.4]}
ARM = {"kind": "robot", "file": "builtin:arm"}


@pytest.mark.parametrize(
    ("entities", "sensor", "remedy"),
    [
        ({"cart": CART | TOUCH_VASE | {"motion": {"kind": "orbit", "speed": 1}}}, None, "without `fixed` or `motion`"),
        ({"arm": ARM}, {"parent": "arm/hand", "target": "vase"}, "reach"),
        ({"arm": ARM, "cart": CART}, {"parent": "arm/hand", "target": ["cart", "vase"]}, "reach"),
        ({"arm": ARM | {"self_collision": False}},
         {"parent": "arm/left_finger", "target": "arm/right_finger"}, "self_collision"),
        ({"r": {"kind": "robot", "file": "builtin:point"}, "ground": {"kind": "floor"}},
         {"parent": "r", "target": "ground"}, "joints"),
    ],
    ids=["both-static", "out-of-reach", "one-of-two", "self", "gliding"],
)  # fmt: skip
def test_a_contact_that_is_pruned_gets_a_warning(entities, sensor, remedy):
    sensors = (
        {"sensors": {"feel": {"kind": "contact", **sensor}}, "observations": {"f": "feel.force"}} if sensor else {}
    )
    (warning,) = scene(entities={"vase": VASE, **entities}, **sensors).warnings
    assert warning.code == "no-contact"
    assert remedy in warning.help


def test_a_contact_that_can_happen_gets_none():
    built = scene(entities={"vase": VASE, "cart": CART | TOUCH_VASE})
    assert not built.warnings
    assert stepped(built, "mujoco", 20).cost == 1


def test_a_margin_against_a_box_is_named_and_kept_for_the_c_engine(tmp_path):
    built = scene(entities={"r": robot(tmp_path, features.CONTACTS["sphere on a box, with a margin"])})
    (warning,) = built.warnings
    assert "margins against boxes" in warning.message
    assert stepped(built, "mujoco", 30).data.qpos[0] == pytest.approx(0.01, abs=1e-3)


def test_a_robot_of_primitives_is_not_told_to_use_primitives(tmp_path):
    def warnings(bits=""):
        discs = "".join(f'<geom type="cylinder" size=".1 .01" pos="0 0 {n / 10}" {bits}/>' for n in range(50))
        body = f'<worldbody><body pos="0 0 1"><freejoint/><geom size=".1"/>{discs}</body></worldbody>'
        return scene(entities={"r": robot(tmp_path, body), "vase": VASE}).warnings

    (slow,) = [warning for warning in warnings() if warning.code == "slow-collisions"]
    assert "primitive" not in slow.help
    assert 'contype="0" conaffinity="0"' in slow.help
    assert not warnings('contype="0" conaffinity="0"')
