"""Importing this puts the shipped scenes into Gymnasium's registry.

A function could not: unpickling a spec imports this module first, whose import of Gymnasium then asks for the ids.
"""

import sys
from types import FrameType

from gymnasium.envs import registration

from scenecc import _shipped


class ShippedSpec(registration.EnvSpec):
    """Unless it is assigned, `max_episode_steps` is read from the scene on demand, so registering opens no file."""

    @property
    def max_episode_steps(self) -> int | None:
        # A scene truncates its own episodes. Told their length, Gymnasium's factories would enforce it once more,
        # which would cut short what `overrides` has lengthened, and flag an episode both terminated and truncated.
        if self._assigned_steps is not None or _is_factory(sys._getframe(1)):
            return self._assigned_steps

        from scenecc._lang.composition.overrides import from_mapping
        from scenecc._lang.lowering import read_scene

        world, _ = read_scene(f"builtin:{self.kwargs['scene']}", from_mapping(self.kwargs.get("overrides")))
        time_limit = self.kwargs.get("max_episode_steps", -1)  # where `make_vec` has given each world a TimeLimit
        return world.episode_steps if time_limit in (None, -1) else min(time_limit, world.episode_steps)

    @max_episode_steps.setter
    def max_episode_steps(self, steps: int | None) -> None:
        self._assigned_steps = steps


def _is_factory(caller: FrameType) -> bool:
    return caller.f_globals is vars(registration) and caller.f_code.co_name in ("make", "make_vec")


for name, env_id in _shipped.gymnasium_ids().items():
    if env_id not in registration.registry:
        registration.registry[env_id] = ShippedSpec(
            env_id,
            entry_point=f"{_shipped.__name__}:make_env",
            vector_entry_point=f"{_shipped.__name__}:make_vector_env",
            kwargs={"scene": name},
        )
