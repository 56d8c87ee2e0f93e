"""Sets what a batch needs against what the host and each device have left."""

import bisect
from dataclasses import dataclass
from typing import Any

import jax

from scenecc._link.compiled import Compiled
from scenecc._memory import estimate
from scenecc._memory.available import Room, host_room, process_bytes
from scenecc._memory.estimate import Need, in_units

_NEGLIGIBLE = 32 * 2**20  # a batch this small is not what would exhaust the memory, so it is never refused
_MARGIN = 0.95  # free memory wanders, and the size that is offered must still fit a moment later


@dataclass(frozen=True)
class Budget:
    place: str
    need: Need
    room: Room | None
    paid: int = 0
    """How much of the fixed need is in use already."""
    shards: int = 1
    held: int = 1
    """How many of the batch's shards are in this place."""

    def fits(self, worlds: int) -> bool:
        own = -(-worlds // self.shards) * self.held
        return self.room is None or self.need.batch(own) <= _NEGLIGIBLE or self.remaining(worlds) <= self.room.size

    def remaining(self, worlds: int) -> int:
        return self.need.peak(-(-worlds // self.shards) * self.held) - self.paid

    def largest(self) -> int:
        """Each shard's part is rounded down to two digits."""
        most = bisect.bisect_left(range(1, 2**48), True, key=lambda each: not self.fits(each * self.shards))
        safe = max(int(_MARGIN * most), min(most, 1))
        return (safe - safe % 10 ** max(len(str(safe)) - 2, 0)) * self.shards


def budgets(compiled: Compiled, physics: str, sharding: jax.sharding.NamedSharding | None = None) -> list[Budget]:
    """The place that holds the worlds comes last."""
    devices: list[Any] = [_default_device()] if sharding is None else list(sharding.addressable_devices)
    shards = 1 if sharding is None else sharding.mesh.size // sharding.shard_shape((sharding.mesh.size,))[0]
    is_cpu = devices[0].platform == "cpu"
    need = (estimate.on_cpu if is_cpu else estimate.beside_accelerator)(compiled, physics)
    paid = min(process_bytes("VmRSS"), need.fixed)
    if is_cpu:
        return [Budget("the host", need, host_room(), paid, shards, len(devices))]
    room = min(filter(None, map(_device_room, devices)), default=None)
    place = f"{'the' if len(devices) == 1 else 'each'} {devices[0].device_kind}"
    return [
        Budget("the host", need, None, paid),
        Budget(place, estimate.on_accelerator(compiled, physics), room, 0, shards),
    ]


def check_fits(compiled: Compiled, worlds: int, physics: str, sharding: jax.sharding.NamedSharding | None) -> None:
    budget = budgets(compiled, physics, sharding)[-1]
    if budget.room is not None and not budget.fits(worlds):
        raise MemoryError(
            f"a batch of {worlds:,} needs about {in_units(budget.remaining(worlds))} more on {budget.place}, "
            f"at {in_units(budget.need.world)} a world, and there is {in_units(budget.room.size)} "
            f"{budget.room.reason}; the largest batch that fits is {budget.largest()}"
        )


def _default_device() -> Any:
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return jax.local_devices(backend=chosen)[0] if chosen is None or isinstance(chosen, str) else chosen


def _device_room(device: Any) -> Room | None:
    stats = device.memory_stats() or {}
    if "bytes_limit" not in stats:
        return None
    reason = "left of JAX's share of it (XLA_PYTHON_CLIENT_MEM_FRACTION)"
    return Room(stats["bytes_limit"] - stats.get("bytes_in_use", 0), reason)
