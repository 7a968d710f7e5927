"""Predicted against real spill, as an SVG picture."""

import math
from typing import Any

from event_log import MIB

SIDE, LEFT, TOP, PANEL = 320, 64, 30, 410
LEAST, MOST = 4, 4096  # MiB; no spill is drawn at the least


def along(size: float) -> float:
    return SIDE * math.log(min(max(size / MIB, LEAST), MOST) / LEAST, MOST / LEAST)


def panel(title: str, points: list[tuple[float, float]], left: int) -> list[str]:
    parts = [f'<g transform="translate({left} {TOP + SIDE})">',
             f'<text x="{SIDE / 2}" y="{-SIDE - 12}" font-weight="bold">{title}</text>',
             f'<text x="{SIDE / 2}" y="36">real, MiB</text>',
             f'<text transform="translate(-46 {-SIDE / 2}) rotate(-90)">predicted, MiB</text>']
    for mib in (LEAST, 16, 64, 256, 1024, MOST):
        at, label = round(along(mib * MIB)), "0" if mib == LEAST else mib
        parts += [f'<path d="M{at} 0v{-SIDE}M0 {-at}h{SIDE}" stroke="#e4e4e4"/>',
                  f'<text x="{at}" y="18">{label}</text>',
                  f'<text x="-8" y="{4 - at}" text-anchor="end">{label}</text>']
    parts.append(f'<path d="M0 0L{SIDE} {-SIDE}" stroke="#888"/><g fill="#1f66b0" fill-opacity="0.45">')
    parts += [f'<circle cx="{along(real):.0f}" cy="{-along(predicted):.0f}" r="3.5"/>' for real, predicted in points]
    return [*parts, "</g></g>"]


def scatter(runs: list[Any]) -> str:
    """`runs` are those of `spillway verify --json`."""
    def points(key: str) -> list[tuple[float, float]]:
        return [(run["observed"][key], run["predicted"][key] or 0) for run in runs]

    width, height = 2 * PANEL, TOP + SIDE + 48
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12" text-anchor="middle">',
        '<rect width="100%" height="100%" fill="white"/>',
        *panel("Memory spill", points("memory_spill_bytes"), LEFT),
        *panel("Disk spill", points("disk_spill_bytes"), LEFT + PANEL),
        "</svg>\n"])
