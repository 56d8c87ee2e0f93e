"""Reads the attributes of URDF elements, blaming the line that they are on."""

import difflib
import math
from collections.abc import Iterable
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from scenecc._build.meshes.source import Source
from scenecc._build.meshes.xml_tree import line_of
from scenecc._build.urdf.description import Pose, listing
from scenecc._faults import FaultError

_LARGEST = 1e12


class Elements:
    def __init__(self, source: Source) -> None:
        self.source = source

    def fault(self, element: Element, message: str, remedy: str) -> FaultError:
        return FaultError("invalid-urdf", f"{self.source.name}, line {line_of(element)}: {message}", remedy)

    def child(self, element: Element, tag: str) -> Element:
        found = element.find(tag)
        if found is None:
            raise self.fault(element, f"`<{element.tag}>` has no `<{tag}>`", "add one")
        return found

    def text(self, element: Element, name: str) -> str:
        value = element.get(name, "").strip()
        if not value:
            raise self.fault(element, f"`<{element.tag}>` has no `{name}`", "add the attribute")
        return value

    def choice(self, element: Element, value: str, what: str, known: Iterable[str]) -> str:
        if value not in known:
            near = difflib.get_close_matches(value, list(known), n=1)
            remedy = f"did you mean `{near[0]}`?" if near else f"use one of {listing(list(known))}"
            raise self.fault(element, f"there is no {what} named `{value}`", remedy)
        return value

    def numbers(self, element: Element, name: str, count: int, default: str | None = None) -> list[float]:
        text = self.text(element, name) if default is None else element.get(name, "").strip() or default
        try:
            values = [float(word) for word in text.split()]
        except ValueError:
            values = []
        largest = math.inf if element.tag == "limit" else _LARGEST
        if len(values) != count or not all(abs(value) <= largest for value in values):
            remedy = "write one finite number" if count == 1 else f"write {count} finite numbers, separated by spaces"
            remedy += f", no larger than {_LARGEST:.0e}"
            raise self.fault(element, f"`{name}` of `<{element.tag}>` is `{text}`", remedy)
        return values

    def number(self, element: Element | None, name: str, default: float) -> float:
        return default if element is None else self.numbers(element, name, 1, str(default))[0]

    def pose(self, holder: Element) -> Pose:
        origin = holder.find("origin")
        quat = np.array([1.0, 0, 0, 0])
        if origin is None:
            return Pose(np.zeros(3), quat)
        if "quat_xyzw" in origin.attrib:
            quat = np.roll(self.numbers(origin, "quat_xyzw", 4), 1)
            mujoco.mju_normalize4(quat)
        else:
            mujoco.mju_euler2Quat(quat, np.array(self.numbers(origin, "rpy", 3, "0 0 0")), "XYZ")
        return Pose(np.array(self.numbers(origin, "xyz", 3, "0 0 0")), quat)
