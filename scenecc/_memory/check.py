"""Sets what a batch needs against what the host and each device have left."""

import bisect
from dataclasses import dataclass
from typing import Any

import jax
import psutil

from scenecc._devices import default_device, warp_is_installed, warp_sees_cuda
from scenecc._link.compiled import Compiled
from scenecc._memory import estimate
from scenecc._memory.available import Available, host_available
from scenecc._memory.estimate import Footprint, format_bytes
from scenecc._memory.tracer import traced_sensors

_NEGLIGIBLE = 32 * 2**20  # a batch this small is not what would exhaust the memory, so it is never refused
_MARGIN = 0.95  # free memory wanders, and the size that is offered must still fit a moment later
LEAVE_MORE = "lower XLA_PYTHON_CLIENT_MEM_FRACTION before JAX starts"


@dataclass(frozen=True)
class Budget:
    """The memory of the host, or of one device."""

    location: str
    footprint: Footprint
    available: Available | None
    """None where no limit is checked."""
    in_use: int = 0
    """How much of the footprint's fixed part is in use already."""
    shards: int = 1
    local_shards: int = 1
    """How many of the batch's shards are in this location."""

    def fits(self, worlds: int) -> bool:
        if self.available is None:
            return True
        if self.footprint.per_world and self.footprint.batch(self._local_worlds(worlds)) <= _NEGLIGIBLE:
            return True
        return self.still_needed(worlds) <= self.available.size

    def still_needed(self, worlds: int) -> int:
        return self.footprint.peak(self._local_worlds(worlds)) - self.in_use

    def largest_batch(self) -> int:
        """Each shard's part is rounded down to two digits."""
        per_shard = bisect.bisect_left(range(1, 2**48), True, key=lambda worlds: not self.fits(worlds * self.shards))
        if per_shard > 1:
            per_shard = int(_MARGIN * per_shard)
        unit = 10 ** max(len(str(per_shard)) - 2, 0)
        return per_shard // unit * unit * self.shards

    def _local_worlds(self, worlds: int) -> int:
        per_shard = (worlds + self.shards - 1) // self.shards
        return per_shard * self.local_shards


def budgets(
    compiled: Compiled, physics: str, sharding: jax.sharding.NamedSharding | None = None, tracer: str = "auto"
) -> list[Budget]:
    """The location that holds the worlds comes last."""
    if sharding is None:
        devices = [default_device()]
        shards = 1
    else:
        devices = list(sharding.addressable_devices)
        shards = sharding.mesh.size // sharding.shard_shape((sharding.mesh.size,))[0]
    host = estimate.host_overhead(compiled, physics)
    in_use = min(psutil.Process().memory_info().rss, host.fixed)
    if devices[0].platform == "cpu":
        footprint = estimate.on_cpu(compiled, physics)
        return [
            Budget("the host", footprint, host_available(), in_use=in_use, shards=shards, local_shards=len(devices))
        ]
    available = min(filter(None, map(_device_available, devices)), default=None)
    location = f"{'the' if len(devices) == 1 else 'each'} {devices[0].device_kind}"
    warp_tracer = tracer != "numba" and bool(traced_sensors(compiled.index)) and _warp_can_trace()
    found = [Budget("the host", host, available=None, in_use=in_use)]
    if warp_tracer:
        free = Available(min(map(_free_for_warp, devices)), "free there")
        found.append(Budget(f"{location}, outside JAX's share", estimate.outside_jax(compiled), free))
    footprint = estimate.on_accelerator(compiled, physics, warp_tracer=warp_tracer)
    return [*found, Budget(location, footprint, available, shards=shards)]


def check_fits(
    compiled: Compiled, worlds: int, physics: str, sharding: jax.sharding.NamedSharding | None, tracer: str
) -> None:
    *others, budget = budgets(compiled, physics, sharding, tracer)
    for other in others:
        if other.available is not None and not other.fits(worlds):
            raise MemoryError(
                f"the Warp tracer needs about {format_bytes(other.still_needed(worlds))} on {other.location}, "
                f"and there is {format_bytes(other.available.size)} {other.available.reason}; {LEAVE_MORE}"
            )
    if budget.available is not None and not budget.fits(worlds):
        raise MemoryError(
            f"a batch of {worlds:,} needs about {format_bytes(budget.still_needed(worlds))} more on {budget.location}, "
            f"at {format_bytes(budget.footprint.per_world)} a world, and there is "
            f"{format_bytes(budget.available.size)} {budget.available.reason}; "
            f"the largest batch that fits is {budget.largest_batch()}"
        )


def _device_available(device: Any) -> Available | None:
    stats = device.memory_stats() or {}
    if "bytes_limit" not in stats:
        return None
    reason = "left of JAX's share of it (XLA_PYTHON_CLIENT_MEM_FRACTION)"
    return Available(stats["bytes_limit"] - stats.get("bytes_in_use", 0), reason)


def _warp_can_trace() -> bool:
    return warp_is_installed() and warp_sees_cuda()


def _free_for_warp(device: Any) -> int:
    import warp

    return warp.get_cuda_device(device.local_hardware_id).free_memory
