"""What the language hands to the build stage: bodies, geoms, imports and lights."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from scenecc._diagnostics import KeyPath
from scenecc._ir.contacts import Contacts
from scenecc._ir.program import ActionGroup, Cost, Motion, Observation, PhysicsEngine, Region, Segments, Sensor, Task
from scenecc._ir.properties import PropertyGroup
from scenecc._ir.python_task import PythonTask
from scenecc._ir.terms import Condition, Push, Reward
from scenecc._ir.terrain import TerrainSource
from scenecc._ir.values import Mount, Quat, Ref, Value, Vec3

Primitive = Literal["plane", "box", "sphere", "cylinder", "capsule", "ellipsoid"]
AngleUnit = Literal["radian", "degree"]


@dataclass(frozen=True)
class MeshFile:
    """`file` is a path or a glob, as written."""

    file: str
    up_axis: Literal["y", "z"] | None
    scale: Vec3
    at: KeyPath
    decompose: bool = False
    usual_size: tuple[float, float] = (0.0, float("inf"))
    """A longest side outside this range, in meters, suggests other units."""
    files: tuple[Ref, ...] = ()
    """If it is a choice, every path or glob of it."""
    scales: tuple[Vec3, ...] = ()
    """If `scale` is random, each step of it."""


@dataclass(frozen=True)
class Geom:
    name: str
    shape: Primitive | MeshFile
    size: Vec3 = (0.0, 0.0, 0.0)
    """In MuJoCo's terms: radii and half-lengths."""
    pos: Vec3 = (0.0, 0.0, 0.0)
    quat: Quat = (1.0, 0.0, 0.0, 0.0)
    color: Value | None = None
    """RGBA. Without it a mesh shows its own materials, and a plane is chequered."""
    visible: bool = True
    collides: bool = True
    friction: Value | None = None
    condim: int = 3
    contacts: Contacts | None = None

    @property
    def shown(self) -> bool:
        return self.visible and (self.color is None or bool(self.color.nominal[3] > 0))


@dataclass(frozen=True)
class ShapeOption:
    """A shape that an instance can draw. Its meshes may stand for several files and scales."""

    geoms: tuple[Geom, ...]
    probability: float = 1.0
    dimensions: tuple[Value, ...] = ()
    """Of a lone primitive, if any is random: its `size`, or its `radius` and then any `height`."""


@dataclass(frozen=True)
class Body:
    """One rigid body, or `count` of them."""

    geoms: tuple[Geom, ...]
    sites: Mapping[str, Vec3] = field(default_factory=dict)
    free: bool = False
    mass: Value | None = None
    density: float = 1000.0
    one_of: KeyPath | None = None
    """When set, each episode shows one of `geoms`, sampled from the stream of this name."""
    resolution: float | None = None
    """When set, each mesh collides as boxes that are fitted to voxels of this size."""
    options: tuple[ShapeOption, ...] = ()
    """When set, each instance draws one for each episode, and `geoms` are those of the first."""


@dataclass(frozen=True)
class Import:
    """A robot's file, and how it starts."""

    file: str
    keyframe: str | None
    joints: Mapping[str, Value]
    packages: Mapping[str, str]
    free_base: bool
    servo_gains: tuple[float | None, float | None] | None
    self_collision: bool
    properties: tuple[PropertyGroup, ...] = ()
    gravity_compensation: bool = False
    angle: AngleUnit | None = None
    keeps_floor: bool = True


@dataclass(frozen=True)
class ObjectFile:
    """An object from an MJCF or URDF file, or `count` of them. What is unset stays as the file has it."""

    source: Import
    free: bool
    mass: Value | None = None
    friction: Value | None = None
    color: Value | None = None
    visible: bool = True
    collides: bool = True
    rolling_friction: bool = False


@dataclass(frozen=True)
class Light:
    """Shines along its own -z."""

    color: Value
    directional: bool
    cone_deg: float


@dataclass(frozen=True)
class TextureFile:
    """`file` is a path or a glob, as written."""

    file: str
    at: KeyPath


@dataclass(frozen=True)
class TexturePattern:
    kind: str
    colors: tuple[Vec3, Vec3]
    seed: int = 0


@dataclass(frozen=True)
class Texture:
    """Each instance draws one of the options for each episode. It covers the geoms that have a `color`."""

    options: tuple[TextureFile | TexturePattern, ...]
    at: KeyPath
    width: float | None = None
    """Of one repeat, in meters. Unset, the entity's longest side."""
    height: float | None = None
    """Unset, each image keeps its proportions."""


@dataclass(frozen=True)
class EntitySpec:
    """An entity, lowered."""

    name: str
    at: KeyPath
    content: Body | Import | ObjectFile | Light | TerrainSource
    mount: Mount
    count: int | None = None
    region: Region | None = None
    motion: Motion | None = None
    cost: Cost | None = None
    texture: Texture | None = None
    goal: bool = False
    disc: bool = False
    radius: float | None = None
    random_count: Value | None = None
    """When set, `count` is the most."""

    @property
    def is_room(self) -> bool:
        return isinstance(self.content, Body) and self.content.resolution is not None


@dataclass(frozen=True)
class ModelImport:
    """A user's own model."""

    file: Any
    """A path as written, an MjSpec or an MjModel."""
    timestep: float | None = None
    """If the scene replaces the model's."""
    observes_cameras: bool = False
    """The model is the whole scene, and the world's one sensor is repeated for each of its cameras."""


@dataclass(frozen=True)
class World:
    """A whole scene, less the parts that had mistakes."""

    folder: Path
    timestep: float
    substeps: int
    episode_steps: int
    options: Mapping[str, object]
    """The solver options that the scene sets, under MuJoCo's names."""
    default_options: Mapping[str, object]
    """The others, for where no robot sets them."""
    substitute: bool
    things: tuple[EntitySpec, ...]
    sensors: tuple[Sensor, ...]
    observations: tuple[Observation, ...]
    actions: tuple[ActionGroup, ...] | None
    task: Task | None
    broken: frozenset[str] = frozenset()
    """Entities left out for their mistakes. A reference to one is no further mistake."""
    stray_frames: tuple[Ref, ...] = ()
    stray_files: tuple[Ref, ...] = ()
    """Frames and files named by the parts left out, so that the same run can still check them."""
    model: ModelImport | None = None
    segments: Segments = "body"
    absent: tuple[str, ...] = ()
    """The entities with `count: 0`, which are not among `things`."""
    engine: PhysicsEngine | None = None
    insists_on_mjx: bool = False
    """The scene writes `substitute: true`, so the model is fitted to MJX whatever the engine."""
    rewards: tuple[Reward, ...] = ()
    terminations: tuple[Condition, ...] = ()
    pushes: tuple[Push, ...] = ()
    contacts: Contacts | None = None
    """Of the geoms that scenecc makes itself."""
    python_task: PythonTask | None = None
    cost_terms: tuple[Condition, ...] = ()
    reward_clip: tuple[float, float] | None = None
    cost_clip: tuple[float, float] | None = None
