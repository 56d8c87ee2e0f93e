"""An MJCF file means in a scene what it means in MuJoCo alone, which is the truth here."""

import jax
import mujoco
import numpy as np
import pytest
from helpers import at_start, codes, only_error, scene, written
from mujoco import mjx
from PIL import Image

from scenecc._build.robots import robot as robot_module

GROUND = {"ground": {"kind": "floor"}}
SHIFT = np.array([2, -1, 0.5])
TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
POSED = {"pos": SHIFT.tolist(), "euler_deg": [0, 0, 90]}
WEDGE = '<asset><mesh name="wedge" vertex="0 0 0  .3 0 0  0 .2 0  0 0 .1  .3 0 .1  .1 .2 .3"/></asset>'
LUMPS = """<geom name="a" size=".1" pos=".2 .1 0" group="1"/>
  <geom name="b" type="box" size=".1 .2 .05" euler="10 20 30" group="3"/>"""
INERTIAL = '<inertial pos=".1 0 .2" euler="5 10 15" mass="2" diaginertia=".2 .3 .4"/>'
FRAME = '<frame pos=".1 .2 .3" euler="20 0 50">{}</frame>'
MUSCLE = """<worldbody><site name="anchor" pos="0 0 1.4"/></worldbody>
  <tendon><spatial name="t" range=".05 .9"><site site="anchor"/><site site="tip"/></spatial></tendon>
  <actuator><muscle name="m" tendon="t" ctrlrange="0 1" {}/></actuator>"""
EXTRAS = '<site name="s" pos="0 .1 0"/><camera name="c" pos=".1 0 0" euler="0 40 0"/><light pos="0 0 1"/>'
FREE = "<freejoint/>"


def mjcf(compiler="", inside=LUMPS, *, joint='<joint name="j" axis="0 1 0" range="-40 40"/>', around="{}", after=""):
    body = f'<body name="link" pos="0 0 1" euler="0 10 20">{joint}<site name="tip" pos=".2 0 0"/>{inside}</body>'
    if not compiler.startswith("<"):
        compiler = f"<compiler {compiler}/>"
    return f"<mujoco>{compiler}{WEDGE}<worldbody>{around.format(body)}</worldbody>{after}</mujoco>"


def length_range(settings):
    return f"<compiler><lengthrange {settings}/></compiler>"


def imported(folder, text, keys=POSED, others=GROUND):
    """The scene, and the file's own model."""
    file = written(folder, text, "robot.xml")
    entities = {**others, "r": {"kind": "robot", "file": str(file), **keys}}
    built = scene(entities=entities, actions=[], physics={"substitute": False, "integrator": "euler"})
    return built, mujoco.MjModel.from_xml_path(str(file))


def forward(model):
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    return data


def assert_same(built, alone):
    """In the world, the robot is the file's, turned and shifted."""
    model, data = at_start(built)
    truth = forward(alone)
    assert "robot-differs" not in codes(built)
    for kind, count, points, axes in [
        ("body", alone.nbody, ("xpos", "xipos"), ("xmat",)),
        ("geom", alone.ngeom, ("xpos",), ("xmat",)),
        ("site", alone.nsite, ("xpos",), ("xmat",)),
        ("camera", alone.ncam, ("xpos",), ("xmat",)),
    ]:
        for name in {getattr(alone, kind)(number).name for number in range(count)} - {"", "world"}:
            expected, found = getattr(truth, kind)(name), getattr(data, kind)(f"r/{name}")
            for field in points:
                np.testing.assert_allclose(getattr(found, field), TURN @ getattr(expected, field) + SHIFT, atol=1e-8)
            for field in axes:
                turned = TURN @ getattr(expected, field).reshape(3, 3)
                np.testing.assert_allclose(getattr(found, field).reshape(3, 3), turned, atol=1e-7)
            if kind == "geom":
                np.testing.assert_allclose(model.geom(f"r/{name}").size, alone.geom(name).size, atol=1e-9)
    np.testing.assert_allclose(model.body_mass.sum(), alone.body_mass.sum(), rtol=1e-9)
    np.testing.assert_allclose(model.dof_M0, alone.dof_M0, rtol=1e-7)
    np.testing.assert_allclose(model.jnt_range, alone.jnt_range, atol=1e-12)
    np.testing.assert_allclose(model.actuator_lengthrange, alone.actuator_lengthrange, atol=1e-9)
    np.testing.assert_allclose(data.actuator_force, truth.actuator_force, rtol=1e-6)


