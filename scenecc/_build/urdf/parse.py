"""Parses a URDF file into a description."""

import re
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from scenecc import _limits
from scenecc._build.meshes.colors import as_rgba
from scenecc._build.meshes.source import Source, read_file
from scenecc._build.meshes.xml_tree import line_of, parse_xml
from scenecc._build.urdf.description import Description, Inertial, Joint, Link, Mimic, Shape, UrdfMaterial, listing
from scenecc._build.urdf.elements import Elements
from scenecc._faults import FaultError

_JOINTS = ("revolute", "continuous", "prismatic", "fixed", "floating", "planar", "spherical")
_SHAPES = ("box", "cylinder", "sphere", "capsule", "mesh")
_TENSOR = (("ixx", "ixy", "ixz"), ("ixy", "iyy", "iyz"), ("ixz", "iyz", "izz"))
_SMALLEST = 1e-9  # size or effort; saved XML would round less to zero
_UNBOUNDED_EFFORT = 1e30  # near the most that single precision holds
_XACRO_SYNTAX = re.compile(r"\$\{[^}]*\}?|\$\((?!find )[^)]*\)?")


def parse_urdf(source: Source) -> Description:
    root = parse_xml(source, read_file(source.path), "invalid-urdf")
    read = Elements(source)
    _refuse_xacro(source, root)
    if root.tag != "robot":
        raise read.fault(root, f"the root element is `<{root.tag}>`, not `<robot>`", "give a URDF or an MJCF file")
    link_elements, joint_elements = _by_name(read, root, "link"), _by_name(read, root, "joint")
    if not 0 < len(link_elements) <= _limits.BODIES:
        raise read.fault(root, f"the robot has {len(link_elements):,} links", f"give it 1 to {_limits.BODIES:,}")

    # A material that one link defines may be named by another.
    materials: dict[str | None, UrdfMaterial] = {}
    for element in root.findall("material") + root.findall("link/visual/material"):
        if (material := _material(read, element)) != UrdfMaterial():
            materials.setdefault(element.get("name"), material)
    links = {name: _link(read, name, element, materials) for name, element in link_elements.items()}
    joints = {name: _joint(read, name, element, links) for name, element in joint_elements.items()}
    joints = {name: _resolve_mimic(read, joint, joints, joint_elements[name]) for name, joint in joints.items()}
    _warn_of_zero_effort(read, joints, joint_elements)
    base, ordered = _tree(read, root, links, joints, joint_elements)
    return Description(root.get("name") or "robot", base, links, ordered, _mesh_folder(source, root))


def _refuse_xacro(source: Source, root: Element) -> None:
    macros = [(element, f"<{element.tag}>") for element in root.iter() if element.tag.startswith("xacro:")]
    used = [element for top in root if top.tag in ("link", "joint", "material") for element in top.iter()]
    substitutions = [
        (element, text)
        for element in used
        for value in element.attrib.values()
        for text in _XACRO_SYNTAX.findall(value)
    ]
    if not macros and not substitutions:
        return
    element, text = (macros or substitutions)[0]
    output = source.path.name.removesuffix(".xacro").removesuffix(".urdf")
    output += ".expanded.urdf" if source.path.suffix == ".urdf" else ".urdf"
    remedy = f'expand the file yourself with `xacro "{source.path.name}" -o "{output}"`, and name the result'
    if not macros:
        remedy = f"write its value in its place, or {remedy}"
    message = f"{source.name}, line {line_of(element)}: `{text}` is xacro, and expanding that runs its author's code"
    raise FaultError("xacro-file", message, remedy)


