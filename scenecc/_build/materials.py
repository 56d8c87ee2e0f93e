"""Writes materials and their textures into the spec."""

import mujoco

from scenecc._build.assets import Assets
from scenecc._build.meshes import Material

MATTE = "matte"
"""The material of every geom that has a plain color."""
_MATTE_FINISH = {"specular": 0.1, "shininess": 0.3}
# A geom's own color replaces its material's, unless it is this one, which MuJoCo takes for "unset".
_UNSET = (0.5, 0.5, 0.5, 1)
_CHECKERED = "chequered"  # the spelling is part of every fingerprint


def add_matte(spec: mujoco.MjSpec) -> None:
    spec.add_material(name=MATTE, rgba=_UNSET, **_MATTE_FINISH)


def add_checkered(spec: mujoco.MjSpec) -> str:
    """The floor's default material. Returns its name."""
    spec.add_texture(
        name=_CHECKERED,
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_CHECKER,
        rgb1=[0.74, 0.75, 0.77],
        rgb2=[0.62, 0.64, 0.67],
        width=256,
        height=256,
    )
    material = spec.add_material(name=_CHECKERED, texuniform=True, texrepeat=[2, 2], specular=0)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = _CHECKERED
    return _CHECKERED


def add_projected(spec: mujoco.MjSpec, assets: Assets, name: str, png: bytes, size: tuple[float, float]) -> None:
    """A material and a texture of one name. `size` is the width and height of a repeat, in meters."""
    spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, file=assets.add(png, "png"))
    repeats = [round(2 / side, 9) for side in size]  # MuJoCo counts them across a geom of half size 1
    material = spec.add_material(name=name, rgba=_UNSET, texuniform=True, texrepeat=repeats, **_MATTE_FINISH)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    assets.projected.add(name)


def add_mesh_material(spec: mujoco.MjSpec, assets: Assets, name: str, material: Material) -> None:
    added = spec.add_material(name=name, rgba=material.rgba, emission=material.emission, **_MATTE_FINISH)
    if material.unlit:
        # The nearest that MuJoCo's own renderer comes to showing a color as it is.
        added.emission = max(material.emission, 0.35)
        added.specular = 0
        assets.unlit.add(name)
    if not material.texture:
        return
    channels = 3
    if material.alpha_cutoff is not None:
        channels = 4
        assets.alpha_cutoffs[name] = material.alpha_cutoff
    file = assets.add(material.texture, "png")
    _, texture = file.split("/")
    if spec.texture(texture) is None:
        spec.add_texture(name=texture, type=mujoco.mjtTexture.mjTEXTURE_2D, file=file, nchannel=channels)
    added.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = texture
