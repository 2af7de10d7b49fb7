"""Remake the pictures in docs/images from the samples. From the top of the repository: python -m docs.make_images"""

import io
import os
import subprocess
import sys
from pathlib import Path

from PIL import Image
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.support.browser import chromium

IMAGES = Path(__file__).parent / "images"
TARGET = "sample_binaries/two-openmp/libapp.so"
TERMINAL = """<pre style="display: inline-block; margin: 0; padding: 20px; color: {foreground};
background: {background}; font: 14px/17px 'DejaVu Sans Mono', monospace">{code}</pre>"""


def linkaudit(*arguments: str) -> str:
    command = [sys.executable, "-m", "auditor", *arguments]
    env = {"COLUMNS": "88", "FORCE_COLOR": "1", "TERM": "xterm", "PATH": os.defpath}
    result = subprocess.run(command, env=env, stdout=subprocess.PIPE, encoding="utf-8")
    if result.returncode != 1:
        sys.exit("the sample did not give its finding")
    return result.stdout


def terminal() -> str:
    console = Console(record=True, file=io.StringIO(), width=88)
    console.print(Text(f"$ linkaudit {TARGET}\n"), Text.from_ansi(linkaudit(TARGET).rstrip()), sep="\n")
    return console.export_html(theme=MONOKAI, inline_styles=True, code_format=TERMINAL)


def save(screenshot: bytes, name: str) -> None:
    """A palette makes the file several times smaller."""
    Image.open(io.BytesIO(screenshot)).quantize(256, Image.Quantize.FASTOCTREE).save(IMAGES / name, optimize=True)


def main() -> None:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1000, "height": 800}, device_scale_factor=1.5)
        page.set_content(terminal())
        save(page.locator("pre").screenshot(), "terminal.png")
        page.set_content(linkaudit(TARGET, "sample_binaries/mkl-sequential/libapp.so", "--format", "html"))
        page.locator("article summary").first.click()
        height = page.locator("#runtimes").evaluate("section => section.offsetTop - 8")
        save(page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": 1000, "height": height}), "page.png")


if __name__ == "__main__":
    main()
