"""Domain randomization: reserves room in `userdata` for each random value, and lists it for the runtime."""

import dataclasses
from collections.abc import Sequence

import mujoco

from scenecc._ir import userdata
from scenecc._ir.library import Candidate, Library, Slot
from scenecc._ir.program import Program, Randomization, RandomLight
from scenecc._ir.values import Mount, Value
from scenecc._ir.world import Body, EntitySpec
from scenecc._link.inertial_constants import constants_size
from scenecc._link.randomization import QUANTITIES


class RandomizationPlan:
    def __init__(self, spec: mujoco.MjSpec) -> None:
        self._spec = spec
        self.quantities: list[Randomization] = []
        self.lights: list[RandomLight] = []
        self.libraries: list[Library] = []

    def reserve(self, width: int) -> int:
        """Returns the address of new room in `userdata`."""
        address = int(self._spec.nuserdata)
        self._spec.nuserdata += width
        return address

    def add(
        self, kind: str, targets: Sequence[str], value: Value | None, instance: int, options: Sequence[int] = ()
    ) -> None:
        """Does nothing for a value that is unset or fixed."""
        if value is None or not value.random or not targets:
            return
        address = self.reserve(QUANTITIES[kind].width)
        self.quantities.append(Randomization(kind, tuple(targets), value, address, instance, tuple(options)))

    def add_property(self, randomization: Randomization) -> None:
        address = self.reserve(QUANTITIES[randomization.kind].width)
        self.quantities.append(dataclasses.replace(randomization, address=address))

    def with_constants(self, program: Program, model: mujoco.MjModel) -> Program:
        """Makes room for the constants that follow from robots' random inertia, if there is any."""
        size = constants_size(model, self.quantities)
        return dataclasses.replace(program, constants_address=self.reserve(size)) if size else program

    def add_library(self, entity: EntitySpec, candidates: Sequence[Candidate] = (), slots: Sequence[Slot] = ()) -> None:
        """Does nothing for an entity whose shape and count are fixed."""
        if not (candidates or entity.random_count):
            return
        library = Library(
            entity=entity.name,
            at=(*entity.at, "shape"),
            address=self.reserve((entity.count or 1) * userdata.INSTANCE_SIZE),
            count=entity.random_count,
            candidates=tuple(candidates),
            slots=tuple(slots),
            keeps_mass=isinstance(entity.content, Body) and entity.content.mass is not None,
        )
        self.libraries.append(library)

    def add_light(self, name: str, mount: Mount, color: Value) -> None:
        if mount.random or color.random:
            self.lights.append(RandomLight(name, mount, color, self.reserve(userdata.LIGHT_SIZE)))
