import io

import numpy as np
import pytest
from meshes.mesh_files import (
    BLUE,
    GREEN,
    RED,
    SQUARE_UVS,
    UPRIGHT,
    YELLOW,
    Gltf,
    codes,
    image_bytes,
    only,
    quadrants,
    read,
)
from numpy.testing import assert_allclose
from PIL import Image


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.glb"


def material(path, file):
    return read(path, file.glb()).pieces[0].material


def test_no_color_gives_no_material(path):
    assert material(path, Gltf()) is None


def test_linear_factors_become_display_colors_and_opaque_ignores_alpha(path):
    file = Gltf().material(pbrMetallicRoughness={"baseColorFactor": [0.214041, 0, 1, 0.3]})
    assert_allclose(material(path, file).rgba, [0.5, 0, 1, 1], atol=1e-5)
    file.root["materials"][0]["alphaMode"] = "BLEND"
    assert material(path, file).rgba[3] == 0.3


def test_vertex_colors_follow_the_compiled_vertices(path):
    positions = np.float32([[9, 9, 9], [0, 1, 0], [1, 1, 0], [0, 0, 0], [1, 0, 0], [1, 0, 0]])
    colors = np.c_[positions[:, :2].clip(0, 1) * 65535, np.full(6, 14146), np.zeros(6)].astype("u2")
    file = Gltf(positions, np.uint8([3, 4, 2, 3, 2, 1, 4, 5, 2])).attribute("COLOR_0", colors, normalized=True)
    mesh = read(path, file.glb())
    expected = np.c_[only(mesh).vertices[:, :2] * 255, np.full(4, 128)]
    assert_allclose(mesh.pieces[0].vertex_colors, expected, atol=1e-3)
    assert mesh.pieces[0].material.rgba == (1, 1, 1, 1)


def test_equal_materials_merge(path):
    file = Gltf()
    file.root["materials"] = [{"pbrMetallicRoughness": {"baseColorFactor": [r, 0, 0, 1]}} for r in (1, 0, 1)]
    file.root["meshes"][0]["primitives"] = [file.primitive | {"material": index} for index in range(3)]
    mesh = read(path, file.glb())
    assert (mesh.triangles, [piece.material.rgba[0] for piece in mesh.pieces]) == (6, [1, 0])


def test_color_profiles_are_dropped(path):
    mesh = read(path, Gltf().texture(quadrants(icc_profile=b"profile")).glb())
    assert only(mesh).quadrant_texels() == UPRIGHT
    assert Image.open(io.BytesIO(mesh.pieces[0].material.texture)).info == {}


def test_sixteen_bit_grey_is_scaled(path):
    buffer = io.BytesIO()
    Image.fromarray(np.full((2, 2), 100 * 257, np.uint16)).save(buffer, "PNG")
    assert only(read(path, Gltf().texture(buffer.getvalue()).glb())).texel(0.5, 0.5) == (100, 100, 100)


def test_webp_through_its_extension(path):
    file = Gltf().texture(quadrants("WEBP", lossless=True))
    file.root["textures"] = [{"extensions": {"EXT_texture_webp": {"source": 0}}}]
    assert only(read(path, file.glb())).quadrant_texels() == UPRIGHT


def test_specular_glossiness(path):
    glossy = {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": 0}}}
    file = Gltf().texture(quadrants(), pbrMetallicRoughness={}, extensions=glossy)
    assert only(read(path, file.glb())).quadrant_texels() == UPRIGHT


def test_second_coordinate_set(path):
    file = Gltf().texture(quadrants(), SQUARE_UVS * 0, {"texCoord": 1}).attribute("TEXCOORD_1", SQUARE_UVS)
    assert only(read(path, file.glb())).quadrant_texels() == UPRIGHT


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        ({"offset": [0.5, 0.5], "scale": [0.5, 0.5]}, [YELLOW] * 4),
        ({"offset": [0, 1], "rotation": np.pi / 2}, [BLUE, RED, YELLOW, GREEN]),  # The image turns clockwise.
    ],
)
def test_texture_transform(path, transform, expected):
    file = Gltf().texture(quadrants(), slot={"extensions": {"KHR_texture_transform": transform}})
    assert only(read(path, file.glb())).quadrant_texels() == expected


