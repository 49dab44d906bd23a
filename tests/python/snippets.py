import re

from scenes import ROOT

PAGES = [
    "README.md",
    "docs/python.md",
    "docs/recipes.md",
    "docs/live-maps.md",
    "docs/planning-maps.md",
]


def python_blocks(page):
    """Each is led by empty lines, so that an error has the line number of the page."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(1)) + block[1]
        for block in re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    ]


def run_page(page, *, without):
    """In the current folder. A block goes on from those before it, unless it needs `without`."""
    names = {}
    blocks = [block for block in python_blocks(page) if f"import {without}" not in block]
    for block in blocks:
        exec(compile(block, ROOT / page, "exec"), names)
    return len(blocks)
