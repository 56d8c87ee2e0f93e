"""The tracer's kernels.

`layout`, `kinematics`, `shapes`, `textures`, `surfaces`, `lighting` and `pixels` describe what happens to one ray, in
the words of `dialect`. Here Numba compiles them for 16 rays at a time; `scenecc._trace.gpu` has Warp compile the same
files for one ray per thread. They therefore use relative imports, and only syntax that both compilers accept.
"""
