"""Draw what the client saw: a strip for each address, with time running to the right."""

from dataclasses import dataclass
from html import escape

SCENES = ("redeploy", "failover")

_WIDTH, _LEFT, _RIGHT, _LANE = 780, 176, 660, 24
_ANSWERED, _LOST, _INK, _PAPER = "#2f7fc1", "#f0a030", "#24292f", "#ffffff"
# Lost queries within this many seconds are one stretch, or a stall of the probe's would look
# like answers.
_JOIN = 0.5


@dataclass(frozen=True)
class Scene:
    title: str
    # What `lab probe` said of each address, by its label.
    lanes: dict[str, dict]
    # Unix times, by label.
    events: dict[str, float]


def stretches(lost_at):
    found = []
    for moment in lost_at:
        if found and moment - found[-1][1] <= _JOIN:
            found[-1][1] = moment
        else:
            found.append([moment, moment])
    return found


def draw(scenes):
    shapes = [
        _box(_LEFT, 14, 12, 12, _ANSWERED),
        _text(_LEFT + 18, 25, "answered"),
        _box(_LEFT + 100, 14, 12, 12, _LOST),
        _text(_LEFT + 118, 25, "lost"),
    ]
    top = 36
    for scene in scenes:
        shapes += _panel(scene, top)
        top += 90 + _LANE * len(scene.lanes)
    return "\n".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{top}"'
            f' viewBox="0 0 {_WIDTH} {top}" font-family="sans-serif" font-size="13" role="img">',
            "<title>A client's answers through a redeploy and a failover</title>",
            # Its own background keeps it legible on a dark page.
            f'<rect width="{_WIDTH}" height="{top}" rx="6" fill="{_PAPER}"/>',
            *shapes,
            "</svg>\n",
        )
    )


def _panel(scene, top):
    moments = [
        moment
        for count in scene.lanes.values()
        for moment in (count["first_answer"], count["last_answer"], *count["lost_at"])
        if moment is not None
    ]
    began, ended = min(moments), max(moments)

    def x(moment):
        return _LEFT + (_RIGHT - _LEFT) * (moment - began) / (ended - began)

    yield _text(12, top + 16, scene.title, 'font-weight="bold"')
    y = top + 56
    for label, count in scene.lanes.items():
        yield _text(_LEFT - 8, y + 13, label, 'text-anchor="end"')
        yield _box(_LEFT, y, _RIGHT - _LEFT, 18, _ANSWERED)
        for first, last in stretches(count["lost_at"]):
            yield _box(x(first), y, max(x(last) - x(first), 1), 18, _LOST)
        yield _text(_RIGHT + 8, y + 13, f"{count['lost']:,} lost")
        y += _LANE
    for index, (label, moment) in enumerate(scene.events.items()):
        height = top + (24 if index % 2 else 39)  # by turns, so that close labels do not meet
        yield _box(x(moment), height, 1, y - 4 - height, _INK)
        yield _text(x(moment) + 4, height + 11, label)
    step = next(step for step in (1, 2, 5, 10, 30, 60, 600) if (ended - began) / step <= 10)
    for second in range(0, int(ended - began) + 1, step):
        yield _box(x(began + second), y - 4, 1, 4, _INK)
        yield _text(x(began + second), y + 14, f"{second} s", 'text-anchor="middle"')


def _box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _text(x, y, words, style=""):
    return f'<text x="{x:.1f}" y="{y}" fill="{_INK}" {style}>{escape(words, quote=False)}</text>'
