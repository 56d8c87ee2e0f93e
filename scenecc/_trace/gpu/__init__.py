"""The Warp tracer, for CUDA. It also runs on the CPU, slowly, which is how it is tested.

A module that this folder lacks is found in `kernels`, and loaded again as part of this package. Its relative imports
then reach this folder's `dialect` and `traversal`, so Warp compiles it.
"""

from scenecc._trace import kernels

__path__.extend(kernels.__path__)
