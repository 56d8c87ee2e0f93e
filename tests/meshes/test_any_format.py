"""What holds for every format."""

import contextlib
import json
import random
import re
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import trimesh
from meshes.mesh_files import Gltf, collada, compiled, only, quadrants, read, refusal
from numpy.testing import assert_allclose

from scenecc._faults import FaultError

BOX = trimesh.creation.box((1, 2, 3)).apply_translation((5, 0, 0))
FILES = {
    "a.glb": BOX.export(file_type="glb"),
    "a.obj": BOX.export(file_type="obj").encode(),
    "a.ply": BOX.export(file_type="ply"),
    "text.ply": BOX.export(file_type="ply", encoding="ascii"),
    "a.stl": BOX.export(file_type="stl"),
    "text.stl": BOX.export(file_type="stl_ascii").encode(),
}
SQUARES = {
    "a.gltf": Gltf().texture(quadrants()).text().encode(),
    "a.dae": collada(shader="<phong><diffuse><color>1 0 0 1</color></diffuse></phong>").encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_origin_is_kept_and_bytes_do_not_depend_on_the_place(tmp_path, name):
    mesh = read(tmp_path / name, FILES[name], scale=(-0.1, 0.1, 0.1))
    assert_allclose(mesh.bounds, [[-0.55, -0.1, -0.15], [-0.45, 0.1, 0.15]], rtol=1e-6)
    assert only(mesh).volume == pytest.approx(0.006, rel=1e-5)
    assert read(tmp_path / f"é {name.upper()}", FILES[name], scale=(-0.1, 0.1, 0.1)).pieces == mesh.pieces


@pytest.mark.parametrize("name", sorted((FILES | SQUARES).keys() - {"a.obj"}))
def test_truncated(tmp_path, name):
    data = (FILES | SQUARES)[name]
    for length in (0, *range(len(data) // 10, len(data) - 15, 7)):
        assert refusal(tmp_path / name, data[:length]).code == "truncated-file", length


@pytest.mark.parametrize("name", FILES | SQUARES)
def test_git_lfs_pointer(tmp_path, name):
    problem = refusal(tmp_path / name, "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n")
    assert (problem.code, "git lfs pull" in problem.help) == ("lfs-pointer", True)


def test_other_formats_are_refused_with_a_command(tmp_path):
    assert "assimp export" in refusal(tmp_path / "a.fbx", b"Kaydara").help


@pytest.mark.parametrize("name", FILES | SQUARES)
def test_any_damage_gives_a_mesh_that_compiles_or_a_fault(tmp_path, name):
    rng, data = random.Random(0), (FILES | SQUARES)[name]
    words = list(re.finditer(rb"[\w.]+|[\x80-\xff]", data))
    assert read(tmp_path / name, data).triangles == (12 if name in FILES else 2)
    accepted = 0
    for _ in range(150):
        word = rng.choice(words)
        other = rng.choice([b"", b"-1", b"0", b"1e40", b"99999999999", b"null", b"nan", b"[]", rng.choice(words)[0]])
        if rng.random() < 0.3:
            other = rng.randbytes(len(word[0]))
        with contextlib.suppress(FaultError):
            for piece in read(tmp_path / name, data[: word.start()] + other + data[word.end() :]).pieces:
                assert np.isfinite(compiled(piece).vertices).all()
            accepted += 1
    assert 10 < accepted < 150  # Much damage is harmless, such as another number for a coordinate.


def test_thin_tiny_and_distant_triangles_compile(tmp_path):
    rng, accepted = np.random.default_rng(0), 0
    for _ in range(300):
        turn = np.linalg.qr(rng.normal(size=(3, 3)))[0] if rng.random() < 0.5 else np.eye(3)
        points = rng.random((3, 3)) * 10 ** rng.uniform(-8, 4, 3) @ turn + rng.choice([0, 1, 1000])
        with contextlib.suppress(FaultError):
            mesh = read(tmp_path / "a.glb", Gltf(np.float32(points), np.uint8([0, 1, 2])).glb())
            assert_allclose(only(mesh).vertices[:3], points, atol=1e-6 * np.abs(points).max())
            accepted += 1
    assert accepted > 200


def instancing_bomb():
    file = Gltf(indices=np.uint8([0, 1, 2] * 1000))
    moves = {"TRANSLATION": file.accessor(np.zeros((30_000, 3), "f4"))}
    file.node["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": moves}}
    return file.glb()


def nesting_bomb():
    nodes = "".join(f'<node id="n{k}">' + f'<instance_node url="#n{k + 1}"/>' * 10 + "</node>" for k in range(30))
    last = '<node id="n30"><instance_geometry url="#g"/></node>'
    return collada('<instance_node url="#n0"/>', libraries=f"<library_nodes>{nodes}{last}</library_nodes>").encode()


def texture_bomb():
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    png = quadrants()
    return Gltf().texture(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]).glb()


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_limits_hold_under_a_memory_cap(tmp_path):
    (tmp_path / "instances.glb").write_bytes(instancing_bomb())
    (tmp_path / "nested.dae").write_bytes(nesting_bomb())
    (tmp_path / "texture.glb").write_bytes(texture_bomb())
    (tmp_path / "faces.ply").write_bytes(FILES["a.ply"].replace(b"face 12", b"face 900000000"))
    for name, size in (("huge.obj", 3 * 10**9), ("faces.stl", 84 + 50 * 39_000_000)):
        with (tmp_path / name).open("wb") as file:
            file.write(bytes(80) + struct.pack("<I", 39_000_000))
            file.truncate(size)
    script = """
import json, pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
from scenecc._build.meshes import read_mesh
from scenecc._faults import FaultError
found = {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        read_mesh(path, up_axis=None, scale=(1, 1, 1))
    except FaultError as error:
        found[path.name] = error.problem.code
print(json.dumps(found))
"""
    output = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, check=True, timeout=20)
    assert json.loads(output.stdout) == {
        **dict.fromkeys(["instances.glb", "nested.dae", "faces.ply", "faces.stl"], "too-many-triangles"),
        "texture.glb": "texture-too-large",
        "huge.obj": "file-too-large",
    }


def test_importing_loads_nothing_heavy():
    script = "import sys, scenecc._build.meshes, scenecc._build.urdf; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True, text=True).stdout.split()
    assert not {"jax", "scipy", "PIL", "trimesh", "collada", "DracoPy", "coacd"} & set(loaded)
