"""Scene files as people type and save them."""

import codecs
import resource
import unicodedata

import numpy as np
import pytest
from helpers import SCENES, at_start, python, written

import scenecc

CLEAN = """\
scenecc: 1
physics:
  timestep: 0.004
entities:
  desk: {kind: table, size: [1, 0.5, 0.6]}
sensors:
  eye: {kind: camera, pos: [0, 0, 1.5], look_at: desk/top, width: 4, height: 4, fov_y_deg: 10}
"""


def fingerprint(folder, content):
    (folder / "scene.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return scenecc.build(folder / "scene.yaml").fingerprint


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-32"),
        f"# café\n{CLEAN}".encode("cp1252"),
        CLEAN.encode("utf-16-be"),
        f"# テーブル、机\n{CLEAN}".encode("shift_jis"),
        f"# 桌子和椅子\n{CLEAN}".encode("gbk"),
        CLEAN.replace("desk/top", '"desk/\u200btop\u00a0"'),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n\t\n"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace(": ", ":\t"),
        CLEAN.replace("0.004", "4e-3"),
        CLEAN.replace("0.004", "' 0.004'"),
        CLEAN.replace("deg: 10", "deg: 010"),
        CLEAN.replace("width: 4", "width: 4.0"),
        CLEAN.replace("table", "TABLE"),
        CLEAN.replace("  desk:", "  ' desk ':"),
        CLEAN.replace(
            "{kind: table, size: [1, 0.5, 0.6]}", "{size: [1, .5, +0.6], <<: {kind: table, size: [2, 2, 2]}}"
        ),
        CLEAN.replace("width: 4, height: 4", "height: &side 4, width: *side"),
        f"%YAML 1.2\n---\n{CLEAN}...\n",
    ],
)
def test_the_same_scene_however_it_is_saved(tmp_path, content):
    assert fingerprint(tmp_path, content) == fingerprint(tmp_path, CLEAN)


@pytest.mark.parametrize("name", ["on", "no", "010", "1e3", "true", "Tisch für 2", "机", "a<b>&'c"])
def test_any_name_is_text(tmp_path, name):
    text = CLEAN.replace("desk/top", unicodedata.normalize("NFD", name)).replace("desk", name)
    built = scenecc.build(written(tmp_path, text))
    built.write(tmp_path / "out")
    assert scenecc.load(tmp_path / "out").segments == (name,)


