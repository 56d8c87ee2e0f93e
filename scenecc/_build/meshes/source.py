"""The file being read: its bytes, its companions, and the complaints made about it."""

from pathlib import Path

from scenecc import _limits
from scenecc._faults import FaultError, Problem
from scenecc._text import decode

EXPORT_AGAIN = "export the file again from the program that made it, or open it in Blender and export a GLB"


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = f"`{path.name}`"
        self.warnings: list[Problem] = []

    def warn(self, code: str, message: str, remedy: str) -> None:
        problem = Problem(code, f"{self.name} {message}", remedy)
        if problem not in self.warnings:
            self.warnings.append(problem)

    def invalid(self, reason: str) -> FaultError:
        return FaultError("invalid-mesh", f"{self.name} is damaged: {reason}", EXPORT_AGAIN)

    def truncated(self, reason: str) -> FaultError:
        return FaultError("truncated-file", f"{self.name} is truncated: {reason}", "copy or download the file again")

    def unsupported(self, reason: str, remedy: str) -> FaultError:
        return FaultError("unsupported-mesh", f"{self.name} {reason}", remedy)

    def point_cloud(self) -> FaultError:
        return FaultError(
            "point-cloud",
            f"{self.name} has points or lines but no faces",
            "make a surface from the points first, for instance with MeshLab's screened Poisson reconstruction",
        )

    def warn_of_lines(self) -> None:
        self.warn(
            "mesh-lines",
            "has points or lines, which are left out",
            "they have no surface to see; delete them from the file, or turn them into tubes",
        )

    def check_triangles(self, count: int) -> None:
        if count > _limits.TRIANGLES:
            raise FaultError(
                "too-many-triangles",
                f"{self.name} has {count:,} triangles, and the limit is {_limits.TRIANGLES:,}",
                "simplify it, for instance with `gltfpack -i in.glb -o out.glb -noq -si 0.1`, or place fewer copies",
            )


def read_file(path: Path, length: int = -1) -> bytes:
    """Reads a file, or its start, refusing one that is too large, empty, or only stands in for the real one."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise FaultError("missing-file", f"`{path}` is not a regular file", "name a file")
        if size > _limits.MESH_FILE_BYTES:
            raise FaultError(
                "file-too-large",
                f"`{path.name}` has {size:,} bytes, and the limit is {_limits.MESH_FILE_BYTES:,}",
                "simplify the mesh, or split it into several files",
            )
        with path.open("rb") as file:
            data = file.read(length)
    except FileNotFoundError:
        raise FaultError("missing-file", f"there is no file `{path}`", "check the path") from None
    except OSError as error:
        raise FaultError(
            "unreadable-file", f"`{path}` cannot be read: {error.strerror}", "check the file's permissions"
        ) from None
    if not data:
        raise FaultError("truncated-file", f"`{path.name}` is truncated: it is empty", "copy or download it again")
    if data.startswith(b"version https://git-lfs"):
        raise FaultError(
            "lfs-pointer",
            f"`{path.name}` is a Git LFS pointer, not the file itself",
            "run `git lfs install && git lfs pull` in the repository that holds it",
        )
    if data[:256].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise FaultError(
            "unreadable-file", f"`{path.name}` is a web page", "download the raw file, not the page that shows it"
        )
    return data


def as_utf8(data: bytes) -> bytes:
    """Recodes Unicode text, for the readers that work on bytes.

    Anything else is left as it is, and its names are decoded one by one: an OBJ and its MTL then agree on them.
    """
    text, is_unicode = decode(data)
    return text.encode() if is_unicode else data
