"""Remake report.png, the flights demo's verdict and dashboard. It needs Chromium on the PATH."""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import driftgauge as dg
from driftgauge.outputs.page import render

WIDTH = 1200
SCALE = 1.5

demo = dg.datasets.DEMOS["flights"]
report = dg.monitor(demo.load(), **demo.options)
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=SCALE)
    page.set_content(render(report))
    bottom = page.locator("#alerts").bounding_box()["y"]
    shot = page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom})
picture = Image.open(io.BytesIO(shot)).convert("RGB").quantize(dither=Image.Dither.NONE)
picture.save(Path(__file__).with_name("report.png"), optimize=True)