@pytest.mark.parametrize("name", ["ÀÉÎõü", "aÄbÖcÜ", "Größe", "€5 µm²"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("end", ["", "\n"])
def test_a_tiny_file_keeps_its_letters(tmp_path, name, encoding, end):
    path = tmp_path / "scene.yaml"
    path.write_bytes(f"scenecc: 1\nentities: {{{name}: {{kind: floor}}}}{end}".encode(encoding))
    assert scenecc.build(path).segments == (name,)
    assert ("encoding" in [found.code for found in scenecc.validate(path)]) == (encoding == "cp1252")


def room(file):
    return f"scenecc: 1\nentities:\n  room:\u200b\u00a0{{kind: background, file: {file}}}\n"


def triangle(side):
    return f"v 0 0 0\nv {side} 0 0\nv 0 {side} 0\nf 1 2 3\n"


@pytest.mark.parametrize("odd", ["\u00a0", "\u202f", "\u3000", "\u200b", "\t", "\u2028", "\u2019"])
@pytest.mark.parametrize("form", ["'it''s a{}b.obj'", '&f "it\\x27s a{}b.obj"'])
def test_a_quoted_path_is_never_rewritten(tmp_path, odd, form):
    for between in (" ", "", "'"):
        (tmp_path / f"it's a{between}b.obj").write_text(triangle(1))
    (tmp_path / f"it's a{odd}b.obj").write_text(triangle(2))
    (tmp_path / "scene.yaml").write_text(room(form.format(odd)), "utf-8")
    model, _ = at_start(scenecc.build(tmp_path / "scene.yaml"))
    first, second, third = model.mesh_vert[model.mesh_face[0]]
    assert np.linalg.norm(np.cross(second - first, third - first)) / 2 == pytest.approx(2, rel=1e-5)


@pytest.mark.parametrize(("on_disk", "typed"), [("a b.obj", "'a\u00a0b.obj'"), ("a\u202fb.obj", "a\u202fb.obj")])
def test_a_path_with_odd_spaces_finds_the_only_file_like_it(tmp_path, on_disk, typed):
    (tmp_path / on_disk).write_text(triangle(1))
    (tmp_path / "scene.yaml").write_text(room(typed), "utf-8")
    assert at_start(scenecc.build(tmp_path / "scene.yaml"))[0].nmeshface == 1


@pytest.mark.parametrize(
    ("old", "new", "code", "line", "words"),
    [
        ("sensors:", "  desk: {kind: floor}\nsensors:", "duplicate-key", 6, ["`desk`", "line 5"]),
        ("width", "widht", "unknown-key", 7, ["widht", "`width`"]),
        ("size", "szie", "unknown-key", 5, ["szie", "`size`"]),
        ("kind: table", "type: table", "unknown-key", 5, ["`kind`"]),
        ("kind: table", "kind: tabel", "unknown-kind", 5, ["`table`"]),
        ("entities", "entites", "unknown-key", 4, ["`entities`"]),
        ("desk/top", "desk/tpo", "unknown-frame", 7, ["tpo", "`desk/top`"]),
        ("desk/top", "desk.top", "unknown-entity", 7, ["`desk/top`"]),
        ("[1, 0.5", "[true, 0.5", "not-a-number", 5, ["true"]),
        ("[1, 0.5", "[.inf, 0.5", "not-a-number", 5, [".inf"]),
        ("[1, 0.5", "[1e999, 0.5", "not-a-number", 5, ["1e999"]),
        ("[1, 0.5", "[-1, 0.5", "out-of-range", 5, ["-1"]),
        ("[1, 0.5", "[{uniform: [1, 2]}, 0.5", "not-random", 5, ["random"]),
        ("[1, 0.5, 0.6]", "[1,0, 0,5, 0,6]", "wrong-length", 5, ["6 numbers", "decimal point"]),
        ("width: 4", "width: 4, stack: ", "not-a-number", 7, ["nothing"]),
        ("desk/top", '"C:\\Users"', "syntax", 7, ["backslash"]),
        ("kind: camera", "kind: lidar", "unknown-kind", 7, ["rays"]),
        ("[0, 0, 1.5]", "[pi/2,0,1]", "not-a-number", 7, ["arithmetic"]),
        ("0.004", "0,004", "not-a-number", 3, ["0.004"]),
        ("deg: 10", "deg: 10,5", "not-a-number", 7, ["10.5"]),
        ("  timestep", "\ttimestep", "tab", 3, ["tab"]),
        ("0.6]}", "0.6}", "syntax", 5, []),
        ("scenecc: 1", "```yaml\nscenecc: 1", "syntax", 1, ["Markdown"]),
        ("0.004", "!!python/name:os.system", "syntax", 3, ["tag"]),
        ("sensors:", "---\nsensors:", "syntax", 7, ["second document"]),
        ("scenecc: 1", "scenecc: 2", "unknown-version", 1, ["version 1"]),
        ("scenecc: 1", "", "missing-key", 2, ["scenecc: 1"]),
        ("width: 4, height: 4", "width: 99999, height: 99999", "limit", 7, ["8,192"]),
        ("width: 4, height: 4", "width: 8000, height: 8000", "limit", 7, ["16,777,216"]),
        ("width: 4", "width: 4, up: [0, 0, 2]", "bad-direction", 7, ["parallel"]),
        ("width: 4", "width: 4, quat: [1, 0, 0, 0]", "conflicting-keys", 7, ["quat", "look_at"]),
        ("width: 4", "width: 4, near: 30", "out-of-range", 7, ["far"]),
        ("  eye:", "  e.ye:", "bad-name", 7, ["channel"]),
        ("0.6]}", "0.6], parent: desk/top}", "parent-cycle", 5, ["`desk`"]),
    ],
)
def test_one_mistake_gives_one_diagnostic(tmp_path, old, new, code, line, words):
    (found,) = scenecc.validate(written(tmp_path, "#" * (not new) + CLEAN.replace(old, new)))
    assert (found.severity, found.code, found.line) == ("error", code, line)
    assert found.help
    assert all(word in f"{found.message} {found.help}" for word in words)


def test_a_diagnostic_shows_the_line(tmp_path):
    path = written(tmp_path, CLEAN.replace("desk/top", "desk/tpo"))
    (found,) = scenecc.validate(path)
    heading, place, _, text, carets, remedy = str(found).split("\n")
    assert heading == "error[unknown-frame]: `desk` has no body or site named `tpo`"
    assert place == f" --> {path}:7:50"
    assert text[carets.index("^") :][: carets.count("^")] == "desk/tpo"
    assert remedy == "  = help: did you mean `desk/top`?"


def test_every_mistake_is_found_in_one_run(tmp_path):
    text = """
    scenecc: 1
    physics: {integrator: verlet}
    entities:
      table: {kind: table, size: [1, 1]}
      cup: {kind: object, shape: {kind: sphere, radius: 0.1}, parent: table/top}
      room: {kind: background, file: gone.glb, unit: mm}
      arm: {kind: robot, file: "builtin:arm", joints: {joint9: 0}, keyframe: hmoe}
    sensors:
      wrist: {kind: camera, parent: arm/hnad, widht: 3}
      joints: {kind: joints, target: amr}
    observations:
      a: joints.speed
      b: wrist.depth
    """
    found = [(each.line, each.code) for each in scenecc.validate(written(tmp_path, text))]
    assert found == [
        (2, "unknown-value"),
        (4, "wrong-length"),
        (6, "missing-file"),
        (6, "unknown-key"),
        (7, "unknown-joint"),
        (7, "unknown-keyframe"),
        (9, "unknown-frame"),
        (9, "unknown-key"),
        (10, "unknown-entity"),
        (12, "unknown-channel"),
    ]


def test_an_ambiguous_comma_is_a_warning(tmp_path):
    (found,) = scenecc.validate(written(tmp_path, CLEAN.replace("[0, 0, 1.5]", "[0, 1,5]")))
    assert (found.severity, found.code) == ("warning", "decimal-comma")
    assert not scenecc.validate(written(tmp_path, CLEAN.replace("[0, 0, 1.5]", "[0,-3,3]")))


@pytest.mark.parametrize("content", [b"", b"- 1", b"just words", bytes(range(256)), b"scenecc: 1\nentities: [1]"])
def test_files_that_are_no_scene(tmp_path, content):
    with pytest.raises(scenecc.SceneError):
        fingerprint(tmp_path, content)


def test_a_missing_file_suggests_its_neighbour():
    (found,) = scenecc.validate(SCENES / "tabletpo.yaml")
    assert "tabletop.yaml" in found.help


ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)
)
CROWD = "entities:\n" + "".join(
    f"  h{n}: {{kind: hazard, radius: 1, count: 999, place: {{extent: [9, 9]}}}}\n" for n in range(99)
)
CHAIN = (
    "entities:\n"
    + "".join(f"  t{n}: {{kind: goal, radius: 1, parent: t{n + 1}}}\n" for n in range(999))
    + "  t999: {kind: floor}"
)


