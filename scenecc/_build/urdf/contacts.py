"""Keeps a robot's own links from jamming it. URDF leaves that to a separate file, which few robots come with."""

import itertools

import mujoco

from scenecc._build.urdf.bodies import Cluster
from scenecc._build.urdf.description import Link


def exclude_neighbours(
    spec: mujoco.MjSpec,
    data: mujoco.MjData,
    links: dict[str, Link],
    bodies: dict[str, mujoco.MjsBody],
    clusters: list[Cluster],
) -> None:
    """Excludes links that touch at rest in `data`, and neighbours that MuJoCo would not take for parent and child."""

    def solids(cluster: Cluster) -> list[str]:
        return [bodies[name].name for name in cluster.links if links[name].collisions]

    model = data.model
    pairs = [[model.body(model.geom_bodyid[geom]).name for geom in contact.geom] for contact in data.contact]
    for cluster in clusters:
        above = cluster.parent
        while above is not None and not solids(above):  # Such as the middle of a universal joint.
            above = above.parent
        if above is not None and (above is not cluster.parent or not above.moves):
            pairs += map(list, itertools.product(solids(above), solids(cluster)))
    for index, (first, second) in enumerate(sorted({tuple(sorted(pair)) for pair in pairs})):
        spec.add_exclude(name=f"neighbours_{index}", bodyname1=first, bodyname2=second)
