"""Layouts: where a reset puts things, with bounded work."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._diagnostics import suggest
from scenecc._ir.program import Handle, Placement
from scenecc._link import layout
from scenecc._link.index import Frame, SceneIndex, addresses, joints_of
from scenecc._link.layout import Obstacles
from scenecc._link.names import entity_of
from scenecc._rotations import Pose
from scenecc._runtime import streams
from scenecc._runtime.batching import chunked
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics

Layout = Mapping[str, Mapping[str, Any]]
Given = dict[str, dict[str, jax.Array]]


def checked_layout(index: SceneIndex, given: Layout | None, batch: tuple[int, ...] = ()) -> Given:
    """Gives `pos` the shape (*batch, instances, 2 or 3), and `yaw` (*batch, instances)."""
    result: Given = {}
    for name, values in (given or {}).items():
        if name not in index.placements:
            raise ValueError(
                f"layout: `{name}` is no whole entity that is placed or free; {suggest(name, index.placements)}"
            )
        if not isinstance(values, Mapping) or values.keys() - {"pos", "yaw"}:
            raise ValueError(
                f"layout: `{name}` takes a mapping with `pos`, `yaw` (radians) or both, not {values!r:.80}"
            )
        count, counted = len(index.placements[name].handles), index.names.entities[name].counted
        instances, result[name] = (count,) if counted else (), {}
        for field, value in values.items():
            value = jnp.asarray(value, jnp.result_type(float))
            tails = [(2,), (3,)] if field == "pos" else [()]
            shapes = [instances + tail for tail in tails]
            tail = value.shape[-1:] if field == "pos" else ()
            if value.shape in [batch + shape for shape in shapes]:
                value = value.reshape(*batch, count, *tail)
            elif value.shape not in [*shapes, *([()] if field == "yaw" else [])]:
                wanted = " or ".join(map(str, shapes)) + (f", with or without {batch} in front" if batch else "")
                raise ValueError(f"layout: `{field}` of `{name}` has shape {value.shape}, where {wanted} belongs")
            result[name][field] = jnp.broadcast_to(value, (*batch, count, *tail))
    return result


class Placer:
    def __init__(self, index: SceneIndex) -> None:
        self.index = index

    def place(self, data: Data, key: jax.Array, given: Given) -> tuple[Data, jax.Array]:
        """Returns the data, and whether every restart failed."""
        order = self._order(given)
        if not order:
            return data, jnp.array(False)
        if not any(self._needs_room(placement, given) for placement in order):
            return self._attempt(order, data, key, given, 0)[0], jnp.array(False)

        def restarting(data: Data, key: jax.Array, given: Given) -> tuple[Data, jax.Array]:
            def again(state: tuple[Data, jax.Array, int]) -> tuple[Data, jax.Array, int]:
                return *self._attempt(order, data, key, given, state[2]), state[2] + 1

            start = data, jnp.array(False), 0
            placed, found, _ = jax.lax.while_loop(lambda state: ~state[1] & (state[2] < layout.RESTARTS), again, start)
            return placed, ~found

        # One world at a time: in lockstep, every world would wait for the unluckiest.
        return chunked(restarting, 1)(data, key, given)

    def _order(self, given: Given) -> list[Placement]:
        """What differs from the keyframe. Given entities go first, with what they stand on, for the rest to avoid."""
        placements, first = self.index.program.placements, set()
        changing = {entity_of(varied.joint) for varied in self.index.program.joints}
        for placement in placements:
            carriers = self._carriers(placement)
            if placement.entity in given and "pos" in given[placement.entity]:
                first |= {placement.entity, *carriers}
            if (
                placement.region
                or placement.mount.random
                or placement.entity in given
                or changing.intersection(carriers)
            ):
                changing.add(placement.entity)
        active = [p for p in placements if p.entity in changing]
        return sorted(active, key=lambda placement: placement.entity not in first)

    def _carriers(self, placement: Placement) -> list[str]:
        names, name = [], entity_of(placement.mount.parent.name)
        while name != "world":
            names.append(name)
            above = self.index.placements.get(name)
            name = entity_of(above.mount.parent.name) if above else self.index.names.entities[name].parent
        return names

    def _needs_room(self, placement: Placement, given: Given) -> bool:
        if placement.region is None or "pos" in given.get(placement.entity, {}):
            return False
        crowd = [self.index.placements[name] for name in placement.avoids] + [placement] * (len(placement.handles) > 1)
        return any(other.clearance + placement.clearance > 0 for other in crowd)

    def _attempt(
        self, order: list[Placement], data: Data, key: jax.Array, given: Given, attempt: Any
    ) -> tuple[Data, jax.Array]:
        found, centres = jnp.array(True), dict[str, jax.Array]()
        for placement in order:
            parent = Kinematics(self.index.model, data).pose(self.index.frame(placement.mount.parent))
            own, count, region = given.get(placement.entity, {}), len(placement.handles), placement.region
            local, yaw = self._written(placement, key, own)
            if "pos" in own:
                height = jnp.full((count, 1), layout.resting_height(placement))
                local = Pose(jnp.concatenate([own["pos"], height], axis=1)[:, :3], local.quat)
            elif region:
                stream = streams.fold(streams.stream(key, *region.at), attempt)
                if self._needs_room(placement, given):
                    points, found = self._scatter(placement, parent, stream, centres, found)
                else:
                    points = layout.centres(placement, region, streams.uniform(stream, (count, 3)))
                local = Pose(points, local.quat)
            posed = parent @ local
            centres[placement.entity], data = posed.pos, self._write(data, placement, posed, yaw)
        return data, found

    def _written(self, placement: Placement, key: jax.Array, own: Mapping[str, jax.Array]) -> tuple[Pose, jax.Array]:
        """Each instance's pose in its parent but for the region's position, and the yaw in it."""

        def one(instance: jax.Array, yaw: jax.Array | None) -> tuple[Pose, jax.Array]:
            sample = streams.sampler(key, instance)
            pose = placement.mount.pose(sample)
            if placement.region is None:  # a given yaw replaces the written one
                return (
                    (pose, rot.heading(pose.quat))
                    if yaw is None
                    else (layout.turned(pose.pos, yaw - rot.heading(pose.quat), pose.quat), yaw)
                )
            yaw = jnp.radians(sample(placement.region.yaw_deg))[0] if yaw is None else yaw
            return layout.turned(pose.pos, yaw, pose.quat), yaw

        return jax.vmap(one)(jnp.arange(len(placement.handles)), own.get("yaw"))

    def _obstacles(self, centres: Mapping[str, jax.Array]) -> Obstacles:
        each = [self.index.placements[name] for name, points in centres.items() for _ in range(len(points))]
        clearances, flat = jnp.array([p.clearance for p in each]), jnp.array([float(layout.is_flat(p)) for p in each])
        return Obstacles(jnp.concatenate([jnp.zeros((0, 3)), *centres.values()]), clearances, flat, jnp.ones(len(each)))

    def _draw(
        self, placement: Placement, parent: Pose, key: jax.Array, others: Obstacles
    ) -> tuple[jax.Array, jax.Array]:
        assert placement.region is not None
        points = layout.centres(placement, placement.region, streams.uniform(key, (layout.DRAWS, 3)))
        free = layout.has_room(placement, parent, points, others)
        return points[free.argmax()], free.any()

    def _scatter(
        self, placement: Placement, parent: Pose, key: jax.Array, centres: Mapping[str, jax.Array], found: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Places the instances in turn, and stops at the first that finds no room."""
        count = len(placement.handles)
        earlier = {name: points for name, points in centres.items() if name in placement.avoids}

        def next_instance(state: tuple[int, jax.Array, jax.Array]) -> tuple[int, jax.Array, jax.Array]:
            index, points, _ = state
            others = self._obstacles(earlier | {placement.entity: parent.apply(points)})
            others = others._replace(
                present=others.present.at[-count:].set((jnp.arange(count) < index).astype(points.dtype))
            )
            point, fits = self._draw(placement, parent, streams.fold(key, index), others)
            return index + 1, points.at[index].set(point), fits

        start = 0, jnp.zeros((count, 3)), found
        return jax.lax.while_loop(lambda state: state[2] & (state[0] < count), next_instance, start)[1:]

    def origins(self, data: Data, entity: str) -> Pose:
        """Where each instance of a placed entity is now."""
        handles = [instance[0] for instance in self.index.placements[entity].handles]
        bodies = Kinematics(self.index.model, data).poses(
            [Frame(self.index.body_ids[handle.body]) for handle in handles]
        )
        return bodies @ _offset(handles[0]).inverse()

    def respawn(
        self, data: Data, key: jax.Array, entity: str, starts: Mapping[str, jax.Array]
    ) -> tuple[Data, jax.Array]:
        """Draws one entity anew, clear of the others; those with a motion count where they started."""
        placement = self.index.placements[entity]
        parent = Kinematics(self.index.model, data).pose(self.index.frame(placement.mount.parent))
        others = self._obstacles({name: starts.get(name, self.origins(data, name).pos) for name in placement.avoids})

        def again(state: tuple[jax.Array, jax.Array, int]) -> tuple[jax.Array, jax.Array, int]:
            return *self._draw(placement, parent, streams.fold(key, state[2]), others), state[2] + 1

        rounds, start = layout.RESPAWN_DRAWS // layout.DRAWS, (jnp.zeros(3), jnp.array(False), 0)
        point, found, _ = jax.lax.while_loop(lambda state: ~state[1] & (state[2] < rounds), again, start)
        local, yaw = self._written(placement, key, {})
        moved = self._write(data, placement, parent @ Pose(point[None], local.quat), yaw)
        return jax.tree.map(lambda new, old: jnp.where(found, new, old), moved, data), ~found

    def _write(self, data: Data, placement: Placement, posed: Pose, yaw: jax.Array) -> Data:
        model = self.index.model
        for handles in zip(*placement.handles, strict=True):
            bodies, pose = (
                np.array([self.index.body_ids[handle.body] for handle in handles]),
                posed @ _offset(handles[0]),
            )
            if handles[0].kind == "mocap":
                ids = model.body_mocapid[bodies]
                data = data.replace(
                    mocap_pos=data.mocap_pos.at[ids].set(pose.pos), mocap_quat=data.mocap_quat.at[ids].set(pose.quat)
                )
            elif handles[0].kind == "free":
                joints = model.body_jntadr[bodies]
                where, linear = (
                    model.jnt_qposadr[joints, None] + np.arange(7),
                    model.jnt_dofadr[joints, None] + np.arange(3),
                )
                turn = rot.multiply(pose.quat, rot.conjugate(data.qpos[where[:, 3:]]))
                qvel = data.qvel.at[linear].set(rot.rotate(turn, data.qvel[linear]))
                data = data.replace(qpos=data.qpos.at[where].set(jnp.concatenate(pose, axis=1)), qvel=qvel)
            else:
                data = self._write_planar(data, int(bodies[0]), pose.pick(0), yaw[0])
        return data

    def _write_planar(self, data: Data, body: int, pose: Pose, yaw: jax.Array) -> Data:
        model = self.index.model
        rest = Frame(model.body_parentid[body], Pose(model.body_pos[body], model.body_quat[body]))
        moved = Kinematics(model, data).pose(rest).inverse() @ pose
        angle = rot.heading(moved.quat)
        angle += 2 * jnp.pi * jnp.round((yaw - angle) / (2 * jnp.pi))  # as many turns as were asked for
        where = addresses(model, joints_of(model, body))
        return data.replace(qpos=data.qpos.at[where].set(model.qpos0[where] + jnp.append(moved.pos[:2], angle)))


def _offset(handle: Handle) -> Pose:
    return Pose(np.array(handle.pos), np.array(handle.quat))
