"""The fields of a model in one episode, from the offsets that `userdata` holds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._ir.program import Randomization
from scenecc._link.randomization import QUANTITIES, sampled_range

_TAIL = 7  # standard deviations, which a float32 sample never reaches
_TRACE = 1e-12


def randomized_fields(
    model: mujoco.MjModel, randomizations: Sequence[Randomization], userdata: jax.Array, fields: Mapping[str, jax.Array]
) -> dict[str, jax.Array]:
    """`fields`, and those of the model that the randomizations change."""
    fields = dict(fields)
    for (name, operation), terms in _terms(model, randomizations).items():
        own = getattr(model, name)
        field = jnp.asarray(fields.get(name, own)).reshape(own.shape)
        is_sum = operation in ("add", "subtract")
        # The amounts are gathered, since on a CPU a batched scatter is a loop. The first leaves an element as it is.
        amounts = [jnp.array([0.0 if is_sum else 1.0])]
        rows = np.zeros(own.size, int)
        for count in sorted(set(map(len, terms.values()))):
            elements = [element for element in terms if len(terms[element]) == count]
            rows[elements] = sum(map(len, amounts)) + np.arange(len(elements))
            addresses, nominal = np.array([terms[element] for element in elements]).transpose(2, 0, 1)
            offsets = userdata[addresses.astype(int)]
            amounts.append(offsets.sum(axis=1) if is_sum else _ratios(offsets, nominal).prod(axis=1))
        fields[name] = getattr(jnp, operation)(field, jnp.concatenate(amounts)[rows.reshape(own.shape)])
    return fields


def _ratios(offsets: jax.Array, nominal: np.ndarray) -> jax.Array:
    """Far below its nominal value, a positive quantity is lost in the offset's rounding."""
    return jnp.maximum(1 + offsets / nominal, jnp.finfo(jnp.float32).eps)


def _terms(
    model: mujoco.MjModel, randomizations: Sequence[Randomization]
) -> dict[tuple[str, str], dict[int, list[tuple[int, float]]]]:
    """For each field and operation, and each element that it changes: the offsets' addresses and nominal values."""
    terms: dict[tuple[str, str], dict[int, list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))
    for randomization in randomizations:
        quantity = QUANTITIES[randomization.kind]
        addresses = randomization.address + np.arange(quantity.width)
        for edit in quantity.edits(model, randomization):
            field = getattr(model, edit.field)
            elements = np.arange(field.size).reshape(field.shape)[edit.where]
            for element, address, nominal in np.broadcast(elements, addresses, edit.nominal):
                terms[edit.field, edit.operation][int(element)].append((address, nominal))
    return terms


def unsimplify(spec: mujoco.MjSpec, randomizations: Sequence[Randomization]) -> None:
    """A simple body's inertia matrix is diagonal, which it no longer is once its center of mass moves."""
    moved = {name for each in randomizations if each.kind == "com" for name in each.targets}
    for body in spec.bodies:
        if body.name in moved:
            body.simple = body.parent.simple = False


def undo_shortcuts(model: mujoco.MjModel, randomizations: Sequence[Randomization]) -> None:
    """Those that rest on a nominal value."""
    for randomization in randomizations:
        if randomization.kind == "com":
            low, high = sampled_range(randomization, _TAIL)
            for name in randomization.targets:
                _free_center_of_mass(model, model.body(name).id, reach=float(np.linalg.norm(high - low)))
        elif randomization.kind in ("frictionloss", "damping"):  # MJX leaves out for good what starts at 0
            for edit in QUANTITIES[randomization.kind].edits(model, randomization):
                field = getattr(model, edit.field)
                field[edit.where] = np.maximum(field[edit.where], _TRACE)


def _free_center_of_mass(model: mujoco.MjModel, body: int, reach: float) -> None:
    model.body_sameframe[body] = 0
    model.geom_sameframe[model.geom_bodyid == body] = 0
    model.site_sameframe[model.site_bodyid == body] = 0
    # A body's bounding boxes are in its inertial frame, and move with it.
    model.bvh_aabb[model.body_bvhadr[body] :][: model.body_bvhnum[body], 3:] += reach
