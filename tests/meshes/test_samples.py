"""The Khronos samples and published rooms."""

import numpy as np
import pytest
from meshes.mesh_files import codes, compiled, read
from numpy.testing import assert_allclose


@pytest.mark.parametrize(
    ("file", "triangles", "size"),
    [
        ("gltf/Box/glTF-Binary/Box.glb", 12, (1, 1, 1)),
        ("gltf/Box/glTF-Draco/Box.gltf", 12, (1, 1, 1)),
        ("gltf/Box With Spaces/glTF/Box With Spaces.gltf", 12, (2, 2, 2)),
        ("gltf/MeshPrimitiveModes/glTF-Embedded/MeshPrimitiveModes.gltf", 16, None),
        ("gltf/MultipleScenes/glTF-Embedded/MultipleScenes.gltf", 2, (1, 0, 1)),
        ("gltf/NegativeScaleTest/glTF-Binary/NegativeScaleTest.glb", 7724, None),
        ("gltf/SimpleInstancing/glTF-Binary/SimpleInstancing.glb", 125 * 12, None),
        ("gltf/SimpleMeshes/glTF-Embedded/SimpleMeshes.gltf", 2, (2, 0, 1)),
        ("gltf/SimpleSparseAccessor/glTF-Embedded/SimpleSparseAccessor.gltf", 12, (6, 0, 4)),
        ("rooms/hotel.glb", 99_029, None),
    ],
)
def test_true_values(shared, file, triangles, size):
    mesh = read(shared / "assets" / file, up_axis=None)
    assert mesh.triangles == sum(len(compiled(piece).faces) for piece in mesh.pieces) == triangles
    assert codes(mesh) == (["mesh-lines"] if "Modes" in file or "hotel" in file else [])
    if size:
        assert_allclose(np.ptp(mesh.bounds, axis=0), size, atol=1e-3)


def test_mirrored_nodes_face_the_way_of_their_normals(shared):
    for piece in map(compiled, read(shared / "assets/gltf/NegativeScaleTest/glTF-Binary/NegativeScaleTest.glb").pieces):
        assert ((piece.area_vectors * piece.normals[piece.faces[:, 0]]).sum(axis=1) > 0).all()


def test_the_compressed_apartment_is_the_plain_one(shared):
    pytest.importorskip("meshopt")
    plain, packed = (read(shared / f"assets/rooms/apartment{kind}.glb", up_axis=None) for kind in ("", ".meshopt"))
    assert packed.triangles == plain.triangles
    assert_allclose(packed.bounds, plain.bounds, atol=1e-3)
    assert_allclose(np.ptp(plain.bounds, axis=0), (12.4, 11.3, 2.8), atol=0.05)
