import json
import sys

import pick_from_images
import pytest
from PIL import Image

import scenecc


def test_the_policy_is_given_nothing_but_images():
    specs = scenecc.build(pick_from_images.SCENE).observation_spec
    assert {name: (spec.shape, spec.dtype.name) for name, spec in specs.items()} == dict.fromkeys(
        pick_from_images.CAMERAS, ((48, 48, 3), "uint8")
    )


@pytest.mark.slow
def test_the_example_runs_and_an_untrained_policy_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(pick_from_images, "WORLDS", 4)
    monkeypatch.setattr(sys, "argv", ["", "--steps", "5", "--episodes", "7", "-o", str(tmp_path)])
    pick_from_images.main()
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["episodes"], result["success"]) == (8, 0)
    assert Image.open(tmp_path / "policy.gif").n_frames > 25
