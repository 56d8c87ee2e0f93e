"""The instances of a view that differ between worlds, because each world draws its own shapes.

A body with a library has an instance for every candidate, of which one world sees those of one. So the table holds only
as many rows for the body as one candidate needs, and each world fills them with its own.
"""

from collections import defaultdict

import numpy as np

from scenecc._rotations import Array, namespace
from scenecc._trace.geometry import Group
from scenecc._trace.spec import RenderScene
from scenecc._trace.values import ModelValues


def is_drawn(scene: RenderScene, group: Group) -> bool:
    return scene.geom_choice.get(group[0], (-1, 0))[0] in scene.library_addresses


class InstanceRows:
    """The groups that are not drawn come first, and have a row each."""

    def __init__(self, scene: RenderScene, groups: list[Group]) -> None:
        self.of_group = np.arange(len(groups))
        """(groups,): the row that holds each, in the worlds that have it."""
        self._fixed = sum(not is_drawn(scene, group) for group in groups)
        taken: defaultdict[tuple[int, int], int] = defaultdict(int)
        slots: defaultdict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        for number, group in enumerate(groups[self._fixed :], self._fixed):
            address, option = scene.geom_choice[group[0]]
            slots[address, taken[address, option]][option] = number
            taken[address, option] += 1
        self.count = self._fixed + len(slots)
        self._addresses = np.array([address for address, _ in slots], int)
        options = 1 + max((option for _, option in taken), default=0)
        self._groups = np.zeros((len(slots), options), int)
        for slot, by_option in enumerate(slots.values()):
            # Where a candidate has no use for the row it holds another's group, which the kernels pass over.
            self._groups[slot] = next(iter(by_option.values()))
            self._groups[slot, list(by_option)] = list(by_option.values())
            self.of_group[list(by_option.values())] = self._fixed + slot

    @property
    def vary(self) -> bool:
        return self.count < len(self.of_group)

    def groups(self, values: ModelValues) -> Array:
        """(rows,): the group that each row holds in one world."""
        userdata = values.userdata
        xp = namespace(userdata)
        options = xp.clip(userdata[self._addresses].astype(int), 0, self._groups.shape[1] - 1)
        return xp.concatenate([xp.arange(self._fixed), xp.asarray(self._groups)[np.arange(len(options)), options]])
