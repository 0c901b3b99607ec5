"""Learning curves as one SVG picture."""

from . import common
from .grid import FIRST_PHASE, ZHANG

COLOURS = ("#555555", "#0072b2", "#d55e00", "#009e73")
WIDTH, HEIGHT, MARGIN = 400, 280, 48


def points(run, key, scale=1.0, shift=0):
    curve = (common.load_result(run) or {}).get("curve", [])
    return [((point[key] + shift) * scale, point["dev_f"]) for point in curve]


def panel(left, title, unit, lines, low, high):
    right = max((x for line in lines.values() for x, _ in line), default=1)

    def place(x, y):
        across = left + MARGIN + x / right * (WIDTH - 2 * MARGIN)
        return round(across, 1), round(
            HEIGHT - MARGIN - (y - low) / (high - low) * (HEIGHT - 2 * MARGIN), 1
        )

    def text(x, y, words, anchor="middle", colour="#222"):
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'

    yield text(left + WIDTH / 2, 24, title)
    yield text(left + WIDTH / 2, HEIGHT - 10, unit)
    for step in range(5):
        level, x = low + step * (high - low) / 4, step * right / 4
        (x1, y), (x2, _) = place(0, level), place(right, level)
        yield f'<path d="M{x1} {y}H{x2}" stroke="#ddd"/>' + text(x1 - 6, y + 4, f"{level:g}", "end")
        yield text(place(x, low)[0], HEIGHT - MARGIN + 16, f"{x:.0f}")
    for number, (name, line) in enumerate(lines.items()):
        path = " ".join("{},{}".format(*place(x, y)) for x, y in line if y >= low)
        yield f'<polyline points="{path}" fill="none" stroke="{COLOURS[number]}" stroke-width="2"/>'
        y = HEIGHT - MARGIN - 8 - 14 * (len(lines) - 1 - number)
        yield text(left + WIDTH - MARGIN, y, name, "end", COLOURS[number])


def draw_curves():
    runs = {"ner": "ner-nl", "fast": "headline-nl-fast", "default": "headline-nl-default"}
    by_time = {name: points(run, "cpu_seconds", 1 / 60) for name, run in runs.items()}
    by_step = {name: points(f"zhang-nl-{name}", "step", shift=FIRST_PHASE) for name in ZHANG}
    by_step["baseline"] = points("zhang-nl-first", "step") + by_step["baseline"]
    shapes = [
        *panel(0, "Dutch development F1", "processor minutes", by_time, 70, 90),
        *panel(WIDTH, "Adding the attentions", "steps", by_step, 82, 90),
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * WIDTH} {HEIGHT}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )
