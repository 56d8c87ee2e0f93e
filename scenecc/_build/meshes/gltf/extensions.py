"""Which glTF extensions can be read."""

from typing import Any

from scenecc._build.meshes.source import Source

DRACO = "KHR_draco_mesh_compression"
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
IMAGE_SOURCES = ("EXT_texture_webp", "EXT_texture_avif", "MSFT_texture_dds")
BASIS_SOURCES = ("KHR_texture_basisu", "GOOGLE_texture_basis")

_SUPPORTED = {
    DRACO,
    *MESHOPT,
    *IMAGE_SOURCES,
    "EXT_mesh_gpu_instancing",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
}
# These change neither shape nor base color, which are all that is read.
_HARMLESS = {
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_variants",
    "KHR_materials_volume",
}


def check_extensions(source: Source, root: dict[str, Any]) -> None:
    unknown = sorted(set(root.get("extensionsRequired", [])) - _SUPPORTED - _HARMLESS)
    if unknown:
        remedy = "export the file again without it"
        if "KHR_texture_basisu" in unknown:
            remedy = ktx_remedy(source)
        raise source.unsupported(f"requires {', '.join(f'`{name}`' for name in unknown)}, which cannot be read", remedy)


def ktx_remedy(source: Source) -> str:
    return f'convert its textures with `npx @gltf-transform/cli ktxdecompress "{source.path.name}" plain.glb`'
