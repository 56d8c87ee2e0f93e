"""What a view needs of the kernel that traces its rays. A kernel is compiled without the code for the rest."""

import functools
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from scenecc._trace.kernels.layout import UNDISTORTED

FEATURES: Mapping[str, Mapping[str, int]] = {
    "camera": {"sensor.pinhole": 0},
    "lens": {"lens.kind": UNDISTORTED, "lens.tabulated": 0},
    "layers": {"static_count": 0, "choice_count": 0, "baking": 0},
    "meshes": {"uses.meshes": 0},
    "cutouts": {"uses.cutouts": 0},
    "cutouts without UV": {"uses.cutouts_without_uv": 0},
    "normals": {"wanted.normal": 0},
    "rgb": {"wanted.rgb": 0},
    "textures": {"uses.textures": 0, "skybox": -1},
    "shadows": {"sensor.shadows": 0},
    "translucency": {"uses.translucency": 0},
    "supersampling": {"sensor.supersample": 1, "sensor.first_sample": 0, "sensor.end_sample": 1},
}
"""For each feature, the values that fields of the `Job` have without it."""

SHADING = {"textures", "shadows", "translucency", "supersampling"}


def _field(job: Any, path: str) -> Any:
    return functools.reduce(operator.getitem, path.split("."), job)


def features_of(job: np.ndarray) -> frozenset[str]:
    """`job` is a record of `layout.Job`."""
    used = {
        feature
        for feature, unused in FEATURES.items()
        if any(_field(job, path) != value for path, value in unused.items())
    }
    return frozenset(used if "rgb" in used else used - SHADING)


def constants_for(features: frozenset[str]) -> dict[str, int]:
    """The fields that a kernel with only these features takes for granted."""
    return {path: value for feature in FEATURES if feature not in features for path, value in FEATURES[feature].items()}
