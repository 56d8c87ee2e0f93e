"""robomimic's HDF5 layout."""

import json
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from scenecc._datasets.dataset import Dataset, EpisodeFrames
from scenecc._datasets.episodes import Episode
from scenecc._watch.recording import Arrays

_GYM_TYPE = 2  # of robomimic's `EnvType`
_LARGE_FRAME_BYTES = 4096
_PLURALS = {"action": "actions", "reward": "rewards", "cost": "costs", "done": "dones"}


def is_replaceable(path: Path) -> bool:
    return h5py.is_hdf5(path)


def write(dataset: Dataset, frames: EpisodeFrames, path: Path) -> None:
    with h5py.File(path, "w-") as file:
        data = file.create_group("data")
        data.attrs["total"] = len(dataset)
        environment = {"env_name": "scenecc", "type": _GYM_TYPE, "env_kwargs": {}, "lang": dataset.instruction}
        data.attrs["env_args"] = json.dumps(environment)
        data.attrs["scenecc"] = json.dumps(dataset.origin)
        for index, (episode, batches) in enumerate(frames):
            demo = data.create_group(f"demo_{index}")
            _write_steps(dataset, episode, demo)
            _write_observations(dataset, len(episode), batches, demo.create_group("obs"))


def _write_steps(dataset: Dataset, episode: Episode, demo: h5py.Group) -> None:
    demo.attrs["num_samples"] = len(episode)
    demo.attrs.update(dataset.source(episode))
    arrays = dataset.recording.snapshots
    demo["states"] = np.column_stack([episode.states(arrays[f"data/{name}"]) for name in ("time", "qpos", "qvel")])
    for name, values in dataset.outcomes(episode).items():
        demo[_PLURALS.get(name, name)] = values.astype(np.int64) if values.dtype == bool else values


def _write_observations(dataset: Dataset, length: int, batches: Iterator[Arrays], group: h5py.Group) -> None:
    for name, spec in dataset.observations.items():
        storage = {}
        if np.prod(spec.shape) * spec.dtype.itemsize >= _LARGE_FRAME_BYTES:
            # Training reads single frames at random.
            storage = {"chunks": (1, *spec.shape), "compression": "gzip"}
        group.create_dataset(name, (length, *spec.shape), spec.dtype, **storage)
    start = 0
    for batch in batches:
        for name, values in batch.items():
            group[name][start : start + len(values)] = values
        start += len(values)
