"""Options of the spatial pseudo-lidar and of the compass, against closed forms."""

import numpy as np
import pytest
from helpers import at_start, only_error, scene

LIDAR = {"kind": "proximity", "target": "ball", "bins": 8}


@pytest.mark.slow
def test_a_lidar_without_diagonals_and_compasses_with_components():
    azimuth, elevation = 0.25 * np.pi / 4, 2.75 * np.pi / 4 - np.pi / 2
    direction = [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    built = scene(
        entities={
            "ball": {"kind": "goal", "shape": "sphere", "radius": 0.1, "pos": np.array(direction).tolist()},
            "disc": {"kind": "goal", "radius": 0.1, "pos": [3, 0, 4]},
        },
        sensors={
            "lidar": LIDAR | {"elevation_bins": 4, "first_axis": "azimuth", "diagonals": False},
            "to_disc": {"kind": "compass", "target": "disc", "components": "xyz"},
            "to_ball": {"kind": "compass", "target": "ball", "components": "xy"},
        },
    )
    obs = built.observer()(at_start(built)[1])
    shares = np.zeros((8, 4))
    shares[[0, 1, 7, 0, 0], [2, 2, 2, 3, 1]] = [1, 0.25, 0.75, 0.75, 0.25]
    np.testing.assert_allclose(obs["lidar"], shares / np.e, atol=1e-5)
    np.testing.assert_allclose(obs["to_disc"], np.array([3, 0, 4]) / 5.001, atol=1e-6)
    np.testing.assert_allclose(obs["to_ball"], direction[:2] / (np.cos(elevation) + 0.001), atol=1e-6)


@pytest.mark.parametrize("keys", [{"first_axis": "azimuth"}, {"diagonals": False}])
def test_keys_for_elevations_need_them(keys):
    error = only_error(entities={"ball": {"kind": "goal", "radius": 0.1}}, sensors={"lidar": LIDAR | keys})
    assert error.code == "unused-key"
