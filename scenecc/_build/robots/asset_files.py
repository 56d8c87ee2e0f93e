"""Moves the meshes and textures that a robot's spec names into the bundle's assets."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco

from scenecc._build.assets import Assets
from scenecc._build.meshes import resolve_path
from scenecc._faults import FaultError


def refuse_lfs_pointer(content: bytes, file: str) -> None:
    if content.startswith(b"version https://git-lfs"):
        raise FaultError("lfs-pointer", f"`{file}` is a Git LFS pointer, not the file", "run `git lfs pull`")


def gather_asset_files(spec: mujoco.MjSpec, folder: Path, assets: Assets, *, keeps_sky: bool = False) -> None:
    """Afterwards the spec names each file as the bundle does, and holds its contents."""
    in_memory = dict(spec.assets)
    resolved = _resolve_attached_files(spec)
    gathered = {}

    def gather(file: str, directory: str) -> str:
        if spec.strippath and file not in resolved:
            file = re.split(r"[/\\]", file)[-1]
        content = in_memory[file] if file in in_memory else _find(file, directory, folder).read_bytes()
        refuse_lfs_pointer(content, file)
        name = assets.add(content, Path(file).suffix)
        gathered[name] = content
        return name

    if not keeps_sky:
        _remove_skies(spec)
    for element, directory in file_elements(spec):
        if element.file:
            element.file = gather(element.file, directory)
        if any(getattr(element, "cubefiles", ())):
            element.cubefiles = [file and gather(file, directory) for file in element.cubefiles]
    for compiler in (spec.compiler, *(element.compiler for element, _ in file_elements(spec))):
        compiler.meshdir = compiler.texturedir = ""
    spec.assets.clear()  # assigning only adds
    spec.assets = gathered
    spec.modelfiledir = ""
    spec.strippath = False


def _resolve_attached_files(spec: mujoco.MjSpec) -> set[str]:
    """A model that the file attaches has a folder of its own, which only a compiled model shows.

    Gives the assets of such models their full paths, and returns those.
    """
    own = spec.compiler
    kinds = {"mesh": spec.meshes, "hfield": spec.hfields, "skin": spec.skins, "tex": spec.textures}
    attached = [(kind, each) for kind in kinds for each in kinds[kind] if each.file and each.compiler is not own]
    if not attached:
        return set()
    copy = spec.copy()
    copy.compiler.discardvisual = False
    try:
        model = copy.compile()
    except (ValueError, mujoco.FatalError):  # reported later, unless it is a path that scenecc reads more leniently
        return set()
    for kind, element in attached:
        address = getattr(model, f"{kind}_pathadr")[getattr(model, kind)(element.name).id]
        element.file = os.fsdecode(model.paths[address:].partition(b"\0")[0])
    return {element.file for _, element in attached}


def _remove_skies(spec: mujoco.MjSpec) -> None:
    """One that a material or a light uses stays as a cube texture of the same pixels, which is no sky."""
    in_use = {name for material in spec.materials for name in material.textures}
    in_use |= {light.texture for light in spec.lights}
    for texture in [texture for texture in spec.textures if texture.type == mujoco.mjtTexture.mjTEXTURE_SKYBOX]:
        if texture.name and texture.name in in_use:
            texture.type = mujoco.mjtTexture.mjTEXTURE_CUBE
        else:
            spec.delete(texture)


def file_elements(spec: mujoco.MjSpec) -> Iterator[tuple[Any, str]]:
    """Each element that can name a file, with the directory that the name is relative to."""
    for element in (*spec.meshes, *spec.hfields, *spec.skins):
        yield element, element.compiler.meshdir
    for texture in spec.textures:
        yield texture, texture.compiler.texturedir


def _find(file: str, directory: str, folder: Path) -> Path:
    try:
        return resolve_path(file, folder / directory.replace("\\", "/"))
    except FaultError:
        # Not even a compiled model shows the folder of an attached model's six cube files.
        tail = Path(directory, file.replace("\\", "/"))
        for model in folder.glob("*.xml"):
            for attached in re.findall(r'<model\b[^>]*\bfile="([^"]+)"', model.read_text(errors="replace")):
                if (candidate := (folder / attached).parent / tail).is_file():
                    return candidate
        raise
