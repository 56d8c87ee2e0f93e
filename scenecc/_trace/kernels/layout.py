"""The tables that the host prepares and the kernels read."""

import numpy as np

from .dialect import Floats, Ints, Mask, Table, Vec, struct

TILE = 16  # rays that are traced together, and also the children of a node and the triangles of a leaf

# A node is rows of TILE words: the children's lower corners (3 rows), their upper corners (3), and the children
# themselves, as integers: a node's number, the complement of a leaf's number, or zero for none.
NODE_UPPER = 3 * TILE
NODE_CHILDREN = 6 * TILE
NODE_WORDS = 7 * TILE
TREE_DEPTH = 64

# A leaf is rows too: a vertex of each triangle (3 rows), and two edges from it (3 each). Spare lanes are zero. A
# triangle's number is TILE times its leaf's, plus its lane.
LEAF_EDGE_U = 3 * TILE
LEAF_EDGE_V = 6 * TILE
LEAF_WORDS = 9 * TILE

# What shading needs of a triangle, in one cache line.
TRIANGLE_NORMALS = 0  # one for each vertex, in three signed 10-bit fields
TRIANGLE_COLORS = 3  # one for each vertex, in bytes
TRIANGLE_FACING = 6  # the unit geometric normal
TRIANGLE_UV = 9  # at the first vertex; then units of UV per meter; then the change along each edge
TRIANGLE_WORDS = 16

# Shapes and joints, numbered as in MuJoCo. Height fields and signed distance fields are meshes here.
PLANE, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, MESH = 0, 2, 3, 4, 5, 6, 7
FREE, BALL, SLIDE, HINGE = 0, 1, 2, 3

# Where texture coordinates come from: its triangles, its primitive, its `projector`, or the axis that it faces.
UNTEXTURED, FROM_UV, WRAPPED, PLANAR, CUBE, PROJECTED = 0, 1, 2, 3, 4, 5

ALIGN_PARENT, ALIGN_YAW, ALIGN_WORLD = 0, 1, 2

UNDISTORTED, OPENCV, FISHEYE = 0, 1, 2

# A lens's rays are rows for each sample of each tile: directions (3 rows), and a pixel's width, or zero for no ray.
LENS_WIDTH = 3 * TILE
LENS_WORDS = 4 * TILE

# What a ray is for: one of these, or else the number of the translucent surface that it looks behind.
SEEING, SHADOW = -1, -2

# Hits whose distances differ by less than this fraction are coincident, and `draw_order` decides between them.
COINCIDENT = 4e-6

# Flags above the three bytes of a color.
RECOLORED = 1 << 24  # it depends on a color or texture that varies between worlds
TRANSLUCENT = 1 << 25  # the nearest surface is translucent

INPUTS = ("qpos", "mocap_pos", "mocap_quat", "userdata")


@struct
class Frame:
    x: Vec
    y: Vec
    z: Vec
    origin: Vec


@struct
class Body:
    parent: int
    mocap: int
    first_joint: int
    end_joint: int
    rest: Frame
    mass: float
    center_of_mass: Vec


@struct
class Joint:
    kind: int
    address: int
    zero: float
    anchor: Vec
    axis: Vec


@struct
class Instance:
    """A primitive, or the meshes of one body."""

    body: int
    pose: Frame
    shape: int
    center: Vec
    size: Vec
    """Half the extents of the box about `center` that holds it."""
    radius: float
    root: int
    first_surface: int
    choice_address: int
    option: float
    translucent: int
    casts_shadow: int
    has_holes: int
    """Whether some of its surfaces are cut out, or hidden from this view."""


@struct
class Surface:
    """How one geom looks."""

    instance: int
    hidden: int
    color: Vec
    alpha: float
    color_address: int
    vertex_colors: int
    unlit: int
    emission: float
    specular: float
    shininess: float
    mapping: int
    texture: int
    texture_address: int
    first_texture: int
    texture_options: int
    """Where there are any, an option above 0 in `userdata` counts from `first_texture`, and replaces `texture`."""
    projector: Frame
    """Gives the final texture coordinates, from the first ones or else from a point of the instance."""
    density: float
    """Texture widths per meter or, with `FROM_UV`, per unit of the triangles' coordinates."""
    cutoff: float


@struct
class Texture:
    width: int
    height: int
    sides: int
    first_level: int
    levels: int


@struct
class Anchor:
    """The center of mass of the bodies from `first` up to `end`, or the origin of `first` if there are none."""

    first: int
    end: int


@struct
class Light:
    body: int
    position: Vec
    direction: Vec
    follows: Anchor
    """Where `first` is not negative, the light keeps its offset from this, and does not turn."""
    aims_at: Anchor
    address: int
    """Of its random offsets in `userdata`, or -1."""
    directional: int
    casts_shadow: int
    ambient: Vec
    diffuse: Vec
    specular: Vec
    attenuation: Vec
    cutoff_cosine: float
    exponent: float


@struct
class LightState:
    """A light as it is in one world."""

    position: Vec
    direction: Vec
    diffuse: Vec


@struct
class Choice:
    """One digit of a static layer's number. `options` lists its values; any other value is one more option."""

    address: int
    first_option: int
    options: int


