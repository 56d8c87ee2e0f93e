import importlib.metadata
import re
from pathlib import Path

import numpy as np
import pytest
import trimesh
from meshes.mesh_files import ELL, UPRIGHT, codes, collada, compiled, only, quadrants, read, refusal
from numpy.testing import assert_allclose

SQUARE = '<instance_geometry url="#g"/>'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "link.dae"


def test_declared_unit_and_up_axis(path):
    text = collada(asset='<unit meter="0.01"/><up_axis>Y_UP</up_axis>')
    assert_allclose(read(path, text, up_axis=None).bounds[1], [0.01, 0, 0.01], atol=1e-8)
    assert_allclose(read(path, text, up_axis="z").bounds[1], [0.01, 0.01, 0], atol=1e-8)


def test_transforms_apply_in_order(path):
    inner = f"<node><matrix>1 0 0 1 0 1 0 0 0 0 1 0 0 0 0 1</matrix>{SQUARE}</node>"
    text = collada(f"<translate>0 0 5</translate><rotate>0 0 1 90</rotate><scale>2 1 1</scale>{inner}")
    assert_allclose(read(path, text).bounds, [[-1, 2, 5], [0, 4, 5]], atol=1e-6)


def test_an_axis_of_rotation_may_have_any_length(path):
    text = collada(f"<rotate>0 0 0 0</rotate><rotate>0 0 5 90</rotate>{SQUARE}")
    assert_allclose(read(path, text).bounds, [[-1, 0, 0], [0, 1, 0]], atol=1e-6)


def test_distant_coordinates_keep_their_precision(path):
    text = collada(f"<translate>5000000.25 0 0</translate><node><translate>-5000000 0 0</translate>{SQUARE}</node>")
    assert read(path, text).bounds[:, 0].tolist() == [0.25, 1.25]


def unit(meters):
    return f'<asset><unit meter="{meters}"/></asset>'


def test_a_nodes_own_unit_replaces_the_files(path):
    nodes = f"<translate>100 0 0</translate><node>{unit(2)}<translate>0 0 3</translate><node>{SQUARE}</node></node>"
    assert_allclose(read(path, collada(nodes, asset='<unit meter="0.01"/>')).bounds, [[1, 0, 6], [3, 2, 6]])


def test_a_shared_node_takes_the_unit_of_each_place(path):
    nodes = "".join(f'<node>{unit(meters)}<instance_node url="#n"/></node>' for meters in (2, 3))
    library = f'<library_nodes><node id="n">{SQUARE}</node></library_nodes>'
    assert only(read(path, collada(nodes, libraries=library))).area == pytest.approx(4 + 9)


@pytest.mark.parametrize("tag", ['<geometry id="g">', "<library_geometries>"])
def test_a_geometrys_own_unit_wins(path, tag):
    text = collada(f"{unit(2)}<translate>0 0 1</translate>{SQUARE}").replace(tag, tag + unit(0.5))
    assert_allclose(read(path, text).bounds, [[0, 0, 2], [0.5, 0.5, 2]])


def with_positions(text, numbers, accessor='stride="3"', names="XYZ"):
    """A space in `names` is a parameter without a name."""
    params = "".join(f'<param name="{name}" type="float"/>'.replace(' name=" "', "") for name in names)
    source = f"""<source id="p"><float_array id="pa">{numbers}</float_array>
        <technique_common><accessor source="#pa" {accessor}>{params}</accessor></technique_common></source>"""
    return re.sub(r'<source id="p">.*?</source>', source, text, flags=re.DOTALL)


@pytest.mark.parametrize(
    ("accessor", "names"),
    [('offset="2" stride="5"', "XYZ"), ('stride="5"', "  XYZ"), ('offset="1" stride="5"', " XYZ")],
)
def test_interleaved_arrays(path, accessor, names):
    """Each record is s, t, x, y, z."""
    text = collada(
        libraries='<library_images><image id="i"><init_from>map.png</init_from></image></library_images>',
        shader='<lambert><diffuse><texture texture="i" texcoord="uv"/></diffuse></lambert>',
        faces='<trifans material="s">{}<p>0 0 1 1 2 2 3 3</p></trifans>',
    )
    text = with_positions(text, "0 0 0 0 7  1 0 1 0 7  1 1 1 1 7  0 1 0 1 7", f'count="4" {accessor}', names)
    uvs = '<accessor source="#pa" count="4" stride="5"><param name="S"/><param name="T"/></accessor>'
    text = re.sub('<float_array id="ta">.*?</float_array>', "", re.sub('<accessor source="#ta".*?/>', uvs, text))
    (path.parent / "map.png").write_bytes(quadrants())
    mesh = read(path, text)
    assert mesh.bounds.tolist() == [[0, 0, 7], [1, 1, 7]]
    assert only(mesh).quadrant_texels() == UPRIGHT


def test_a_concave_polygon_keeps_its_notch(path):
    text = collada(faces="<polygons>{}<p>0 0 1 0 2 0 3 0 4 0 5 0</p></polygons>")
    text = with_positions(text, " ".join(map(str, np.ravel(ELL))))
    assert only(read(path, text)).area == pytest.approx(3)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2005/11/COLLADASchema", "2008/03/COLLADASchema"),
        (' xmlns="http://www.collada.org/2005/11/COLLADASchema"', ""),
        ("</mesh>", '<triangles count="0"><input semantic="VERTEX" source="#v" offset="0"/></triangles></mesh>'),
        ('semantic="TEXCOORD"', 'semantic="CONTINUITY"'),
        ("1 0 0 1 1 0", "1,0 0 0 1,0 1,0 0"),
        ("0 3 1 2 2 1 3 0", "0 -1 1 -1 2 -1 3 -1"),
        ("<scene>", "<library_cameras><camera/></library_cameras><scene>"),
    ],
    ids=["1.5", "no-namespace", "no-faces", "other-input", "decimal-commas", "no-uvs", "unused-flaw"],
)
def test_the_same_square_however_it_is_exported(path, old, new):
    assert old in collada()
    assert_allclose(only(read(path, collada().replace(old, new))).area_vectors, [[0, 0, 0.5]] * 2, atol=1e-6)


