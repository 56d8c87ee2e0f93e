"""Where compiled kernels, XLA programs and convex parts are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_dir(name: str) -> Path:
    """Returns a folder inside `SCENECC_CACHE_DIR`, or the user's cache folder. It may not exist yet."""
    return Path(os.environ.get("SCENECC_CACHE_DIR") or platformdirs.user_cache_dir("scenecc")) / name
