"""Gives links their geoms, and the model the assets that those use."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np

from scenecc._build.meshes import Material, Mesh, Piece, Solid, concave_solid, convex_parts, given_hulls, read_mesh
from scenecc._build.meshes.msh import decode_msh
from scenecc._build.meshes.solids import solid_of
from scenecc._build.meshes.source import Source, read_file
from scenecc._build.meshes.surface import WHITE, Appearance, ImageFile
from scenecc._build.meshes.textures import MaterialBuilder
from scenecc._build.urdf.description import Link, Shape, UrdfMaterial, Vector, listing
from scenecc._build.urdf.packages import Locator
from scenecc._faults import FaultError, Problem

VISUAL_GROUP, COLLISION_GROUP = 2, 3
_HULL_VERTICES = 64  # Fewer than an object gets: links pair up with one another and with everything else.
_DEFAULT_MATERIAL = Material((0.7, 0.7, 0.7, 1.0))
_COLOR_WARNINGS = ("missing-material", "missing-texture", "unreadable-texture", "transparent-mesh")


class Geoms:
    def __init__(self, spec: mujoco.MjSpec, source: Source, locator: Locator) -> None:
        self.assets: dict[str, bytes] = {}
        self.vertex_colors: dict[str, np.ndarray] = {}
        self.materials: dict[Material, str] = {}
        self._spec, self._source, self._locator = spec, source, locator
        self._material_builder = MaterialBuilder(source)
        self._read: dict[tuple[Path, Vector, Appearance | None], Mesh] = {}
        self._hulls: dict[tuple[Path, Vector], tuple[bytes, ...]] = {}
        self._meshes: dict[tuple[bytes, bytes], str] = {}
        self._appearances: dict[UrdfMaterial, Appearance | None] = {UrdfMaterial(): None}
        self._concave: list[str] = []
        self._mesh_warnings: dict[str, dict[Problem, None]] = {}

    def add(self, body: mujoco.MjsBody, link: Link) -> np.ndarray:
        """Returns the vertices of the shapes' bounding boxes, (N, 3), in the link's frame."""
        box_vertices = [np.zeros((0, 3))]
        for index, shape in enumerate(link.visuals or link.collisions):
            box_vertices.append(_box_vertices(shape, self._add_visual(body, f"{body.name}_visual_{index}", shape)))
        for index, shape in enumerate(link.collisions):
            name = f"{body.name}_collision_{index}"
            meshes = self._hull_assets(shape) if shape.kind == "mesh" else [""]
            for part, mesh in enumerate(meshes):
                _add_geom(body, name if len(meshes) == 1 else f"{name}_{part}", shape, mesh).group = COLLISION_GROUP
        return np.concatenate(box_vertices)

    def solids(self, shape: Shape) -> list[Solid]:
        """What a collision mesh weighs as, in its own frame: its closed volume, or else its hulls."""
        path = self._locator.locate(shape.file)
        if solid := concave_solid(self._mesh(path, shape.size, None)):
            return [solid]
        return [solid_of(vertices[faces]) for vertices, faces in map(decode_msh, self._hulls[path, shape.size])]

    def warn(self) -> None:
        """Reports each kind of flaw once: a robot's meshes come from one exporter, and share its habits."""
        for first, *others in self._mesh_warnings.values():
            more = f" (and {len(others)} more like it in {self._source.name})" if others else ""
            self._source.warnings.append(replace(first, message=first.message + more))
        if self._concave:
            self._source.warn(
                "concave-mesh",
                f"has concave collision meshes, which collide as their convex hulls: {listing(self._concave)}",
                "where a hollow matters, as between jaws, split the mesh into convex parts with CoACD or V-HACD",
            )

    def _add_visual(self, body: mujoco.MjsBody, name: str, shape: Shape) -> np.ndarray:
        """Returns the shape's bounds (2, 3) in its own frame."""
        appearance = self._appearance(shape.material)
        parts: list[tuple[str, Material | None]]
        if shape.kind == "mesh":
            path = self._locator.locate(shape.file)
            # A mesh's own colors win, as in RViz, except over a material that hides it. STL's are an afterthought.
            overrides = appearance is not None and (path.suffix.lower() == ".stl" or appearance.rgba[3] == 0)
            mesh = self._mesh(path, shape.size, None if overrides else appearance)
            self._note_warnings(mesh, unless=() if appearance is None else ("missing-material",))
            pieces = mesh.pieces
            if appearance is not None and overrides:
                pieces = tuple(Piece(piece.msh, Material(appearance.rgba)) for piece in pieces)
            parts = [(self._mesh_asset(path.stem, piece.msh, piece.vertex_colors), piece.material) for piece in pieces]
            bounds = mesh.bounds
        else:
            parts = [("", None if appearance is None else self._material_builder.material(appearance, np.eye(2))[0])]
            bounds = np.outer((-1, 1), _half_extents(shape))
        for index, (mesh_name, material) in enumerate(parts):
            geom = _add_geom(body, name if len(parts) == 1 else f"{name}_{index}", shape, mesh_name)
            geom.group = VISUAL_GROUP
            geom.contype = geom.conaffinity = 0
            geom.material = self._material_asset(material or _DEFAULT_MATERIAL)
        return bounds

    def _hull_assets(self, shape: Shape) -> list[str]:
        """The convex parts that the mesh is already in, or else its one hull."""
        path = self._locator.locate(shape.file)
        if (path, shape.size) not in self._hulls:
            mesh = self._mesh(path, shape.size, None)
            self._note_warnings(mesh, unless=_COLOR_WARNINGS)
            hulls = given_hulls(mesh, _HULL_VERTICES)
            if not hulls:
                hulls, concave = convex_parts(mesh, decompose=False, max_vertices=_HULL_VERTICES)
                if concave and path.name not in self._concave:
                    self._concave.append(path.name)
            self._hulls[path, shape.size] = hulls
        names = [self._mesh_asset(f"{path.stem}_hull", hull, None) for hull in self._hulls[path, shape.size]]
        for name in names:
            self._spec.mesh(name).inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX
        return names

    def _mesh(self, path: Path, scale: Vector, appearance: Appearance | None) -> Mesh:
        if (path, scale, appearance) not in self._read:
            # ROS takes a COLLADA file's unit and disregards its up axis, and robots are modeled to suit.
            is_collada = path.suffix.lower() == ".dae"
            self._read[path, scale, appearance] = read_mesh(
                path, up_axis="z" if is_collada else None, scale=scale, appearance=appearance
            )
        return self._read[path, scale, appearance]

    def _note_warnings(self, mesh: Mesh, *, unless: tuple[str, ...]) -> None:
        for problem in mesh.warnings:
            if problem.code not in unless:
                self._mesh_warnings.setdefault(problem.code, {})[problem] = None

    def _appearance(self, material: UrdfMaterial) -> Appearance | None:
        if material not in self._appearances:
            appearance = Appearance(material.rgba or WHITE)
            if material.texture is not None:
                try:
                    data = read_file(self._locator.locate(material.texture))
                    appearance = replace(appearance, image=ImageFile(data, material.texture))
                except FaultError as error:
                    if not error.problem.code.startswith("missing-"):
                        raise
                    message = f"names the texture `{material.texture}`, which is missing, so a plain color is shown"
                    self._source.warn("missing-texture", message, error.problem.help)
            self._appearances[material] = appearance
        return self._appearances[material]

    def _file(self, data: bytes, suffix: str) -> str:
        """Names a file after its content: MuJoCo caches assets by name."""
        name = hashlib.sha256(data).hexdigest()[:16] + suffix
        self.assets[name] = data
        return name

    def _mesh_asset(self, stem: str, msh: bytes, colors: np.ndarray | None) -> str:
        key = (msh, b"" if colors is None else colors.tobytes())
        if key not in self._meshes:
            name = self._meshes[key] = f"{re.sub(r'[^A-Za-z0-9_]', '_', stem)}_{len(self._meshes)}"
            shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            self._spec.add_mesh(name=name, file=self._file(msh, ".msh"), inertia=shell)
            if colors is not None:
                self.vertex_colors[name] = colors
        return self._meshes[key]

    def _material_asset(self, material: Material) -> str:
        if material not in self.materials:
            name = self.materials[material] = f"material_{len(self.materials)}"
            emission = 1.0 if material.unlit else material.emission
            added = self._spec.add_material(name=name, rgba=material.rgba, emission=emission)
            if material.texture is not None:
                is_cutout = material.alpha_cutoff is not None
                file = self._file(material.texture, ".png")
                texture = f"texture_{Path(file).stem}"
                if self._spec.texture(texture) is None:
                    flat = mujoco.mjtTexture.mjTEXTURE_2D
                    self._spec.add_texture(name=texture, type=flat, file=file, nchannel=4 if is_cutout else 3)
                roles = mujoco.mjtTextureRole
                added.textures[roles.mjTEXROLE_RGBA if is_cutout else roles.mjTEXROLE_RGB] = texture
        return self.materials[material]


def _add_geom(body: mujoco.MjsBody, name: str, shape: Shape, mesh: str) -> mujoco.MjsGeom:
    kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
    geom = body.add_geom(name=name, type=kind, pos=shape.pose.pos, quat=shape.pose.quat, density=0)
    if mesh:
        geom.meshname = mesh
    else:
        geom.size = shape.size
    return geom


def _half_extents(shape: Shape) -> Vector:
    if shape.kind == "box":
        return shape.size
    radius, half_length, _ = shape.size
    if shape.kind == "cylinder":
        return radius, radius, half_length
    return radius, radius, half_length + radius  # a capsule, or a sphere, whose length is zero


def _box_vertices(shape: Shape, bounds: np.ndarray) -> np.ndarray:
    rotation = np.zeros(9)
    mujoco.mju_quat2Mat(rotation, shape.pose.quat)
    vertices = np.stack(np.meshgrid(*bounds.T), axis=-1).reshape(8, 3)
    return vertices @ rotation.reshape(3, 3).T + shape.pose.pos