@pytest.mark.slow
def test_real_files_agree_with_trimeshs_loader():
    try:
        listed = importlib.metadata.files("example-robot-data")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("needs `pip install --no-deps example-robot-data`")
    files = sorted(Path(file.locate()) for file in listed if file.suffix.lower() == ".dae" and file.size < 300_000)
    assert len(files) > 50
    for file in files:
        mesh = read(file)
        expected = trimesh.load_scene(file).convert_units("meters").to_geometry()
        assert_allclose(mesh.bounds, expected.bounds, atol=1e-5, err_msg=file.name)
        area = sum(compiled(piece).area for piece in mesh.pieces)
        assert area == pytest.approx(expected.area, rel=1e-4), file.name


def test_shared_nodes(path):
    nodes = "".join(f'<node><translate>0 0 {z}</translate><instance_node url="#n"/></node>' for z in (1, 2, 4))
    mesh = read(path, collada(nodes, libraries=f'<library_nodes><node id="n">{SQUARE}</node></library_nodes>'))
    assert (mesh.triangles, mesh.bounds[:, 2].tolist()) == (6, [1, 4])


def test_a_skin_is_in_its_bind_pose(path):
    skin = '<skin source="#g"><bind_shape_matrix>1 0 0 0 0 1 0 0 0 0 1 7 0 0 0 1</bind_shape_matrix></skin>'
    libraries = f'<library_controllers><controller id="c">{skin}</controller></library_controllers>'
    assert read(path, collada('<instance_controller url="#c"/>', libraries=libraries)).bounds[0, 2] == 7


@pytest.mark.parametrize(
    ("tag", "runs"),
    [
        ("triangles", ["0 0 1 0 2 0 0 0 2 0 3 0"]),
        ("triangles", ["0 0 1 0 2 0", "0 0 2 0 3 0"]),
        ("polygons", ["0 0 1 0 2 0", "0 0 2 0 3 0"]),
        ("tristrips", ["0 0 1 0 3 0 2 0"]),
        ("trifans", ["0 0 1 0 2 0 3 0"]),
    ],
)
def test_kinds_of_faces(path, tag, runs):
    faces = f"<{tag}>{{}}<p>{'</p><p>'.join(runs)}</p></{tag}>"
    assert_allclose(only(read(path, collada(faces=faces))).area_vectors, [[0, 0, 0.5]] * 2, atol=1e-6)


@pytest.mark.parametrize(
    ("mode", "color", "factor", "alpha"),
    [("A_ONE", "1 1 1 1", 0.25, 0.25), ("RGB_ZERO", "1 1 1 1", 0.25, 0.75), ("A_ONE", "1 1 1 1", 0, 1)],
)
def test_color_and_transparency(path, mode, color, factor, alpha):
    shader = f"""<phong><diffuse><color>0.1 0.2 0.3 1</color></diffuse>
        <transparent opaque="{mode}"><color>{color}</color></transparent>
        <transparency><float>{factor}</float></transparency></phong>"""
    assert read(path, collada(shader=shader)).pieces[0].material.rgba == (0.1, 0.2, 0.3, alpha)


@pytest.mark.parametrize(
    ("image", "params"),
    [
        (
            "the%20map.png",
            '<newparam sid="f"><surface><init_from>i</init_from></surface></newparam>'
            '<newparam sid="s"><sampler2D><source>f</source></sampler2D></newparam>',
        ),
        (
            "<ref>file://the map.png</ref>",
            '<newparam sid="s"><sampler2D><instance_image url="#i"/></sampler2D></newparam>',
        ),
    ],
    ids=["1.4", "1.5"],
)
def test_texture(path, image, params):
    text = collada(
        libraries=f'<library_images><image id="i"><init_from>{image}</init_from></image></library_images>',
        shader='<lambert><diffuse><texture texture="s" texcoord="uv"/></diffuse></lambert>',
        params=params,
    )
    assert codes(read(path, text)) == ["missing-texture"]
    (path.parent / "the map.png").write_bytes(quadrants())
    assert only(read(path)).quadrant_texels() == UPRIGHT


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (collada('<node id="n"><instance_node url="#n"/></node>'), "invalid-mesh"),
        (collada('<instance_geometry url="#gone"/>'), "invalid-mesh"),
        (collada('<instance_geometry url="other.dae#g"/>'), "unsupported-mesh"),
        (collada(faces="<polygons>{}<ph/></polygons>"), "unsupported-mesh"),
        (collada(faces="<triangles>{}<p>0 0 1 0 9 0</p></triangles>"), "invalid-mesh"),
        (collada(faces="<triangles>{}<p>0 0 1 0 -1 0</p></triangles>"), "invalid-mesh"),
        (collada(faces="<triangles>{}<p>0 0 1 0 2 0 3</p></triangles>"), "invalid-mesh"),
        (collada(faces="<polylist>{}<vcount>4</vcount><p>0 0 1 0 2 0</p></polylist>"), "invalid-mesh"),
        (collada(unit(0) + SQUARE), "invalid-mesh"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><COLLADA/>', "invalid-mesh"),
    ],
    ids=["cycle", "dangling", "external", "holes", "index", "negative", "ragged", "vcount", "unit", "entity"],
)
def test_refusals(path, text, code):
    assert refusal(path, text).code == code
