"""What happens in a scene beyond its MJCF: placements, motions, costs, sensors, actions and the task.

A `kind` that is a plain string names a row of a table in `_link`.
"""

import math
from dataclasses import dataclass
from typing import Literal

from scenecc._diagnostics import KeyPath
from scenecc._ir.depth import DepthModel, PointCloud, Spiral
from scenecc._ir.library import Library
from scenecc._ir.properties import Change
from scenecc._ir.python_task import PythonTask
from scenecc._ir.signals import ChannelNoise, CommandGenerator, RandomDelay, Transform
from scenecc._ir.terms import Clock, Condition, Push, Reward
from scenecc._ir.terrain import Terrain
from scenecc._ir.values import Mount, Quat, Ref, Value, Vec3
from scenecc._lenses import Distortion


@dataclass(frozen=True)
class Entity:
    name: str
    roots: tuple[str, ...]
    """The root body of each instance."""
    parent: str = "world"
    counted: bool = False
    robot: bool = False
    disc: bool = False
    """Distances to it are measured in its plane."""
    radius: float | None = None
    from_file: bool = False
    """An object whose file's bodies hang from the root of each instance."""


@dataclass(frozen=True)
class DistanceLimit:
    """How near to a frame, and how far from it, a sampled center may be."""

    target: Ref
    min: float = 0.0
    max: float | None = None
    planar: bool = False


@dataclass(frozen=True)
class Region:
    """A rectangle or a box in the parent's frame, from which centers are sampled."""

    center: Vec3
    extent: tuple[float, ...]
    keepout: float | None
    yaw_deg: Value
    at: KeyPath
    surface: Ref | None = None
    """What the entity rests on. `extent` may then be empty, and the z of `center` is a height above it."""
    order: int = 0
    height: Value | None = None
    """Of the origin above the rectangle, for an entity that floats."""
    limits: tuple[DistanceLimit, ...] = ()
    resample: bool = False
    safe_start: bool = False
    crowded: bool = False


