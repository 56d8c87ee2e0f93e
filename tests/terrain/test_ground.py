"""Terrain as it is built, against closed forms, `mj_ray` and plain MuJoCo."""

import mujoco
import numpy as np
import pytest
from helpers import at_start, codes, only_error, scene
from PIL import Image

import scenecc
from scenecc._link.terrain import Ground, ground_height, mjx_pairs

SEEN, FELT = np.array([[1, 1, 1, 0, 0, 0], [1, 0, 0, 1, 0, 0]], np.uint8)
TILES = [
    {"kind": "stairs", "rise": [0.05, 0.1]},
    {"kind": "slope", "grade": [0.1, 0.3]},
    {"kind": "stairs", "rise": 0.1, "direction": "down"},
    {"kind": "slope", "grade": 0.2, "direction": "down"},
    {"kind": "rough", "height": 0.08},
    {"kind": "stepping_stones", "width": 0.4, "gap": 0.1},
    {"kind": "waves", "height": 0.2, "wavelength": 1},
    {"kind": "obstacles", "height": 0.15, "width": 0.4, "count": 6},
    {"kind": "flat"},
]
BALL = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.025}, "pos": [0, 0, 3]}


def terrain(**keys):
    return {"ground": {"kind": "terrain", **keys}}


def middle(level, column):
    return np.array([4 * level - 2, 4 * column - 16.0])


def ray(model, data, start, direction, groups=FELT):
    return mujoco.mj_ray(model, data, np.array(start, float), np.array(direction, float), groups, 1, -1, None)


def ray_heights(built, points, groups=FELT):
    model, data = at_start(built)
    return np.array([2.5 - ray(model, data, (x, y, 2.5), (0, 0, -1), groups) for x, y in points])


@pytest.fixture(scope="module")
def tiled():
    entities = terrain(tiles=TILES, levels=2, tile_size=4, platform=1, border=1) | {"ball": BALL}
    return scene(entities=entities, physics={"engine": "mujoco"})


def test_what_is_seen_and_felt_is_the_ground_s_height(tiled):
    points = np.random.default_rng(0).uniform((-5, -19), (5, 19), (300, 2))
    heights = ground_height(tiled._compiled.index, points)
    np.testing.assert_allclose(ray_heights(tiled, points, SEEN), heights, atol=1e-5)
    np.testing.assert_allclose(ray_heights(tiled, points, FELT), heights, atol=1e-5)


@pytest.mark.parametrize(
    ("level", "column", "expected"),
    [
        (0, 0, [-0.25, -0.2, -0.1, 0]),
        (1, 0, [-0.5, -0.4, -0.2, 0]),
        (0, 1, [-0.15, -0.135, -0.075, -0.005]),
        (1, 1, [-0.45, -0.405, -0.225, -0.015]),
        (1, 2, [0.5, 0.4, 0.2, 0]),
        (0, 3, [0.3, 0.27, 0.15, 0.01]),
        (0, 5, [0, 0, -0.5, 0]),
    ],
)
def test_profiles_from_the_platform_outward(tiled, level, column, expected):
    offsets = np.outer([0.45, 0.65, 1.25, 1.95], (1, 0)) + np.array([0, 0.03])
    for turned in (offsets, -offsets, offsets[:, ::-1], -offsets[:, ::-1]):
        np.testing.assert_allclose(ray_heights(tiled, middle(level, column) + turned), expected, atol=1e-5)


@pytest.mark.parametrize(("column", "low", "high"), [(4, -0.04, 0.04), (6, -0.1, 0.1), (7, 0, 0.15)])
def test_heights_span_what_is_written_and_leave_the_platform_level(tiled, column, low, high):
    grid = np.stack(np.meshgrid(*[np.linspace(-2, 2, 81)] * 2), axis=-1)
    heights = ground_height(tiled._compiled.index, middle(0, column) + grid)
    assert low - 1e-6 <= heights.min() <= 0.8 * low + 1e-6
    assert 0.7 * high <= heights.max() <= high + 1e-6
    np.testing.assert_allclose(heights[np.abs(grid).max(axis=-1) < 0.499], 0, atol=1e-6)


def test_risers_are_vertical(tiled):
    model, data = at_start(tiled)
    for groups in (SEEN, FELT):
        distances = [ray(model, data, (*middle(1, 0), z), (1, 0, 0), groups) for z in (-0.499, -0.401, -0.399)]
        np.testing.assert_allclose(distances, [0.5, 0.5, 0.8], atol=1e-5)

    data.qpos[:3] = (*middle(1, 0) + np.array([0.48, 0]), -0.45)
    mujoco.mj_forward(model, data)
    (contact,) = data.contact
    np.testing.assert_allclose([contact.dist, *np.abs(contact.frame[:3])], [-0.005, 1, 0, 0], atol=1e-6)


