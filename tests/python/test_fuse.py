import inspect
import math
import os
import shutil
import signal
import subprocess
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scenes import ROOM, ROOT, STREET, command, digests, room
from tsdf_fuse import FusionWarning, InputError, Volume, fuse


def test_the_keywords_are_the_options_of_the_command():
    program = os.environ["TSDF_PROGRAM"]
    printed = subprocess.run([program, "--help-all"], capture_output=True, text=True).stdout
    keywords = inspect.signature(fuse).parameters
    for name in keywords.keys() - {"dataset", "progress"}:
        assert f"--{name.replace('_', '-')} " in printed
        assert f"\n    {name}: " in fuse.__doc__
    assert keywords["quaternion_order"].annotation == 'Literal["xyzw", "wxyz"] | None'
    assert "max_time_gap: interpolate no pose across a longer gap (default: 0.25)" in fuse.__doc__
    with pytest.raises(TypeError, match="voxel_size"):
        fuse(ROOM, voxel_size=0.1)


def test_progress_comes_for_each_stage_and_what_it_raises_ends_the_call(tmp_path):
    seen = []
    volume = fuse(ROOM, voxel=0.04, carve=True, progress=seen.append)
    assert list(dict.fromkeys(now.stage for now in seen)) == ["opening", "fusing", "carving"]
    assert ("fusing", 8, 8) in [(now.stage, now.done, now.total) for now in seen]

    def give_up(now):
        if now.stage == "decimating":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        volume.mesh(triangles=100, progress=give_up)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"frames": slice(1)}, "--frames :1"),
        ({"voxel": 0.1 / 3, "carve": True}, f"--voxel {0.1 / 3} --carve"),
        ({"voxel": np.float64(0.05), "threads": np.int64(3)}, "--voxel 0.05"),
        ({"voxel": 0.05, "frames": slice(None, -2, 2)}, "--voxel 0.05 --frames :-2:2"),
        ({"voxel": 0.05, "no_color": np.True_, "carve": False}, "--voxel 0.05 --no-color"),
        ({"voxel": 0.05, "intrinsics": (91, 89, 59, 44)}, "--voxel 0.05 --intrinsics 91,89,59,44"),
        (
            {"voxel": 0.05, "intrinsics": np.asfortranarray([[91, 0, 59], [0, 89, 44], [0, 0, 1]])},
            "--voxel 0.05 --intrinsics 91,89,59,44",
        ),
        (
            {"voxel": 0.05, "extrinsic": np.eye(4) + np.eye(4, k=3) / 128},
            "--voxel 0.05 --extrinsic 0.0078125,0,0,0,0,0,1",
        ),
    ],
)
def test_digests_are_those_of_the_command(keywords, words, tmp_path):
    command(ROOM, *words.split(), "--volume", tmp_path / "room.tsdf")
    assert digests(fuse(ROOM, **keywords)) == digests(Volume.load(tmp_path / "room.tsdf"))


def test_a_config_file_gives_the_reference_volume(tmp_path):
    (tmp_path / "rays.yaml").write_text(
        "voxel: 0.4\nmax-depth: 20\ncloud-method: ray\ncarve: true\n"
    )
    volume = fuse(STREET, config=tmp_path / "rays.yaml")
    assert volume.digest() == command("info", ROOT / "data/references/street-rays.tsdf")["digest"]


def test_keywords_win_over_the_config_file(tmp_path):
    config = tmp_path / "carved.yaml"
    config.write_text("voxel: 0.08\ntruncation: 0.2\nweighting: sensor\ncarve: true\n")
    assert (
        fuse(ROOM, config=config, carve=False, weighting="constant").digest()
        == fuse(ROOM, voxel=0.08, truncation=0.2, weighting="constant").digest()
    )


def test_several_datasets_give_one_volume():
    assert fuse([ROOM, str(STREET)], voxel=0.4).frame_count == 8 + 3


def test_the_kitchen():
    kitchen = Path(os.environ.get("TSDF_TEST_DATA", "")) / "kitchen"
    if not kitchen.is_dir():
        pytest.skip("TSDF_TEST_DATA has no kitchen")
    volume = fuse(kitchen, voxel=0.01, no_color=True, weighting="constant")
    assert volume.digest() == "5f542cfda64481ffb56a4ffd3096fa1b"


def test_a_fused_dataset_can_be_changed_with_arrays():
    depth, camera, poses, color = room()
    limits = {"min_depth": 0.2, "max_depth": 4}
    volume = fuse(ROOM, voxel=0.05, **limits)
    volume.remove_depth(depth[5:], camera, poses[5:], color=color[5:], **limits)
    assert digests(volume) == digests(fuse(ROOM, voxel=0.05, frames=slice(5), **limits))


