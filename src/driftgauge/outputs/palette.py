"""Colours that colour-blind readers can tell apart, and the mark that goes with each status."""

INK = "#1b2430"
MUTED = "#5a6675"
GRID = "#e6eaef"
BASELINE = "#a9b3c0"
CURRENT = "#0b6cb0"
ONSET = "#5b3a9b"
COLOURS = {
    "OK": "#7fb2d6",
    "WATCH": "#e69f00",
    "ALERT": "#b8330a",
    "BROKEN": "#3d1f5c",
    "UNKNOWN": "#8a94a0",
    "PENDING": "#8a94a0",
}
MARKS = {"OK": "✓", "WATCH": "●", "ALERT": "▲", "BROKEN": "✕", "UNKNOWN": "?", "PENDING": "…"}
