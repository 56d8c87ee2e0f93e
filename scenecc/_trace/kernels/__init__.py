"""The tracer's kernels.

`layout`, `kinematics`, `shapes`, `textures`, `surfaces`, `lighting` and `pixels` describe what happens to one ray, in
the words of `dialect`. Here Numba compiles them for 16 rays at a time; `scenecc._trace.gpu` has Warp compile the same
files for one ray per thread. They therefore import each other relatively, and use only syntax that both compilers
accept. The CPU's own traversal runs from `batch` through `blocks`, `traversal` and `meshes` to `streams`. A file
outside this folder whose constants the kernels read must be listed in `compiler._source_digest`.
"""