def _by_name(read: Elements, root: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in root.findall(tag):
        name = read.text(element, "name")
        if found.setdefault(name, element) is not element:
            raise read.fault(element, f"a second {tag} is named `{name}`", "rename one of them")
    return found


def _mesh_folder(source: Source, root: Element) -> str | None:
    """Reads MuJoCo's own extension, of which only the place of the meshes applies."""
    if others := sorted({element.tag for element in root.findall("mujoco/*")} - {"compiler"}):
        message = f"has {listing(others)} under `<mujoco>`, which is left out"
        source.warn("urdf-ignored", message, "convert the robot to MJCF to keep it")
    compiler = root.find("mujoco/compiler")
    return None if compiler is None else compiler.get("meshdir", compiler.get("assetdir"))


def _material(read: Elements, element: Element) -> UrdfMaterial:
    color, texture = element.find("color"), element.find("texture")
    rgba = None
    if color is not None and color.get("rgba"):
        values = np.array(read.numbers(color, "rgba", 3 if len(color.attrib["rgba"].split()) == 3 else 4))
        alpha = values[3] if len(values) == 4 else 1
        rgba = as_rgba(values[:3] / (255 if values[:3].max() > 2 else 1), alpha / (255 if alpha > 2 else 1))
    return UrdfMaterial(rgba, None if texture is None else texture.get("filename") or None)


def _link(read: Elements, name: str, element: Element, materials: dict[str | None, UrdfMaterial]) -> Link:
    inertial = None
    if (found := element.find("inertial")) is not None:
        tensor = np.array([[read.number(found.find("inertia"), key, 0) for key in row] for row in _TENSOR])
        inertial = Inertial(read.number(found.find("mass"), "value", 0), read.pose(found), tensor)
    visuals, collisions = (
        tuple(filter(None, (_shape(read, name, each, materials) for each in element.findall(tag))))
        for tag in ("visual", "collision")
    )
    return Link(name, inertial, visuals, collisions)


def _shape(read: Elements, link: str, holder: Element, materials: dict[str | None, UrdfMaterial]) -> Shape | None:
    element = read.child(read.child(holder, "geometry"), "*")
    kind = read.choice(element, element.tag.rpartition(":")[2], "geometry", _SHAPES)
    if kind == "mesh":
        uniform = len(element.get("scale", "").split()) == 1
        size = read.numbers(element, "scale", 1) * 3 if uniform else read.numbers(element, "scale", 3, "1 1 1")
    elif kind == "box":
        size = [side / 2 for side in read.numbers(element, "size", 3)]
    else:
        size = read.numbers(element, "radius", 1)
        if kind != "sphere":
            size.append(read.numbers(element, "length", 1)[0] / 2)
    if kind == "capsule" and size[1] == 0:
        kind, size = "sphere", size[:1]
    if min(size) < 0 and kind != "mesh":
        raise read.fault(element, f"the {kind} has a negative size", "make it positive")
    if min(map(abs, size)) < _SMALLEST:
        message = f"gives the link `{link}` a {kind} of no size, which is left out"
        read.source.warn("urdf-ignored", message, "give it a size, or delete it")
        return None

    material = UrdfMaterial()
    found = holder.find("material")
    if found is not None:
        material = _material(read, found)
    if found is not None and material == UrdfMaterial():  # It only names one that is defined elsewhere.
        name = found.get("name")
        material = materials.get(name, material)
        if name and name not in materials and holder.tag == "visual":
            message = f"uses the material `{name}` without defining it"
            read.source.warn("missing-material", message, "add a `<material>` of that name with a `<color>`")
    x, y, z = (*size, 0.0, 0.0)[:3]
    pose = read.pose(holder)
    file = read.text(element, "filename") if kind == "mesh" else ""
    return Shape(kind, pose, (x, y, z), file, material)


def _joint(read: Elements, name: str, element: Element, links: dict[str, Link]) -> Joint:
    kind = read.choice(element, read.text(element, "type"), "joint type", _JOINTS)
    parent, child = (
        read.choice(end, read.text(end, "link"), "link", links)
        for end in (read.child(element, "parent"), read.child(element, "child"))
    )
    axis = np.array([1.0, 0, 0])
    if kind not in ("fixed", "floating", "spherical") and (found := element.find("axis")) is not None:
        axis = np.array(read.numbers(found, "xyz", 3, "1 0 0"))
        if np.linalg.norm(axis) < 1e-9:
            raise read.fault(found, f"the axis of `{name}` is zero", "give it a direction, or make the joint fixed")
    limit, dynamics = element.find("limit"), element.find("dynamics")
    effort = abs(read.number(limit, "effort", 0))
    damping, friction = read.number(dynamics, "damping", 0), read.number(dynamics, "friction", 0)
    if min(damping, friction) < 0:
        raise read.fault(element, f"the damping or friction of `{name}` is negative", "make it zero or more")
    mimic = None
    if kind != "fixed" and (found := element.find("mimic")) is not None:
        mimic = Mimic(read.text(found, "joint"), read.number(found, "multiplier", 1), read.number(found, "offset", 0))
    return Joint(
        name=name,
        kind=kind,
        parent=parent,
        child=child,
        pose=read.pose(element),
        axis=axis / np.linalg.norm(axis),
        limits=_range(read, name, element) if kind in ("revolute", "prismatic") else None,
        effort=effort if _SMALLEST < effort < _UNBOUNDED_EFFORT else None,
        damping=damping,
        friction=friction,
        mimic=mimic,
    )


def _range(read: Elements, name: str, joint: Element) -> tuple[float, float] | None:
    """Equal ends lock the joint, unless neither is written or it is a mimic."""
    limit = joint.find("limit")
    lower, upper = (read.number(limit, key, 0) for key in ("lower", "upper"))
    is_written = limit is not None and any(limit.get(key, "").strip() for key in ("lower", "upper"))
    remedy = "set `lower` below `upper` in its `<limit>`"
    if lower == upper and abs(lower) < _limits.MAGNITUDE and is_written and joint.find("mimic") is None:
        message = f"gives the joint `{name}` equal limits, so it is locked at {lower:g} and gets no actuator"
        read.source.warn("urdf-limits", message, f"if it should move, {remedy}")
        return lower, upper
    if lower >= upper:
        message = f"gives the joint `{name}` no range to move in ({lower:g} to {upper:g}), so it is left without limits"
        read.source.warn("urdf-limits", message, remedy)
    if lower >= upper or min(-lower, upper) >= _limits.MAGNITUDE:
        return None
    return max(lower, -_limits.MAGNITUDE), min(upper, _limits.MAGNITUDE)


def _warn_of_zero_effort(read: Elements, joints: dict[str, Joint], elements: dict[str, Element]) -> None:
    """Exporters write zero for an effort that nobody filled in."""
    names = [
        name
        for name, joint in joints.items()
        if joint.is_scalar and abs(read.number(elements[name].find("limit"), "effort", 1)) <= _SMALLEST
    ]
    if names:
        read.source.warn(
            "urdf-limits",
            f"gives {listing(names)} an `effort` of 0, which is read as no limit on the force",
            "set `effort` in the `<limit>` to what the motor can give, or remove it",
        )


def _resolve_mimic(read: Elements, joint: Joint, joints: dict[str, Joint], element: Element) -> Joint:
    if joint.mimic is None:
        return joint
    mimic, seen = Mimic(joint.name, 1, 0), set()
    while (step := joints[mimic.joint].mimic) is not None:
        if step.joint in seen:
            raise read.fault(element, f"`{joint.name}` mimics joints in a circle", "remove one `<mimic>`")
        seen.add(read.choice(element, step.joint, "joint", joints))
        mimic = Mimic(step.joint, mimic.multiplier * step.multiplier, mimic.multiplier * step.offset + mimic.offset)
    if not (joint.is_scalar and joints[mimic.joint].is_scalar):
        message = f"`{joint.name}` mimics `{mimic.joint}`, and both must turn or slide"
        raise read.fault(element, message, "remove the `<mimic>`, or change the joint's type")
    return replace(joint, mimic=mimic)


def _tree(
    read: Elements, root: Element, links: dict[str, Link], joints: dict[str, Joint], elements: dict[str, Element]
) -> tuple[str, dict[str, Joint]]:
    """Returns the root link, and the joints depth first."""
    leading: dict[str, str] = {}
    below: dict[str, list[Joint]] = {name: [] for name in links}
    for joint in joints.values():
        if leading.setdefault(joint.child, joint.name) != joint.name:
            message = f"the link `{joint.child}` is the child of both `{leading[joint.child]}` and `{joint.name}`"
            raise read.fault(elements[joint.name], message, "URDF cannot close a loop: remove a joint, or use MJCF")
        below[joint.parent].append(joint)
    roots = [name for name in links if name not in leading]
    if len(roots) > 1:
        raise read.fault(root, f"the links {listing(roots)} are not connected", "join them with fixed joints")
    ordered: dict[str, Joint] = {}
    pending = below[roots[0]][::-1] if roots else []
    depths = dict.fromkeys(roots, 1)
    while pending:
        joint = pending.pop()
        ordered[joint.name] = joint
        depths[joint.child] = depths[joint.parent] + 1
        if depths[joint.child] > _limits.LINK_DEPTH:
            message = f"`{joint.child}` makes a chain of links longer than the limit of {_limits.LINK_DEPTH}"
            raise read.fault(elements[joint.name], message, "use fewer, longer links")
        pending += below[joint.child][::-1]
    if looped := [name for name in joints if name not in ordered]:
        raise read.fault(elements[looped[0]], f"the joints {listing(looped)} form a loop", "remove one of them")
    return roots[0], ordered
