"""`extends` and overrides. The truth is the same scene written out as one file."""

import json
import shutil

import gymnasium
import jsonschema
import pytest
import yaml
from helpers import ROOT, SCENES, described, written
from PIL import Image
from typer.testing import CliRunner

import scenecc
from scenecc import _limits
from scenecc._cli import app

BASE = """
scenecc: 1
entities:
  table: {kind: table, size: [1, 1, 0.5]}
  cube:
    kind: object
    shape: {kind: box, size: [0.1, 0.1, 0.1]}
    mass: {uniform: [1, 2]}
    pos: [0, 0, 1]
    euler_deg: [0, 0, 30]
sensors:
  side: {kind: camera, pos: [1, 1, 1], look_at: table/top, width: 8, height: 8, noise: {normal: 0.1}}
  where: {kind: pose, target: cube}
observations: {normal: [where.position], side.depth: side.depth}
"""
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 {}\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


@pytest.fixture
def base(tmp_path):
    return written(tmp_path, BASE, "base.yaml")


def cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def edited(changes):
    """The base's fingerprint, after plain assignments to its mapping."""
    description = described(BASE)
    for (*parents, name), value in changes.items():
        mapping = description
        for parent in parents:
            mapping = mapping[parent]
        if value is None:
            del mapping[name]
        else:
            mapping[name] = value
    return scenecc.build(description).fingerprint


CUBE = ("entities", "cube")
SPHERE = {"kind": "sphere", "radius": 0.2}


@pytest.mark.parametrize(
    ("text", "overrides", "changes"),
    [
        ("sensors: {side: {width: 16}}", {"sensors.side.width": 16}, {("sensors", "side", "width"): 16}),
        (
            "entities: {cube: {shape: {kind: sphere, radius: 0.2}}}",
            {"entities.cube.shape.radius": 0.2, "entities.cube.shape.kind": "sphere"},
            {(*CUBE, "shape"): SPHERE},
        ),
        ("entities: {cube: {shape: {kind: BOX}}}\nsensors:", {"entities.cube.shape.kind": "Box"}, {}),
        (
            "entities: {cube: {mass: {normal: [3, 0.1]}}}",
            {"entities.cube.mass.normal": (3, 0.1)},
            {(*CUBE, "mass"): {"normal": [3, 0.1]}},
        ),
        ("entities: {cube: {pos: [0, 0, 2]}}", {"entities.cube.pos.2": 2}, {(*CUBE, "pos"): [0, 0, 2]}),
        (
            "entities: {table: {color: [1, 0, 0]}, cube: {mass: null}}",
            {"entities": {"table": {"color": [1, 0, 0]}}, "entities.cube.mass": None},
            {(*CUBE, "mass"): None, ("entities", "table", "color"): [1, 0, 0]},
        ),
        (
            "sensors: {side: {noise: {depth: 0.2}}}\nobservations: {side.depth: null}",
            {"sensors.side.noise.depth": 0.2, "observations.side.depth": None},
            {("sensors", "side", "noise", "depth"): 0.2, ("observations", "side.depth"): None},
        ),
        ("observations: null", {"observations": None}, {("observations",): None}),
    ],
)
def test_a_file_and_overrides_merge_alike(base, text, overrides, changes):
    expected = edited(changes)
    child = written(base.parent, f"extends: base.yaml\n{text}")
    assert scenecc.build(child).fingerprint == expected
    assert scenecc.build(base, overrides=overrides).fingerprint == expected
    jsonschema.Draft202012Validator(SCHEMA).validate(yaml.safe_load(child.read_text().replace("BOX", "box")))


def test_later_bases_win_and_a_shared_one_undoes_nothing(base):
    folder = base.parent
    written(folder, "extends: base.yaml\nsensors: {side: {width: 16, height: 16}}", "wide.yaml")
    written(folder, "extends: base.yaml\nsensors: {side: {height: 4}}", "low.yaml")

    def shape(*names):
        return (
            scenecc.build({"extends": [folder / f"{name}.yaml" for name in names]}).observation_spec["side.depth"].shape
        )

    assert [shape("wide", "low"), shape("low", "wide"), shape("wide", "base")] == [(4, 16), (16, 16), (8, 8)]


def test_a_shipped_scene_brings_its_rooms(tmp_path):
    child = written(tmp_path, "scenecc: 1\nextends: builtin:tabletop")
    assert scenecc.build(child).fingerprint == scenecc.build(SCENES / "tabletop.yaml").fingerprint