def test_a_foot_sized_ball_does_not_tunnel(tiled):
    model, data = at_start(tiled)
    index = tiled._compiled.index
    for xy in np.random.default_rng(1).uniform((-4, -18), (4, 18), (40, 2)):
        mujoco.mj_resetData(model, data)
        data.qpos[:3] = (*xy, ground_height(index, xy) + 0.1)
        data.qvel[2] = -3
        mujoco.mj_step(model, data, 150)
        assert data.qpos[2] > ground_height(index, data.qpos[:2]) + 0.015


def test_a_ball_rolls_over_the_seams_between_tiles():
    tiles = [{"kind": "flat"}, {"kind": "slope", "grade": 0}, {"kind": "flat"}]
    model, data = at_start(scene(entities=terrain(tiles=tiles, tile_size=3, border=2) | {"ball": BALL}))
    data.qpos[:3] = (0.03, -5, 0.025)
    data.qvel[[1, 3]] = (2, -2 / 0.025)
    mujoco.mj_step(model, data, 2500)
    assert data.qpos[1] > 4.6
    assert data.qvel[1] == pytest.approx(2, rel=0.05)


def test_the_highest_ground_under_a_footprint(tiled):
    compiled = tiled._compiled
    ground = Ground(compiled.program.terrains[0], compiled.assets)
    square = np.stack(np.meshgrid(*[np.linspace(-0.13, 0.13, 53)] * 2), axis=-1).reshape(-1, 2)
    centers = np.random.default_rng(2).uniform((-4, -18), (4, 18), (40, 2))
    excess = ground.height(centers, 0.13) - [ground.height(center + square).max() for center in centers]
    assert excess.min() > -1e-6 and excess.max() < 0.003  # the samples are 5 mm apart


def test_a_seed_settles_each_tile():
    def heights(tiles, y, **keys):
        index = scene(entities=terrain(tiles=tiles, tile_size=3, **keys))._compiled.index
        return ground_height(index, np.array([(1.0, y), (-1.2, y + 0.3)]))

    alone = heights([{"kind": "rough"}], 0)
    np.testing.assert_allclose(heights([{"kind": "flat"}, {"kind": "rough"}], 1.5), alone, atol=1e-6)
    assert np.abs(heights([{"kind": "rough"}], 0, seed=1) - alone).max() > 1e-3


def test_a_bundle_holds_it(tiled, tmp_path):
    tiled.write(tmp_path / "bundle")
    loaded = scenecc.load(tmp_path / "bundle")
    points = middle(1, 4) + np.array([(1.0, 1.0), (0, -16)])
    assert loaded.fingerprint == tiled.fingerprint
    np.testing.assert_allclose(ground_height(loaded._compiled.index, points), ray_heights(loaded, points), atol=1e-5)


SHADES = np.array([[51, 102, 204], [0, 153, 51]], np.uint8)


def _turned_by_exif(path):
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(SHADES[::-1, ::-1]).save(path, exif=exif)


SAVERS = {
    "gray.png": lambda path: Image.fromarray(SHADES).save(path),
    "deep.png": lambda path: Image.fromarray(SHADES.astype(np.uint16) * 257).save(path),
    "deep.tif": lambda path: Image.fromarray((SHADES.astype(np.uint16) * 257).astype(">u2")).save(path),
    "deep.pgm": lambda path: Image.fromarray(SHADES.astype(np.uint16) * 257).save(path),
    "float.tif": lambda path: Image.fromarray(SHADES / np.float32(255)).save(path),
    "RGB copy.BMP": lambda path: Image.fromarray(SHADES).convert("RGB").save(path),
    "opaque.png": lambda path: Image.fromarray(SHADES).convert("RGBA").save(path),
    "palette.png": lambda path: Image.fromarray(SHADES).convert("P").save(path),
    "turned.png": _turned_by_exif,
}


@pytest.mark.parametrize("name", SAVERS)
def test_an_image_however_it_is_saved(tmp_path, name):
    SAVERS[name](tmp_path / name)
    built = scene(entities=terrain(file=str(tmp_path / name), size=[4, 2, 0.5], pos=[1, 0, 0.25]))
    points = np.array([(x + 1, y) for y in (0.99999, -0.99998) for x in (-1.99999, 0, 1.99999)])
    expected = 0.25 + 0.5 * SHADES.ravel() / 255
    np.testing.assert_allclose(ray_heights(built, points), expected, atol=1e-4)
    np.testing.assert_allclose(ground_height(built._compiled.index, points), expected, atol=1e-4)


