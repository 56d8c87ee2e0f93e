"""LeRobot's features: the key, type and shape under which each array is stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from scenecc._datasets.dataset import Dataset
from scenecc._diagnostics import file_error
from scenecc._link.specs import ArraySpec
from scenecc._watch.recording import Arrays

_MOST_AXES = 5
_INDICES = ("frame_index", "episode_index", "index", "task_index")


@dataclass(frozen=True)
class Feature:
    key: str
    source: str
    """Its name among an episode's observations, or else among its other arrays."""
    shape: tuple[int, ...]
    dtype: str
    storage: Literal["array", "image", "video"] = "array"
    names: tuple[str, ...] | None = None
    layer: int | None = None
    """Which image of a stack it is."""

    def take(self, arrays: Arrays) -> np.ndarray:
        """Shaped (frames, *shape)."""
        values = arrays[self.source]
        if self.layer is not None:
            values = values[:, self.layer]
        return values.reshape(-1, *self.shape)

    def info(self, fps: int) -> dict[str, Any]:
        if self.storage == "array":
            return {"dtype": self.dtype, "shape": self.shape, "names": self.names}
        info: dict[str, Any] = {"dtype": self.storage, "shape": self.shape, "names": ["height", "width", "channels"]}
        if self.storage == "video":
            height, width, channels = self.shape
            facts: dict[str, Any] = {"height": height, "width": width, "channels": channels, "fps": fps}
            facts |= {"codec": "h264", "pix_fmt": "yuv420p", "is_depth_map": False}
            info["info"] = {f"video.{name}": fact for name, fact in facts.items()} | {"has_audio": False}
        return info


def observation_features(dataset: Dataset, *, video: bool) -> list[Feature]:
    return [each for name, spec in dataset.observations.items() for each in _of_observation(name, spec, video)]


def _of_observation(name: str, spec: ArraySpec, video: bool) -> Iterator[Feature]:
    shape = spec.shape
    if spec.dtype == np.uint8 and len(shape) in (3, 4) and shape[-1] == 3:
        height, width = shape[-3:-1]
        if video and (height % 2 or width % 2):
            message = f"`{name}` is {width} x {height}, and a video's sides must be even"
            raise file_error(None, "cannot-export", message, "change its `width` and `height`, or export no video")
        storage: Literal["video", "image"] = "video" if video else "image"
        key = f"observation.images.{name}"
        if len(shape) == 3:
            yield Feature(key, name, shape, "uint8", storage)
        else:  # LeRobot's images have three axes
            yield from (Feature(f"{key}.{i}", name, shape[1:], "uint8", storage, layer=i) for i in range(shape[0]))
    elif len(shape) > _MOST_AXES:
        message = f"`{name}` has {len(shape)} axes, and LeRobot's arrays have at most {_MOST_AXES}"
        raise file_error(None, "cannot-export", message, "flatten it, or export a .hdf5 file")
    else:
        yield Feature(f"observation.{name}", name, shape or (1,), spec.dtype.name)


def step_features(dataset: Dataset) -> list[Feature]:
    """All but the observations."""
    features = []
    if dataset.action_names:
        features.append(
            Feature("action", "action", (len(dataset.action_names),), "float32", names=dataset.action_names)
        )
    for name, values in dataset.outcomes(dataset.episodes[0]).items():
        if name != "action":
            features.append(Feature(f"next.{name}", name, (1,), values.dtype.name))
    features.append(Feature("timestamp", "timestamp", (1,), "float32"))
    return features + [Feature(name, name, (1,), "int64") for name in _INDICES]


def step_arrays(dataset: Dataset, index: int, first_frame: int, fps: int) -> Arrays:
    """The sources of `step_features`, for the episode with this index."""
    episode = dataset.episodes[index]
    frames = np.arange(len(episode), dtype=np.int64)
    return dataset.outcomes(episode) | {
        "timestamp": (frames / fps).astype(np.float32),
        "frame_index": frames,
        "episode_index": np.full_like(frames, index),
        "index": first_frame + frames,
        "task_index": np.zeros_like(frames),
    }
