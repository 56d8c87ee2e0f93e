"""Makes the rooms that the shipped scenes stand in: boxes and generated textures, 5 x 5 x 2.6 m about the origin."""

from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

SIDE = 128  # of a texture, in pixels
HALF = 2.5  # of a room's width, in meters
HEIGHT = 2.6
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE]
QUAD = [[0, 1, 2], [0, 2, 3]]


def tinted(color, shade):
    """An image of one color, whose brightness is `shade` (SIDE, SIDE)."""
    return Image.fromarray(np.clip(255 * np.array(color) * shade[..., None], 0, 255).astype(np.uint8)).quantize(48)


def cells(rng, rows, columns, stagger, joint):
    """Planks, tiles or bricks: staggered cells of varied shade, with joints between them."""
    row = ROWS * rows // SIDE
    along = (COLUMNS + row * stagger) % SIDE
    shade = rng.uniform(0.85, 1.1, (rows, columns))[row, along * columns // SIDE]
    return np.where((ROWS % (SIDE // rows) == 0) | (along % (SIDE // columns) == 0), joint, shade)


def landscape(sky, land):
    hills = 70 + 12 * np.sin(COLUMNS / 17) + 6 * np.sin(COLUMNS / 7 + 1)
    painting = np.where((hills < ROWS)[..., None], land, np.array(sky) + ROWS[..., None] / 400)
    painting[(ROWS - 30) ** 2 + (COLUMNS - 92) ** 2 < 130] = (1.0, 0.92, 0.6)
    painting[(np.minimum(ROWS, COLUMNS) < 4) | (np.maximum(ROWS, COLUMNS) > SIDE - 5)] = (0.22, 0.16, 0.12)
    return to_image(painting)


def to_image(colors):
    """`colors` is (height, width, 3), from 0 to 1."""
    return Image.fromarray(np.clip(255 * colors, 0, 255).astype(np.uint8))


def panel(corner, right, up, image, meters=None):
    """A rectangle that repeats its image every `meters`, or shows it once."""
    corner, right, up = map(np.array, (corner, right, up))
    u, v = (np.linalg.norm(right) / meters, np.linalg.norm(up) / meters) if meters else (1, 1)
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=image.convert("RGB"), metallicFactor=0)
    visual = trimesh.visual.TextureVisuals(uv=[[0, 0], [u, 0], [u, v], [0, v]], material=material)
    return trimesh.Trimesh([corner, corner + right, corner + right + up, corner + up], QUAD, visual=visual)


def block(center, size, color):
    box = trimesh.creation.box(size).apply_translation(center)
    box.unmerge_vertices()
    linear = [*np.array(color) ** 2.2, 1.0]
    box.visual = trimesh.visual.TextureVisuals(material=trimesh.visual.material.PBRMaterial(baseColorFactor=linear))
    return box


def bookcase(rng, x, y):
    wood = (0.45, 0.32, 0.22)
    parts = [block((x + side, y, 0.9), (0.03, 0.3, 1.8), wood) for side in (-0.5, 0.5)]
    for z in np.linspace(0.05, 1.79, 5):
        parts.append(block((x, y, z), (0.97, 0.29, 0.03), wood))
        for left in np.arange(-0.42, rng.uniform(0, 0.4), 0.07) if z < 1.7 else ():
            tall = rng.uniform(0.2, 0.33)
            parts.append(block((x + left, y, z + 0.016 + tall / 2), (0.06, 0.2, tall), rng.uniform(0.25, 0.85, 3)))
    return parts


def room(seed, floor, wall, painting, cabinet):
    rng = np.random.default_rng(seed)
    across = 2 * HALF
    parts = [
        panel((-HALF, -HALF, 0), (across, 0, 0), (0, across, 0), floor, 1.25),
        panel((-HALF, HALF, HEIGHT), (across, 0, 0), (0, -across, 0), to_image(np.full((2, 2, 3), 0.95))),
        panel((-HALF + 0.02, -0.9, 1.0), (0, 1.3, 0), (0, 0, 0.95), painting),
        block((-HALF + 0.25, 1.3, 0.42), (0.45, 1.2, 0.82), cabinet),
        block((HALF - 0.03, -1.2, 1.01), (0.04, 0.9, 2.0), cabinet),
        *bookcase(rng, rng.uniform(-1.7, -1.0), -HALF + 0.17),
    ]
    for x, y, right in ((-1, 1, (1, 0)), (1, 1, (0, -1)), (1, -1, (-1, 0)), (-1, -1, (0, 1))):
        parts.append(panel((x * HALF, y * HALF, 0), (*np.multiply(right, across), 0), (0, 0, HEIGHT), wall, 1.0))
    y_up_from_z_up = trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))
    return trimesh.Scene(parts).apply_transform(y_up_from_z_up)


def main():
    rng = np.random.default_rng(0)
    planks = cells(rng, rows=8, columns=1, stagger=47, joint=0.6)
    tiles = cells(rng, rows=4, columns=4, stagger=0, joint=0.7)
    bricks = cells(rng, rows=16, columns=4, stagger=16, joint=1.35)
    stripes = np.where(COLUMNS // 16 % 2, 1.0, 0.94)
    day = landscape(sky=(0.45, 0.65, 0.9), land=(0.3, 0.55, 0.3))
    dusk = landscape(sky=(0.85, 0.5, 0.4), land=(0.3, 0.25, 0.4))
    rooms = {
        "study": room(
            seed=1,
            floor=tinted((0.62, 0.46, 0.33), planks),
            wall=tinted((0.78, 0.85, 0.86), stripes),
            painting=day,
            cabinet=(0.3, 0.42, 0.5),
        ),
        "loft": room(
            seed=2,
            floor=tinted((0.55, 0.55, 0.56), tiles),
            wall=tinted((0.66, 0.38, 0.3), bricks),
            painting=dusk,
            cabinet=(0.25, 0.25, 0.27),
        ),
        "kitchen": room(
            seed=3,
            floor=tinted((0.8, 0.72, 0.58), tiles),
            wall=tinted((0.6, 0.76, 0.62), tiles),
            painting=day,
            cabinet=(0.9, 0.88, 0.8),
        ),
    }
    for name, scene in rooms.items():
        scene.export(Path(__file__).parents[1] / "scenes" / "rooms" / f"{name}.glb")


if __name__ == "__main__":
    main()
