"""A scene after the build stage: MJCF text, the files it names, and the program."""

import dataclasses
import hashlib
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mujoco

from scenecc._ir.program import Observation, Program, Sensor
from scenecc._link.index import SceneIndex


def _turn_off_log_file() -> None:
    """For the rest of the process, since any thread may warn. A file that the user has chosen is kept."""
    config = mujoco.MjLogConfig.get()
    if config.logto_file and config.logfile == "MUJOCO_LOG.TXT":
        config.logto_file = False
        config.set()


@contextmanager
def captured_warnings() -> Iterator[list[str]]:
    """Collects what MuJoCo would print. Every model is compiled under this, so no later warning makes a file."""
    _turn_off_log_file()
    messages: list[str] = []
    previous = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(messages.append)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield messages
    finally:
        mujoco.set_mju_user_warning(previous)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True, eq=False)
class Compiled:
    xml: str
    assets: Mapping[str, bytes]
    """By the paths that the XML gives them, which hold hashes of their contents."""
    program: Program
    fingerprint: str

    @property
    def binary(self) -> str | None:
        """The asset that holds a user's model which MJCF cannot. There is then no spec."""
        return self.program.model.binary if self.program.model else None

    def spec(self) -> mujoco.MjSpec:
        return mujoco.MjSpec.from_string(self.xml, assets=dict(self.assets))

    @cached_property
    def model(self) -> mujoco.MjModel:
        """Compiled from the text, so that it is the model that any reader of the bundle gets. Never change it."""
        with captured_warnings():
            if self.binary:
                return mujoco.MjModel.from_binary_path(self.binary, dict(self.assets))
            return self.spec().compile()

    @cached_property
    def index(self) -> SceneIndex:
        return SceneIndex(self.model, self.program, assets=self.assets)

    def observing(self, sensors: tuple[Sensor, ...], observations: tuple[Observation, ...]) -> "Compiled":
        """The same world and model, seen through other sensors."""
        program = dataclasses.replace(self.program, sensors=sensors, observations=observations)
        other = dataclasses.replace(self, program=program)
        other.__dict__["model"] = self.model
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.xml, self.assets, self.program, self.fingerprint)
