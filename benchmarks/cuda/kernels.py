"""A kit's folder of kernels: for each module, a cubin for each architecture and an object file for the CPU."""

import hashlib
import json
from pathlib import Path

from scenecc import _trace
from scenecc._trace.gpu.dispatch import Kernel

INDEX = "kernels.json"


def key_of(kernel: Kernel) -> str:
    return "-".join([kernel.name, *sorted(kernel.features)])


def target_of(architecture: int | None) -> str:
    return f"sm_{architecture}" if architecture else "cpu"


def source_digest() -> str:
    """Of the tracer. A kernel from other sources could read its argument wrongly, and nothing would say so."""
    files = sorted(Path(_trace.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


class Kernels:
    """Raises `LookupError` for whatever the kit lacks."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._index = json.loads((folder / INDEX).read_text())
        if self._index["sources"] != source_digest():
            raise LookupError("the kit's kernels were compiled from another scenecc; make the kit again")

    def architecture_for(self, capability: int) -> int:
        """A cubin runs on later devices of its own major version, so sm_86 serves 87."""
        compiled = self._index["architectures"]
        fitting = [each for each in compiled if each // 10 == capability // 10 and each <= capability]
        if not fitting:
            raise LookupError(f"the kit has no kernels for this GPU; make it again with `--architectures {capability}`")
        return int(max(fitting))

    def read(self, kernel: Kernel, architecture: int | None) -> tuple[bytes, str]:
        """Its module's code, and its symbol there. An architecture of None is the CPU."""
        if key_of(kernel) not in self._index["kernels"]:
            raise LookupError(f"the kit has no kernel {key_of(kernel)}; make the kit again")
        entry = self._index["kernels"][key_of(kernel)][target_of(architecture)]
        code = (self._folder / entry["file"]).read_bytes()
        if hashlib.sha256(code).hexdigest() != entry["sha256"]:
            raise LookupError(f"{entry['file']} is damaged; copy the kit again")
        return code, entry["symbol"]
