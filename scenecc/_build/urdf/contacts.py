"""Keeps a robot's own links from jamming it. URDF leaves that to a separate file, which few robots come with."""

import itertools

import mujoco

from scenecc._build.urdf.bodies import WeldGroup
from scenecc._build.urdf.description import Link


def exclude_neighbors(
    spec: mujoco.MjSpec,
    data: mujoco.MjData,
    links: dict[str, Link],
    bodies: dict[str, mujoco.MjsBody],
    weld_groups: list[WeldGroup],
) -> None:
    """Excludes links that touch at rest in `data`, and neighbors that MuJoCo would not take for parent and child."""

    def solids(weld_group: WeldGroup) -> list[str]:
        return [bodies[name].name for name in weld_group.links if links[name].collisions]

    model = data.model
    pairs = [[model.body(model.geom_bodyid[geom]).name for geom in contact.geom] for contact in data.contact]
    for weld_group in weld_groups:
        above = weld_group.parent
        while above is not None and not solids(above):  # Such as the middle of a universal joint.
            above = above.parent
        if above is not None and (above is not weld_group.parent or not above.moves):
            pairs += map(list, itertools.product(solids(above), solids(weld_group)))
    for index, (first, second) in enumerate(sorted({tuple(sorted(pair)) for pair in pairs})):
        spec.add_exclude(name=f"neighbours_{index}", bodyname1=first, bodyname2=second)