@struct
class Calibration:
    """A sensor's pose and lens, before its random offsets."""

    mount: Frame
    position: Vec
    quat_w: float
    quat_xyz: Vec
    follows: Anchor
    """Where `first` is not negative, `mount` is in the world's axes, about this point."""
    aims_at: Anchor
    fx: float
    fy: float
    cx: float
    cy: float


@struct
class Sensor:
    body: int
    align: int
    address: int
    """Of its random offsets in `userdata`, or -1."""
    random_center: int
    """Whether those include offsets to the principal point."""
    pinhole: int
    one_origin: int
    near: float
    far: float
    width: int
    height: int
    tile_shift: int
    """A tile is `1 << tile_shift` pixels wide."""
    tiles_across: int
    tiles: int
    supersample: int
    first_sample: int
    end_sample: int
    """Sample 0 is the pixel's center, and the rest are the supersamples."""
    shadows: int


@struct
class Lens:
    kind: int
    tabulated: int
    """Whether `rays` and `windows` hold its rays. Otherwise the kernels solve for them."""
    numerator: Vec
    eighth_power: float
    denominator: Vec
    """These three are the radial factor's coefficients, from that of r^2 up."""
    p1: float
    p2: float
    limit: float


@struct
class Window:
    """Bounds on where a tile's rays cross the plane at depth 1, to the right and down."""

    left: float
    right: float
    top: float
    bottom: float
    looks_back: int
    """Whether it also has rays that never cross that plane."""


@struct
class Wanted:
    rgb: int
    depth: int
    distance: int
    segmentation: int
    normal: int
    points: int


@struct
class Uses:
    """Whether any world of a view may have these."""

    meshes: int
    textures: int
    cutouts: int
    cutouts_without_uv: int
    translucency: int


@struct
class TreeNode:
    """Of a tree of instances, which only Warp has."""

    center: Vec
    child: int
    """Its first child, or the complement of an instance's number."""
    size: Vec
    """Half its extents."""
    after: int
    """The node that follows all those below it."""


@struct
class Strides:
    """The rows that each world has in a table, or zero where all worlds share it."""

    calibration: int
    bodies: int
    joints: int
    instances: int
    surfaces: int
    draw_order: int
    lights: int


@struct
class Job:
    """Everything about one view of a batch."""

    sensor: Sensor
    wanted: Wanted
    uses: Uses
    rays: Table[float]
    lens: Lens
    lens_guesses: Table[float]
    windows: Table[Window]

    nodes: Table[float]
    node_ints: Table[int]
    """The same memory as `nodes`."""
    leaves: Table[float]
    triangles: Table[float]
    triangle_slots: Table[int]
    textures: Table[Texture]
    levels: Table[int]
    texels: Table[int]
    skybox: int

    strides: Strides
    calibration: Table[Calibration]
    bodies: Table[Body]
    body_count: int
    joints: Table[Joint]
    instances: Table[Instance]
    instance_count: int
    surfaces: Table[Surface]
    draw_order: Table[int]
    """Of coincident surfaces, the one with the greatest is seen."""
    segments: Table[int]
    """Indexed by surface plus one, so that a miss has an entry."""
    lights: Table[Light]
    light_count: int

    static_count: int
    """How many of the first instances the static layers hold. Zero where there are no layers."""
    baking: int
    relit: int
    """Whether the light on the static layers can change."""
    only_shadows_vary: int
    """Whether it changes only where other instances cast shadows. The CPU then keeps the colors elsewhere."""
    choices: Table[Choice]
    choice_count: int
    options: Table[float]
    layer_floats: Table[float]
    layer_ints: Table[int]

    qpos: Table[float]
    mocap_pos: Table[float]
    mocap_quat: Table[float]
    userdata: Table[float]
    qpos_size: int
    mocap_count: int
    userdata_size: int

    frames: Table[Frame]
    """Scratch: the bodies, the instances, and then the sensor."""
    light_states: Table[LightState]
    bounds: Table[float]
    packets: Table[float]
    queues: Table[int]
    """These three are the CPU's alone."""
    scratch_per_world: int
    """1 where each world has its own scratch, and 0 where a thread reuses one."""

    shared_tree: Table[TreeNode]
    """Holds instances that are in the same place in every world. Each world builds its own tree of the others."""
    shared_leaves: int
    own_leaves: int
    own_tree: Table[TreeNode]
    tree_members: Table[int]
    """The instances of a world's own tree, and then the others."""
    leaf_keys: Table[np.uint64]

    rgb: Table[bytes]
    depth: Table[float]
    distance: Table[float]
    segmentation: Table[int]
    normal: Table[float]
    points: Table[float]


@struct
class Ray:
    """A camera's directions are not unit vectors: `t` along them is depth. A fisheye's are."""

    origin: Vec
    direction: Vec
    near: Floats
    live: Mask


@struct
class Hit:
    """A miss has surface -1, and `t` at the ray's far end. `u` and `v` run along the triangle's edges."""

    t: Floats
    surface: Ints
    triangle: Ints
    u: Floats
    v: Floats
