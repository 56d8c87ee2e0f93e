import contextlib
import json
import pickle
import shutil
from pathlib import Path

import mujoco
import numpy as np
import pytest
import yaml
from helpers import ROOT, SCENES, python, scene, succeeded

import scenecc

SMALL = "entities: {t: {kind: table, size: [1, 1, 1]}}"


@pytest.fixture(scope="module")
def tabletop():
    return scenecc.build(SCENES / "tabletop.yaml")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def reversed_keys(node):
    if isinstance(node, dict):
        return {name: reversed_keys(node[name]) for name in reversed(node)}
    return node


def test_a_moved_bundle_opens_in_plain_mujoco(tabletop, tmp_path):
    tabletop.write(tmp_path / "here")
    moved = Path(shutil.move(tmp_path / "here", tmp_path / "a new place"))
    plain, own = mujoco.MjModel.from_xml_path(str(moved / "scene.xml")), tabletop.mj_model()
    for name in (
        "body_pos",
        "body_mass",
        "geom_size",
        "geom_quat",
        "mesh_vert",
        "tex_data",
        "key_qpos",
        "key_ctrl",
        "names",
    ):
        np.testing.assert_array_equal(getattr(plain, name), getattr(own, name))
    assert plain.ntex >= 4
    assert (plain.key(0).name, {plain.camera(0).name, plain.camera(1).name}) == ("initial", {"side", "wrist"})
    assert not any(str(ROOT).encode() in content for content in contents(moved).values())


@pytest.mark.parametrize("path", sorted(SCENES.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_loaded_or_unpickled_scene_is_the_built_one(path, tmp_path):
    built = scenecc.build(path)
    built.write(tmp_path)
    assert not built.warnings
    for copy in (scenecc.load(tmp_path), pickle.loads(pickle.dumps(built))):
        assert copy._compiled.program == built._compiled.program
        assert (copy.fingerprint, copy.segments, copy.action_spec) == (
            built.fingerprint,
            built.segments,
            built.action_spec,
        )


def test_the_bytes_depend_on_neither_process_nor_key_order_nor_place(tabletop, tmp_path):
    shutil.copytree(SCENES / "rooms", tmp_path / "rooms")
    description = reversed_keys(yaml.safe_load((SCENES / "tabletop.yaml").read_text()))
    (tmp_path / "other.yaml").write_text(yaml.safe_dump(description, sort_keys=False))
    code = "import sys, scenecc; scenecc.build('other.yaml').write('theirs'); assert 'jax' not in sys.modules"
    succeeded(python("-c", code, cwd=tmp_path, PYTHONHASHSEED=7))
    tabletop.write(tmp_path / "ours")
    assert contents(tmp_path / "theirs") == contents(tmp_path / "ours")


def test_a_scene_is_immutable(tabletop):
    tabletop.mj_model().opt.timestep = 1
    assert tabletop.mj_model().opt.timestep == 0.002
    with pytest.raises(AttributeError):
        tabletop.segments = ()


def test_rewriting_removes_old_assets_and_keeps_other_files(tabletop, tmp_path):
    tabletop.write(tmp_path)
    (tmp_path / "assets/notes.txt").write_text("mine")
    scene(SMALL).write(tmp_path)
    assert sorted(contents(tmp_path)) == ["assets/notes.txt", "manifest.json", "scene.xml"]


@pytest.mark.parametrize(
    ("name", "earlier_bundle"), [("scene.xml", False), ("manifest.json", False), ("scene.xml", True)]
)
def test_files_that_scenecc_did_not_write_are_never_replaced(tabletop, tmp_path, name, earlier_bundle):
    if earlier_bundle:
        scene(SMALL).write(tmp_path)
    (tmp_path / name).write_text("{}")
    before = contents(tmp_path)
    with pytest.raises(scenecc.SceneError, match=name):
        tabletop.write(tmp_path)
    assert contents(tmp_path) == before


def test_nothing_is_written_or_removed_outside_the_folder(tabletop, tmp_path):
    out, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    scene(SMALL).write(out)
    shutil.copytree(out, elsewhere)
    before, manifest = contents(elsewhere), json.loads((out / "manifest.json").read_text())
    (out / "assets").symlink_to(elsewhere)
    with pytest.raises(scenecc.SceneError, match="assets"):
        tabletop.write(out)
    (out / "assets").unlink()
    manifest["files"]["../elsewhere/scene.xml"] = manifest["files"]["scene.xml"]
    (out / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(scenecc.SceneError):
        tabletop.write(out)
    assert contents(elsewhere) == before


def test_a_write_interrupted_at_any_step_leaves_a_whole_bundle(tmp_path, monkeypatch):
    old, new = (
        scene(entities={"room": {"kind": "background", "file": SCENES / f"rooms/{n}.glb"}}) for n in ("loft", "study")
    )
    new.write(tmp_path / "clean")
    steps, replace, seen = len(contents(tmp_path / "clean")) + 1, Path.replace, set()
    for fatal in (0, 1, steps // 2, *range(steps - 12, steps)):
        folder, calls = tmp_path / str(fatal), iter(range(steps + 1))
        old.write(folder)

        def interrupting(path, target, calls=calls, fatal=fatal):
            if next(calls) == fatal or (fatal == steps - 1 and target.name == "manifest.json"):
                raise KeyboardInterrupt
            return replace(path, target)

        with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
            patch.setattr(Path, "replace", interrupting)
            new.write(folder)
        seen.add(scenecc.load(folder).fingerprint)
        mujoco.MjModel.from_xml_path(str(folder / "scene.xml"))
        new.write(folder)
        assert scenecc.load(folder).fingerprint == new.fingerprint
    assert seen == {old.fingerprint, new.fingerprint}


def test_damaged_and_future_bundles_are_refused(tabletop, tmp_path):
    with pytest.raises(scenecc.SceneError, match="not-a-bundle"):
        scenecc.load(tmp_path)
    tabletop.write(tmp_path)
    next((tmp_path / "assets").iterdir()).unlink()
    with pytest.raises(scenecc.SceneError, match="damaged-bundle"):
        scenecc.load(tmp_path)
    (tmp_path / "manifest.json").write_text('{"format": "scenecc-bundle", "version": 99}')
    with pytest.raises(scenecc.SceneError, match="unknown-version"):
        scenecc.load(tmp_path)
