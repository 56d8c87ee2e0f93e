"""Makes the rooms that the shipped scenes stand in: boxes and generated textures, 5 x 5 x 2.6 m about the origin."""

from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

SIDE = 128
HALF, HEIGHT = 2.5, 2.6
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE]
QUAD = [[0, 1, 2], [0, 2, 3]]


def tinted(color, shade):
    return Image.fromarray(np.clip(255 * np.array(color) * shade[..., None], 0, 255).astype(np.uint8)).quantize(48)


def cells(random, rows, columns, stagger, joint):
    """Planks, tiles or bricks: staggered cells of varied shade, with joints between them."""
    row = ROWS * rows // SIDE
    along = (COLUMNS + row * stagger) % SIDE
    shade = random.uniform(0.85, 1.1, (rows, columns))[row, along * columns // SIDE]
    return np.where((ROWS % (SIDE // rows) == 0) | (along % (SIDE // columns) == 0), joint, shade)


def landscape(sky, land):
    hills = 70 + 12 * np.sin(COLUMNS / 17) + 6 * np.sin(COLUMNS / 7 + 1)
    picture = np.where((hills < ROWS)[..., None], land, np.array(sky) + ROWS[..., None] / 400)
    picture[(ROWS - 30) ** 2 + (COLUMNS - 92) ** 2 < 130] = (1.0, 0.92, 0.6)
    picture[(np.minimum(ROWS, COLUMNS) < 4) | (np.maximum(ROWS, COLUMNS) > SIDE - 5)] = (0.22, 0.16, 0.12)
    return as_image(picture)


def as_image(picture):
    return Image.fromarray(np.clip(255 * picture, 0, 255).astype(np.uint8))


def panel(corner, right, up, image, metres=None):
    """A rectangle that repeats its image every `metres`, or shows it once."""
    corner, right, up = map(np.array, (corner, right, up))
    u, v = (np.linalg.norm(right) / metres, np.linalg.norm(up) / metres) if metres else (1, 1)
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=image.convert("RGB"), metallicFactor=0)
    visual = trimesh.visual.TextureVisuals(uv=[[0, 0], [u, 0], [u, v], [0, v]], material=material)
    return trimesh.Trimesh([corner, corner + right, corner + right + up, corner + up], QUAD, visual=visual)


def block(centre, size, color):
    box = trimesh.creation.box(size).apply_translation(centre)
    box.unmerge_vertices()
    linear = [*np.array(color) ** 2.2, 1.0]
    box.visual = trimesh.visual.TextureVisuals(material=trimesh.visual.material.PBRMaterial(baseColorFactor=linear))
    return box


def bookcase(random, x, y):
    wood = (0.45, 0.32, 0.22)
    parts = [block((x + side, y, 0.9), (0.03, 0.3, 1.8), wood) for side in (-0.5, 0.5)]
    for z in np.linspace(0.05, 1.79, 5):
        parts.append(block((x, y, z), (0.97, 0.29, 0.03), wood))
        for left in np.arange(-0.42, random.uniform(0, 0.4), 0.07) if z < 1.7 else ():
            tall = random.uniform(0.2, 0.33)
            parts.append(block((x + left, y, z + 0.016 + tall / 2), (0.06, 0.2, tall), random.uniform(0.25, 0.85, 3)))
    return parts


def room(seed, floor, wall, picture, cabinet):
    random, across, tall = np.random.default_rng(seed), 2 * HALF, (0, 0, HEIGHT)
    parts = [
        panel((-HALF, -HALF, 0), (across, 0, 0), (0, across, 0), floor, 1.25),
        panel((-HALF, HALF, HEIGHT), (across, 0, 0), (0, -across, 0), as_image(np.full((2, 2, 3), 0.95))),
        panel((-HALF + 0.02, -0.9, 1.0), (0, 1.3, 0), (0, 0, 0.95), picture),
        block((-HALF + 0.25, 1.3, 0.42), (0.45, 1.2, 0.82), cabinet),
        block((HALF - 0.03, -1.2, 1.01), (0.04, 0.9, 2.0), cabinet),
        *bookcase(random, random.uniform(-1.7, -1.0), -HALF + 0.17),
    ]
    for x, y, right in ((-1, 1, (1, 0)), (1, 1, (0, -1)), (1, -1, (-1, 0)), (-1, -1, (0, 1))):
        parts.append(panel((x * HALF, y * HALF, 0), (*np.multiply(right, across), 0), tall, wall, 1.0))
    return trimesh.Scene(parts).apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0)))


def main():
    random = np.random.default_rng(0)
    planks, tiles, bricks = cells(random, 8, 1, 47, 0.6), cells(random, 4, 4, 0, 0.7), cells(random, 16, 4, 16, 1.35)
    stripes = np.where(COLUMNS // 16 % 2, 1.0, 0.94)
    day, dusk = landscape((0.45, 0.65, 0.9), (0.3, 0.55, 0.3)), landscape((0.85, 0.5, 0.4), (0.3, 0.25, 0.4))
    rooms = {
        "study": room(
            1, tinted((0.62, 0.46, 0.33), planks), tinted((0.78, 0.85, 0.86), stripes), day, (0.3, 0.42, 0.5)
        ),
        "loft": room(2, tinted((0.55, 0.55, 0.56), tiles), tinted((0.66, 0.38, 0.3), bricks), dusk, (0.25, 0.25, 0.27)),
        "kitchen": room(3, tinted((0.8, 0.72, 0.58), tiles), tinted((0.6, 0.76, 0.62), tiles), day, (0.9, 0.88, 0.8)),
    }
    for name, scene in rooms.items():
        scene.export(Path(__file__).parents[1] / "scenes" / "rooms" / f"{name}.glb")


if __name__ == "__main__":
    main()
