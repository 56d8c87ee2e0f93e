"""Writes scenecc's own bodies and lights into the spec, and notes which of their values are random."""

import mujoco

from scenecc._build.arrangement import Attachment
from scenecc._build.frames import instance_names
from scenecc._build.geoms import HIDDEN_GROUP, VISUAL_GROUP, GeomNames, GeomWriter
from scenecc._build.libraries import LibraryWriter
from scenecc._build.loading import LoadedEntity
from scenecc._build.masses import mass_shares, set_inertial
from scenecc._build.randomization import RandomizationPlan
from scenecc._build.terrain.writer import TerrainWriter
from scenecc._ir.program import Tether
from scenecc._ir.terrain import TerrainSource
from scenecc._ir.values import Distribution, Mount, Value
from scenecc._ir.world import Body, Light
from scenecc._link.motions import anchor_name


class BodyWriter:
    def __init__(self, spec: mujoco.MjSpec, geoms: GeomWriter, randomization: RandomizationPlan) -> None:
        self._spec = spec
        self._geoms = geoms
        self._randomization = randomization

    def add(self, attachment: Attachment) -> None:
        """Adds every instance of an entity that is not a robot."""
        entity = attachment.entity
        parent = self._spec.body(attachment.parent_body)
        library = LibraryWriter(self._spec, self._geoms, attachment.loaded)
        for instance, (name, pose) in enumerate(zip(instance_names(entity), attachment.poses, strict=True)):
            body = parent.add_body(name=name, pos=pose.pos, quat=pose.quat, mocap=attachment.mocap)
            match entity.content:
                case Light() as light:
                    self._add_light(body, light, entity.mount)
                case Body() as content:
                    self._add_rigid_body(body, content, attachment.loaded, instance, library)
                case TerrainSource() as source:
                    assert attachment.loaded.relief is not None
                    TerrainWriter(self._spec, self._geoms, self._randomization).add(
                        body, source, attachment.loaded.relief
                    )
                case other:
                    raise TypeError(f"cannot write a body for {type(other).__name__}")
            if entity.motion:
                self._randomization.add("speed", [name], entity.motion.speed, instance)
            if entity.motion and entity.motion.tether:
                self._add_tether(body, entity.motion.tether)
        self._randomization.add_library(entity, library.candidates, library.slots)

    def _add_tether(self, body: mujoco.MjsBody, tether: Tether) -> None:
        anchor = self._spec.worldbody.add_body(name=anchor_name(body.name), pos=body.pos, quat=body.quat, mocap=True)
        self._spec.add_equality(
            name=anchor.name,
            type=mujoco.mjtEq.mjEQ_WELD,
            objtype=mujoco.mjtObj.mjOBJ_BODY,
            name1=anchor.name,
            name2=body.name,
            data=[0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0],  # the two frames coincide, and the torque's scale is 1
            solref=[tether.time_constant, tether.damping_ratio],
        )

    def _add_light(self, body: mujoco.MjsBody, light: Light, mount: Mount) -> None:
        types = mujoco.mjtLightType
        body.add_light(
            name=body.name,
            type=types.mjLIGHT_DIRECTIONAL if light.directional else types.mjLIGHT_SPOT,
            diffuse=light.color.nominal[:3],
            specular=[0, 0, 0],
            cutoff=light.cone_deg / 2,
            exponent=0,
        )
        self._randomization.add_light(body.name, mount, light.color)

    def _add_rigid_body(
        self, body: mujoco.MjsBody, content: Body, loaded: LoadedEntity, instance: int, library: LibraryWriter
    ) -> None:
        if content.free:
            body.add_freejoint(name=body.name, align=False)
        for site, pos in content.sites.items():
            body.add_site(name=f"{body.name}/{site}", pos=pos, group=HIDDEN_GROUP)
        if loaded.candidates:
            sources, written = library.add_instance(body)
        else:
            sources = list(loaded.geoms)
            shares = mass_shares(content, sources)
            written = [self._add_geom(body, content, loaded, number, share) for number, share in enumerate(shares)]
            set_inertial(body, content, sources)

        # The order of these calls sets the addresses in `userdata`.
        geoms_by_friction: dict[Value | None, list[str]] = {}
        geoms_by_color: dict[Value | None, list[str]] = {}
        for source, names in zip(sources, written, strict=True):
            geoms_by_friction.setdefault(source.geom.friction, []).extend(names.colliding)
            geoms_by_color.setdefault(source.geom.color, []).extend(names.visual)
        for friction, geoms in geoms_by_friction.items():
            self._randomization.add("friction", geoms, friction, instance)
        for color, geoms in geoms_by_color.items():
            self._randomization.add("color", geoms, color, instance)
        self._randomization.add("mass", [body.name], content.mass, instance)
        if content.one_of and len(written) > 1:
            choice = Distribution("choice", tuple((float(option),) for option in range(len(written))))
            targets = [name for names in written for name in names.visual]
            options = [option for option, names in enumerate(written) for _ in names.visual]
            self._randomization.add("choice", targets, Value((choice,), content.one_of), instance, options)

    def _add_geom(
        self, body: mujoco.MjsBody, content: Body, loaded: LoadedEntity, number: int, mass_share: float
    ) -> GeomNames:
        source = loaded.geoms[number]
        label = f"{source.geom.name}{number}" if content.one_of else source.geom.name
        if source.mesh is None:
            return self._geoms.add_primitive(body, content, source.geom, label, mass_share)
        group = HIDDEN_GROUP if content.one_of and number > 0 else VISUAL_GROUP
        return self._geoms.add_mesh(
            body, content, source, label=label, entity=loaded.entity.name, group=group, mass_share=mass_share
        )
