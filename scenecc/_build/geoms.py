"""Writes the geoms of scenecc's own bodies into the spec: primitives, visual meshes and convex colliders."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from scenecc._build import materials
from scenecc._build.assets import Assets
from scenecc._build.masses import hull_volume
from scenecc._build.mesh_loading import LoadedGeom
from scenecc._ir.contacts import Contacts
from scenecc._ir.world import Body, Geom

# Geom groups. Sensors and MuJoCo's viewer show 0 to 2.
VISUAL_GROUP = 2
COLLIDER_GROUP = 3
HIDDEN_GROUP = 4
"""Holds sites, and the backgrounds that the MJCF does not start with."""

_GRAY = (0.7, 0.7, 0.7, 1.0)
_WHITE = (1.0, 1.0, 1.0, 1.0)
_FRICTION = (1.0, 0.005, 0.0001)  # MuJoCo's default


class GeomNames(NamedTuple):
    """The MuJoCo geoms that one geom of the scene became."""

    visual: list[str]
    colliding: list[str]


class GeomWriter:
    def __init__(
        self, spec: mujoco.MjSpec, assets: Assets, contact_bits: int, robot_priority: int, contacts: Contacts | None
    ) -> None:
        """`robot_priority` is the highest that any robot gives a geom, and `contacts` are the scene's."""
        self._contacts = contacts or Contacts()
        self._spec = spec
        self.assets = assets
        self.contact_bits = contact_bits
        self.friction_priority = robot_priority + 1
        self._meshes: set[str] = set()
        materials.add_matte(spec)

    def add_primitive(
        self, body: mujoco.MjsBody, content: Body, geom: Geom, label: str, mass_share: float
    ) -> GeomNames:
        name = f"{body.name}/{label}"
        geom_type = getattr(mujoco.mjtGeom, f"mjGEOM_{str(geom.shape).upper()}")
        added = body.add_geom(
            name=name, type=geom_type, size=geom.size, **self.physics(content, geom, mass_share=mass_share)
        )
        if not geom.shown:
            added.group = COLLIDER_GROUP
            added.rgba = [0.5, 0.5, 0.5, 0]
        elif geom.shape == "plane" and geom.color is None:
            added.material = materials.add_checkered(self._spec)
        else:
            added.material = materials.MATTE
            added.rgba = geom.color.nominal if geom.color else _GRAY
        return GeomNames(visual=[name], colliding=[name])

    def add_mesh(
        self,
        body: mujoco.MjsBody,
        content: Body,
        loaded: LoadedGeom,
        *,
        label: str,
        entity: str,
        group: int,
        mass_share: float,
    ) -> GeomNames:
        """The instances of an entity share their mesh assets."""
        geom_prefix = f"{body.name}/{label}"
        asset_prefix = f"{entity}/{label}"
        visual = []
        if loaded.geom.shown:
            for added in self._add_visuals(body, loaded, geom_prefix, asset_prefix):
                added.group = group
                added.castshadow = not content.one_of  # a room's ceiling would put everything in the dark
                visual.append(added.name)
        return GeomNames(visual, self._add_hulls(body, content, loaded, geom_prefix, asset_prefix, mass_share))

    def add_hull_asset(self, name: str, hull: bytes) -> None:
        self._add_mesh_once(name, hull, mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX)

    def add_collider(self, body: mujoco.MjsBody, name: str, geom: Geom, shape: str, mesh: str | None) -> None:
        """A massless one, with the size, the pose and the contact settings of `geom`."""
        physics = self.physics(Body((), density=0.0), geom, mass_share=0.0)
        geom_type = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.upper()}")
        body.add_geom(name=name, type=geom_type, size=geom.size, meshname=mesh or "", group=COLLIDER_GROUP, **physics)

    def _add_visuals(
        self, body: mujoco.MjsBody, loaded: LoadedGeom, geom_prefix: str, asset_prefix: str
    ) -> list[mujoco.MjsGeom]:
        """One geom for each of the mesh's materials. A `color` replaces materials and vertex colors."""
        assert loaded.mesh is not None
        geom = loaded.geom
        visuals = []
        for number, piece in enumerate(loaded.mesh.pieces):
            mesh = f"{asset_prefix}.{number}"
            is_new = self._add_mesh_once(mesh, piece.msh, mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
            if is_new and not geom.color:
                if piece.material:
                    materials.add_mesh_material(self._spec, self.assets, mesh, piece.material)
                if piece.vertex_colors is not None:
                    self.assets.color_vertices(mesh, piece.vertex_colors)
            added = body.add_geom(
                name=f"{geom_prefix}.{number}",
                type=mujoco.mjtGeom.mjGEOM_MESH,
                meshname=mesh,
                pos=geom.pos,
                quat=geom.quat,
                contype=0,
                conaffinity=0,
                mass=0,
                material=materials.MATTE,
            )
            if geom.color:
                added.rgba = geom.color.nominal
            elif piece.material:
                added.material = mesh
            else:
                added.rgba = _GRAY if piece.vertex_colors is None else _WHITE
            visuals.append(added)
        return visuals

    def _add_hulls(
        self,
        body: mujoco.MjsBody,
        content: Body,
        loaded: LoadedGeom,
        geom_prefix: str,
        asset_prefix: str,
        mass_share: float,
    ) -> list[str]:
        volumes = np.array([hull_volume(hull) for hull in loaded.hulls])
        names = []
        for number, hull in enumerate(loaded.hulls):
            name = f"{geom_prefix}.hull{number}"
            mesh = f"{asset_prefix}.hull{number}"
            self.add_hull_asset(mesh, hull)
            physics = self.physics(content, loaded.geom, mass_share=mass_share * volumes[number] / volumes.sum())
            body.add_geom(name=name, type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh, group=COLLIDER_GROUP, **physics)
            names.append(name)
        return names

    def _add_mesh_once(self, name: str, msh: bytes, inertia: mujoco.mjtMeshInertia) -> bool:
        """Returns whether the asset is new."""
        if name in self._meshes:
            return False
        self._meshes.add(name)
        self._spec.add_mesh(name=name, file=self.assets.add(msh, "msh"), inertia=inertia)
        return True

    def physics(self, content: Body, geom: Geom, *, mass_share: float) -> dict[str, Any]:
        """Arguments of `add_geom`."""
        bits = self.contact_bits if geom.collides else 0
        settings: dict[str, Any] = {"contype": bits, "conaffinity": bits, "pos": geom.pos, "quat": geom.quat}
        if geom.collides:
            settings |= self._contacts.written | (geom.contacts or Contacts()).written
        if geom.condim > 3 or "condim" not in settings:
            settings["condim"] = geom.condim
        if content.mass:
            settings["mass"] = content.mass.nominal[0] * mass_share
        else:
            settings["density"] = content.density
        if geom.friction:
            settings["friction"] = [geom.friction.nominal[0], *settings.get("friction", _FRICTION)[1:]]
            settings["priority"] = self.friction_priority  # or else the larger of two frictions holds
        return settings
