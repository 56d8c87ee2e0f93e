import pytest
from meshes.mesh_files import UPRIGHT, codes, collada, only, quadrants, read, refusal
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
        ('<!DOCTYPE a [<!ENTITY b "c">]><COLLADA/>', "invalid-mesh"),
    ],
    ids=["cycle", "dangling", "external", "holes", "index", "entity"],
)
def test_refusals(path, text, code):
    assert refusal(path, text).code == code
