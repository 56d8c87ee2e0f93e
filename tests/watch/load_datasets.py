"""Reads the datasets in one folder with the real libraries, and saves every item into another. It needs no scenecc."""

import sys
from pathlib import Path

import numpy as np
from lerobot.datasets.dataset_tools import delete_episodes
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from robomimic.utils import obs_utils
from robomimic.utils.dataset import SequenceDataset

source, target = map(Path, sys.argv[1:])


def save(name, items):
    np.savez(target / name, **{key: np.stack([item[key] for item in items]) for key in items[0]})


for name in ("video", "png"):
    dataset = LeRobotDataset("scenecc/test", root=source / name, delta_timestamps={"action": [0, 1 / 33]})
    save(name, [dataset[index] for index in range(len(dataset))])

dataset = delete_episodes(LeRobotDataset("scenecc/test", root=source / "png"), [0], output_dir=target / "edited")
save("edited", [dataset[index] for index in range(len(dataset))])

obs_utils.initialize_obs_modality_mapping_from_dict({"low_dim": ["state"], "rgb": ["___eye"]})
dataset = SequenceDataset(str(source / "demos.hdf5"), ["state", "___eye"], ["actions"], load_next_obs=False)
save("robomimic", [dataset[index]["obs"] | {"actions": dataset[index]["actions"]} for index in range(len(dataset))])
