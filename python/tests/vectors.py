"""Reading and drawing the SVG that the tests get."""

import io
import re
from xml.etree import ElementTree

import numpy as np
import resvg_py
from PIL import Image

SVG = "{http://www.w3.org/2000/svg}"


def rings(path):
    """The points along each ring of an SVG path."""
    found = []
    for command, text in re.findall(r"([Mlcz])([^Mlcz]*)", path.get("d")):
        points = np.array(re.findall(r"-?[\d.]+", text), float).reshape(-1, 2)
        if command == "M":
            found.append([points[0]])
        elif command == "l":
            found[-1].extend((found[-1][-1] + points.cumsum(0)).round(2))
        elif command == "c":
            # With 31 steps no coordinate is a tie, so both sides of a border round alike.
            t = np.linspace(0, 1, 32)[1:, None]
            for first, second, end in points.reshape(-1, 3, 2):
                curve = 3 * (1 - t) ** 2 * t * first + 3 * (1 - t) * t**2 * second + t**3 * end
                found[-1].extend((found[-1][-1] + curve).round(7))
    return [np.array(ring) for ring in found]


def paths(text):
    return list(ElementTree.fromstring(text).iter(SVG + "path"))


def by_id(text):
    return {element.get("id"): element for element in ElementTree.fromstring(text)}


def rendered(text, zoom=1):
    """As RGBA."""
    png = resvg_py.svg_to_bytes(svg_string=text, zoom=zoom)
    return np.asarray(Image.open(io.BytesIO(bytes(png))).convert("RGBA"))
