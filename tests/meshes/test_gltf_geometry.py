import sys

import DracoPy
import numpy as np
import pytest
from meshes.mesh_files import SQUARE, SQUARE_FACES, SQUARE_UVS, UPRIGHT, Gltf, codes, only, quadrants, read, refusal
from numpy.testing import assert_allclose

HALF = np.sqrt(0.5)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.glb"


def test_y_is_up_by_default_and_scale_follows(path):
    mesh = read(path, Gltf(SQUARE + np.float32([0, 0, 3])).glb(), up_axis=None, scale=(2, 3, 4))
    assert_allclose(mesh.bounds, [[0, -9, 0], [2, -9, 4]])


def test_nodes_compose(path):
    file = Gltf()
    file.node |= {"scale": [2, 1, 1], "rotation": [0, 0, HALF, HALF], "translation": [1, 0, 0]}
    file.root["nodes"].append({"children": [0], "matrix": [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 0, 0, 5, 1]})
    file.root["scenes"] = [{"nodes": [1]}]
    assert_allclose(read(path, file.glb()).bounds, [[0, 0, 5], [2, 4, 5]], atol=1e-6)


@pytest.mark.parametrize(
    ("node", "scale", "side"), [((-1, 1, 1), (1, 1, 1), 1), ((1, 1, 1), (1, 1, -2), -1), ((-1, 1, 1), (1, -1, 1), 1)]
)
def test_mirroring_keeps_winding_and_normals_together(path, node, scale, side):
    file = Gltf().attribute("NORMAL", np.float32([[0, 0, 1]] * 4))
    file.node["scale"] = node
    piece = only(read(path, file.glb(), scale=scale))
    assert_allclose(piece.area_vectors, [[0, 0, side / 2]] * 2, atol=1e-6)
    assert_allclose(piece.normals, [[0, 0, side]] * 4, atol=1e-6)


def test_normals_stay_perpendicular_when_stretched_and_zero_ones_are_mended(path):
    normals = np.float32([[-HALF, 0, HALF]] * 3 + [[0, 0, 0]])
    piece = only(read(path, Gltf(SQUARE[:, [0, 1, 0]]).attribute("NORMAL", normals).glb(), scale=(4, 1, 3)))
    assert_allclose(piece.normals, [[-0.6, 0, 0.8]] * 4, atol=1e-6)


