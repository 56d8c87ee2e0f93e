"""Writes the folder: the frames, and then the tables and files that describe them."""

import itertools
import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from scenecc._datasets.dataset import Dataset, EpisodeFrames
from scenecc._datasets.lerobot import shard
from scenecc._datasets.lerobot.features import observation_features, step_arrays, step_features
from scenecc._datasets.lerobot.stats import Moments, Stats
from scenecc._diagnostics import Diagnostic
from scenecc._watch.recording import Arrays

_ORIGIN = "meta/scenecc.json"
_EPISODES_PATH = "meta/episodes/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"


def is_replaceable(path: Path) -> bool:
    """Only what an export wrote, with nothing added beside it."""
    return (path / _ORIGIN).is_file() and {each.name for each in path.iterdir()} <= {"data", "meta", "videos"}


def write(
    dataset: Dataset, frames: EpisodeFrames, root: Path, *, video: bool, warn: Callable[[Diagnostic], object]
) -> None:
    writer = _Writer(dataset, root, video, _whole_fps(dataset.step_seconds, warn))
    writer.write_frames(frames)
    writer.write_metadata()


def _whole_fps(step_seconds: float, warn: Callable[[Diagnostic], object]) -> int:
    rate = 1 / step_seconds
    fps = max(1, round(rate))
    if not math.isclose(fps, rate, rel_tol=1e-6):
        message = f"the scene makes {rate:.6g} steps a second, and LeRobot's `fps` is whole, so the dataset says {fps}"
        remedy = f"every step is still one frame; for true times, multiply `frame_index` by {step_seconds:.9g}"
        warn(Diagnostic(severity="warning", code="rounded-fps", message=message, help=remedy))
    return fps


class _Writer:
    def __init__(self, dataset: Dataset, root: Path, video: bool, fps: int) -> None:
        self._dataset = dataset
        self._root = root
        self._fps = fps
        self._observed = observation_features(dataset, video=video)
        self._stepped = step_features(dataset)
        self._features = self._observed + self._stepped
        self._stats = self._new_stats(len(dataset))
        self._frames = 0

    def _new_stats(self, frames: int) -> dict[str, Stats]:
        return {feature.key: Stats(feature, frames) for feature in self._features}

    def write_frames(self, frames: EpisodeFrames) -> None:
        episodes = enumerate(batches for _, batches in frames)
        for number, first in enumerate(episodes):  # the inner loop takes from the same iterator
            rows = []
            with shard.Shard(self._root, number, self._features, self._fps) as opened:
                for index, batches in itertools.chain([first], episodes):
                    rows.append(self._write_episode(opened, index, batches))
                    if opened.is_full:
                        break
            self._write_episode_table(number, rows)

    def _write_episode(self, opened: shard.Shard, index: int, batches: Iterator[Arrays]) -> dict[str, Any]:
        """Returns its row in the table of episodes."""
        episode = self._dataset.episodes[index]
        steps = step_arrays(self._dataset, index, self._frames, self._fps)
        stats = self._new_stats(len(episode))
        start = 0
        for batch in batches:
            stop = start + len(next(iter(batch.values())))
            values = {feature.key: feature.take(batch) for feature in self._observed}
            values |= {feature.key: feature.take(steps)[start:stop] for feature in self._stepped}
            opened.add(values)
            for key, array in values.items():
                moments = Moments.of(array)
                stats[key].add(array, moments)
                self._stats[key].add(array, moments)
            start = stop
        self._frames += len(episode)
        return {
            "episode_index": index,
            "tasks": [self._dataset.instruction],
            "length": len(episode),
            "dataset_from_index": self._frames - len(episode),
            "dataset_to_index": self._frames,
            **opened.location(len(episode)),
            **{f"scenecc/{name}": value for name, value in self._dataset.source(episode).items()},
            **{f"stats/{key}/{name}": value for key, each in stats.items() for name, value in each.result().items()},
        }

    def _write_episode_table(self, number: int, rows: list[dict[str, Any]]) -> None:
        chunk, file = divmod(number, shard.FILES_PER_CHUNK)
        path = self._root / _EPISODES_PATH.format(chunk_index=chunk, file_index=file)
        path.parent.mkdir(parents=True, exist_ok=True)
        own_place = {"meta/episodes/chunk_index": chunk, "meta/episodes/file_index": file}
        pq.write_table(pa.Table.from_pylist([row | own_place for row in rows]), path)

    def write_metadata(self) -> None:
        dataset = self._dataset
        has_videos = any(feature.storage == "video" for feature in self._features)
        info = {
            "codebase_version": "v3.0",
            "robot_type": None,
            "total_episodes": len(dataset.episodes),
            "total_frames": self._frames,
            "total_tasks": 1,
            "chunks_size": shard.FILES_PER_CHUNK,
            "data_files_size_in_mb": shard.MEGABYTES,
            "video_files_size_in_mb": shard.MEGABYTES,
            "fps": self._fps,
            "splits": {"train": f"0:{len(dataset.episodes)}"},
            "data_path": shard.DATA_PATH,
            "video_path": shard.VIDEO_PATH if has_videos else None,
            "features": {feature.key: feature.info(self._fps) for feature in self._features},
        }
        stats = {key: each.result() for key, each in self._stats.items()}
        for name, content in {"meta/info.json": info, "meta/stats.json": stats, _ORIGIN: dataset.origin}.items():
            (self._root / name).write_text(json.dumps(content, indent=4), encoding="ascii")
        pq.write_table(_task_table(dataset.instruction), self._root / "meta/tasks.parquet")


def _task_table(instruction: str) -> pa.Table:
    """LeRobot reads it with pandas, and takes the text from its index."""
    columns = [
        {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": dtype, "metadata": None}
        for name, kind, dtype in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ]
    pandas = {"index_columns": ["task"], "column_indexes": [], "columns": columns}
    return pa.table({"task_index": [0], "task": [instruction]}, metadata={"pandas": json.dumps(pandas)})