@dataclass(frozen=True)
class Handle:
    """State that holds one body's pose, and that body's pose in its entity's frame."""

    kind: Literal["free", "mocap", "planar"]
    body: str
    pos: Vec3 = (0.0, 0.0, 0.0)
    quat: Quat = (1.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Placement:
    """How a reset poses an entity. A program lists them in the order in which they are sampled."""

    entity: str
    mount: Mount
    handles: tuple[tuple[Handle, ...], ...]
    """For each instance."""
    region: Region | None = None
    lift: float = 0.0
    """How far above a surface the origin is when the entity rests on it."""
    clearance: float = 0.0
    """Its share of the distance to keep from others; the most, if its shape is drawn."""
    avoids: tuple[str, ...] = ()
    """The other entities with regions, but for those that carry it or that it carries."""
    spawn_maps: tuple[str, ...] = ()
    """For each map of its surface, an NPY asset with the height at which it starts in each cell, or NaN."""
    footprint: float = 0.0
    """On terrain, the radius within which it must clear the ground."""

    @property
    def surface(self) -> str | None:
        return self.region.surface.name if self.region and self.region.surface else None


@dataclass(frozen=True)
class Room:
    """A background that collides."""

    entity: str
    bodies: tuple[str, ...]
    """For each of its meshes, the body that holds the colliders."""
    address: int | None = None
    """Where `userdata` says which of several meshes an episode has."""


@dataclass(frozen=True)
class SurfaceMap:
    """A level grid of square cells. Its pose, in the entity's frame, is that of the first cell's center."""

    pos: Vec3
    quat: Quat
    cell: float
    file: str
    """An NPY asset that says of each cell whether it is solid, narrow or free."""


@dataclass(frozen=True)
class Surface:
    """An entity on which others are placed, or along which paths are measured."""

    entity: str
    maps: tuple[SurfaceMap, ...]
    address: int | None = None
    """Where `userdata` says which of several maps an episode has."""


@dataclass(frozen=True)
class Randomization:
    """A value sampled for each episode, and kept at `address` in `userdata` as an offset from its nominal."""

    kind: str
    targets: tuple[str, ...]
    """Geoms; for `mass` and `speed`, a body; for `total_mass`, a body and then those below it."""
    value: Value
    address: int
    instance: int = 0
    options: tuple[int, ...] = ()
    """For a `choice`, the option to which each geom belongs."""
    changes: tuple[Change, ...] = ()
    """For a robot's property, what is done in turn to `value`, its file's. The target may be a joint or an actuator."""


@dataclass(frozen=True)
class RandomLight:
    name: str
    mount: Mount
    color: Value
    address: int


@dataclass(frozen=True)
class RandomJoint:
    """Starts at `offset + scale * value`; a coupled joint shares its leader's value."""

    joint: str
    value: Value
    offset: float = 0.0
    scale: float = 1.0
    instance: int = 0


@dataclass(frozen=True)
class SteeringRule:
    target: Ref
    gain: float
    """The multiple of the motion's speed toward the target. It is negative for away."""
    within: float | None = None
    beyond: float | None = None
    planar: bool = False


@dataclass(frozen=True)
class Tether:
    """A soft weld from each instance to an anchor, which has the motion in its place."""

    offset: Vec3
    time_constant: float
    damping_ratio: float


@dataclass(frozen=True)
class Motion:
    """Points are in the parent's frame."""

    kind: str
    speed: Value
    at: KeyPath
    target: Ref | None = None
    threshold: float | None = None
    """`chase` stops inside this distance, and `flee` outside it."""
    separation: float = 0.0
    leash: float | None = None
    center: Vec3 | None = None
    radius: float | None = None
    waypoints: tuple[tuple[float, ...], ...] = ()
    relative: bool = False
    rules: tuple[SteeringRule, ...] = ()
    height_band: tuple[float, float] | None = None
    """Above where each instance started."""
    phase_deg: float = 0.0
    tether: Tether | None = None

    @property
    def targets(self) -> tuple[Ref, ...]:
        """The frames that it reacts to: its own, or one for each rule."""
        return (self.target,) if self.target else tuple(rule.target for rule in self.rules)


@dataclass(frozen=True)
class Cost:
    kind: Literal["depth", "inside", "contact"]
    target: Ref
    weight: float
    at: KeyPath
    shape: Literal["ball", "box", "cylinder", "capsule"] = "ball"
    size: Vec3 = (0.0, 0.0, 0.0)
    """Radii and half-lengths of the zone. A ball around a disc is measured in its plane."""
    follows_shape: bool = False
    """The zone is instead the primitive that each instance has drawn."""
    measure_from: Literal["origin", "surface"] = "origin"


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    fov_y_deg: Value | None = None
    shadows: bool = False
    supersample: int = 1
    distortion: Distortion | None = None
    random_intrinsics: tuple[Value, ...] = ()
    """fx, fy, cx and cy, if any of them is sampled for each episode."""

    @property
    def intrinsics(self) -> tuple[float, float, float, float]:
        return self.fx, self.fy, self.cx, self.cy

    @property
    def is_random(self) -> bool:
        return bool(self.random_intrinsics or (self.fov_y_deg and self.fov_y_deg.random))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.height, self.width


@dataclass(frozen=True)
class Fan:
    """A ray from the origin for each elevation and azimuth."""

    elevations_deg: tuple[float, ...]
    azimuths_deg: tuple[float, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.elevations_deg), len(self.azimuths_deg)


@dataclass(frozen=True)
class Grid:
    """A ray along -z for each y and x."""

    ys: tuple[float, ...]
    xs: tuple[float, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.ys), len(self.xs)


@dataclass(frozen=True)
class RayList:
    origins: tuple[Vec3, ...]
    directions: tuple[Vec3, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.directions),)


@dataclass(frozen=True)
class RayCaster:
    pattern: Camera | Fan | Spiral | Grid | RayList
    near: float
    far: float
    sees: tuple[Ref, ...] | None
    ignores: tuple[Ref, ...] | None
    """None stands for the robot that carries the sensor."""
    align: Literal["parent", "yaw", "world"] = "parent"
    dropout: float = 0.0
    address: int | None = None
    """Where `userdata` keeps the offsets of a random pose or random intrinsics."""
    zoom: float = 1.0
    """How much a camera has been enlarged since the intrinsics in those offsets were sampled."""
    source: str | None = None
    """The MJCF camera whose pose and tracking mode it has."""
    lens_source: str | None = None
    """The MJCF camera whose lens it has."""
    depth_model: DepthModel | None = None
    min_range: float = 0.0
    """Of `rays`. A camera's is in its depth model."""

    @property
    def kind(self) -> str:
        return "camera" if isinstance(self.pattern, Camera) else "rays"

    @property
    def targets(self) -> tuple[Ref, ...]:
        return (*(self.sees or ()), *(self.ignores or ()))