FIT = '<geom name="fit" type="{}" mesh="wedge" pos=".1 0 0" euler="0 30 0" fitscale="1.1"/>'
KEY = '<keyframe><key name="k" qpos=".1 .2 2 .5 .5 .5 .5"/></keyframe>'
SCALED = '<frame pos=".1 0 0" scale="1.5">{}</frame>'
FILES = {
    "autolimits": mjcf('autolimits="false"', joint='<joint limited="true" range="-9 9"/>'),
    "boundmass": mjcf('boundmass="50" boundinertia="3"'),
    "massless": mjcf('boundmass=".1" boundinertia=".01"', ""),
    "settotalmass": mjcf('settotalmass="3"'),
    "balanceinertia": mjcf('balanceinertia="true"', '<inertial pos="0 0 0" mass="1" diaginertia="1 1 5"/>'),
    "radian": mjcf('angle="radian"'),
    "eulerseq": mjcf('eulerseq="ZYx"', LUMPS + FRAME.format(INERTIAL + EXTRAS)),
    "inertiafromgeom": mjcf('inertiafromgeom="true"', LUMPS + INERTIAL),
    "inertiafromgeom-in-frame": mjcf('inertiafromgeom="true"', LUMPS + FRAME.format(INERTIAL)),
    "no-inertiafromgeom": mjcf('inertiafromgeom="false"', LUMPS + INERTIAL),
    "inertiagrouprange": mjcf('inertiagrouprange="2 3"'),
    "fusestatic": mjcf('fusestatic="true"', LUMPS + '<body pos="0 .3 0"><site name="fused"/></body>'),
    "discardvisual": mjcf('discardvisual="true"', LUMPS + '<geom size=".3" contype="0" conaffinity="0"/>'),
    "saving": mjcf('saveinertial="true" savecompiled="true" savecanonical="false" usethread="false" conflict="error"'),
    **{f"fitaabb-{shape}": mjcf('fitaabb="true"', FIT.format(shape)) for shape in ("sphere", "capsule", "box")},
    "fitaabb-in-frames": mjcf('fitaabb="true"', FRAME.format(FIT.format("cylinder")), around=SCALED),
    "fitaabb-in-world": mjcf('fitaabb="true"', around=FRAME.format(FIT.format("box")) + "{}"),
    "fitaabb-by-default": mjcf(
        '<compiler fitaabb="true"/><default><geom mesh="wedge" type="box"/></default>', '<geom name="fit"/>'
    ),
    "fit": mjcf("", FIT.format("ellipsoid")),
    "uselimit": mjcf(length_range('uselimit="true"'), after=MUSCLE.format("")),
    "useexisting": mjcf(length_range('useexisting="false"'), after=MUSCLE.format('lengthrange="0 5"')),
    "lengthrange-all": mjcf(length_range('mode="all"'), after='<actuator><motor joint="j" gear="2"/></actuator>'),
    "lengthrange-none": mjcf(length_range('mode="none"'), after=MUSCLE.format("")),
    "lengthrange-scaled": mjcf(
        length_range('mode="all" uselimit="true"'),
        joint='<joint name="j" type="slide" range="-1 2"/>',
        around=SCALED,
        after='<actuator><motor joint="j"/></actuator>',
    ),
    "align": mjcf("", LUMPS + EXTRAS, joint='<freejoint align="true"/>'),
    "alignfree": mjcf('alignfree="true"', LUMPS + FRAME.format(EXTRAS), joint='<joint type="free" armature=".1"/>'),
    "align-off": mjcf('alignfree="true"', joint='<freejoint align="false"/>'),
    "align-in-frames": mjcf(
        'alignfree="true"', LUMPS + FRAME.format(INERTIAL), joint=FREE, around=FRAME.format(SCALED)
    ),
    "align-fitted": mjcf('alignfree="true" fitaabb="true"', LUMPS + FIT.format("box"), joint=FREE),
    "align-with-child": mjcf('alignfree="true"', LUMPS + '<body><joint/><geom size=".1"/></body>', joint=FREE),
    "align-keyframe": mjcf('alignfree="true"', joint=FREE, after=KEY),
    "align-fused": mjcf('alignfree="true" fusestatic="true"', f"<body>{LUMPS}</body>", joint=FREE, after=KEY),
    "inertial-in-frames": mjcf("", LUMPS + FRAME.format(FRAME.format(INERTIAL))),
    "scale": mjcf(around=SCALED),
    "scale-keyframe": mjcf(
        joint='<joint name="j" type="slide"/>',
        around=SCALED,
        after='<actuator><motor joint="j"/></actuator><keyframe><key name="k" qpos=".4" ctrl="2"/></keyframe>',
    ),
    "massscale": mjcf("", LUMPS + FRAME.format(INERTIAL), around='<frame scale="2" massscale="3">{}</frame>'),
    "stretch": mjcf(
        "", f'<frame scale="1 2 3" scaling="geometry">{INERTIAL}<geom name="g" type="box" size=".1 .1 .1"/></frame>'
    ),
    "replicate": mjcf(
        "", LUMPS + FRAME.format(INERTIAL), around='<replicate count="3" offset="1 0 0" euler="0 0 30">{}</replicate>'
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_compiler_settings_and_frames(tmp_path, name):
    keyframe = {"keyframe": "k"} if "<keyframe>" in FILES[name] else {}
    assert_same(*imported(tmp_path, FILES[name], POSED | keyframe))


@pytest.mark.parametrize("name", ["inertiagrouprange", "boundmass", "fitaabb-box", "alignfree", "eulerseq", "radian"])
def test_a_model_that_the_file_attaches_has_settings_of_its_own(tmp_path, name):
    written(tmp_path, FILES[name], "part.xml")
    text = """<mujoco><asset><model name="part" file="part.xml"/></asset>
      <worldbody><frame pos="0 1 0"><attach model="part" body="link" prefix="p_"/></frame></worldbody></mujoco>"""
    assert_same(*imported(tmp_path, text))


def test_attached_models_keep_their_own_meshes(tmp_path):
    """Three files of one name, one of them two attachments deep."""

    def part(folder, size, children):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        vertices = "".join(f"v {x} {y} {z}\n" for x, y, z in size * np.eye(4, 3))
        written(tmp_path / folder, vertices + "f 1 2 3\nf 1 4 2\nf 1 3 4\nf 2 4 3\n", "part.obj")
        models = "".join(f'<model name="{child}" file="{child}/robot.xml"/>' for child in children)
        inside = "".join(f'<attach model="{child}" body="link" prefix="{child}_"/>' for child in children)
        text = f"""<mujoco><asset><mesh file="part.obj"/>{models}</asset><worldbody>
          <body name="link"><joint/><geom name="g" type="mesh" mesh="part"/>{inside}</body></worldbody></mujoco>"""
        return written(tmp_path / folder, text, "robot.xml").read_text()

    part("arm/hand", 0.1, [])
    part("arm", 0.2, ["hand"])
    assert_same(*imported(tmp_path, part(".", 0.3, ["arm"])))


def test_an_actuator_with_several_controls_is_refused_by_name(tmp_path):
    text = mjcf(joint='<joint name="j" type="ball"/>', after='<actuator><orientation joint="j"/></actuator>')
    error = only_error(entities={"r": {"kind": "robot", "file": str(written(tmp_path, text, "robot.xml"))}})
    assert (error.code, "several controls" in error.message) == ("unsupported", True)


def test_the_tests_cover_every_compiler_setting():
    """A setting that MuJoCo gains must be thought about."""
    tested = " ".join(FILES.values()) + " LRopt degree= meshdir= texturedir= passthrough= authored="
    assert [name for name in dir(mujoco.MjSpec().compiler) if name[0] != "_" and name not in tested] == []


@pytest.mark.parametrize(
    ("compiler", "file"),
    [
        ('assetdir="art"', "red.png"),
        ('assetdir="nowhere" texturedir="art"', "red.png"),
        ('strippath="true" texturedir="art"', "some/where/red.png"),
        ('passthrough="textures"', "art/red.png"),
    ],
)
def test_textures_are_found_and_embedded(tmp_path, compiler, file):
    (tmp_path / "art").mkdir()
    Image.new("RGB", (2, 2), (200, 0, 0)).save(tmp_path / "art/red.png")
    after = f'<asset><texture name="t" type="2d" file="{file}"/><material name="m" texture="t"/></asset>'
    model = imported(tmp_path, mjcf(compiler, after=after))[0].mj_model()
    assert model.tex_data[model.texture("r/t").adr[0] :][:3].tolist() == [200, 0, 0]


def test_visuals_that_the_file_discards_need_not_exist(tmp_path):
    visual = '<geom type="mesh" mesh="gone" contype="0" conaffinity="0"/>'
    text = mjcf('discardvisual="true"', LUMPS + INERTIAL + visual, after='<asset><mesh file="gone.stl"/></asset>')
    assert_same(*imported(tmp_path, text))


def test_a_sky_that_a_material_uses_is_kept_but_is_not_the_scene_s_sky(tmp_path):
    after = """<asset><texture name="t" type="skybox" builtin="gradient" rgb1="0 1 0" width="8" height="48"/>
      <material name="m" texture="t"/><texture name="glow" type="skybox" builtin="flat" width="2" height="12"/></asset>
      <worldbody><light type="image" texture="glow"/></worldbody>"""
    built, alone = imported(tmp_path, mjcf("", '<geom name="g" size=".1" material="m"/>', after=after))
    model = built.mj_model()
    texture = model.texture(model.mat_texid[model.geom("r/g").matid[0], 1])
    np.testing.assert_array_equal(model.tex_data[texture.adr[0] :][: alone.ntexdata], alone.tex_data)
    assert np.flatnonzero(model.tex_type == int(mujoco.mjtTexture.mjTEXTURE_SKYBOX)).tolist() == [
        model.texture("sky").id
    ]


WATCHERS = """<camera name="c" pos=".5 0 0" mode="targetbody" target="world"/>
  <camera name="com" pos=".5 .5 0" mode="targetbodycom" target="world"/>
  <light name="l" pos=".5 0 0" mode="targetbody" target="world"/>"""
WORLD_SENSORS = """<sensor>
  <framepos name="tip" objtype="site" objname="tip" reftype="xbody" refname="world"/>
  <framequat name="back" objtype="body" objname="world" reftype="site" refname="tip"/>
  <framelinvel name="still" objtype="xbody" objname="world"/>
  <distance name="gap" body1="world" body2="link" cutoff="9"/>
  <subtreecom name="com" body="world"/><clock/></sensor>
  <custom><tuple name="things"><element objtype="camera" objname="c"/></tuple></custom>"""


@pytest.mark.parametrize("joint", ["<joint/>", FREE])
def test_references_to_the_world_go_where_the_robot_goes(tmp_path, joint):
    around = '<geom name="post" size=".1" pos="1 1 1"/>{}'
    built, alone = imported(tmp_path, mjcf("", LUMPS + WATCHERS, joint=joint, around=around, after=WORLD_SENSORS))
    assert_same(built, alone)
    (model, data), truth = at_start(built), forward(alone)
    assert model.nsensor == alone.nsensor
    for name in ("tip", "back", "still", "gap"):
        np.testing.assert_allclose(data.sensor(f"r/{name}").data, truth.sensor(name).data, atol=1e-6)
    np.testing.assert_allclose(data.sensor("r/com").data, TURN @ truth.sensor("com").data + SHIFT)
    np.testing.assert_allclose(data.light("r/l").xdir, TURN @ truth.light("l").xdir, atol=1e-9)
    assert not model.light("r/l").active
    assert not built.env(physics="mujoco").reset(jax.random.key(0)).terminated


def test_the_subtree_of_a_world_with_two_roots_gets_a_warning(tmp_path):
    after = '<sensor><subtreecom name="com" body="world"/></sensor>'
    built, alone = imported(tmp_path, mjcf(around='<body><geom size=".1"/></body>{}', after=after), {}, {})
    assert codes(built) == ["robot-world"]
    np.testing.assert_allclose(at_start(built)[1].sensor("r/com").data, forward(alone).sensor("com").data)


def test_a_flex_is_pinned_where_the_robot_is(tmp_path):
    text = """<mujoco><worldbody><flexcomp name="rope" type="grid" dim="1" count="4 1 1" spacing=".1 .1 .1" pos="0 0 1">
      <pin id="0"/><edge equality="true"/></flexcomp></worldbody></mujoco>"""
    built, alone = imported(tmp_path, text)
    np.testing.assert_allclose(at_start(built)[1].flexvert_xpos, forward(alone).flexvert_xpos @ TURN.T + SHIFT)


SUNK = """<mujoco><worldbody>{}
  <body name="ghost" pos="0 0 .05"><joint type="slide"/><geom size=".1"/></body>
  <body name="solid" pos=".5 0 .05"><joint type="slide"/><geom name="foot" size=".1"/></body></worldbody>
  <contact><exclude body1="ghost" body2="world"/></contact>
  <sensor><contact name="by_geom" geom1="base" geom2="foot"/><contact name="by_body" body1="world"/>
    <contact name="by_tree" subtree1="world"/></sensor>
  <actuator><adhesion name="glue" body="world" ctrlrange="0 1"/></actuator></mujoco>"""


@pytest.mark.parametrize(
    ("base", "keys", "others"),
    [
        ('type="plane" size="1 1 1"', {}, {}),
        ('type="plane" size="1 1 1"', {"pos": [3, 0, 0]}, GROUND),
        ('type="box" size="1 1 .1" pos="0 0 -.1"', {"pos": [0, 0, 2]}, GROUND),
    ],
    ids=["own-floor", "scene-floor", "slab"],
)
def test_excludes_and_contact_sensors_follow_the_geoms_of_the_world(tmp_path, base, keys, others):
    built, alone = imported(tmp_path, SUNK.format(f'<geom name="base" {base}/>'), keys, others)
    (model, data), truth = at_start(built), forward(alone)
    assert data.ncon == truth.ncon == 1
    assert model.geom("r/foot").id in data.contact.geom
    np.testing.assert_array_equal(data.sensordata, truth.sensordata)
    assert "robot-differs" not in codes(built)


def test_contacts_that_placing_a_robot_loses_are_reported(tmp_path):
    text = SUNK.format('<geom name="base" type="box" size="1 1 .1" pos="0 0 -.1"/>')
    keys = {"place": {"extent": [1, 1]}}
    (warning,) = [found for found in imported(tmp_path, text, keys, {})[0].warnings if found.code == "robot-differs"]
    assert "`r/base` and `r/foot` collide in the file alone" in warning.message
    mended, _ = imported(tmp_path, text.replace("<contact>", '<contact><pair geom1="base" geom2="foot"/>'), keys, {})
    assert "robot-differs" not in codes(mended)
    assert at_start(mended)[1].ncon == 1


def limited(folder, name, points, pos):
    after = f"""<custom><numeric name="gains" data="7 8 9"/><numeric name="max_contact_points" data="{points}"/>
      <numeric name="max_geom_pairs" data="2"/></custom>"""
    file = written(folder, mjcf("", '<geom size=".1"/>' * 9, joint=FREE, after=after), f"{name}.xml")
    return {name: {"kind": "robot", "file": str(file), "pos": pos}}


def test_mjx_reads_the_file_s_contact_limits(tmp_path):
    from scenecc._runtime.physics.mjx import MjxBackend

    built = scene(entities=GROUND | limited(tmp_path, "a", 3, [0, 0, 0]))
    assert not built.warnings
    for model in (built.mj_model(), MjxBackend(built._compiled).model):
        assert model.numeric("max_geom_pairs").data == 2
        assert mjx.make_data(model)._impl.ncon == 3


def test_the_contact_limits_of_two_robots_add_up(tmp_path):
    built = scene(entities=limited(tmp_path, "a", 3, [0, 0, 0]) | limited(tmp_path, "b", 5, [1, 0, 0]))
    assert built.mj_model().numeric("max_contact_points").data == 8
    assert codes(built) == ["contact-limit"] * 2
    assert "to 3 and `b` sets `max_contact_points` to 5" in built.warnings[0].message


def test_objects_that_share_a_robot_s_contact_limit_are_named(tmp_path):
    ball = {"ball": {"kind": "object", "shape": {"kind": "sphere", "radius": 0.1}, "pos": [1, 0, 1]}}
    built = scene(entities=ball | limited(tmp_path, "a", 3, [0, 0, 0]))
    assert "`ball` may lose contacts" in built.warnings[0].message


@pytest.mark.parametrize(
    ("kind", "name", "field", "value", "message"),
    [
        ("body", "link", "mass", 5, "the body `r/link` has the mass 5 in the scene, and 2 in its file alone"),
        ("body", "link", "inertia", [1, 1, 1], "has the inertia 1 1 1 "),
        ("body", "link", "pos", [0, 0, 3], "has the pos 0 0 3 in the scene, and 0 0 1 in"),
        ("geom", "a", "size", [0.4, 0, 0], "the geom `r/a` has the size 0.4 0 0 in the scene, and 0.1 0 0 in"),
        ("actuator", "m", "gear", [3, 0, 0, 0, 0, 0], "the actuator `r/m` has the gear 3 0"),
    ],
)
def test_a_difference_from_the_file_is_reported(tmp_path, monkeypatch, kind, name, field, value, message):
    apply_settings = robot_module.apply_compiler_settings

    def faulty(spec, model):
        apply_settings(spec, model)
        setattr(getattr(spec, kind)(name), field, value)

    monkeypatch.setattr(robot_module, "apply_compiler_settings", faulty)
    text = mjcf("", LUMPS + INERTIAL, after='<actuator><motor name="m" joint="j"/></actuator>')
    (warning,) = imported(tmp_path, text)[0].warnings
    assert (warning.code, warning.key) == ("robot-differs", "entities.r.file")
    assert message in warning.message


def test_a_file_that_loads_by_itself_is_not_blamed(tmp_path, monkeypatch):
    def faulty(spec):
        spec.geom("a").material = "lost"

    monkeypatch.setattr(robot_module, "pin_to_origin", faulty)
    error = only_error(entities={"r": {"kind": "robot", "file": str(written(tmp_path, mjcf(), "robot.xml"))}})
    assert "MuJoCo loads `robot.xml` by itself" in error.message
    assert "`model`" in error.help


@pytest.mark.slow
def test_a_robot_with_a_contact_limit_rests_and_feels_the_floor_under_mjx(tmp_path):
    text = """<mujoco><custom><numeric name="max_contact_points" data="1"/></custom><worldbody>
      <body name="link" pos="0 0 .1"><joint type="slide"/><geom size=".01" pos="0 0 .3" mass="0"/>
      <geom size=".1" mass="2"/></body></worldbody></mujoco>"""
    env = scene(
        physics={"substeps": 200},
        entities={**GROUND, "r": {"kind": "robot", "file": str(written(tmp_path, text, "robot.xml"))}},
        sensors={"foot": {"kind": "contact", "parent": "r/link"}},
        observations={"force": "foot.force"},
    ).env(physics="mjx")
    state = env.step(env.reset(jax.random.key(0)), np.zeros(0))
    assert np.linalg.norm(state.obs["force"]) == pytest.approx(2 * 9.81, rel=1e-2)
