"""A recording's files: what reading leaves behind, and what damage gives."""

import contextlib
import itertools
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from bag_scenes import POSES, VOXEL, assert_is_room, room_bag
from scenes import command
from tsdf_fuse import FusionWarning, InputError, fuse

pytestmark = pytest.mark.filterwarnings("error")


def contents_of(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.skipif(sys.platform != "linux", reason="It looks into /proc.")
@pytest.mark.parametrize("kind", ["db3-file", "mcap-file"])
def test_a_kill_leaves_no_unpacked_copy(kind, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    script = "import sys, tsdf_fuse\nwhile True: tsdf_fuse.fuse(sys.argv[1], voxel=0.02)"
    words = [sys.executable, "-c", script, room_bag(tmp_path, kind)]
    with subprocess.Popen(words, env={**os.environ, "TMPDIR": str(scratch)}) as process:
        try:
            sightings = 0
            while sightings < 200:
                assert process.poll() is None
                with contextlib.suppress(FileNotFoundError):
                    links = Path(f"/proc/{process.pid}/fd").iterdir()
                    sightings += any(link.readlink().parent == scratch for link in links)
        finally:
            process.kill()
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("is_closed", [True, False])
@pytest.mark.parametrize("mode", [0o755, 0o555])
def test_a_database_with_a_write_ahead_log_is_read_and_left_alone(is_closed, mode, tmp_path):
    file, copy = next(room_bag(tmp_path, "db3").glob("*.db3")), tmp_path / "copy"
    copy.mkdir()
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        late = database.execute("SELECT * FROM messages WHERE id > 9").fetchall()
        database.execute("DELETE FROM messages WHERE id > 9")
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        if not is_closed:
            shutil.copy(file, copy)
            shutil.copy(f"{file}-wal", copy)
    if is_closed:
        shutil.copy(file, copy)
    before = contents_of(copy)
    copy.chmod(mode)
    try:
        assert command("info", copy / file.name)["frames"] == len(POSES)
        assert_is_room(copy, no_color=False)
    finally:
        copy.chmod(0o755)
    assert contents_of(copy) == before


def test_a_database_that_changes_while_it_is_read_is_refused(tmp_path):
    file, is_done = next(room_bag(tmp_path, "db3").glob("*.db3")), threading.Event()

    def touch():
        for time_s in itertools.takewhile(lambda _: not is_done.is_set(), itertools.count()):
            os.utime(file, (time_s, time_s))

    def fuse_often():
        for _ in range(200):
            fuse(file, voxel=VOXEL)

    threading.Thread(target=touch).start()
    try:
        with pytest.raises(InputError, match="still being written"):
            fuse_often()
    finally:
        is_done.set()


def test_a_zeroed_page_in_a_closed_database_is_damage_and_no_cut(tmp_path):
    file = next(room_bag(tmp_path, "db3").glob("*.db3"))
    content = bytearray(file.read_bytes())
    # The first byte of a page of rows is 13.
    start = [at for at in range(4096, len(content), 4096) if content[at] == 13][-2]
    content[start : start + 4096] = bytes(4096)
    file.write_bytes(content)
    with pytest.raises(InputError, match=r"db3: the recording is damaged.*Copy it again"):
        fuse(file)


def test_damage_in_a_compressed_file_is_told_from_a_cut(tmp_path):
    file = next(room_bag(tmp_path, "mcap-file").glob("*.zstd"))
    content = file.read_bytes()
    file.write_bytes(content[:-2])
    with pytest.warns(FusionWarning, match="cut off"):
        fuse(file, voxel=VOXEL)
    file.write_bytes(content + bytes(100))
    with pytest.raises(InputError, match="zstd: the recording is damaged"):
        fuse(file)
