"""Samples layouts by rejection."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from scenecc._link import layout
from scenecc._link.index import SceneIndex
from scenecc._runtime import streams
from scenecc._runtime.batching import chunked
from scenecc._runtime.costs import total_cost
from scenecc._runtime.data import Data
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import park_absent
from scenecc._runtime.placement.attempts import Attempts, Draft
from scenecc._runtime.placement.given import GivenLayout
from scenecc._runtime.placement.regions import Regions
from scenecc._runtime.placement.respawns import Centers, respawn
from scenecc._runtime.placement.retries import attempts_in_a_turn, first_success, side_by_side
from scenecc._runtime.placement.rooms import park_rooms
from scenecc._runtime.placement.stages import plan_stages


class Placer:
    def __init__(self, index: SceneIndex, derive: Callable[[Data], DerivedState]) -> None:
        self.index = index
        self.derive = derive
        self.regions = Regions(index)

    def place(self, data: Data, key: jax.Array, given: GivenLayout) -> tuple[Data, jax.Array]:
        """Returns the data, and whether every restart failed."""
        stages = plan_stages(self.index, given)
        failed = jnp.array(False)
        if self._costly(given) or any(stage.scattered for stage in stages):
            # One world at a time: in lockstep, every world would wait for the unluckiest.
            data, failed = chunked(self._safe_layout if self._costly(given) else self._layout, 1)(data, key, given)
        elif stages:
            attempts = Attempts(self.index, self.regions, stages, data, key, given)
            data = attempts.written(attempts.make(0)[0])
        return self._parked(data), failed

    def respawn(self, data: Data, key: jax.Array, entity: str, starts: Centers) -> tuple[Data, jax.Array]:
        """Places one entity anew, clear of the others; those with a motion count where they started."""
        return respawn(self.index, self.regions, data, key, self.index.placements[entity], starts)

    def _layout(self, data: Data, key: jax.Array, given: GivenLayout) -> tuple[Data, jax.Array]:
        stages = plan_stages(self.index, given)
        order = [placement for stage in stages for placement in stage.placements]
        attempts = Attempts(self.index, self.regions, stages, data, key, given)

        def crowd_round(number: Any) -> tuple[Draft, jax.Array]:
            width = layout.CROWD_ATTEMPTS
            return side_by_side(lambda each: attempts.make(each, number), number * width, width)

        if layout.is_crowded(order):
            draft, failed = first_success(crowd_round, attempts.blank(), layout.RESTARTS)
        else:
            draft, failed = first_success(attempts.make, attempts.blank(), layout.RESTARTS, attempts_in_a_turn(order))
        data = attempts.written(draft)
        for placement in order:
            if placement.region and placement.region.resample and placement.entity not in given:
                own_key = streams.stream(key, *placement.region.at, "resample")
                data, _ = self.respawn(data, own_key, placement.entity, {})  # if this fails, its first place is valid
        return data, failed

    def _safe_layout(self, data: Data, key: jax.Array, given: GivenLayout) -> tuple[Data, jax.Array]:
        """Headings and heights are sampled again too."""

        def attempt(number: Any) -> tuple[tuple[Data, jax.Array], jax.Array]:
            own_key = jnp.where(number == 0, key, streams.fold(streams.stream(key, "safe_start"), number))
            placed, failed = self._layout(data, own_key, given)
            cost = total_cost(self.derive(self._parked(placed)), self._costly(given))
            return (placed, failed), failed | (cost <= 0)

        (placed, failed), unsafe = first_success(attempt, (data, jnp.array(False)), layout.SAFE_STARTS)
        return placed, failed | unsafe

    def _costly(self, given: GivenLayout) -> list[str]:
        """The entities whose costs must start at 0. What is given is not checked."""
        return [
            name
            for name, placement in self.index.placements.items()
            if placement.region and placement.region.safe_start and "pos" not in given.get(name, {})
        ]

    def _parked(self, data: Data) -> Data:
        return park_absent(self.index, park_rooms(self.index, data))
