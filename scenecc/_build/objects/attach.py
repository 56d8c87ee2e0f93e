"""Hangs a copy of an object's file from the body of each of its instances."""

import mujoco

from scenecc._build import materials
from scenecc._build.arrangement import Attachment
from scenecc._build.frames import instance_names
from scenecc._build.geoms import COLLIDER_GROUP, VISUAL_GROUP, GeomWriter
from scenecc._build.randomization import RandomizationPlan
from scenecc._build.robots import world
from scenecc._build.robots.attach import attach_keeping_file_names
from scenecc._build.robots.robot import Robot
from scenecc._ir.world import ObjectFile


def attach_object(
    spec: mujoco.MjSpec, attachment: Attachment, geoms: GeomWriter, randomization: RandomizationPlan
) -> None:
    entity, imported = attachment.entity, attachment.loaded.imported
    content = entity.content
    assert imported is not None
    assert isinstance(content, ObjectFile)
    names = instance_names(entity)
    parent = spec.body(attachment.parent_body)
    colliding, shown = _colliding_geoms(imported), _shown_geoms(imported)
    for instance, (name, pose) in enumerate(zip(names, attachment.poses, strict=True)):
        body = parent.add_body(name=name, pos=pose.pos, quat=pose.quat, mocap=attachment.mocap)
        if content.free:
            body.add_freejoint(name=name, align=False)
        child = imported.spec.copy()
        _set_contacts(child, content, colliding, geoms)
        _attach(spec, child, body)
        if instance:
            _share_assets(spec, body, imported.spec, first=names[0])
        own_shown = [f"{name}/{geom}" for geom in shown]
        _set_looks([spec.geom(geom) for geom in own_shown], content)

        bodies = [f"{name}/{part.name}" for part in imported.spec.bodies[1:]]
        randomization.add("friction", [f"{name}/{geom}" for geom in colliding], content.friction, instance)
        randomization.add("color", own_shown, content.color, instance)
        randomization.add("total_mass", [name, *bodies], content.mass, instance)
        if entity.motion:
            randomization.add("speed", [name], entity.motion.speed, instance)


def _colliding_geoms(imported: Robot) -> list[str]:
    return [geom.name for geom in imported.spec.geoms if geom.contype or geom.conaffinity]


def _shown_geoms(imported: Robot) -> list[str]:
    model = imported.model

    def is_shown(geom: int) -> bool:
        material = model.geom_matid[geom]
        is_clear = not model.geom_rgba[geom, 3] or (material >= 0 and not model.mat_rgba[material, 3])
        return bool(model.geom_group[geom] <= VISUAL_GROUP and not is_clear)

    return [model.geom(geom).name for geom in range(model.ngeom) if is_shown(geom)]


def _set_contacts(child: mujoco.MjSpec, content: ObjectFile, colliding: list[str], geoms: GeomWriter) -> None:
    """It collides with what other objects do."""
    for geom in map(child.geom, colliding):
        geom.contype = geom.conaffinity = geoms.contact_bits if content.collides else 0
        if content.friction:
            geom.priority = geoms.friction_priority
    if not content.collides:
        for pair in list(child.pairs):
            child.delete(pair)


def _set_looks(shown: list[mujoco.MjsGeom], content: ObjectFile) -> None:
    for geom in shown:
        if content.color:
            geom.material = materials.MATTE
            geom.rgba = content.color.nominal
        if not content.visible:
            geom.group = COLLIDER_GROUP


def _attach(spec: mujoco.MjSpec, child: mujoco.MjSpec, body: mujoco.MjsBody) -> None:
    """`body` becomes what the file calls `world`."""
    references = [
        *world.geom_references(child),
        *world.geom_references(child, subtrees=True),
        *world.subtree_references(child),
    ]
    excluded_from_world = world.remove_excludes(child)
    with world.redirecting(spec, child, f"{body.name}/", [(reference, body.name) for reference in references]):
        attach_keeping_file_names(spec, child, body.name, body.add_frame())
    for other in excluded_from_world:
        spec.add_exclude(bodyname1=body.name, bodyname2=f"{body.name}/{other}")


def _share_assets(spec: mujoco.MjSpec, body: mujoco.MjsBody, original: mujoco.MjSpec, *, first: str) -> None:
    """Replaces an instance's meshes, materials and textures by those of the instance `first`."""
    prefix = f"{body.name}/"
    users = [*body.find_all("geom"), *body.find_all("site"), *body.find_all("light")]
    for element in (*users, *spec.tendons, *spec.skins, *spec.flexes):
        for field in ("meshname", "hfieldname", "material", "texture"):
            if (asset := getattr(element, field, "")).startswith(prefix):
                setattr(element, field, f"{first}/{asset.removeprefix(prefix)}")
    kinds = {"mesh": "meshes", "hfield": "hfields", "material": "materials", "texture": "textures"}
    for kind, plural in kinds.items():
        for asset in getattr(original, plural):
            spec.delete(getattr(spec, kind)(prefix + asset.name))
