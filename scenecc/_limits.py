"""Bounds on what a scene may ask for: far above real use, and low enough to refuse before memory runs out."""

FILE_BYTES = 1_000_000
NESTING = 32
NODES = 200_000  # after aliases are expanded
BASES = 64  # entries of `extends`, in a scene and all of its bases
NAME_LENGTH = 100
COUNT = 1_000  # instances of one entity
CANDIDATES = 5_000  # shapes that one entity draws from
CANDIDATE_GEOMS = 50_000  # of all of those shapes, in all of that entity's instances
BODIES = 5_000  # instances in the whole scene
PARENTS = 64  # entities in a chain of them
LINK_DEPTH = 490  # links in a URDF's chain of them; MuJoCo reads XML 500 levels deep
SENSORS = 256
IMAGE_SIDE = 8_192
RAYS = 16_777_216  # for all sensors together, supersampling included
HISTORY = 64  # steps of delay and stacking
MAGNITUDE = 1e6  # any length, mass or speed
TRIANGLES = 20_000_000  # in one mesh file, after instancing
MESH_FILE_BYTES = 2_000_000_000
ROOM_BOXES = 50_000  # for one mesh that collides
ROOM_SURFACE_VOXELS = 8_000_000
ROOM_VOXELS = 500_000_000
TERRAIN_BOXES = 50_000
TERRAIN_POINTS = 4_200_000  # of a height field; an image of 2,049 x 2,049 fits
TEXTURE_SIDE = 16_384
TEXELS = 500_000_000  # in the `texture` of all entities together