def test_each_path_starts_from_its_own_file_and_the_merged_scene_from_anywhere(tmp_path, monkeypatch):
    library, project, current = (tmp_path / name for name in ("lib [v2]\u00a0é", "project", "current"))
    for height, folder in enumerate((library, project, current), 1):
        folder.mkdir()
        (folder / "part.obj").write_text(TETRAHEDRON.format(height))
    shutil.copy(library / "part.obj", library / "room[1].obj")
    (library / "cell.xml").write_text('<mujoco><worldbody><geom size="1" pos="9 9 9"/></worldbody></mujoco>')
    text = """
        scenecc: 1
        model: cell.xml
        entities:
          room: {kind: background, file: {choice: ["pa*.obj", {file: "room[1].obj"}]}}
          "1e3": {kind: object, shape: {kind: mesh, file: part.obj}, mass: 1e0, fixed: true}
          robot: {kind: robot, file: "builtin:point"}
          second: {kind: background, file: missing.obj}
          third: {kind: background, file: missing.obj}
        sensors: {"on": {kind: pose, target: "1e3"}}
    """
    whole = written(library, text)
    child = written(project, f'extends: "../{library.name}/scene.yaml"\nentities: {{second: {{file: part.obj}}}}')
    monkeypatch.chdir(current)
    absolute = {"entities.second.file": project / "part.obj", "entities.third.file": current / "part.obj"}
    expected = scenecc.build(whole, overrides=absolute).fingerprint
    assert scenecc.build(child, overrides={"entities.third.file": "part.obj"}).fingerprint == expected

    merged = cli("merge", "../project/scene.yaml", "--set", "entities.third.file=part.obj")
    assert "extends" not in merged.stdout
    monkeypatch.chdir(tmp_path)
    assert scenecc.build(written(tmp_path, merged.stdout)).fingerprint == expected


def places(source, **options):
    found = scenecc.validate(source, **options)
    return {(each.code, each.path.rpartition("/")[2], each.line) for each in found}


def test_each_diagnostic_points_into_the_layer_that_holds_the_mistake(tmp_path):
    written(tmp_path, BASE.replace("height: 8", "height: tall"), "base.yaml")
    child = written(tmp_path, "extends: base.yaml\nentities:\n  cube: {colour: [1, 0, 0]}\nsensors: {wehre: null}")
    assert places(child, overrides={"sensors.side.width": -1, "sensors.sdie.width": 4, "entities.table.size.3": 1}) == {
        ("not-a-number", "base.yaml", 11),
        ("unknown-key", "scene.yaml", 3),
        ("unknown-key", "scene.yaml", 4),
        ("out-of-range", 'overrides["sensors.side.width"]', None),
        ("unknown-key", 'overrides["sensors.sdie.width"]', None),
        ("bad-override", 'overrides["entities.table.size.3"]', None),
    }


@pytest.mark.parametrize(
    ("change", "code", "remedy"),
    [
        ("entities: {table: {size: null}}", "missing-key", "do not remove"),
        ("entities: {cube: {quat: [1, 0, 0, 0]}}", "conflicting-keys", "set `euler_deg` to null"),
        ("entities: {cube: {fixed: null}}", "unused-key", "remove this"),
        ("entities: {lamp: null}", "unused-key", "remove this"),
        ("entities: {cube: {parent: tabel}}", "unknown-entity", "`table`"),
        ("sensors: {side: {width: 8000, height: 8000}}", "limit", "fewer pixels"),
    ],
)
def test_a_change_that_breaks_a_valid_base_is_blamed(base, change, code, remedy):
    child = written(base.parent, f"extends: base.yaml\n{change}")
    (error,) = scenecc.validate(child)
    assert (error.code, error.path, error.line) == (code, str(child), 2)
    assert remedy in error.help


def test_bases_that_cannot_be_used_are_all_reported(base):
    folder = base.parent
    written(folder, "extends: scene.yaml", "loop.yaml")
    written(folder, "entities: [", "broken.yaml")
    written(folder, "- 1", "list.yaml")
    names = ["bsae.yaml", "loop.yaml", "builtin:tabeltop", "broken.yaml", "list.yaml", "cell.xml", "{a: 1}"]
    child = written(folder, "extends:\n" + "\n".join(f"  - {name}" for name in names))
    assert places(child) == {
        ("missing-file", "scene.yaml", 2),
        ("extends-cycle", "loop.yaml", 1),
        ("unknown-scene", "scene.yaml", 4),
        ("syntax", "broken.yaml", 1),
        *(("wrong-type", "scene.yaml", line) for line in (6, 7, 8)),
    }
    written(folder, "scenecc: 2", "future.yaml")
    assert places(written(folder, "scenecc: 1\nextends: future.yaml")) == {("unknown-version", "future.yaml", 1)}


