"""One Parquet file of frames, and the videos that go with it. A dataset is a series of these."""

import contextlib
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from scenecc._datasets.lerobot.features import Feature
from scenecc._watch.codecs import mp4_writer

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
FILES_PER_CHUNK = 1000
MEGABYTES = 100
_VIDEO_SECONDS = 300  # the loader finds a frame by a 32-bit time, which must be right to 0.1 ms
_KEYFRAME_INTERVAL = 2  # training reads single frames at random
_IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


class Shard(contextlib.ExitStack):
    def __init__(self, root: Path, number: int, features: Sequence[Feature], fps: int) -> None:
        super().__init__()
        chunk, file = divmod(number, FILES_PER_CHUNK)
        self._place = {"chunk_index": chunk, "file_index": file}
        self._fps = fps
        self._frames = 0
        self._columns = [feature for feature in features if feature.storage != "video"]
        self._data_path = root / DATA_PATH.format(**self._place)
        self._video_paths = {
            feature.key: root / VIDEO_PATH.format(video_key=feature.key, **self._place)
            for feature in features
            if feature.storage == "video"
        }
        self._shapes = {feature.key: feature.shape for feature in features}

    def __enter__(self) -> "Shard":
        for path in (self._data_path, *self._video_paths.values()):
            path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as opened:
            self._table = opened.enter_context(pq.ParquetWriter(self._data_path, _schema(self._columns)))
            self._videos = {
                key: opened.enter_context(mp4_writer(path, self._shapes[key], self._fps, _KEYFRAME_INTERVAL))
                for key, path in self._video_paths.items()
            }
            self.push(opened.pop_all())
        return self

    def add(self, values: Mapping[str, np.ndarray]) -> None:
        """Each feature's, shaped (frames, *shape)."""
        columns = [_column(feature, values[feature.key]) for feature in self._columns]
        self._table.write_table(pa.Table.from_arrays(columns, schema=self._table.schema))
        for key, write in self._videos.items():
            write(values[key])
        self._frames += len(columns[0])

    def location(self, length: int) -> dict[str, int | float]:
        """For the table of episodes, where the last `length` frames are."""
        found: dict[str, int | float] = {f"data/{name}": value for name, value in self._place.items()}
        span = {"from_timestamp": (self._frames - length) / self._fps, "to_timestamp": self._frames / self._fps}
        for key in self._videos:
            found |= {f"videos/{key}/{name}": value for name, value in (self._place | span).items()}
        return found

    @property
    def is_full(self) -> bool:
        if self._videos and self._frames >= _VIDEO_SECONDS * self._fps:
            return True
        paths = [path for path in (self._data_path, *self._video_paths.values()) if path.exists()]
        return max(path.stat().st_size for path in paths) >= MEGABYTES * 2**20


def _schema(features: Sequence[Feature]) -> pa.Schema:
    """The metadata tells Hugging Face's other tools which columns are images."""
    images = {feature.key: {"_type": "Image"} for feature in features if feature.storage == "image"}
    metadata = {"huggingface": json.dumps({"info": {"features": images}})}
    return pa.schema(map(_field, features), metadata)


def _field(feature: Feature) -> pa.Field:
    field = pa.field(feature.key, _column(feature, np.empty((0, *feature.shape), feature.dtype)).type)
    if feature.storage == "image" or len(feature.shape) == 1:
        return field
    # LeRobot's tools for editing a dataset go through pandas, which would otherwise see ragged lists.
    name = f"datasets.features.features.Array{len(feature.shape)}DExtensionType"
    extension = {"ARROW:extension:name": name, "ARROW:extension:metadata": json.dumps([feature.shape, feature.dtype])}
    return field.with_metadata(extension)


def _column(feature: Feature, values: np.ndarray) -> pa.Array:
    if feature.storage == "image":
        return pa.array([{"bytes": _png(pixels), "path": None} for pixels in values], _IMAGE)
    column = pa.array(values.ravel())
    if feature.shape == (1,):
        return column
    if len(feature.shape) == 1:
        return pa.FixedSizeListArray.from_arrays(column, feature.shape[0])
    for size in reversed(feature.shape):
        column = pa.ListArray.from_arrays(np.arange(0, len(column) + 1, size, dtype=np.int32), column)
    return column


def _png(pixels: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()
