"""Other renderers, each set up as a function that renders the benchmark's poses once and returns depth or distance."""

from collections.abc import Callable
from typing import Any

import jax
import mujoco
import numpy as np
import trimesh
from rendering_scenes import POSES, posed


def mujoco_warp_renderer(model: mujoco.MjModel, camera: str) -> Callable[[], Any]:
    """RGB-D with kinematics, on the kind of device that JAX uses. On the CPU, Warp has one thread."""
    import mujoco_warp
    import warp

    warp.config.log_level = warp.LOG_WARNING
    device = warp.get_device("cpu" if jax.default_backend() == "cpu" else "cuda")
    size = tuple(int(side) for side in model.cam_resolution[model.camera(camera).id])
    with warp.ScopedDevice(device):
        warp_model, data = mujoco_warp.put_model(model), mujoco_warp.make_data(model, nworld=POSES)
        data.qpos.assign(np.array([pose.qpos for pose in posed(model)], np.float32))
        context = mujoco_warp.create_render_context(
            model, nworld=POSES, cam_res=size, render_rgb=True, render_depth=True, cam_active=[camera]
        )

    def launch() -> None:
        for stage in (mujoco_warp.kinematics, mujoco_warp.com_pos, mujoco_warp.camlight):
            stage(warp_model, data)
        mujoco_warp.refit_bvh(warp_model, data, context)
        mujoco_warp.render(warp_model, data, context)

    graph = None
    if device.is_cuda:
        with warp.ScopedDevice(device):
            launch()
            with warp.ScopedCapture() as capture:
                launch()
        graph = capture.graph

    def render() -> Any:
        with warp.ScopedDevice(device):
            if graph is None:
                launch()
            else:
                warp.capture_launch(graph)
            warp.synchronize_device()
        return context.depth_data

    return render


def embree_caster(model: mujoco.MjModel, rays: np.ndarray, threads: int) -> Callable[[], Any]:
    """Casts ready-made rays (..., 6) at the meshes and cylinders that do not move. It does no kinematics."""
    import open3d

    data, scene = posed(model)[0], open3d.t.geometry.RaycastingScene(nthreads=threads)
    static = (model.body_weldid[model.geom_bodyid] == 0) & (model.geom_group <= 2)
    parts = []
    for geom in np.flatnonzero(static):
        if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
            mesh = model.geom_dataid[geom]
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        elif model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_CYLINDER:
            cylinder = trimesh.creation.cylinder(model.geom_size[geom, 0], 2 * model.geom_size[geom, 1], sections=128)
            vertices, faces = cylinder.vertices, cylinder.faces
        else:
            raise NotImplementedError(f"no triangles for geom {model.geom(geom).name}")
        placed = vertices @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        parts.append(trimesh.Trimesh(placed, faces, process=False))
    whole = trimesh.util.concatenate(parts)
    scene.add_triangles(np.float32(whole.vertices), np.uint32(whole.faces))
    tensor = open3d.core.Tensor(np.float32(rays))
    return lambda: scene.cast_rays(tensor, nthreads=threads)["t_hit"]