def test_the_limits_hold_for_the_whole(base, monkeypatch):
    folder = base.parent

    def diamonds(levels):
        """There are 2 ** levels ways down to the base."""
        for level in range(levels):
            below = [f"{level - 1}a.yaml", f"{level - 1}b.yaml"] if level else ["base.yaml"]
            top = [written(folder, f"extends: {below}", f"{level}{side}.yaml") for side in "ab"]
        return [found.code for found in scenecc.validate(top[0], schema_only=True)]

    assert (diamonds(15), diamonds(60)) == ([], ["limit"])
    comment = "#" * (_limits.FILE_BYTES // 2)
    written(folder, f"extends: base.yaml\n{comment}", "long.yaml")
    assert places(written(folder, f"extends: long.yaml\n{comment}")) == {("limit", "scene.yaml", 1)}
    monkeypatch.setattr(_limits, "NODES", 100)
    (error,) = scenecc.validate(base, overrides={"task": [0] * 90})
    assert "100 values" in error.message
    (error,) = scenecc.validate(base, overrides={".".join("a" * 30): [[[0]]]})
    assert error.code == "limit"


def test_set_on_the_command_line(base, tmp_path):
    assert (
        cli("validate", base, "--set", "entities.cube.pos=[0, 0, 2]", "--set", "entities.cube.mass=null").exit_code == 0
    )
    for setting in ("sensors.side.width=wide", "sensors.side.width=", "sensors=", "task=[", "a..b=1", "extends=a.yaml"):
        (error,) = json.loads(cli("validate", base, "--format", "json", "--set", setting).stdout)[:1]
        assert (error["path"], error["line"]) == (f"--set {setting}", None)
    assert "KEY=VALUE" in cli("validate", base, "--set", "width").output
    assert "(8, 16)" in cli("inspect", base, "--physics", "mujoco", "--set", "sensors.side.width=16").stdout


@pytest.mark.parametrize("command", ["build", "inspect", "run", "render -o unwritten.png", "view"])
def test_a_bundle_takes_no_set(command, tmp_path):
    refused = cli(*command.split(), tmp_path, "--set", "episode.steps=5")
    assert refused.exit_code == 2
    assert "is a bundle" in refused.output


def test_a_bare_model_takes_overrides_but_for_its_sensors(tmp_path):
    model = written(tmp_path, '<mujoco><worldbody><geom size="1"/><camera pos="0 0 3"/></worldbody></mujoco>', "a.xml")
    assert scenecc.build(model, overrides={"physics.timestep": 0.01}).mj_model().opt.timestep == 0.01
    assert [found.code for found in scenecc.validate(model, overrides={"sensors.a.width": 4})] == ["bad-override"]


def test_gymnasium_takes_overrides():
    options = {"overrides": {"entities.hazards.count": 0, "entities.vase.count": 0, "physics.engine": "mujoco"}}
    options["overrides"]["observations"] = None
    env = gymnasium.make("scenecc/SafetyPointGoal1-v1", **options)
    envs = gymnasium.make_vec("scenecc/SafetyPointGoal1-v1", 2, **options)
    assert isinstance(env.observation_space, gymnasium.spaces.Dict)
    assert envs.single_observation_space == env.observation_space


SCHEMA = json.loads((ROOT / "schemas/scene.v1.json").read_text())


@pytest.mark.parametrize(
    "description",
    [
        {"scenecc": 1, "sensors": {"side": {"width": 16}}},
        {"scenecc": 1, "entities": {"cube": None}},
        {"extends": "base.yaml", "sensors": {"side": {"widht": 16}}},
        {"extends": "base.yaml", "sensors": {"side": {"width": "wide"}}},
    ],
)
def test_the_schema_takes_a_part_only_with_a_base_and_still_checks_it(description):
    assert not jsonschema.Draft202012Validator(SCHEMA).is_valid(description)


def test_textures_of_a_base_are_found_and_leave_no_trace_of_their_folder(tmp_path):
    library = tmp_path / "library"
    library.mkdir()
    for shade in (0, 255):
        Image.new("RGB", (2, 2), (shade, 0, 0)).save(library / f"{shade}.png")
    text = """
        scenecc: 1
        entities:
          ground: {kind: floor, texture: "*.png"}
          table: {kind: table, size: [1, 1, 1], texture: {choice: [0.png, {kind: wood}]}}
    """
    whole = scenecc.build(written(library, text))
    child = written(tmp_path, "extends: library/scene.yaml")
    for path in (child, written(tmp_path, cli("merge", child).stdout, "merged.yaml")):
        built = scenecc.build(path)
        assert built.fingerprint == whole.fingerprint
        assert built._compiled.program.source == whole._compiled.program.source
