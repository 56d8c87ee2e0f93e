"""RGB against MuJoCo's own image."""

import os
import subprocess
import sys

import mujoco
import numpy as np
import pytest

from . import opengl_reference
from .staging import add_mesh, add_texture, looking, pinhole, scene_of, sphere_mesh, view_of

pytestmark = pytest.mark.slow

FLAT, CUBE, SKY = (mujoco.mjtTexture(number) for number in range(3))
CASES = {
    "flat": {"kind": FLAT},
    "uniform": {"kind": FLAT, "uniform": True},
    "srgb": {"kind": FLAT, "colorspace": mujoco.mjtColorSpace.mjCOLORSPACE_SRGB},
    "endless": {"kind": FLAT, "floor": "0 0"},
    "cube": {"kind": CUBE},
    "uniform cube": {"kind": CUBE, "uniform": True},
    "translucent": {"kind": None, "alpha": 0.4},
    "shadows": {"kind": None, "shadows": True},
}


def showroom(kind, uniform=False, floor="3 2", alpha=1, shadows=False, **texture_options):
    second_mesh = "plain" if kind == CUBE else "mapped"  # MuJoCo leaves a cube texture off a mesh that has UVs
    spec = mujoco.MjSpec.from_string(f"""
    <mujoco>
      <visual><global offwidth="240" offheight="180"/><quality offsamples="0"/><map haze="0"/></visual>
      <default><geom material="m" rgba="1 .9 .7 {alpha}"/></default>
      <asset>
        <material name="m" texrepeat="1.5 2" texuniform="{str(uniform).lower()}" specular=".3"/>
        <hfield name="hills" nrow="3" ncol="3" size=".4 .3 .1 .1" elevation="0 1 0 1 .5 0 0 0 1"/>
      </asset>
      <worldbody>
        <camera pos=".3 -2.8 2" xyaxes="1 0 0 0 .5 .85" fovy="50"/>
        <light type="directional" pos="1 -1 3" dir="-.3 .3 -1" diffuse=".6 .6 .6" castshadow="{str(shadows).lower()}"/>
        <geom type="plane" size="{floor} .1" rgba=".6 .8 1 1"/>
        <geom type="sphere" size=".3" pos="-1 -.6 .4"/>
        <geom type="box" size=".3 .2 .15" pos="0 -.6 .3" euler="0 0 30"/>
        <geom type="cylinder" size=".2 .3" pos="1 -.6 .4"/>
        <geom type="capsule" size=".2 .3" pos="-1.4 .6 .6"/>
        <geom type="ellipsoid" size=".3 .2 .4" pos="-.6 .6 .5"/>
        <geom type="mesh" mesh="plain" pos=".2 .6 .5"/>
        <geom type="mesh" mesh="{second_mesh}" pos="1 .6 .5"/>
        <geom type="hfield" hfield="hills" pos="1.9 .3 .2"/>
      </worldbody>
    </mujoco>""")
    vertices, faces = sphere_mesh(8)
    add_mesh(spec, "plain", vertices * (0.25, 0.3, 0.4), faces)
    add_mesh(
        spec, "mapped", vertices * 0.3, faces, usertexcoord=vertices[:, ::2].ravel() / 2, userfacetexcoord=faces.ravel()
    )
    down, across = np.mgrid[:32, :32]
    image = np.stack([8 * across, 8 * down, 200 * ((across // 16 + down // 16) % 2)], axis=-1).astype(np.uint8)
    sides = np.concatenate([np.roll(image, side, axis=-1) // (1 + side // 3) for side in range(6)])
    add_texture(spec, "sky", sides, SKY)
    if kind is not None:
        add_texture(spec, "t", image if kind == FLAT else sides, kind, **texture_options)
        spec.material("m").textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "t"
    return spec.compile()


ALPHAS = {"opaque twins": (1, 1), "first twin translucent": (0.3, 1), "second twin translucent": (1, 0.3)}
ALPHAS |= {"translucent twins": (0.15, 0.15)}


def twins(alphas):
    """Pairs of a red and a green geom in one place: of each shape, in one body and in two, static and moving."""
    shapes = ['type="box" size=".2 .2 .1"', 'size=".2"', 'type="cylinder" size=".2 .1"', 'type="mesh" mesh="ball"']
    homes = ["<body>{}{}</body>", "<body>{}</body><body>{}</body>", '<body mocap="true">{}{}</body>']
    homes += ['<body mocap="true">{}</body><body>{}</body>', '<body>{}</body><body mocap="true">{}</body>']
    bodies = [
        home.format(
            *(
                f'<geom {shape} pos="{0.5 * column - 1} {0.5 * row - 0.75} 0" rgba="{color} {alpha}"/>'
                for color, alpha in zip(("1 0 0", "0 1 0"), alphas, strict=True)
            )
        )
        for row, shape in enumerate(shapes)
        for column, home in enumerate(homes)
    ]
    spec = mujoco.MjSpec.from_string(f"""
    <mujoco>
      <visual><global offwidth="240" offheight="180"/><quality offsamples="0"/><headlight specular="0 0 0"/></visual>
      <worldbody><camera pos=".3 -2.8 2" xyaxes="1 0 0 0 .5 .85" fovy="50"/>{"".join(bodies)}</worldbody>
    </mujoco>""")
    vertices, faces = sphere_mesh(8)
    add_mesh(spec, "ball", vertices * (0.2, 0.18, 0.15), faces)
    return spec.compile()


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("opengl")
    for name, options in CASES.items():
        mujoco.mj_saveModel(showroom(**options), str(folder / f"{name}.mjb"))
    for name, alphas in ALPHAS.items():
        mujoco.mj_saveModel(twins(alphas), str(folder / f"{name}.mjb"))
    environment = os.environ | {"MUJOCO_GL": "osmesa", "PYOPENGL_PLATFORM": "osmesa"}
    result = subprocess.run([sys.executable, "-P", opengl_reference.__file__, folder], env=environment, check=False)
    if result.returncode == opengl_reference.NO_OPENGL:
        pytest.skip("OSMesa is not installed")
    result.check_returncode()
    return folder


@pytest.mark.parametrize("name", CASES)
def test_every_geom_looks_as_it_does_in_mujoco(render, images, name):
    scene = scene_of(mujoco.MjModel.from_binary_path(str(images / f"{name}.mjb")))
    pose = looking((0.3, -2.8, 2), np.add((0.3, -2.8, 2), (0, 0.85, -0.5)))
    view = view_of(scene, pinhole(240, 180, 50), ("rgb", "segmentation"), far=200, shadows=True, **pose)
    seen = render(scene, view)
    error = np.abs(seen["rgb"].astype(int) - np.load(images / f"{name}.npy")).max(axis=-1)
    # OpenGL lights the corners of facets, where the tracer lights each point of the true surface.
    assert error.mean() < 4
    for segment in np.unique(seen["segmentation"]):
        assert np.median(error[seen["segmentation"] == segment]) <= 6, segment


@pytest.mark.parametrize("name", ALPHAS)
def test_coincident_geoms_are_drawn_in_mujocos_order(render, images, name):
    scene = scene_of(mujoco.MjModel.from_binary_path(str(images / f"{name}.mjb")))
    pose = looking((0.3, -2.8, 2), np.add((0.3, -2.8, 2), (0, 0.85, -0.5)))
    seen = render(scene, view_of(scene, pinhole(240, 180, 50), ("rgb", "segmentation"), **pose))
    error = np.abs(seen["rgb"].astype(int) - np.load(images / f"{name}.npy")).max(axis=-1)
    for pair in range(scene.model.ngeom // 2):
        assert np.median(error[seen["segmentation"] // 2 == pair]) <= 6, pair
