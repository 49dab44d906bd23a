import os
import re
import subprocess
from pathlib import Path

import pytest
from scenes import ROOT
from snippets import PAGES, run_page


@pytest.mark.parametrize("page", PAGES)
def test_the_python_blocks_run(page, in_checkout):
    assert run_page(page, without="torch") > 0


def test_the_recipes_commands_run_and_print_what_the_page_shows(in_checkout):
    path = f"{Path(os.environ['TSDF_PROGRAM']).parent}{os.pathsep}{os.environ['PATH']}"
    page = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```(sh|yaml|text)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    printed = ""
    for kind, block in blocks:
        if kind == "yaml":
            Path("suite.yaml").write_text(block)
        elif kind == "sh":
            done = subprocess.run(
                ["sh", "-ec", block],
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            assert done.returncode == int("# fails" in block), done.stdout + done.stderr
            printed = done.stdout
        else:
            assert re.sub(r"[\d.]+ s ", "", block) in re.sub(r"[\d.]+ s ", "", printed)
    assert len(blocks) > 3
