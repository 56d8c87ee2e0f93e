"""A MuJoCo enum never equals a NumPy integer on its right, and `in` puts the sought value on the right."""

import ast

import mujoco
import numpy as np
import pytest
from helpers import ROOT


class Module:
    """Follows a module's own names for MuJoCo's enums, their members, and collections of members."""

    def __init__(self, source):
        self.nodes = list(ast.walk(ast.parse(source)))
        self.values = {}
        for node in self.nodes:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    unpacks = isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple)
                    pairs = zip(target.elts, node.value.elts, strict=False) if unpacks else [(target, node.value)]
                    self.values |= {name.id: value for name, value in pairs if isinstance(name, ast.Name)}

    def resolved(self, node):
        return self.values.get(node.id, node) if isinstance(node, ast.Name) else node

    def is_enum(self, node):
        node = self.resolved(node)
        return isinstance(node, ast.Attribute) and node.attr.startswith("mjt")

    def is_member(self, node):
        node = self.resolved(node)
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "getattr":
            return self.is_enum(node.args[0])
        return isinstance(node, ast.Attribute) and self.is_enum(node.value)

    def holds_members(self, node):
        node = self.resolved(node)
        items = getattr(node, "elts", None) or getattr(node, "keys", None) or [getattr(node, "elt", None)]
        return any(map(self.is_member, items))

    def is_safe(self, sought):
        """Converted, or the `type` of a spec's element, which is an enum already."""
        sought = self.resolved(sought)
        if isinstance(sought, ast.Call):
            return self.is_enum(sought.func) or ast.unparse(sought.func) == "int"
        return self.is_member(sought) or (isinstance(sought, ast.Attribute) and sought.attr == "type")

    def lookups(self):
        """Each value that is compared with members which stand on its left."""
        for node in self.nodes:
            match node:
                case ast.Compare(left, [ast.In() | ast.NotIn()], [right]) if self.holds_members(right):
                    yield left
                case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]) if self.is_member(left):
                    yield right
                case ast.Subscript(table, key) if isinstance(self.resolved(table), ast.Dict):
                    yield from [key] * self.holds_members(table)
                case ast.Call(ast.Attribute(table, "get" | "index"), [key, *_]) if self.holds_members(table):
                    yield key

    def faults(self):
        return [sought.lineno for sought in self.lookups() if not self.is_safe(sought)]


@pytest.mark.parametrize(
    "source",
    [
        "found = kinds[0] in (mujoco.mjtGeom.mjGEOM_BOX,)",
        "G = mujoco.mjtGeom; SOME = {G.mjGEOM_BOX}; kind = kinds[0]; found = kind in SOME",
        "BOX = mujoco.mjtGeom.mjGEOM_BOX; found = BOX == kinds[0]",
        "TABLE = {mujoco.mjtGeom.mjGEOM_BOX: True}; found = TABLE.get(kinds[0])",
        "found = kinds[0] in [getattr(mujoco.mjtGeom, name) for name in ['mjGEOM_BOX']]",
        "found = int(kinds[0]) in (mujoco.mjtGeom.mjGEOM_BOX,)",
        "found = kinds[0] in (int(mujoco.mjtGeom.mjGEOM_BOX),)",
        "found = kinds[0] == mujoco.mjtGeom.mjGEOM_BOX",
        "TABLE = {mujoco.mjtGeom.mjGEOM_BOX: True}; found = TABLE[mujoco.mjtGeom(kinds[0])]",
    ],
)
def test_the_check_flags_the_comparisons_that_fail(source):
    names = {"mujoco": mujoco, "kinds": np.array([int(mujoco.mjtGeom.mjGEOM_BOX)], np.int32)}
    exec(source, names)
    assert bool(Module(source).faults()) == (not names["found"])


def test_no_integer_is_sought_among_enums():
    paths = [path for folder in ("scenecc", "examples", "benchmarks") for path in (ROOT / folder).rglob("*.py")]
    faults = [f"{path.relative_to(ROOT)}:{line}" for path in paths for line in Module(path.read_bytes()).faults()]
    assert faults == [], "convert the value with int() first"
