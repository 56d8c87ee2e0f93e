"""Reads `model`: an MJCF or MJB file, an MjSpec or an MjModel."""

import copy
from dataclasses import dataclass
from pathlib import Path

import mujoco

from scenecc._build.assets import Assets
from scenecc._build.mesh_loading import os_errors_as_faults
from scenecc._build.own_model.saving import binary_of
from scenecc._build.robots.asset_files import file_elements, gather_asset_files
from scenecc._build.robots.files import is_urdf, locate, read_mjcf
from scenecc._faults import FaultError
from scenecc._inputs import note_file
from scenecc._ir.world import ModelImport
from scenecc._link.compiled import digest


@dataclass(frozen=True)
class OwnModel:
    """Copies, so that what the user gave is never changed."""

    model: mujoco.MjModel
    """As MuJoCo compiles it alone."""
    spec: mujoco.MjSpec | None
    """With its files among the bundle's assets. None for a model that came compiled."""


def read_own_model(source: ModelImport, folder: Path, assets: Assets) -> OwnModel:
    given = source.file
    try:
        with os_errors_as_faults():
            if isinstance(given, str):
                return _from_file(locate(given, folder), assets)
            if isinstance(given, mujoco.MjSpec):
                own = _from_spec(given.copy(), Path(given.modelfiledir), assets)
            else:
                own = OwnModel(copy.copy(given), None)
    except (ValueError, mujoco.FatalError) as error:
        reason = "; ".join(line.strip() for line in str(error).removeprefix("Error: ").splitlines() if line.strip())
        raise FaultError(
            "bad-robot", f"MuJoCo refuses the model: {reason}", "fix it, so that it loads by itself"
        ) from None
    assets.source_hashes.append(digest(binary_of(own.model)))
    return own


def _from_file(path: Path, assets: Assets) -> OwnModel:
    assets.note_source(path)
    if path.suffix.lower() == ".mjb":
        return OwnModel(mujoco.MjModel.from_binary_path("model.mjb", {"model.mjb": path.read_bytes()}), None)
    if is_urdf(path):
        remedy = f"list it under `entities`, as `robot: {{kind: robot, file: {path.name}}}`"
        raise FaultError("bad-robot", f"`{path.name}` is URDF, and `model` takes MJCF", remedy)
    return _from_spec(read_mjcf(path), path.parent, assets)


def _from_spec(spec: mujoco.MjSpec, folder: Path, assets: Assets) -> OwnModel:
    for element, directory in file_elements(spec):  # compiling stops at one that is missing
        note_file(folder / directory / element.file)
    # Compiling first also fixes the names that meshes and textures take from their files.
    model = spec.compile()
    gather_asset_files(spec, folder, assets, keeps_sky=True)
    spec.compiler.savecompiled = False  # as written, every digit is kept
    return OwnModel(model, spec)
