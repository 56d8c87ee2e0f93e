"""Mesh files through `scenecc.build`."""

import mujoco
import numpy as np
import pytest
import trimesh
from meshes.mesh_files import codes
from numpy.testing import assert_allclose

import scenecc


def build(**entities):
    return scenecc.build({"scenecc": 1, "entities": entities})


@pytest.mark.parametrize(
    ("sample", "triangles", "size"),
    [
        ("Box/glTF-Draco/Box.gltf", 12, (1, 1, 1)),
        ("Box With Spaces/glTF/Box With Spaces.gltf", 12, (2, 2, 2)),
        ("BoxVertexColors/glTF-Binary/BoxVertexColors.glb", 12, (1, 1, 1)),
        ("MeshPrimitiveModes/glTF-Embedded/MeshPrimitiveModes.gltf", 16, None),
        ("MultipleScenes/glTF-Embedded/MultipleScenes.gltf", 2, (1, 0, 1)),
        ("NegativeScaleTest/glTF-Binary/NegativeScaleTest.glb", 7724, None),
        ("SimpleInstancing/glTF-Binary/SimpleInstancing.glb", 1500, None),
        ("SimpleMeshes/glTF-Embedded/SimpleMeshes.gltf", 2, (2, 0, 1)),
        ("SimpleSparseAccessor/glTF-Embedded/SimpleSparseAccessor.gltf", 12, (6, 0, 4)),
        ("TextureCoordinateTest/glTF-Binary/TextureCoordinateTest.glb", 10, None),
    ],
)
def test_samples_as_backgrounds(shared, tmp_path, sample, triangles, size):
    build(room={"kind": "background", "file": str(shared / "assets/gltf" / sample)}).write(tmp_path / "out")
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "out/scene.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    assert model.mesh_facenum[model.geom_dataid].sum() == triangles
    if size:
        points = model.mesh_vert @ data.geom_xmat[0].reshape(3, 3).T
        assert_allclose(np.ptp(points, axis=0), size, atol=1e-3)


@pytest.mark.parametrize("extension", ["glb", "obj", "ply", "stl"])
def test_an_object_rests_on_its_hull_and_keeps_its_origin(tmp_path, extension):
    trimesh.creation.box((100, 100, 60)).apply_translation((0, 0, -70)).export(tmp_path / f"box.{extension}")
    shape = {"kind": "mesh", "file": str(tmp_path / f"box.{extension}"), "units": "mm", "up_axis": "z"}
    scene = build(floor={"kind": "floor"}, box={"kind": "object", "shape": shape, "pos": [0, 0, 0.12]})
    model = scene.mj_model()
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 500)
    assert (codes(scene), data.qpos[2]) == ([], pytest.approx(0.1, abs=1e-3))


def test_a_fault_reaches_the_scenes_key(tmp_path):
    (tmp_path / "scan.ply").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(scenecc.SceneError) as caught:
        build(room={"kind": "background", "file": str(tmp_path / "scan.ply")})
    assert [diagnostic.code for diagnostic in caught.value.diagnostics] == ["lfs-pointer"]