@dataclass(frozen=True)
class Proximity:
    targets: tuple[Ref, ...]
    bins: int
    elevation_bins: int | None
    falloff: Literal["exp", "linear"]
    far: float | None
    flat: bool = False
    """Targets are taken at height 0, and their offsets are cut to the sensor's xy plane."""
    first_axis: Literal["elevation", "azimuth"] = "elevation"
    diagonals: bool = True

    @property
    def kind(self) -> str:
        return "proximity"


@dataclass(frozen=True)
class Probe:
    """A sensor that names describe in full."""

    kind: str
    targets: tuple[Ref, ...] = ()
    geoms: tuple[Ref, ...] = ()
    """Those that a `contact` feels with; if empty, all of its parent's."""
    air_time_address: int | None = None
    """Where `userdata` keeps the seconds since a `contact` last touched."""
    sort: bool = False
    """An `mjcf` joins its targets in the order of their names."""
    components: str | None = None
    """The sensor's axes that a `compass` keeps, if the scene says."""


@dataclass(frozen=True)
class CameraSource:
    """An MJCF camera, and which of its properties the scene replaces."""

    camera: Ref
    has_parent: bool = False
    has_pos: bool = False
    has_rotation: bool = False
    has_width: bool = False
    has_height: bool = False
    has_lens: bool = False
    has_distortion: bool = False


@dataclass(frozen=True)
class CalibrationFile:
    """A file with a camera's lens and resolution, and which sides of the image the scene replaces."""

    file: str
    at: KeyPath
    camera: str | None = None
    has_width: bool = False
    has_height: bool = False


@dataclass(frozen=True)
class Sensor:
    name: str
    at: KeyPath
    mount: Mount
    probe: RayCaster | PointCloud | Proximity | CommandGenerator | Clock | Probe
    channels: tuple[str, ...]
    noise: tuple[tuple[str, float], ...] = ()
    """Channels and their standard deviations."""
    delay: int = 0
    """The longest, if it is random."""
    stack: int | None = None
    inherits: CameraSource | None = None
    calibration: CalibrationFile | None = None
    """The build stage settles these two, so no program holds either."""
    noise_terms: tuple[ChannelNoise, ...] = ()
    """For channels that `noise` does not name."""
    random_delay: RandomDelay | None = None

    def noise_terms_of(self, channel: str) -> ChannelNoise | None:
        return next((terms for terms in self.noise_terms if terms.channel == channel), None)

    @property
    def kind(self) -> str:
        return self.probe.kind

    @property
    def camera(self) -> Camera | None:
        if isinstance(self.probe, RayCaster) and isinstance(self.probe.pattern, Camera):
            return self.probe.pattern
        return None

    @property
    def is_random(self) -> bool:
        """Whether its pose or its intrinsics are sampled for each episode."""
        return self.mount.random or bool(self.camera and self.camera.is_random)

    @property
    def has_offsets(self) -> bool:
        """Whether it needs a block of `userdata`. A spiral's turn reaches the tracer through one."""
        return self.is_random or (isinstance(self.probe, RayCaster) and isinstance(self.probe.pattern, Spiral))

    @property
    def ray_count(self) -> int:
        """For one observation, with its latency and stacked frames."""
        if not isinstance(self.probe, RayCaster):
            return 0
        samples = self.camera.supersample**2 if self.camera else 1
        return math.prod(self.probe.pattern.shape) * samples * (self.history + 1)

    @property
    def history(self) -> int:
        """How many earlier steps a reading depends on."""
        return self.delay + (self.stack or 1) - 1


Channel = tuple[str, str]
"""A sensor's name, and one of its channels."""


@dataclass(frozen=True)
class Observation:
    name: str
    channels: tuple[Channel, ...]
    joined: bool
    transforms: tuple[Transform, ...] = ()
    """One for each channel, or none at all."""

    @property
    def parts(self) -> list[tuple[Channel, Transform]]:
        return list(zip(self.channels, self.transforms or (Transform(),) * len(self.channels), strict=True))


@dataclass(frozen=True)
class ActionGroup:
    kind: str
    targets: tuple[Ref, ...]
    at: KeyPath
    scale: float | None = None
    rotation_scale: float | None = None
    point: Vec3 = (0.0, 0.0, 0.0)
    gripper: bool = False
    workspace: tuple[Vec3, Vec3] | None = None
    """The positions at actions of -1 and 1, if poses are absolute."""
    stiffness: float = 0.0
    damping: float = 0.0
    """Gains in operational space, per unit of mass."""
    opens_at: tuple[str, ...] = ()
    """For each actuator of a `gripper`, `high` or `low`. Before the build stage, one for all or none."""
    delay: int = 0
    """The longest, if it is random."""
    random_delay: RandomDelay | None = None
    queue_address: int | None = None
    goal_address: int | None = None
    """Where `userdata` keeps delayed actions, and the goal in operational space."""
    axis: Vec3 = (0.0, 0.0, 1.0)
    hover: bool = False
    force_address: int | None = None
    """Where `userdata` keeps the forces of a `thrust`."""


