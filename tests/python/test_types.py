"""What a user's type checker makes of the installed package."""

import re
import subprocess
import sys

from snippets import PAGES, python_blocks

MISTAKES = """\
import tsdf_fuse
volume = tsdf_fuse.fuse("room", voxel="fine")
tsdf_fuse.fuse("room", voxel_size=0.1)
tsdf_fuse.Volume(backend="gpu")
volume.mesh().colors.shape
count: int = volume.digest()
volume.integrate_depth(None, (1, 1, 0, 0), [[1.0]])
volume.save_mesh("a.glb", preset="statue")
names: tuple[tsdf_fuse.Backend, tsdf_fuse.Weighting, tsdf_fuse.CloudMethod]
"""


def test_mypy_passes_the_manual_and_finds_mistakes(tmp_path):
    (tmp_path / "mistakes.py").write_text(MISTAKES)
    for i, page in enumerate(PAGES):
        (tmp_path / f"page{i}.py").write_text("".join(python_blocks(page)))
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nstrict = True\n"
        "[mypy-open3d.*,torch.*,PIL.*]\nignore_missing_imports = True\nfollow_imports = skip\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "."], cwd=tmp_path, capture_output=True, text=True
    )
    found = set(re.findall(r"^(\S+:\d+): error", done.stdout, re.MULTILINE))
    assert found == {f"mistakes.py:{line}" for line in range(2, 9)}, done.stdout + done.stderr