def test_an_infinite_max_depth_is_no_limit():
    depth, camera, poses, color = room()
    volume = fuse(ROOM, voxel=0.05, min_depth=0, max_depth=math.inf)
    volume.remove_depth(depth, camera, poses, color=color)
    assert volume.frame_count == 0


@pytest.fixture
def damaged(tmp_path):
    """Of 200 frames, the first is unreadable."""
    shutil.copy(ROOM / "camera-intrinsics.txt", tmp_path)
    for i in range(200):
        for kind in ("depth.png", "pose.txt"):
            shutil.copy(ROOM / f"frame-{i % 8:06}.{kind}", tmp_path / f"frame-{i:06}.{kind}")
    (tmp_path / "frame-000000.depth.png").write_bytes(b"not a picture")
    return tmp_path


def test_warnings_point_at_the_caller(damaged):
    with pytest.warns(FusionWarning, match="frame-000000") as caught:
        volume = fuse(damaged, voxel=0.1, skip_bad_frames=True, frames=slice(8))
    assert volume.frame_count == 7
    assert {warning.filename for warning in caught} == {__file__}


def test_a_warning_names_the_keyword_and_can_be_made_an_error():
    with warnings.catch_warnings(), pytest.raises(FusionWarning, match="`deskew` does nothing"):
        warnings.simplefilter("error")
        fuse(ROOM, voxel=0.1, deskew=True)


def test_warnings_come_before_the_error_that_they_explain():
    with (
        pytest.warns(FusionWarning, match="views disagree"),
        pytest.raises(InputError, match="`depth_scale`"),
    ):
        fuse(ROOM, depth_scale=1)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX")
def test_signals_such_as_ctrl_c_are_handled_between_batches(damaged):
    """Unless the library asks for it, a handler runs once for a whole call, at its end."""
    seen = Counter()

    def interrupt_at_the_fourth_time(_, frame):
        if frame.f_code is inspect.unwrap(fuse).__code__:
            seen[frame.f_lasti] += 1
            if seen[frame.f_lasti] == 4:
                raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGALRM, interrupt_at_the_fourth_time)
    signal.setitimer(signal.ITIMER_REAL, 2e-4, 2e-4)
    try:
        with pytest.raises(KeyboardInterrupt):
            fuse([damaged] * 4, voxel=0.05, frames=slice(1, None))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


@pytest.mark.parametrize(
    ("dataset", "keywords", "words"),
    [
        ("no--voxel", {}, "no--voxel"),
        ([], {}, "dataset"),
        (ROOM, {"voxel": -1}, "`voxel`"),
        (ROOM, {"voxel": True}, "`voxel`"),
        (ROOM, {"voxel": (0.1, 0.2)}, "`voxel`"),
        (ROOM, {"color": False}, "no_color=True"),
        (ROOM, {"threads": 0}, "`threads`"),
        (ROOM, {"frames": [1, 2]}, "slice"),
        (ROOM, {"frames": slice(50, 60)}, "`frames`"),
        (ROOM, {"weighting": "best"}, "constant, sensor"),
    ],
)
def test_bad_options_are_named(dataset, keywords, words):
    with pytest.raises(InputError, match=words):
        fuse(dataset, **keywords)


def test_a_small_dataset_gets_the_back_end_of_a_volume():
    assert fuse(ROOM, frames=slice(1)).backend == Volume().backend


def test_saved_poses_replace_no_input_and_no_other_kind_of_file(tmp_path):
    bag = Path(shutil.copy(ROOT / "data/room.mcap", tmp_path))
    folder = Path(shutil.copytree(ROOM, tmp_path / "room"))
    notes = tmp_path / "notes.txt"
    notes.write_text("precious")
    pose = folder / "frame-000001.pose.txt"
    pose.write_text(" ".join(pose.read_text().split()))
    for dataset, file in [(bag, bag), (folder, pose), (folder, notes)]:
        before = file.read_bytes()
        with pytest.raises(InputError, match=file.name):
            fuse(dataset, voxel=0.1, save_poses=file)
        assert file.read_bytes() == before

    (folder / "tsdf_fuse.yaml").write_text("save-poses: ../new.txt")
    with pytest.raises(InputError, match="cannot name an output"):
        fuse(folder, voxel=0.1)
    assert not (tmp_path / "new.txt").exists()


def test_a_volume_or_a_grid_replaces_no_other_kind_of_file(tmp_path):
    volume = fuse(ROOM, voxel=0.1)
    stack = tmp_path / "depth.npz"
    np.savez(stack, depth=np.ones((1, 2, 2)))
    notes = tmp_path / "notes"
    notes.write_text("precious")
    for save, file in [(volume.save, notes), (volume.save_grid, stack)]:
        before = file.read_bytes()
        with pytest.raises(InputError, match="not replaced"):
            save(file)
        assert file.read_bytes() == before
