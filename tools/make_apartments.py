"""Makes the apartments of the point navigation scene: walls with doorways, and furniture of boxes, about the origin."""

from pathlib import Path

import numpy as np
import trimesh
from make_rooms import COLUMNS, block, bookcase, cells, landscape, panel, tinted, to_image

HEIGHT = 2.5
WALL = 0.1  # thickness, in meters
DOOR_WIDTH = 0.9
DOOR_HEIGHT = 2.05
WOOD = (0.5, 0.36, 0.24)
WHITE = (0.92, 0.91, 0.88)


def partition(start, end, doors, color):
    """A wall along x or y. `doors` are the coordinates, along it, of the middles of its doorways."""
    along = int(start[0] == end[0])
    edges = [start[along], *(door + side * DOOR_WIDTH / 2 for door in doors for side in (-1, 1)), end[along]]
    parts = []
    for number in range(len(edges) - 1):
        bottom = DOOR_HEIGHT if number % 2 else 0.0
        center = [*start, (bottom + HEIGHT) / 2]
        size = [WALL, WALL, HEIGHT - bottom]
        center[along] = (edges[number] + edges[number + 1]) / 2
        size[along] = edges[number + 1] - edges[number]
        parts.append(block(center, size, color))
    return parts


def standing(x, y, size, color):
    return block((x, y, size[2] / 2), size, color)


def table(x, y, length, width):
    offsets = [(a * (length / 2 - 0.06), b * (width / 2 - 0.06)) for a in (-1, 1) for b in (-1, 1)]
    legs = [standing(x + dx, y + dy, (0.06, 0.06, 0.71), WOOD) for dx, dy in offsets]
    return [block((x, y, 0.73), (length, width, 0.04), WOOD), *legs]


def sofa(x, y, color):
    """Its back is toward +y."""
    arms = [standing(x + side, y, (0.16, 0.85, 0.6), np.multiply(color, 0.85)) for side in (-0.88, 0.88)]
    return [standing(x, y - 0.1, (1.6, 0.65, 0.42), color), standing(x, y + 0.325, (1.6, 0.2, 0.85), color), *arms]


def bed(x, y, color):
    """Its head is toward +x."""
    return [
        standing(x, y, (2.0, 1.4, 0.3), WOOD),
        block((x - 0.02, y, 0.4), (1.92, 1.36, 0.2), color),
        block((x + 0.7, y, 0.55), (0.4, 1.1, 0.1), WHITE),
    ]


def shell(half_x, half_y, floor, wall):
    parts = [
        panel((-half_x, -half_y, 0), (2 * half_x, 0, 0), (0, 2 * half_y, 0), floor, 1.25),
        panel((-half_x, half_y, HEIGHT), (2 * half_x, 0, 0), (0, -2 * half_y, 0), to_image(np.full((2, 2, 3), 0.95))),
    ]
    corners = np.array([(-1, 1, 0), (1, 1, 0), (1, -1, 0), (-1, -1, 0)]) * (half_x, half_y, 0)
    for corner, following in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        parts.append(panel(corner, following - corner, (0, 0, HEIGHT), wall, 1.0))
    return parts


def three_rooms(rng):
    """A living room, from which doors lead to a bedroom and a kitchen."""
    floor = tinted((0.66, 0.5, 0.35), cells(rng, rows=8, columns=1, stagger=47, joint=0.6))
    wall = tinted((0.8, 0.86, 0.87), np.where(COLUMNS // 16 % 2, 1.0, 0.94))
    return [
        *shell(4.5, 3.5, floor, wall),
        *partition((0.5, -3.5), (0.5, 3.5), [-2.2, 1.0], (0.88, 0.84, 0.74)),
        *partition((0.55, 0), (4.5, 0), [], (0.7, 0.8, 0.68)),
        *sofa(-2.4, 3.05, (0.25, 0.42, 0.58)),
        standing(-2.4, 1.5, (1.0, 0.55, 0.4), WOOD),
        *table(-2.2, -1.2, 1.5, 0.9),
        *bookcase(rng, -3.4, -3.33),
        *bed(3.48, 2.2, (0.72, 0.3, 0.28)),
        standing(1.4, 3.2, (1.2, 0.58, 2.0), WHITE),
        standing(4.18, -1.8, (0.6, 3.3, 0.9), WHITE),
        standing(2.3, -1.5, (0.8, 1.2, 0.9), (0.3, 0.42, 0.5)),
        panel((-4.48, 0, 1.0), (0, 1.3, 0), (0, 0, 0.95), landscape((0.45, 0.65, 0.9), (0.3, 0.55, 0.3))),
    ]


def corridor(rng):
    """Four rooms on both sides of a corridor. Two of them also open into one another."""
    floor = tinted((0.72, 0.7, 0.66), cells(rng, rows=4, columns=4, stagger=0, joint=0.7))
    wall = tinted((0.68, 0.42, 0.33), cells(rng, rows=16, columns=4, stagger=16, joint=1.35))
    return [
        *shell(4.5, 3.5, floor, wall),
        *partition((-4.5, 0.65), (4.5, 0.65), [-3.3, 1.2], WHITE),
        *partition((-4.5, -0.65), (4.5, -0.65), [-1.2, 3.4], (0.74, 0.8, 0.88)),
        *partition((-0.3, 0.7), (-0.3, 3.5), [1.6], (0.9, 0.8, 0.55)),
        *partition((0.3, -3.5), (0.3, -0.7), [], (0.7, 0.8, 0.68)),
        *sofa(-2.3, 3.05, (0.35, 0.5, 0.32)),
        *bed(3.48, 2.6, (0.3, 0.4, 0.7)),
        *table(-3.0, -2.2, 1.4, 0.8),
        *bookcase(rng, -0.6, -3.33),
        standing(2.4, -3.18, (3.0, 0.6, 0.9), WHITE),
        standing(0.68, -1.2, (0.62, 0.7, 1.8), (0.6, 0.62, 0.65)),
        panel((4.48, 0.5, 1.0), (0, -1.0, 0), (0, 0, 0.75), landscape((0.85, 0.5, 0.4), (0.3, 0.25, 0.4))),
    ]


def main():
    folder = Path(__file__).parents[1] / "scenes" / "apartments"
    folder.mkdir(exist_ok=True)
    y_up_from_z_up = trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))
    for make in (three_rooms, corridor):
        scene = trimesh.Scene(make(np.random.default_rng(0))).apply_transform(y_up_from_z_up)
        scene.export(folder / f"{make.__name__}.glb")


if __name__ == "__main__":
    main()