@pytest.mark.parametrize("shades", [[[30000, 30001], [30002, 30003]], [[30000] * 2] * 2])
def test_sixteen_bits_are_kept_and_not_stretched(tmp_path, shades):
    Image.fromarray(np.array(shades, np.uint16)).save(tmp_path / "h.png")
    built = scene(entities=terrain(file=str(tmp_path / "h.png"), size=[2, 2, 4]))
    expected = 4 * np.mean(shades[0]) / 65535
    np.testing.assert_allclose(ray_heights(built, [(0, 0.9999)]), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda path: Image.new("RGB", (4, 4), "red").save(path), "in color"),
        (lambda path: Image.new("LA", (4, 4)).save(path), "transparent"),
        (lambda path: Image.new("F", (4, 4), 812).save(path), "elevations"),
        (lambda path: Image.new("L", (1, 4)).save(path), "no area"),
        (lambda path: path.write_text("1,2\n3,4"), "not an image"),
        (lambda path: None, "h.tif"),
    ],
)
def test_an_image_that_holds_no_heights(tmp_path, save, cause):
    save(tmp_path / "h.tif")
    assert cause in only_error(entities=terrain(file=str(tmp_path / "h.tif"), size=[1, 1, 1])).message


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"tiles": []}, "neither"),
        ({"size": [1, 1, 1]}, "`size` has no effect"),
        ({"seed": 3}, "`seed` has no effect"),
        ({"tile_size": 1.5}, "leaves nothing"),
        ({"tiles": [{"kind": "stairs", "rise": [0.1, 0.2]}]}, "with one level"),
        ({"tiles": [{"kind": "waves", "wavelength": 0.2}]}, "cannot be drawn"),
        ({"tiles": [{"kind": "obstacles", "width": 5}]}, "do not fit"),
        ({"tiles": [{"kind": "rough"}], "resolution": 0.001}, "limit"),
        ({"levels": 2, "curriculum": {"target": "ball"}}, "would not decide"),
        ({"levels": 2, "curriculum": {"target": "bal"}}, "`bal`"),
        ({"levels": 2, "curriculum": {"target": "ball", "start_level": 2}}, "from 0 to 1"),
    ],
)
def test_mistakes(keys, cause):
    assert cause in only_error(entities=terrain(**{"tiles": [{"kind": "flat"}], **keys}) | {"ball": BALL}).message


def test_a_floor_that_fills_the_hollows():
    assert codes(scene(entities=terrain(tiles=[{"kind": "stairs"}]) | {"floor": {"kind": "floor"}})) == [
        "sunken-terrain"
    ]


def test_only_the_nearest_boxes_count_toward_mjx_s_cost():
    crate = BALL | {"shape": {"kind": "box", "size": [0.1] * 3}}
    built = scene(entities=terrain(tiles=[{"kind": "stairs"}], levels=5) | {"crate": crate})
    assert built.mj_model().ngeom > 200
    assert len(mjx_pairs(built._compiled.index)) == 8
    assert not codes(built)


def test_an_extent_beyond_the_terrain():
    ball = {"kind": "object", "shape": BALL["shape"], "place": {"surface": "ground", "extent": [9, 2]}}
    assert "beyond" in only_error(entities=terrain(tiles=[{"kind": "flat"}], border=0) | {"ball": ball}).message


@pytest.mark.parametrize("tile", [{"kind": "stairs"}, {"kind": "slope"}])
def test_a_robot_that_met_its_own_floor_through_pairs_stands_in_a_hollow(tmp_path, tile):
    (tmp_path / "robot.xml").write_text(
        '<mujoco><default><geom contype="0" conaffinity="0"/></default><worldbody>'
        '<geom name="floor" type="plane" size="0 0 1"/>'
        '<body name="base" pos="0 0 .3"><freejoint/><geom name="foot" size=".1"/></body>'
        '</worldbody><contact><pair geom1="floor" geom2="foot"/></contact></mujoco>'
    )
    robot = {"kind": "robot", "file": str(tmp_path / "robot.xml"), "place": {"surface": "ground"}}
    built = scene(entities=terrain(tiles=[tile]) | {"bot": robot})
    model, data = at_start(built)
    resting = ground_height(built._compiled.index, data.qpos[:2].copy()) + 0.1
    assert resting < -0.4
    assert data.qpos[2] == pytest.approx(resting, abs=1e-6)
    mujoco.mj_step(model, data, 200)
    assert data.qpos[2] == pytest.approx(resting, abs=1e-3)
    assert "robot-floor" in codes(built)


def test_beside_a_model_of_one_s_own():
    spec = mujoco.MjSpec.from_string(
        '<mujoco><worldbody><body pos="0 0 1"><freejoint/><geom size=".1"/></body></worldbody></mujoco>'
    )
    model = scene(model=spec, entities=terrain(tiles=[{"kind": "slope", "grade": 0.1}], platform=2)).mj_model()
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 700)
    assert data.qpos[2] == pytest.approx(-0.3 + 0.1, abs=1e-3)
