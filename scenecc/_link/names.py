"""What a name means: `world`, an entity, `entity/part`, or an element of the user's own model."""

import fnmatch
from collections.abc import Collection, Iterable

from scenecc._diagnostics import AlreadyReportedError, PlacedFaultError, nearest, suggest
from scenecc._ir.program import Entity
from scenecc._ir.values import Ref


def entity_of(name: str) -> str:
    return name.partition("/")[0].strip()


def is_pattern(name: str) -> bool:
    return any(char in name for char in "*?[")


class Names:
    def __init__(
        self,
        entities: Iterable[Entity],
        frames: Collection[str],
        broken: Collection[str] = (),
        *,
        has_model: bool = False,
    ) -> None:
        self.entities = {entity.name: entity for entity in entities}
        self.frames = frames
        self.broken = broken
        self.has_model = has_model

    def in_model(self, name: str) -> bool:
        """Whether the name can only be one of the user's own model."""
        entity = entity_of(name)
        return self.has_model and name != "world" and entity not in self.entities and entity not in self.broken

    def owner(self, name: str) -> str:
        """The entity that an element belongs to. The user's own model counts as the world."""
        return "world" if self.in_model(name) else entity_of(name)

    def skip_if_broken(self, ref: Ref) -> None:
        if entity_of(ref.name) in self.broken or ref.name in self.broken:
            raise AlreadyReportedError

    def entity(self, ref: Ref) -> Entity:
        """The entity that a name enters."""
        name = entity_of(ref.name)
        self.skip_if_broken(ref)
        if name not in self.entities:
            raise PlacedFaultError(ref.at, "unknown-entity", f"there is no entity `{name}`", self._remedy(ref.name))
        return self.entities[name]

    def is_absent(self, ref: Ref) -> bool:
        """Whether a name or a pattern means an entity with `count: 0`, or its instances."""
        absent = [entity.name for entity in self.entities.values() if not entity.roots]
        return ref.name in absent or any(
            fnmatch.fnmatchcase(name, entity_of(ref.name)) for name in absent if is_pattern(ref.name)
        )

    def present_entity(self, ref: Ref) -> Entity:
        """As `entity`, where something of it must exist."""
        entity = self.entity(ref)
        if not entity.roots:
            message = f"`{entity.name}` has `count: 0`, so it is absent, and this needs one of it"
            raise PlacedFaultError(ref.at, "absent-entity", message, "raise its `count`, or remove what needs it")
        return entity

    def _remedy(self, written: str) -> str:
        """Tries another separator, a part without its entity, and a misspelt entity, in that order."""
        slashed = written.replace(".", "/").replace("\\", "/")
        if slashed in self.frames:
            return f"did you mean `{slashed}`?"
        if owned := [frame for frame in self.frames if frame.partition("/")[2] == written]:
            return f"did you mean `{min(owned)}`?"
        name = entity_of(written)
        if close := nearest(name, [*self.entities, *self.broken, "world"]):
            return f"did you mean `{close}{written[len(name) :]}`?"
        return suggest("", [*self.entities, "world"])

    def part(self, ref: Ref, known: Collection[str], noun: str, code: str) -> str:
        """Checks `entity/part` against the full names of one kind of part."""
        if self.in_model(ref.name):
            if ref.name not in known:
                message = f"the model has no {noun} named `{ref.name}`"
                raise PlacedFaultError(ref.at, code, message, suggest(ref.name, known))
            return ref.name
        entity = self.present_entity(ref).name
        part = ref.name.partition("/")[2].strip()
        if f"{entity}/{part}" not in known:
            options = [name.partition("/")[2] for name in known if name.startswith(f"{entity}/")]
            remedy = suggest(part, options, f"{entity}/") if options else f"write `{entity}` alone"
            raise PlacedFaultError(ref.at, code, f"`{entity}` has no {noun} named `{part}`", remedy)
        return f"{entity}/{part}"

    def frame(self, ref: Ref) -> str:
        """The one body or site that a name means."""
        if ref.name == "world":
            return "world"
        if "/" in ref.name or self.in_model(ref.name):
            return self.part(ref, self.frames, "body or site", "unknown-frame")
        entity = self.present_entity(ref)
        if entity.counted:
            message = f"`{entity.name}` is counted, and one frame is wanted here"
            raise PlacedFaultError(ref.at, "ambiguous-frame", message, f"name an instance, such as `{entity.roots[0]}`")
        return entity.roots[0]
