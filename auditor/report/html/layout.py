"""Place the graph on the page, from left to right. fast-sugiyama picks each box's column and its place in it."""

from collections.abc import Collection, Iterator
from itertools import accumulate, count

from fast_sugiyama import from_edges
from msgspec import Struct

from auditor.printable import printable
from auditor.report.html.graph import Box, Graph

_BOX_HEIGHT = 40
_ROW = 54
_GAP = 64
_MARGIN = 12
_PADDING = 10
_CHARACTER = 7.3
"""The width of a character in the boxes' monospace font."""
_LONGEST_LABEL = 34

_Pair = tuple[int, int]
_Places = dict[int, tuple[int, int]]
"""The column and the height of each box, and of each point at which a long arrow crosses a column.

Boxes are numbered from 0 up, and points from -1 down.
"""


class PlacedBox(Struct, frozen=True, kw_only=True):
    """A box with its top left corner, and its two lines cut to fit."""

    box: Box
    x: int
    y: int
    width: int
    height: int
    name: str
    caption: str


class Drawing(Struct, frozen=True, kw_only=True):
    """The whole picture, in pixels."""

    width: int
    height: int
    boxes: list[PlacedBox]
    arrows: list[tuple[str, list[int]]]
    """SVG path data and findings. The worst come last, so that they lie on top."""


def lay_out(graph: Graph) -> Drawing:
    places, routes = _arrange(len(graph.boxes), graph.arrows)
    labels = [(_shortened(box.name), _shortened(box.caption)) for box in graph.boxes]
    widths = [0] * (1 + max((column for column, _ in places.values()), default=0))
    for index, lines in enumerate(labels):
        column = places[index][0]
        widths[column] = max(widths[column], round(max(map(len, lines)) * _CHARACTER) + 2 * _PADDING)
    lefts = list(accumulate((width + _GAP for width in widths), initial=_MARGIN))
    spans = {node: (lefts[column], lefts[column] + widths[column], y) for node, (column, y) in places.items()}
    boxes = []
    for index, (box, (name, caption)) in enumerate(zip(graph.boxes, labels, strict=True)):
        left, right, middle = spans[index]
        top = middle - _BOX_HEIGHT // 2
        boxes.append(
            PlacedBox(box=box, x=left, y=top, width=right - left, height=_BOX_HEIGHT, name=name, caption=caption)
        )
    return Drawing(
        width=lefts[-1] - _GAP + _MARGIN,
        height=max((y for _, y in places.values()), default=0) + _BOX_HEIGHT // 2 + _MARGIN,
        boxes=boxes,
        arrows=[
            (_curve([spans[node] for node in routes[ends]]), graph.arrows[ends]) for ends in reversed(graph.arrows)
        ],
    )


def _arrange(boxes: int, arrows: Collection[_Pair]) -> tuple[_Places, dict[_Pair, list[int]]]:
    """The places, and the route of each arrow through them. Unconnected parts are stacked in their boxes' order."""
    edges = [(start, end) for start, end in arrows if start < end or (end, start) not in arrows]
    parts = [*_connected_parts(edges), *(({box: (0, 0)}, []) for box in set(range(boxes)).difference(*edges))]
    places: _Places = {}
    top = _MARGIN + _BOX_HEIGHT // 2
    for part, _ in sorted(parts, key=lambda each: min(node for node in each[0] if node >= 0)):
        heights = [y for _, y in part.values()]
        shift = top - min(heights)
        places |= {node: (column, y + shift) for node, (column, y) in part.items()}
        top = max(heights) + shift + _ROW
    return places, _routes([segment for _, segments in parts for segment in segments])


def _connected_parts(edges: list[_Pair]) -> Iterator[tuple[_Places, list[_Pair]]]:
    """The places of each part, and the segments between them.

    The library numbers the points that it adds from 0 up, so it is given the boxes as negative numbers. Each part is
    laid out alone, since it can give a point in one part the number of a box in another.
    """
    inverted = [(~start, ~end) for start, end in edges]
    points = count(-1, -1)
    for members, *_ in from_edges(inverted, dummy_vertices=False):
        nodes = {node for node, _ in members}
        part = [edge for edge in inverted if edge[0] in nodes]
        ((positions, _, _, segments),) = from_edges(part, vertex_spacing=_ROW, dummy_vertices=True, dummy_size=0.2)
        ours = {node: ~int(node) if int(node) < 0 else next(points) for node, _ in positions}
        layers = sorted({layer for _, (_, layer) in positions}, reverse=True)
        places = {ours[node]: (layers.index(layer), round(y)) for node, (y, layer) in positions}
        yield places, [(ours[start], ours[end]) for start, end in segments or ()]


def _routes(segments: list[_Pair]) -> dict[_Pair, list[int]]:
    """Join the segments from box to box. Each route serves both ways, since the library turns cycles' arrows round."""
    following = dict(segments)
    routes = {}
    for route in (list(segment) for segment in segments if segment[0] >= 0):
        while route[-1] < 0:
            route.append(following[route[-1]])
        routes[route[0], route[-1]] = route
        routes[route[-1], route[0]] = route[::-1]
    return routes


def _curve(spans: list[tuple[int, int, int]]) -> str:
    """A path from the side of the first span to that of the last: level through a column, and bent between two."""
    if spans[0][0] > spans[-1][0]:
        spans = [(right, left, y) for left, right, y in spans]
    _, x, y = spans[0]
    path = f"M{x} {y}"
    for index, (entry, exit_, next_y) in enumerate(spans[1:], start=2):
        middle = (x + entry) // 2
        path += f"C{middle} {y} {middle} {next_y} {entry} {next_y}" + f"H{exit_}" * (index < len(spans))
        x, y = exit_, next_y
    return path


def _shortened(label: str) -> str:
    """Cut in the middle, since names differ at their start and folders at their end."""
    label = printable(label)
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[:half]}…{label[1 - half :]}"
