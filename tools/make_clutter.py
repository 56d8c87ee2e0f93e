"""Makes the objects that `pick_clutter` draws from: small convex things that a parallel gripper can hold."""

from pathlib import Path

import numpy as np
import trimesh
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

FOLDER = Path(__file__).parents[1] / "scenes" / "clutter"
Y_UP_FROM_Z_UP = trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))

WHITE, METAL = (0.93, 0.92, 0.88), (0.72, 0.74, 0.77)
BLUE, GREEN, YELLOW = (0.15, 0.35, 0.75), (0.2, 0.58, 0.3), (0.95, 0.8, 0.15)
ORANGE, PURPLE, TEAL, DARK = (0.95, 0.52, 0.12), (0.5, 0.3, 0.68), (0.1, 0.6, 0.62), (0.2, 0.2, 0.22)


def ball(radius, height, color):
    """Its ends are cut flat, so that it stands."""
    angles = np.radians(np.linspace(-65, 65, 6))
    return [(radius * np.cos(angle), height / 2 * (1 + np.sin(angle) / np.sin(angles[-1])), color) for angle in angles]


# Each is its number of sides, its depth over its width, and rings from the bottom up: radius and height in
# millimeters, and the color of the band above.
OBJECTS = {
    "can": (12, 1, [(23, 0, METAL), (24, 6, BLUE), (24, 26, WHITE), (24, 44, BLUE), (24, 62, METAL), (22, 67, METAL)]),
    "tin": (12, 1, [(29, 0, METAL), (29, 4, GREEN), (29, 22, METAL), (29, 26, METAL)]),
    "bottle": (12, 1, [(20, 0, TEAL), (21, 18, WHITE), (21, 46, TEAL), (20, 60, TEAL), (15, 78, DARK), (11, 88, DARK)]),
    "jar": (8, 1, [(24, 0, ORANGE), (27, 10, WHITE), (27, 32, ORANGE), (26, 42, DARK), (23, 52, DARK)]),
    "cup": (12, 1, [(18, 0, WHITE), (21, 18, PURPLE), (24, 38, WHITE), (26, 52, WHITE)]),
    "carton": (4, 1, [(28, 0, WHITE), (28, 20, BLUE), (28, 48, WHITE), (28, 62, WHITE), (8, 78, BLUE)]),
    "packet": (4, 0.45, [(42, 0, YELLOW), (42, 22, DARK), (42, 34, YELLOW), (42, 72, YELLOW)]),
    "sponge": (4, 0.6, [(46, 0, YELLOW), (46, 20, GREEN), (46, 28, GREEN)]),
    "soap": (10, 0.6, [(31, 0, PURPLE), (36, 7, PURPLE), (36, 16, PURPLE), (31, 23, PURPLE)]),
    "prism": (3, 1, [(32, 0, TEAL), (32, 30, TEAL)]),
    "orange": (10, 1, ball(27, 47, ORANGE)),
    "lemon": (10, 0.8, ball(26, 36, YELLOW)),
}


def ring(sides, depth, radius, height):
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return np.column_stack([radius * np.cos(angles), depth * radius * np.sin(angles), np.full(sides, height)]) / 1000


def lathe(sides, depth, rings):
    """A closed surface about z, centered on the origin, as one mesh for each color."""
    vertices = np.concatenate([ring(sides, depth, radius, height) for radius, height, _ in rings])
    vertices[:, 2] -= vertices[:, 2].max() / 2
    here, beside = np.arange(sides), (np.arange(sides) + 1) % sides
    band = np.concatenate([np.c_[here, beside, beside + sides], np.c_[here, beside + sides, here + sides]])
    cap = np.c_[np.zeros(sides - 2, int), here[1:-1], here[2:]]
    faces = {color: [] for *_, color in rings}
    faces[rings[0][2]].append(cap[:, ::-1])
    for number, (*_, color) in enumerate(rings):
        faces[color].append(number * sides + (cap if number == len(rings) - 1 else band))
    scene = trimesh.Scene()
    for color, own in faces.items():
        mesh = trimesh.Trimesh(vertices, np.concatenate(own)).smooth_shaded.copy()
        linear = np.array(color) ** 2.2
        mesh.visual = TextureVisuals(material=PBRMaterial(baseColorFactor=[*linear, 1.0], metallicFactor=0.0))
        scene.add_geometry(mesh.apply_transform(Y_UP_FROM_Z_UP))
    return scene


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, description in OBJECTS.items():
        lathe(*description).export(FOLDER / f"{name}.glb")
