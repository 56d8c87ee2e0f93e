import contextlib
import hashlib
import json
import pickle
import shutil
from pathlib import Path

import mujoco
import numpy as np
import pytest
import yaml
from helpers import ROOT, SCENES, SELF_CONTAINED, python, scene, succeeded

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


@pytest.mark.parametrize("path", SELF_CONTAINED, ids=lambda path: path.stem)
def test_a_loaded_or_unpickled_scene_is_the_built_one(path, tmp_path):
    built = scenecc.build(path)
    built.write(tmp_path / "first")
    scenecc.load(tmp_path / "first").write(tmp_path / "second")
    assert contents(tmp_path / "second") == contents(tmp_path / "first")
    assert not built.warnings
    for copy in (scenecc.load(tmp_path / "first"), pickle.loads(pickle.dumps(built))):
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


@pytest.fixture
def bundle(tmp_path):
    """A copy of a released bundle that has every kind."""
    return shutil.copytree(ROOT / "tests/samples/bundle_v1", tmp_path / "bundle")


@contextlib.contextmanager
def edited_manifest(bundle):
    manifest = json.loads((bundle / "manifest.json").read_text())
    yield manifest
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def refusal(bundle):
    with pytest.raises(scenecc.SceneError) as caught:
        scenecc.load(bundle)
    (error,) = caught.value.diagnostics
    return error


def mappings(node, path):
    """Every mapping in some JSON, with its dotted path."""
    if isinstance(node, dict):
        yield path, node
        for name, child in node.items():
            yield from mappings(child, f"{path}.{name}")
    elif isinstance(node, list):
        for position, child in enumerate(node):
            yield from mappings(child, f"{path}.{position}")


def test_an_unknown_field_is_refused_by_name_at_any_depth(bundle):
    manifest = json.loads((bundle / "manifest.json").read_text())
    places = {"novelty": manifest}
    places |= {f"{path}.novelty": node for path, node in mappings(manifest["program"], "program")}
    assert "program.sensors.0.probe.pattern.novelty" in places
    for path, node in places.items():
        node["novelty"] = 1
        (bundle / "manifest.json").write_text(json.dumps(manifest))
        del node["novelty"]
        error = refusal(bundle)
        assert error.code == "unknown-field"
        assert f"holds `{path}`, which" in error.message
        assert "upgrade scenecc" in error.help


@pytest.mark.parametrize("change", [{"substeps": 6}, {"costs": []}, {"beyond_mjx": ["flex"]}], ids=str)
def test_an_edited_program_is_refused(bundle, change):
    with edited_manifest(bundle) as manifest:
        manifest["program"] |= change
    assert refusal(bundle).code == "wrong-fingerprint"


def test_an_edited_fingerprint_is_refused(bundle):
    with edited_manifest(bundle) as manifest:
        manifest["fingerprint"] = "0" * 64
    assert refusal(bundle).code == "wrong-fingerprint"


@pytest.mark.parametrize("pattern", ["scene.xml", "assets/*"])
def test_an_edited_file_is_refused_even_with_its_new_hash_listed(bundle, pattern):
    (path,) = bundle.glob(pattern)
    path.write_bytes(path.read_bytes() + b"\n")
    assert refusal(bundle).code == "damaged-bundle"
    with edited_manifest(bundle) as manifest:
        manifest["files"][path.relative_to(bundle).as_posix()] = hashlib.sha256(path.read_bytes()).hexdigest()
    assert refusal(bundle).code == "wrong-fingerprint"


@pytest.mark.parametrize("field", ["fingerprint", "program"])
def test_a_missing_field_is_named(bundle, field):
    with edited_manifest(bundle) as manifest:
        del manifest[field]
    assert f"lacks `{field}`" in refusal(bundle).message


def test_a_value_of_the_wrong_type_is_named(bundle):
    with edited_manifest(bundle) as manifest:
        manifest["program"]["sensors"][1]["delay"] = {"uniform": [0, 2]}
    assert "`program.sensors.1.delay`" in refusal(bundle).message


def test_a_manifest_that_an_editor_only_saved_again_still_loads(bundle):
    manifest = json.loads((bundle / "manifest.json").read_text())
    text = json.dumps(reversed_keys(manifest), indent=4)
    (bundle / "manifest.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert scenecc.load(bundle).fingerprint == manifest["fingerprint"]


def test_a_refused_bundle_can_be_built_again_in_place(bundle):
    with edited_manifest(bundle) as manifest:
        manifest["program"] |= {"novelty": 1, "substeps": 6}
    built = scene(SMALL)
    built.write(bundle)
    assert scenecc.load(bundle).fingerprint == built.fingerprint
