"""Writes scenecc's own bodies, geoms and lights into the spec."""

from typing import Any

import mujoco
import numpy as np

from scenecc._build.arrange import Attachment, instance_names
from scenecc._build.assets import Assets
from scenecc._build.meshes import Material
from scenecc._build.meshes.msh import decode_msh
from scenecc._build.parts import Solid
from scenecc._ir.program import Randomization, RandomLight
from scenecc._ir.values import Distribution, Value
from scenecc._ir.world import Body, Light

VISUAL, COLLIDER, SPARE = 2, 3, 4
"""Geom groups. Sensors and MuJoCo's viewer show 0 to 2; spare backgrounds wait in 4."""
_GREY = (0.7, 0.7, 0.7, 1.0)
_MATTE = {"specular": 0.1, "shininess": 0.3}


class BodyWriter:
    def __init__(self, spec: mujoco.MjSpec, assets: Assets, contact_bits: int) -> None:
        self.spec, self.assets, self.contact_bits = spec, assets, contact_bits
        self.variations: list[Randomization] = []
        self.lights: list[RandomLight] = []
        self._made: set[str] = set()
        # A geom's own colour replaces this one, which is the only one that MuJoCo cannot tell from "unset".
        spec.add_material(name="matte", rgba=[0.5, 0.5, 0.5, 1], **_MATTE)

    def reserve(self, count: int) -> int:
        """Returns the address of new room in `userdata`."""
        self.spec.nuserdata += count
        return int(self.spec.nuserdata - count)

    def vary(self, kind: Any, targets: list[str], value: Value | None, instance: int, options: Any = ()) -> None:
        if value is not None and value.random and targets:
            address = self.reserve(3 if kind == "color" else 1)
            self.variations.append(Randomization(kind, tuple(targets), value, address, instance, tuple(options)))

    def add(self, seat: Attachment) -> None:
        thing, content = seat.thing, seat.thing.content
        for instance, (name, pose) in enumerate(zip(instance_names(thing), seat.poses, strict=True)):
            body = self.spec.body(seat.host).add_body(name=name, pos=pose.pos, quat=pose.quat, mocap=seat.mocap)
            if isinstance(content, Light):
                self._add_light(body, seat, content)
            elif isinstance(content, Body):
                self._fill(body, seat, content, instance)
            self.vary("speed", [name], thing.motion.speed if thing.motion else None, instance)

    def _add_light(self, body: mujoco.MjsBody, seat: Attachment, light: Light) -> None:
        kind = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL if light.directional else mujoco.mjtLightType.mjLIGHT_SPOT
        color = light.color.nominal[:3]
        body.add_light(
            name=body.name, type=kind, diffuse=color, specular=[0, 0, 0], cutoff=light.cone_deg / 2, exponent=0
        )
        if seat.thing.mount.random or light.color.random:
            self.lights.append(RandomLight(body.name, seat.thing.mount, light.color, self.reserve(9)))

    def _fill(self, body: mujoco.MjsBody, seat: Attachment, content: Body, instance: int) -> None:
        if content.free:
            body.add_freejoint(name=body.name, align=False)
        for site, pos in content.sites.items():
            body.add_site(name=f"{body.name}/{site}", pos=pos, group=SPARE)
        painted: dict[Value | None, list[str]] = {}
        options: list[int] = []
        for index, solid in enumerate(seat.part.solids):
            label = f"{solid.geom.name}{index}" if content.one_of else solid.geom.name
            if solid.mesh:
                spare = bool(content.one_of and index)
                shown, solids = self._add_mesh(body, solid, f"{seat.thing.name}/{label}", label, spare, content)
            else:
                shown = solids = [self._add_primitive(body, solid, label, content)]
            painted.setdefault(solid.geom.color, []).extend(shown)
            options += [index] * len(shown)
            self.vary("friction", solids, solid.geom.friction, instance)
        for color, geoms in painted.items():
            self.vary("color", geoms, color, instance)
        self.vary("mass", [body.name], content.mass, instance)
        if content.one_of and len(seat.part.solids) > 1:
            choice = Distribution("choice", tuple((float(index),) for index in range(len(seat.part.solids))))
            self.vary("choice", painted[None], Value((choice,), content.one_of), instance, options)

    def _physics(self, solid: Solid, content: Body, share: float) -> dict[str, Any]:
        geom, bits = solid.geom, self.contact_bits * solid.geom.collides
        settings = {"contype": bits, "conaffinity": bits, "condim": geom.condim, "pos": geom.pos, "quat": geom.quat}
        settings |= {"mass": content.mass.nominal[0] * share} if content.mass else {"density": content.density}
        if geom.friction:  # MuJoCo takes the larger of two frictions, unless one geom has priority
            settings |= {"friction": [geom.friction.nominal[0], 0.005, 0.0001], "priority": 1}
        return settings

    def _add_primitive(self, body: mujoco.MjsBody, solid: Solid, label: str, content: Body) -> str:
        geom = solid.geom
        added = body.add_geom(
            name=f"{body.name}/{label}",
            type=getattr(mujoco.mjtGeom, f"mjGEOM_{str(geom.shape).upper()}"),
            size=geom.size,
            **self._physics(solid, content, 1.0),
        )
        if not geom.shown:
            added.group, added.rgba = COLLIDER, [0.5, 0.5, 0.5, 0]
        elif geom.shape == "plane" and geom.color is None:
            added.material = self._chequered()
        else:
            added.material, added.rgba = "matte", geom.color.nominal if geom.color else _GREY
        return str(added.name)

    def _add_mesh(
        self, body: mujoco.MjsBody, solid: Solid, asset: str, label: str, spare: bool, content: Body
    ) -> tuple[list[str], list[str]]:
        """Returns the names of the geoms that are seen, and of those that collide."""
        geom, shown, colliding = solid.geom, [], []
        assert solid.mesh is not None
        for index, piece in enumerate(solid.mesh.pieces if geom.shown else ()):
            mesh, material = f"{asset}.{index}", None if geom.color else piece.material
            if self._first_use(mesh):
                self.spec.add_mesh(
                    name=mesh,
                    file=self.assets.add(piece.msh, "msh"),
                    inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
                )
                if material:
                    self._add_material(mesh, material)
                if piece.vertex_colors is not None and not geom.color:
                    self.assets.color_vertices(mesh, piece.vertex_colors)
            shown.append(f"{body.name}/{label}.{index}")
            added = body.add_geom(
                name=shown[-1], type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh, pos=geom.pos, quat=geom.quat
            )
            added.group, added.contype, added.conaffinity, added.mass = SPARE if spare else VISUAL, 0, 0, 0
            added.castshadow = not content.one_of  # a room's ceiling would put everything in the dark
            added.material = mesh if material else "matte"
            if not material:
                added.rgba = geom.color.nominal if geom.color else _GREY if piece.vertex_colors is None else [1] * 4
        volumes = np.array([_volume(hull) for hull in solid.hulls])
        for index, hull in enumerate(solid.hulls):
            if self._first_use(mesh := f"{asset}.hull{index}"):
                self.spec.add_mesh(
                    name=mesh, file=self.assets.add(hull, "msh"), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX
                )
            colliding.append(f"{body.name}/{label}.hull{index}")
            physics = self._physics(solid, content, volumes[index] / volumes.sum())
            body.add_geom(name=colliding[-1], type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh, group=COLLIDER, **physics)
        return shown, colliding

    def _first_use(self, asset: str) -> bool:
        new = asset not in self._made
        self._made.add(asset)
        return new

    def _add_material(self, name: str, material: Material) -> None:
        added = self.spec.add_material(name=name, rgba=material.rgba, emission=material.emission, **_MATTE)
        if material.unlit:
            # The nearest that MuJoCo's own renderer comes to showing a colour as it is.
            added.emission, added.specular = max(material.emission, 0.35), 0
            self.assets.unlit.add(name)
        if material.texture:
            file, cut_out = self.assets.add(material.texture, "png"), material.alpha_cutoff is not None
            if self._first_use(texture := file.split("/")[1]):
                self.spec.add_texture(
                    name=texture, type=mujoco.mjtTexture.mjTEXTURE_2D, file=file, nchannel=3 + cut_out
                )
            added.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = texture
            if material.alpha_cutoff is not None:
                self.assets.alpha_cutoffs[name] = material.alpha_cutoff

    def _chequered(self) -> str:
        self.spec.add_texture(
            name="chequered",
            type=mujoco.mjtTexture.mjTEXTURE_2D,
            builtin=mujoco.mjtBuiltin.mjBUILTIN_CHECKER,
            rgb1=[0.74, 0.75, 0.77],
            rgb2=[0.62, 0.64, 0.67],
            width=256,
            height=256,
        )
        material = self.spec.add_material(name="chequered", texuniform=True, texrepeat=[2, 2], specular=0)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "chequered"
        return "chequered"


def _volume(hull: bytes) -> float:
    points, faces = decode_msh(hull)
    return float(np.abs(np.linalg.det((points - points.mean(axis=0))[faces])).sum() / 6)