@dataclass(frozen=True)
class Buttons:
    entity: Ref
    cooldown: int
    """In steps."""
    wrong_cost: float
    blinds: tuple[Ref, ...]
    address: int | None = None
    """Where `userdata` keeps the steps of the cooldown that are left. The build stage settles it."""


@dataclass(frozen=True)
class Task:
    kind: str
    frame: Ref
    target: Ref
    at: KeyPath
    point: Vec3 = (0.0, 0.0, 0.0)
    object: Ref | None = None
    fingers: tuple[Ref, ...] = ()
    within: float | None = None
    on_success: Literal["respawn", "terminate", "continue"] = "terminate"
    bonus: float = 1.0
    distance: Literal["euclidean", "geodesic"] = "euclidean"
    surface: str | None = None
    """The entity along whose floor a geodesic runs. The build stage settles it."""
    buttons: Buttons | None = None


@dataclass(frozen=True)
class RenderMetadata:
    """What MJCF cannot say about meshes and materials, by their names."""

    vertex_colors: tuple[tuple[str, str], ...] = ()
    """A mesh, and the file beside it that holds three bytes for each vertex."""
    alpha_cutoffs: tuple[tuple[str, float], ...] = ()
    unlit: tuple[str, ...] = ()
    projected: tuple[str, ...] = ()
    """Materials whose texture is projected along the axis that a surface faces most, `texrepeat` times in 2 m."""


@dataclass(frozen=True)
class OwnWorld:
    """The world is a user's model. Whatever no entity owns is that model's, under its own name."""

    binary: str | None = None
    """The MJB file among the assets that holds it, if MJCF cannot."""


Segments = Literal["body", "geom", "entity"]
PhysicsEngine = Literal["mjx", "mujoco", "warp", "auto"]
BACKENDS = ("mjx", "mujoco", "warp")
"""Snapshots hold an index into this, so it only grows."""


@dataclass(frozen=True)
class Program:
    substeps: int
    episode_steps: int
    entities: tuple[Entity, ...]
    sensors: tuple[Sensor, ...] = ()
    observations: tuple[Observation, ...] = ()
    actions: tuple[ActionGroup, ...] = ()
    task: Task | None = None
    placements: tuple[Placement, ...] = ()
    variations: tuple[Randomization, ...] = ()
    lights: tuple[RandomLight, ...] = ()
    joints: tuple[RandomJoint, ...] = ()
    motions: tuple[tuple[str, Motion], ...] = ()
    costs: tuple[tuple[str, Cost], ...] = ()
    looks: RenderMetadata = RenderMetadata()
    beyond_mjx: tuple[str, ...] = ()
    """What the model holds that MJX cannot run."""
    source: str = ""
    """A hash of what the author wrote, which unlike the fingerprint does not depend on the compiler."""
    model: OwnWorld | None = None
    segments: Segments = "body"
    rooms: tuple[Room, ...] = ()
    surfaces: tuple[Surface, ...] = ()
    libraries: tuple[Library, ...] = ()
    terrains: tuple[Terrain, ...] = ()
    engine: PhysicsEngine | None = None
    """None if the scene does not say, which gives MJX."""
    action_address: int | None = None
    """Where `userdata` keeps the last action, if something reads it."""
    rewards: tuple[Reward, ...] = ()
    terminations: tuple[Condition, ...] = ()
    pushes: tuple[Push, ...] = ()
    python_task: PythonTask | None = None
    constants_address: int | None = None
    """Where `userdata` keeps the constants that follow from robots' random inertia."""
    cost_terms: tuple[Condition, ...] = ()
    reward_clip: tuple[float, float] | None = None
    cost_clip: tuple[float, float] | None = None

    @property
    def observed_channels(self) -> list[Channel]:
        """The channels that some observation holds, each once, in sorted order."""
        return sorted({channel for observation in self.observations for channel in observation.channels})

    def channels_observed(self, *, clean: bool) -> list[Channel]:
        """Those that are observed without their noise and delay, or else those with. A channel can be both."""
        parts = [part for observation in self.observations for part in observation.parts]
        return sorted({channel for channel, transform in parts if transform.clean == clean})
