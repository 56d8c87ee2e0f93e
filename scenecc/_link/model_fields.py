"""The fields of a MuJoCo model that observations depend on, and which of them an observer can follow."""

import functools
import operator
from typing import Any, Literal

import mujoco
import numpy as np

Use = Literal["poses", "rays", "dynamics"]

SIZES = (
    *("nq", "nv", "nu", "na", "nbody", "njnt", "ngeom", "nsite", "nlight", "nmat", "ntex", "nmesh", "nhfield"),
    *("npair", "nexclude", "neq", "ntendon", "nmocap"),
)
"""What must agree between two models. Cameras are matched by name, since a scene adds its own."""

_JOINTED_POSES = ("body_pos", "body_quat", "site_pos", "site_quat", "jnt_pos", "jnt_axis", "qpos0")
_TREE = ("body_parentid", "body_mocapid", "jnt_type", "jnt_bodyid", "site_bodyid")


def _prefixed(prefix: str, names: str) -> tuple[str, ...]:
    return tuple(prefix + name for name in names.split())


FOLLOWED: dict[Use, frozenset[str]] = {
    "poses": frozenset((*_JOINTED_POSES, "opt.gravity", "opt.magnetic")),
    "rays": frozenset(
        (
            *_JOINTED_POSES,
            *_prefixed("body_", "mass ipos"),  # for whatever tracks a center of mass
            *_prefixed("geom_", "pos quat size rgba matid"),
            *_prefixed("mat_", "rgba emission specular shininess texid texrepeat texuniform"),
            *_prefixed("cam_", "pos quat pos0 poscom0 mat0 fovy sensorsize intrinsic"),
            *_prefixed("light_", "pos dir pos0 poscom0 dir0 type active castshadow"),
            *_prefixed("light_", "ambient diffuse specular attenuation cutoff exponent"),
        )
    ),
    "dynamics": frozenset(
        (
            *_JOINTED_POSES,
            "qpos_spring",
            "wrap_prm",
            "site_size",
            *_prefixed("opt.", "timestep gravity magnetic wind density viscosity impratio tolerance ls_tolerance"),
            *_prefixed("body_", "ipos iquat mass subtreemass inertia gravcomp invweight0"),
            *_prefixed("jnt_", "solref solimp stiffness range actfrcrange margin"),
            *_prefixed("dof_", "solref solimp frictionloss armature damping invweight0 M0"),
            *_prefixed("geom_", "pos quat size solref solimp friction margin gap"),
            *_prefixed("pair_", "solref solreffriction solimp margin gap friction"),
            *_prefixed("eq_", "solref solimp data"),
            *_prefixed("tendon_", "solref_lim solimp_lim solref_fri solimp_fri range actfrcrange margin stiffness"),
            *_prefixed("tendon_", "damping armature frictionloss lengthspring length0 invweight0"),
            *_prefixed("actuator_", "dynprm gainprm biasprm ctrlrange forcerange actrange gear cranklength"),
            *_prefixed("actuator_", "acc0 lengthrange"),
        )
    ),
}

SEEN_BY_MJCF_SENSORS = frozenset(name for name in FOLLOWED["rays"] if name.startswith(("cam_", "geom_", "mat_rgba")))
"""A backend needs these too where it computes a model's own sensors, which may refer to cameras or cast rays."""

FIXED: dict[Use, frozenset[str]] = {
    "poses": frozenset(_TREE),
    "rays": frozenset(
        (
            *_TREE,
            *_prefixed("geom_", "type bodyid dataid group castshadow"),
            *_prefixed("mesh_", "vert normal face texcoord"),
            *_prefixed("hfield_", "size data"),
            *_prefixed("tex_", "type nchannel colorspace data"),
            *_prefixed("cam_", "mode bodyid targetbodyid resolution projection distortion"),
            *_prefixed("light_", "mode bodyid targetbodyid"),
            *_prefixed("vis.headlight.", "active ambient diffuse specular"),
        )
    ),
    "dynamics": frozenset(
        (
            *_TREE,
            "mesh_vert",
            *_prefixed("hfield_", "size data"),
            "exclude_signature",
            "sensor_cutoff",
            *_prefixed("opt.", "integrator cone solver iterations ls_iterations noslip_iterations"),
            *_prefixed("opt.", "disableflags enableflags disableactuator solmix fricmix"),
            *_prefixed("opt.", "o_margin o_solref o_solimp o_friction"),
            *_prefixed("jnt_", "limited actfrclimited actgravcomp stiffnesspoly springyield"),
            "dof_dampingpoly",
            *_prefixed("geom_", "type bodyid dataid contype conaffinity condim priority fluid"),
            *_prefixed("geom_", "surfacevel adhesion"),
            *_prefixed("pair_", "dim geom1 geom2 adhesion"),
            *_prefixed("eq_", "type obj1id obj2id"),
            *_prefixed("tendon_", "limited actfrclimited stiffnesspoly dampingpoly springyield tensionref"),
            *_prefixed("actuator_", "trntype dyntype gaintype biastype trnid ctrllimited forcelimited actlimited"),
            *_prefixed("actuator_", "group actearly damping dampingpoly armature delay"),
            *_prefixed("wrap_", "type objid capstan"),
        )
    ),
}
"""What was settled when the scene was built. A model that differs in one of these is refused."""

NAMES = sorted(frozenset().union(*FOLLOWED.values(), *FIXED.values()))


def field_of(model: Any, name: str) -> Any:
    """A field by its dotted name, or None if this kind of model lacks it."""
    if isinstance(model, mujoco.MjModel):
        return operator.attrgetter(name)(model)
    return functools.reduce(_mjx_field, name.split("."), model)


def _mjx_field(node: Any, name: str) -> Any:
    """MJX keeps some fields with its implementation, and warns when they are reached as attributes."""
    fields = getattr(node, "__dict__", {})
    return fields[name] if name in fields else getattr(fields.get("_impl"), name, None)


def camera_names(model: Any) -> list[str]:
    names = bytes(model.names)
    return [names[start : names.index(b"\0", start)].decode() for start in np.asarray(model.name_camadr)]