@pytest.mark.parametrize(("mode", "indices"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans_face_one_way(path, mode, indices):
    file = Gltf(indices=np.uint8(indices))
    file.primitive["mode"] = mode
    assert_allclose(only(read(path, file.glb())).area_vectors, [[0, 0, 0.5]] * 2, atol=1e-6)


def test_quantized_interleaved_positions(path):
    file = Gltf()
    view = file.view(np.c_[SQUARE * (32767, -32768, 0), np.full(4, 99)].astype("i2").tobytes(), byteStride=8)
    file.root["accessors"][0] |= {"bufferView": view, "componentType": 5122, "normalized": True}
    file.root["extensionsRequired"] = ["KHR_mesh_quantization"]
    assert_allclose(read(path, file.glb()).bounds, [[0, -1, 0], [1, 0, 0]])


def test_sparse_accessor_over_zeros(path):
    file = Gltf()
    del file.root["accessors"][0]["bufferView"]
    file.root["accessors"][0]["sparse"] = {
        "count": 3,
        "indices": {"bufferView": file.view(bytes([1, 2, 3])), "componentType": 5121},
        "values": {"bufferView": file.view((SQUARE[1:] * 3).tobytes())},
    }
    assert only(read(path, file.glb())).area == pytest.approx(9)


def test_instances_lie_within_their_node(path):
    file = Gltf()
    moves = {"TRANSLATION": file.accessor(np.float32([[0, 0, 0], [5, 0, 0], [0, 0, 1]]))}
    file.node |= {"scale": [2, 2, 2], "extensions": {"EXT_mesh_gpu_instancing": {"attributes": moves}}}
    mesh = read(path, file.glb())
    assert mesh.triangles == 6
    assert_allclose(mesh.bounds, [[0, 0, 0], [12, 2, 2]])


def test_a_nodes_morph_weights_override_its_meshs(path):
    file = Gltf()
    file.primitive["targets"] = [{"POSITION": file.accessor(np.float32([[0, 0, 4]] * 4))}]
    file.root["meshes"][0]["weights"] = [0.5]
    assert read(path, file.glb()).bounds[0, 2] == 2
    file.node["weights"] = [0.25]
    assert read(path, file.glb()).bounds[0, 2] == 1


def test_a_skin_follows_its_joints_and_not_its_node(path):
    file = Gltf().attribute("JOINTS_0", np.uint8([[0, 1, 0, 0]] * 4))
    file.attribute("WEIGHTS_0", np.float32([[0.5, 0.5, 0, 0]] * 4))
    binds = np.tile(np.eye(4, dtype="f4").ravel(), (2, 1))
    binds[1, 14] = -2
    file.node |= {"skin": 0, "translation": [100, 0, 0]}
    file.root["nodes"] += [{}, {"translation": [0, 0, 8]}]
    file.root["skins"] = [{"joints": [1, 2], "inverseBindMatrices": file.accessor(binds)}]
    assert_allclose(read(path, file.glb()).bounds, [[0, 0, 3], [1, 1, 3]])


def test_buffers_in_data_uris_and_encoded_names(tmp_path):
    file, expected = Gltf(), read(tmp_path / "a.glb", Gltf().glb()).pieces[0].msh
    assert read(tmp_path / "a.gltf", "\ufeff" + file.text()).pieces[0].msh == expected
    assert refusal(tmp_path / "b.GLTF", file.text("caf%C3%A9%20bar.bin")).code == "missing-file"
    (tmp_path / "café bar.bin").write_bytes(file.binary[:-8])
    assert refusal(tmp_path / "b.GLTF").code == "truncated-file"
    (tmp_path / "café bar.bin").write_bytes(file.binary)
    assert read(tmp_path / "b.GLTF").pieces[0].msh == expected


def test_draco_keeps_texture_coordinates(path):
    file = Gltf().texture(quadrants())
    packed = DracoPy.encode(SQUARE, SQUARE_FACES.reshape(-1, 3), tex_coord=SQUARE_UVS.astype(float))
    ids = {
        ("POSITION", "TEXCOORD_0")[a["attribute_type"] > 0]: a["unique_id"] for a in DracoPy.decode(packed).attributes
    }
    file.primitive["extensions"] = {"KHR_draco_mesh_compression": {"bufferView": file.view(packed), "attributes": ids}}
    for accessor in file.root["accessors"]:
        del accessor["bufferView"]
    assert only(read(path, file.glb())).quadrant_texels() == UPRIGHT


def test_meshopt_is_decoded_or_refused_with_the_command(path, monkeypatch):
    meshopt = pytest.importorskip("meshopt")
    file = Gltf()
    packed = file.root["bufferViews"][file.view(meshopt.encode_gltf_buffer(SQUARE * 2, "ATTRIBUTES"))]
    layout = packed | {"count": 4, "byteStride": 12, "mode": "ATTRIBUTES"}
    file.root["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": layout}
    assert only(read(path, file.glb())).area == pytest.approx(4)
    monkeypatch.setitem(sys.modules, "meshopt", None)
    assert "gltfpack -i" in refusal(path).help


def test_vertices_that_are_not_finite_are_reported(path):
    positions = SQUARE.copy()
    positions[3, 0] = np.nan
    mesh = read(path, Gltf(positions).glb())
    assert (mesh.triangles, codes(mesh), only(mesh).area) == (1, ["invalid-vertices"], pytest.approx(0.5))


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (lambda file: file.root.update(extensionsRequired=["ACME_voxels"]), "unsupported-mesh", "ACME_voxels"),
        (lambda file: file.root.update(extensionsRequired=["KHR_texture_basisu"]), "unsupported-mesh", "basisu"),
        (lambda file: file.root["asset"].update(version="1.0"), "unsupported-mesh", "version 2"),
        (lambda file: file.node.update(children=[0]), "invalid-mesh", "cycle"),
        (lambda file: file.node.update(mesh=-1), "invalid-mesh", "meshes[-1]"),
        (lambda file: file.primitive.update(indices=file.accessor(np.uint8([0, 1, 4]))), "invalid-mesh", "vertex"),
        (lambda file: file.root["accessors"][0].update(count=5), "invalid-mesh", "outside"),
        (lambda file: file.primitive.update(mode=0), "point-cloud", "no faces"),
        (lambda file: file.node.update(scale=[0, 1, 1]), "empty-mesh", "no triangles"),
        (lambda file: file.node.update(translation=[5e6, 0, 0]), "mesh-too-far", "origin"),
    ],
)
def test_refusals(path, change, code, words):
    file = Gltf()
    change(file)
    problem = refusal(path, file.glb())
    assert problem.code == code
    assert words in problem.message
