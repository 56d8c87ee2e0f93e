"""Writes a terrain into the spec."""

import mujoco
import numpy as np

from scenecc._build import materials
from scenecc._build.geoms import VISUAL_GROUP, GeomWriter
from scenecc._build.meshes.msh import encode_msh
from scenecc._build.randomization import RandomizationPlan
from scenecc._build.terrain.relief import THICKNESS, Relief
from scenecc._ir.terrain import TerrainSource
from scenecc._ir.world import Body, Geom
from scenecc._link.terrain import CONTACT_BIT

_LEAST_HEIGHT = 1e-6  # MuJoCo refuses a height field of none
# A box's faces, counterclockwise from outside. Bits 2, 1 and 0 of a corner's number are its x, y and z.
_FACES = np.array([(1, 5, 7, 3), (0, 2, 6, 4), (4, 6, 7, 5), (0, 1, 3, 2), (2, 3, 7, 6), (0, 4, 5, 1)])
_CORNERS = np.array(list(np.ndindex(2, 2, 2)), bool)


class TerrainWriter:
    def __init__(self, spec: mujoco.MjSpec, geoms: GeomWriter, randomization: RandomizationPlan) -> None:
        self._spec = spec
        self._assets = geoms.assets
        self._geoms = geoms
        self._randomization = randomization

    def add(self, body: mujoco.MjsBody, source: TerrainSource, relief: Relief) -> None:
        colliding = [f"{body.name}/box{number}" for number in range(len(relief.boxes))]
        for name, (low, high) in zip(colliding, relief.boxes, strict=True):
            size, pos = (tuple((corner / 2).round(8).tolist()) for corner in (high - low, high + low))
            self._geoms.add_collider(body, name, Geom(name, "box", size, pos, friction=source.friction), "box", None)
        shown = [self._add_faces(body, relief.boxes)] if colliding else []
        if relief.heights is not None:
            shown.append(self._add_field(body, source, relief, relief.heights))
            colliding.append(shown[-1].name)
        for geom in body.geoms:
            if geom.contype:
                geom.contype |= CONTACT_BIT
        assert source.color is not None
        for geom in shown:
            geom.material = materials.MATTE
            geom.rgba = source.color.nominal
        self._randomization.add("friction", colliding, source.friction, 0)
        self._randomization.add("color", [geom.name for geom in shown], source.color, 0)

    def _add_faces(self, body: mujoco.MjsBody, boxes: np.ndarray) -> mujoco.MjsGeom:
        """All the boxes are seen as one mesh, since a ray pays for each geom."""
        name = f"{body.name}/blocks"
        corners = np.where(_CORNERS, boxes[:, None, 1], boxes[:, None, 0])  # (boxes, 8, 3)
        vertices = corners[:, _FACES].reshape(-1, 3)
        triangles = np.arange(len(vertices)).reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        file = self._assets.add(encode_msh(vertices, triangles), "msh")
        self._spec.add_mesh(name=name, file=file, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
        mesh = mujoco.mjtGeom.mjGEOM_MESH
        return body.add_geom(name=name, type=mesh, meshname=name, contype=0, conaffinity=0, mass=0, group=VISUAL_GROUP)

    def _add_field(
        self, body: mujoco.MjsBody, source: TerrainSource, relief: Relief, heights: np.ndarray
    ) -> mujoco.MjsGeom:
        """MuJoCo stretches the heights to run from 0 to the field's size."""
        name = f"{body.name}/field"
        x0, y0, x1, y1 = relief.field_bounds
        lowest = float(heights.min())
        span = max(float(heights.max()) - lowest, _LEAST_HEIGHT)
        content = np.array(heights.T.shape, "<i4").tobytes() + heights.T.tobytes()
        size = ((x1 - x0) / 2, (y1 - y0) / 2, span, THICKNESS)
        self._spec.add_hfield(name=name, file=self._assets.add(content, "bin"), size=size)
        placed = Geom(name, "box", pos=((x0 + x1) / 2, (y0 + y1) / 2, lowest), friction=source.friction)
        physics = self._geoms.physics(Body((), density=0.0), placed, mass_share=0.0)
        return body.add_geom(name=name, type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname=name, **physics)
