from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import model_validator

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import program
from scenecc._ir.values import Value
from scenecc._ir.world import AngleUnit, Body, EntitySpec, Geom, Import, ObjectFile, ShapeOption
from scenecc._lang.contacts import Contacts
from scenecc._lang.cost import Cost
from scenecc._lang.counts import InstanceCount, most, random_count
from scenecc._lang.fields import FilePath, Flag, Positive, number, words
from scenecc._lang.model import key
from scenecc._lang.motion import Motion, Tether
from scenecc._lang.parsing import MistakeError
from scenecc._lang.place import Placeable
from scenecc._lang.randomness import Color, Friction, RandomNumber, random_number
from scenecc._lang.shapes import Shape, bin_frames, shape_options
from scenecc._lang.textures import Textured
from scenecc._link.motions import MOTIONS


class Object(Textured, Placeable):
    """A rigid body, or a model from a file: free, fixed to its parent, or carried along by a `motion`."""

    kind: Literal["object"]
    shape: Shape | None = key(
        "Its geometry: one shape, a list of posed ones that make one body, or `{choice: [...]}` of those.", None
    )
    file: FilePath | None = key("In place of `shape`: an MJCF or URDF file, [joints and all](objects.md#files).", None)
    joints: dict[str, RandomNumber] = key("With `file`: initial positions of joints, in radians or meters.", {})
    angle: Annotated[AngleUnit, words(AngleUnit)] | None = key(
        "With an MJCF `file`: the unit of its angles, `radian` or `degree`. Unset, as the file says.", None
    )
    packages: dict[str, FilePath] = key("With a URDF `file`: folders for `package://` names, as for a robot.", {})
    mass: Annotated[Value, random_number(number(1e-7))] | None = key(
        "In kilograms, shared among its shapes by volume. Unset, from `density`.", None
    )
    density: Positive = key("In kilograms per cubic meter.", 1000)
    friction: Friction | None = key(
        "Sliding friction. When set, it holds in all of the object's contacts, whatever it touches; of two that are "
        "set, the larger holds. Unset, a contact has the larger of 1 and the other side's friction, unless a robot's "
        "file gives its geom a `priority`.",
        None,
    )
    rolling_friction: Flag = key("Whether its contacts also resist spinning and rolling.", False)
    contacts: Contacts | None = key("With `shape`: each key wins over that of `physics.contacts`.", None)
    fixed: Flag = key("Whether it is rigidly attached to its parent.", False)
    collides: Flag = key("Whether it has contacts.", True)
    visible: Flag = key("Whether sensors see it.", True)
    color: Color | None = key("RGB or RGBA, from 0 to 1. It replaces a mesh's own materials. Unset, gray.", None)
    count: InstanceCount | None = key(
        "Makes this many instances, named `NAME/0`, `NAME/1` and so on; 0 makes none.", None
    )
    motion: Motion | None = key("Moves it without physics: it pushes, and cannot be pushed.", None)
    tether: Tether | None = key("With `motion`: it stays free, and is drawn along, so that it can be shoved.", None)
    cost: Cost | None = key("What it costs to enter or touch it.", None)

    @model_validator(mode="before")
    @classmethod
    def _require_shape_or_file(cls, data: Any) -> Any:
        """A misspelled key is reported as that, and not also as a missing one."""
        if isinstance(data, dict) and data.get("shape") is None and data.get("file") is None:
            unknown = data.keys() - cls.model_fields.keys()
            if not any(cls._guess_key(name, ["shape", "file"])[0] for name in unknown):
                raise MistakeError("missing-key", "an object needs `shape` or `file`", "add one of them")
        return data

    def lower(self, name: str, at: KeyPath) -> EntitySpec:
        self.at_most_one(at, "mass", "density")
        if self.motion and not self.tether and self.written("fixed") and not self.fixed:
            message = "an object with `motion` follows its path, so it cannot be free"
            raise PlacedFaultError((*at, "fixed"), "conflicting-keys", message, "remove `fixed` or `motion`")
        self.at_most_one(at, "shape", "file")
        free = bool(self.tether) or not (self.fixed or self.motion)
        content = self._body(at, free=free) if self.file is None else self._object_file(self.file, at, free=free)
        return EntitySpec(
            name,
            at,
            content,
            self.mount(at),
            texture=self.lower_texture(at, usual_width=None, visible=self.visible),
            count=most(self.count),
            random_count=random_count(self.count, at),
            region=self.region(at, most(self.count)),
            motion=self._motion(at),
            cost=self._cost(at, content),
        )

    def _motion(self, at: KeyPath) -> program.Motion | None:
        motion = self.motion.lower((*at, "motion")) if self.motion else None
        if self.tether is None:
            return motion
        if motion is None or not MOTIONS[motion.kind].follows_path:
            remedy = "give the object a `motion` of kind `orbit` or `patrol`"
            raise PlacedFaultError((*at, "tether"), "missing-key", "a tether needs a path to follow", remedy)
        refused = {
            "`fixed: true`": self.fixed,
            "a `file`": self.file,
            "a random `count`": random_count(self.count, at),
        }
        for what, is_given in refused.items():
            if is_given:
                message = f"an object with {what} cannot have a `tether`"
                raise PlacedFaultError((*at, "tether"), "conflicting-keys", message, "remove one of them")
        return replace(motion, tether=self.tether.lower())

    def _object_file(self, file: str, at: KeyPath, *, free: bool) -> ObjectFile:
        self._refuse(at, ["density"], "an object's `file` has its own masses", "remove it, or set `mass`")
        self._refuse(at, ["contacts"], "an object's `file` has its own", "remove it, or set `friction`")
        if not self.collides:
            self._refuse(at, ["friction", "rolling_friction"], "it has no contacts", "remove it or `collides: false`")
        joints = {name: replace(value, at=(*at, "joints", name)) for name, value in sorted(self.joints.items())}
        source = Import(file, None, joints, self.packages, free_base=False, servo_gains=None, self_collision=True)
        return ObjectFile(
            replace(source, angle=self.angle),
            free=free,
            mass=self.maybe_value(at, "mass"),
            friction=self.maybe_value(at, "friction"),
            color=self.tint(at),
            visible=self.visible,
            collides=self.collides,
            rolling_friction=self.rolling_friction,
        )

    def _refuse(self, at: KeyPath, names: list[str], reason: str, remedy: str) -> None:
        for name in self.written(*names):
            raise PlacedFaultError((*at, name), "unused-key", f"`{name}` has no effect, since {reason}", remedy)

    def _body(self, at: KeyPath, *, free: bool) -> Body:
        self._refuse(at, ["joints", "packages", "angle"], "the object has no `file`", "remove it")
        if self.contacts:
            self._check_contacts(self.contacts, at)
        options = self._options(at)
        drawn = options if len(options) > 1 or options[0].dimensions else ()
        mass = self.maybe_value(at, "mass")
        return Body(options[0].geoms, bin_frames(options), free=free, mass=mass, density=self.density, options=drawn)

    def _check_contacts(self, contacts: Contacts, at: KeyPath) -> None:
        if not self.collides:
            self._refuse(at, ["contacts"], "it has no contacts", "remove it or `collides: false`")
        for own, inner in (("friction", "friction"), ("rolling_friction", "condim")):
            if self.written(own) and contacts.written(inner):
                message = f"`{own}` and the `{inner}` of `contacts` cannot both be given"
                raise PlacedFaultError((*at, own), "conflicting-keys", message, "keep one of them")

    def _options(self, at: KeyPath) -> tuple[ShapeOption, ...]:
        assert self.shape is not None
        options = shape_options(self.shape, (*at, "shape"))
        if self.color and all(geom.color for option in options for geom in option.geoms):
            message = "`color` has no effect, since every shape has its own"
            raise PlacedFaultError((*at, "color"), "unused-key", message, "remove it")
        return tuple(replace(option, geoms=self._geoms(at, option.geoms)) for option in options)

    def _geoms(self, at: KeyPath, geoms: tuple[Geom, ...]) -> tuple[Geom, ...]:
        return tuple(
            replace(
                geom,
                color=geom.color or self.tint(at),
                visible=self.visible,
                collides=self.collides,
                friction=self.maybe_value(at, "friction"),
                condim=6 if self.rolling_friction else 3,
                contacts=self.contacts.lower((*at, "contacts")) if self.contacts else None,
            )
            for geom in geoms
        )

    def _cost(self, at: KeyPath, content: Body | ObjectFile) -> program.Cost | None:
        """It must suit every shape that can be drawn."""
        if self.cost is None:
            return None
        at = (*at, "cost")
        if isinstance(content, ObjectFile):
            return self.cost.lower(at, shape=None, size=(0.0, 0.0, 0.0), collides=self.collides)
        costs = []
        for geom, *others in [option.geoms for option in content.options] or [content.geoms]:
            is_zone = not others and not any(geom.pos) and not any(geom.quat[1:])
            shape = geom.shape if is_zone else None
            costs.append(self.cost.lower(at, shape=shape, size=geom.size, collides=self.collides))
        return replace(costs[0], follows_shape=bool(content.options) and self.cost.is_in_shape)
