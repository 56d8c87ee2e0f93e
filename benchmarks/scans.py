"""Time and peak memory of building a scene around a scan: `python benchmarks/scans.py [TRIANGLES ...]`."""

import io
import json
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

SIZES = (200_000, 500_000, 1_000_000, 2_000_000)
ROOM = np.array([8.0, 2.8, 6.0])  # meters, y up
TEXTURE_SIDE = 4096

# The peak comes from /proc where there is one: on Linux, `ru_maxrss` starts at the parent's.
BUILD = """
import json, pathlib, re, resource, sys, time
start = time.perf_counter()
import scenecc
scene = scenecc.build({
    "scenecc": 1,
    "entities": {"room": {"kind": "background", "file": sys.argv[1]}},
    "sensors": {"eye": {"kind": "camera", "pos": [0, 0, 1.4], "width": 64, "height": 64}},
})
scene.write(sys.argv[2])
seconds = time.perf_counter() - start
status = pathlib.Path("/proc/self/status")
if status.exists():
    peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1])
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps({"seconds": seconds, "peak_gib": peak / 2**30}))
"""


def room(triangles: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Six rough, evenly tessellated walls that share one atlas. Returns positions, normals, UVs and faces."""
    rng = np.random.default_rng(0)
    cell = np.sqrt(4 * (ROOM @ np.roll(ROOM, 1)) / triangles)
    walls: list[tuple[np.ndarray, ...]] = []
    for axis in range(3):
        across, along = (axis + 1) % 3, (axis + 2) % 3
        rows, columns = np.ceil(ROOM[[across, along]] / cell).astype(int) + 1
        grid = np.stack(np.meshgrid(np.linspace(0, 1, rows), np.linspace(0, 1, columns), indexing="ij"), -1)
        grid = grid.reshape(-1, 2)
        corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
        faces = (corner + np.array([0, columns, columns + 1, 0, columns + 1, 1])).reshape(-1, 3)
        for side in (0, 1):
            points, normals = np.full((len(grid), 3), float(side)), np.zeros((len(grid), 3))
            points[:, [across, along]], normals[:, axis] = grid, 1 - 2 * side
            points = (points - (0.5, 0, 0.5)) * ROOM + normals * rng.normal(0, 0.001, (len(grid), 1))
            first = sum(len(wall[0]) for wall in walls)
            walls.append((points, normals, (grid + np.array([axis, side])) / (3, 2), first + faces[:, :: 1 - 2 * side]))
    points, normals, uvs, faces = (np.concatenate(part) for part in zip(*walls, strict=True))
    return points.astype("<f4"), normals.astype("<f4"), uvs.astype("<f4"), faces.astype("<u4")


def photograph() -> bytes:
    """A JPEG with about as much detail as a scan's atlas."""
    noise = np.random.default_rng(0).integers(60, 200, (TEXTURE_SIDE // 8, TEXTURE_SIDE // 8, 3), np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(noise).resize((TEXTURE_SIDE, TEXTURE_SIDE)).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def write_room(path: Path, triangles: int) -> int:
    """Writes a GLB with at least that many triangles, and returns how many it has."""
    points, normals, uvs, faces = room(triangles)
    chunks = [points.tobytes(), normals.tobytes(), uvs.tobytes(), faces.tobytes(), photograph()]
    starts = np.cumsum([0, *map(len, chunks)]).tolist()
    binary = b"".join(chunks) + bytes(-starts[-1] % 4)
    accessors = [
        {"bufferView": index, "componentType": 5126, "count": len(points), "type": kind}
        for index, kind in enumerate(["VEC3", "VEC3", "VEC2"])
    ]
    primitive = {"attributes": {"POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2}, "indices": 3, "material": 0}
    root = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "textures": [{"source": 0}],
        "images": [{"bufferView": 4, "mimeType": "image/jpeg"}],
        "accessors": [*accessors, {"bufferView": 3, "componentType": 5125, "count": faces.size, "type": "SCALAR"}],
        "bufferViews": [{"buffer": 0, "byteOffset": starts[i], "byteLength": len(c)} for i, c in enumerate(chunks)],
        "buffers": [{"byteLength": len(binary)}],
    }
    text = json.dumps(root).encode()
    text += b" " * (-len(text) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(binary), len(text), b"JSON")
    path.write_bytes(header + text + struct.pack("<I4s", len(binary), b"BIN") + binary)
    return len(faces)


def measure(sizes: tuple[int, ...] = SIZES) -> list[dict[str, float]]:
    """Builds and writes each room in a process of its own. Rows hold `triangles`, `seconds` and `peak_gib`."""
    rows = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            scan = Path(folder) / "room.glb"
            triangles = write_room(scan, size)
            command = [sys.executable, "-c", BUILD, str(scan), str(Path(folder) / "out")]
            output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
            rows.append({"triangles": triangles, **json.loads(output)})
    return rows


if __name__ == "__main__":
    print("| Triangles | Seconds | Peak GiB |\n|---:|---:|---:|")
    for row in measure(tuple(map(int, sys.argv[1:])) or SIZES):
        print(f"| {row['triangles']:,} | {row['seconds']:.1f} | {row['peak_gib']:.2f} |")
