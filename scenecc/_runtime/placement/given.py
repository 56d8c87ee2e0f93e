"""The `layout` that a caller gives to `reset`."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp

from scenecc._diagnostics import suggest
from scenecc._link.index import SceneIndex

Layout = Mapping[str, Mapping[str, Any]]
GivenLayout = dict[str, dict[str, jax.Array]]
"""For some entities, `pos` shaped (instances, 2 or 3), `yaw` shaped (instances,), or both."""

_INSTANCE_SHAPES: dict[str, list[tuple[int, ...]]] = {"pos": [(2,), (3,)], "yaw": [()]}


def checked_layout(index: SceneIndex, layout: Layout | None, batch: tuple[int, ...] = ()) -> GivenLayout:
    """Puts the batch's axes in front of each array."""
    given: GivenLayout = {}
    for name, fields in (layout or {}).items():
        if name not in index.placements:
            raise ValueError(
                f"layout: `{name}` is no whole entity that is placed or free; {suggest(name, index.placements)}"
            )
        if not isinstance(fields, Mapping) or fields.keys() - _INSTANCE_SHAPES.keys():
            raise ValueError(
                f"layout: `{name}` takes a mapping with `pos`, `yaw` (radians) or both, not {fields!r:.80}"
            )
        given[name] = {field: _broadcast(index, name, field, value, batch) for field, value in fields.items()}
    return given


def _broadcast(index: SceneIndex, entity: str, field: str, value: Any, batch: tuple[int, ...]) -> jax.Array:
    array = jnp.asarray(value, jnp.result_type(float))
    count = len(index.placements[entity].handles)
    instances = (count,) if index.names.entities[entity].counted else ()
    shapes = [instances + shape for shape in _INSTANCE_SHAPES[field]]
    tail = array.shape[-1:] if field == "pos" else ()
    one_yaw_for_all = field == "yaw" and not array.shape
    if array.shape in [batch + shape for shape in shapes]:
        array = array.reshape(*batch, count, *tail)
    elif array.shape not in shapes and not one_yaw_for_all:
        wanted = " or ".join(map(str, shapes))
        if batch:
            wanted += f", with or without {batch} in front"
        raise ValueError(f"layout: `{field}` of `{entity}` has shape {array.shape}, where {wanted} belongs")
    return jnp.broadcast_to(array, (*batch, count, *tail))