@pytest.mark.parametrize(
    ("wrap", "expected"),
    [(10497, [RED, GREEN] * 3), (33071, [RED] * 3 + [GREEN] * 3), (33648, [GREEN, RED, RED, GREEN, GREEN, RED])],
)
def test_wrap_modes(path, wrap, expected):
    file = Gltf().texture(quadrants(), SQUARE_UVS * np.float32([3, 1]) - np.float32([1, 0]))
    file.root |= {"samplers": [{"wrapS": wrap}], "textures": [{"source": 0, "sampler": 0}]}
    piece = only(read(path, file.glb()))
    assert [piece.texel((step + 0.5) / 6, 0.75) for step in range(6)] == expected


@pytest.mark.parametrize(
    ("keys", "alphas", "cutoff", "opacity", "warnings"),
    [
        ({}, (0, 255), None, 1, []),
        ({"alphaMode": "MASK", "alphaCutoff": 0.3}, (0, 255), 0.3, 1, []),
        ({"alphaMode": "MASK"}, (255, 255), None, 1, []),
        ({"alphaMode": "BLEND"}, (0, 255), 0.5, 1, []),
        ({"alphaMode": "BLEND"}, (51, 51), None, 0.2, []),
        ({"alphaMode": "BLEND"}, (0, 0), None, 1, ["transparent-mesh"]),
    ],
)
def test_texture_alpha(path, keys, alphas, cutoff, opacity, warnings):
    mesh = read(path, Gltf().texture(image_bytes([[(*RED, alpha) for alpha in alphas]]), **keys).glb())
    found = mesh.pieces[0].material
    assert (found.alpha_cutoff, found.rgba[3], codes(mesh)) == (cutoff, opacity, warnings)
    assert Image.open(io.BytesIO(found.texture)).mode == ("RGB" if cutoff is None else "RGBA")


def test_invisible_parts_are_left_out_unless_all_are(path):
    file = Gltf().material(alphaMode="BLEND", pbrMetallicRoughness={"baseColorFactor": [1, 0, 0, 0]})
    assert material(path, file).rgba == (1, 0, 0, 1)
    file.root["meshes"][0]["primitives"].append({key: file.primitive[key] for key in ("attributes", "indices")})
    mesh = read(path, file.glb())
    assert (mesh.triangles, codes(mesh)) == (2, ["transparent-mesh"])


def test_unlit_and_emissive(path):
    assert not material(path, Gltf().material()).unlit
    assert material(path, Gltf().material(extensions={"KHR_materials_unlit": {}})).unlit
    assert material(path, Gltf().material(emissiveFactor=[1, 1, 1])).emission == 1
    black = {"baseColorFactor": [0, 0, 0, 1]}
    scan = Gltf().texture(quadrants(), pbrMetallicRoughness=black, emissiveTexture={"index": 0}, emissiveFactor=[1] * 3)
    found = material(path, scan)
    assert (found.unlit, found.rgba, found.texture is not None) == (True, (1, 1, 1, 1), True)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda file: file.root.update(images=[{"uri": "gone.png"}]), "missing-texture"),
        (lambda file: file.primitive["attributes"].pop("TEXCOORD_0"), "missing-texture"),
        (lambda file: file.root.update(images=[{"bufferView": file.view(b"\xabKTX 20")}]), "unreadable-texture"),
        (
            lambda file: file.root.update(textures=[{"extensions": {"KHR_texture_basisu": {"source": 0}}}]),
            "unreadable-texture",
        ),
    ],
)
def test_a_texture_that_cannot_be_shown_is_a_warning(path, change, code):
    file = Gltf().texture(quadrants())
    change(file)
    mesh = read(path, file.glb())
    assert (codes(mesh), mesh.pieces[0].material.texture) == ([code], None)