@pytest.mark.parametrize("text", [ALIASES, "a: " + "[" * 100_000, "#" * 2_000_000, CROWD, CHAIN], ids=range(5))
def test_limits_hold_under_a_memory_cap(tmp_path, text):
    code = (
        f"import resource, scenecc._cli; resource.setrlimit({resource.RLIMIT_AS}, (2**31, 2**31)); scenecc._cli.main()"
    )
    process = python("-c", code, "validate", written(tmp_path, f"scenecc: 1\n{text}"), timeout=60)
    assert (process.returncode, process.stderr) == (1, "")
    assert "error[limit]" in process.stdout


def test_a_mapping_that_contains_itself():
    looped = {"scenecc": 1}
    looped["entities"] = looped
    assert [found.code for found in scenecc.validate(looped)] == ["limit"]


def test_a_mapping_may_hold_arrays_and_tuples():
    entities = {"t": {"kind": "table", "size": np.array([1, 1, 0.5]), "pos": (np.float32(1), 0, 0)}}
    _, data = at_start(scenecc.build({"scenecc": 1, "entities": entities}))
    np.testing.assert_allclose(data.site("t/top").xpos, [1, 0, 0.5])


BAD_LINES = {
    "duplicate_key": 6, "key_typo": 7, "frame_typo": 7, "bool_as_number": 5, "nan": 5, "decimal_comma": 5, "tab": 3,
    "parent_cycle": 7, "missing_mesh": 6, "look_along_up": 7, "crowded": 6, "huge_count": 6, "huge_camera": 7,
    "future_version": 1,
}  # fmt: skip


def test_the_collected_inputs(shared):
    bad = {path.stem[4:]: scenecc.validate(path) for path in (shared / "inputs").glob("bad_*.yaml")}
    assert {name: [(d.severity, d.line) for d in found] for name, found in bad.items()} == {
        name: [("error", line)] for name, line in BAD_LINES.items()
    }
    good = [scenecc.build(path) for path in (shared / "inputs").glob("ok_*.yaml")]
    assert len(good) == 8
    for built in good:
        np.testing.assert_allclose(built.observer()(at_start(built)[1])["depth"], np.full((8, 8), 1.25), atol=1e-6)
