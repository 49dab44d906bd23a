import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from scenes import CAMERA, HERE, POSE, ROOM, ROOT, digests, plane, room, slope
from tsdf_fuse import Volume, fuse

DEPTH = slope()[0]
POINTS = plane()[0]


def test_threads_that_share_a_volume_give_the_sum_of_their_work(tmp_path):
    depth, camera, poses, color = room()
    shared, alone = Volume(0.1), Volume(0.1)

    def work(i):
        for _ in range(5):
            shared.integrate_depth(depth[i], camera, poses[i], color=color[i])
            assert shared.query(shared.mesh().vertices).weight.any()
            assert shared.ray_cast(camera, poses[i], width=60, height=45).depth.any()
            shared.save(tmp_path / f"{i}.tsdf")
            shared.remove_depth(depth[i], camera, poses[i], color=color[i])
        shared.integrate_depth(depth[i], camera, poses[i], color=color[i])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    alone.integrate_depth(depth, camera, poses, color=color)
    assert digests(shared) == digests(alone)


def test_a_reader_sees_a_whole_frame_or_none_while_another_thread_clears():
    volume = Volume(0.02)
    volume.integrate_depth(DEPTH, CAMERA, POSE)
    whole = len(volume.mesh().triangles)

    def refill():
        for _ in range(100):
            volume.clear()
            volume.integrate_depth(DEPTH, CAMERA, POSE)

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(refill)
        assert {len(volume.mesh().triangles) for _ in range(100)} <= {0, whole}
        writer.result()


def test_fuse_works_off_the_main_thread():
    with ThreadPoolExecutor(2) as pool:
        volumes = list(pool.map(lambda n: fuse(ROOM, voxel=0.1, threads=n), [1, 2]))
    assert volumes[0].digest() == volumes[1].digest() == fuse(ROOM, voxel=0.1).digest()


CALLS = {
    "integrate_depth": lambda v: v.integrate_depth(DEPTH, CAMERA, HERE),
    "integrate_points": lambda v: v.integrate_points(POINTS, HERE),
    "query": lambda v: v.query([0.0, 0.0, 1.0]),
    "ray_cast": lambda v: v.ray_cast(CAMERA, HERE, width=64, height=48),
    "mesh": Volume.mesh,
    "digest": Volume.digest,
    "fuse": lambda _: fuse(str(ROOM), voxel=0.2),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_gil_is_released(call):
    """Python is told never to switch threads, so the other runs only if a call lets it."""
    volume = Volume(0.02)
    CALLS["integrate_depth"](volume)
    call(volume)  # A first call may import something, which also lets others run.
    gate = threading.Lock()
    gate.acquire()
    ran = []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        threading.Thread(target=lambda: ran.append(gate.acquire())).start()
        gate.release()
        for _ in range(100_000):
            if ran:
                break
            call(volume)
        assert ran
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("work", ["fused_depth(wall())", "tsdf_fuse.fuse(ROOM, voxel=0.1)"])
def test_python_can_exit_while_a_daemon_thread_fuses(work):
    script = f"""
import sys, threading, time
sys.path.insert(0, {str(ROOT / "tests/python")!r})
from scenes import *
def work():
    while True: {work}
threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
