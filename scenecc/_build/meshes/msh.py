"""MuJoCo's binary mesh format: four counts, then positions, normals, texture coordinates and faces."""

import numpy as np

_HEADER_BYTES = 16
_FEWEST_VERTICES = 4


def pad_vertices(values: np.ndarray) -> np.ndarray:
    """Repeats the last vertex until MuJoCo accepts the count. No face uses the copies."""
    missing = _FEWEST_VERTICES - len(values)
    return np.pad(values, ((0, missing), (0, 0)), mode="edge") if missing > 0 else values


def encode_msh(
    positions: np.ndarray, faces: np.ndarray, normals: np.ndarray | None = None, uvs: np.ndarray | None = None
) -> bytes:
    columns = [None if values is None else pad_vertices(values) for values in (positions, normals, uvs)]
    counts = [0 if values is None else len(values) for values in columns]
    chunks = [np.array([*counts, len(faces)], "<i4").tobytes()]
    chunks += [values.astype("<f4").tobytes() for values in columns if values is not None]
    return b"".join([*chunks, faces.astype("<i4").tobytes()])


def with_positions(msh: bytes, positions: np.ndarray) -> bytes:
    """`positions` (V, 3) are as many as before."""
    replaced = positions.astype("<f4").tobytes()
    return msh[:_HEADER_BYTES] + replaced + msh[_HEADER_BYTES + len(replaced) :]


def decode_msh(msh: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Returns positions (V, 3) and faces (F, 3), as read-only views."""
    vertices, _, _, faces = np.frombuffer(msh, "<i4", 4).tolist()
    return (
        np.frombuffer(msh, "<f4", 3 * vertices, _HEADER_BYTES).reshape(-1, 3),
        np.frombuffer(msh, "<i4", 3 * faces, len(msh) - 12 * faces).reshape(-1, 3),
    )
