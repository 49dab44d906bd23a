"""What only a whole process shows: its memory, being killed, a full disk, and MPI.

Usage: large_runs_test.py CLASS PATH/TO/tsdf_fuse [PATH/TO/tsdf_fuse_mpi PATH/TO/mpirun]
With TSDF_REQUIRE_CUDA=1 the runs under test are on the GPU.
"""

import filecmp
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "bench"))
from terrain import write_terrain  # noqa: E402

PROGRAM, MPI_PROGRAM, MPIRUN = (*sys.argv[2:], None, None)[:3]
ON_GPU = os.environ.get("TSDF_REQUIRE_CUDA") == "1"
BACKEND = ["--backend", "cuda", "--gpu-memory", "192M"] if ON_GPU else ["--backend", "cpu"]
# A GPU's driver and the address sanitizer take their shares of the process's memory.
BUDGET_MB = 448 if ON_GPU else 192 if os.environ.get("TSDF_SANITIZE") == "1" else 100
BUDGET = ["--memory", f"{BUDGET_MB}M", "--threads", "2"]


QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}


def words(*command):
    return [str(word) for word in command]


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out = self.folder / "out"
        self.out.mkdir()

    def terrain(self, area_m2, name="terrain", **options):
        self.frames = write_terrain(self.folder / name, area_m2, width=80, **options)
        return self.folder / name

    def attempt(self, *command, **options):
        return subprocess.run(
            words(*command), capture_output=True, text=True, timeout=300, check=False, **options
        )

    def report(self, *command):
        result = self.attempt(*command, "--json")
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def reference(self, dataset, *options):
        """A run on the CPU, with no bound."""
        files = ["-o", self.folder / "whole.ply", "--volume", self.folder / "whole.tsdf"]
        report = self.report(PROGRAM, dataset, "--backend", "cpu", *files, *options)
        self.assertEqual(report["spilled_bytes"], 0)
        return report

    def assert_same_file(self, name):
        whole = (self.folder / "whole").with_suffix(Path(name).suffix)
        self.assertTrue(filecmp.cmp(self.out / name, whole, shallow=False), name)

    def assert_outputs(self, *names):
        self.assertEqual(sorted(path.name for path in self.out.iterdir()), sorted(names))

    def assert_fails(self, result, status, *parts):
        self.assertEqual(result.returncode, status, result.stderr)
        for part in parts:
            self.assertIn(part, result.stderr)


class Budget(Case):
    def within_budget(self, *command, status=0):
        result = self.within(BUDGET_MB, *command, "--threads", 2)
        self.assertEqual(result.returncode, status, result.stderr)
        return json.loads(result.stdout) if status == 0 else result

    def within(self, megabytes, *command):
        """The kernel's count of the peak would include this process, so a small one starts it."""
        peak = self.folder / "peak"
        spy = (
            "import resource, subprocess, sys; status = subprocess.call(sys.argv[2:]);"
            "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss;"
            "open(sys.argv[1], 'w').write(str(peak)); sys.exit(status)"
        )
        budget = ["--memory", f"{megabytes}M", "--json"]
        result = self.attempt(sys.executable, "-c", spy, peak, PROGRAM, *command, *budget)
        self.assertLessEqual(int(peak.read_text()), megabytes * 1024, command)
        return result

    def large_frames(self):
        """Two frames that the least budget has no room to track."""
        write_terrain(self.folder / "large", 2.4, width=2000)
        return self.folder / "large"

    def follow_advice(self, *command, status=0):
        """A larger budget allows more threads, so there are more to be had than it will allow."""
        command = [*command, "--threads", 16]
        refusal = self.within(64, *command)
        self.assert_fails(refusal, 3, "Allow it --memory")
        result = self.within(int(re.search(r"--memory (\d+)M", refusal.stderr)[1]), *command)
        self.assertEqual(result.returncode, status, refusal.stderr + result.stderr)

    def check_fusion(self, dataset, *options):
        whole = self.reference(dataset, *options)
        report = self.within_budget(dataset, "-o", self.out / "a.ply", *BACKEND, *options)
        self.assertGreater(report["spilled_bytes"], 0)
        self.assertLessEqual(report["peak_gpu_memory"], 192 << 20)
        for key in ("digest", "color_digest", "triangles", "components"):
            self.assertEqual(report[key], whole[key], key)
        self.assert_same_file("a.ply")
        self.assert_outputs("a.ply")
        return whole

    def test_a_volume_and_a_mesh_larger_than_the_budget(self):
        whole = self.check_fusion(self.terrain(130))
        self.assertGreater(whole["blocks"] * 4096, 200e6)
        self.assertGreater(whole["vertices"] * 40 + whole["triangles"] * 12, 100 << 20)

        volume = self.folder / "whole.tsdf"
        self.within_budget("mesh", volume, "-o", self.out / "b.ply")
        self.assert_same_file("b.ply")
        self.assertEqual(self.within_budget("info", volume)["digest"], whole["digest"])
        self.assertTrue(self.within_budget("compare", volume, volume)["equal"])
        self.within_budget("merge", volume, volume, "--subtract", volume, "-o", self.out / "b.tsdf")
        self.assert_same_file("b.tsdf")
        self.within_budget("mesh", volume, "--bounds", "-9,-9,-9,99,99,9", "-o", self.out / "b.ply")
        self.assert_same_file("b.ply")
        box = ["--bounds", "1,1,-1,3,3,1", "--min-component", "9"]
        self.within_budget("mesh", volume, *box, "-o", self.out / "c.obj")
        self.report(PROGRAM, "mesh", volume, *box, "-o", self.folder / "whole.obj")
        self.assert_same_file("c.obj")

    def test_a_mesh_of_blocks_that_have_each_spilled_several_times(self):
        kitchen = Path(os.environ.get("TSDF_TEST_DATA", "")) / "kitchen"
        if not kitchen.is_dir():
            self.skipTest("TSDF_TEST_DATA has no kitchen")
        command = [kitchen, "--voxel", 0.004, "--no-color", "--backend", "cpu", "--threads", 2]
        result = self.within(300, *command, "-o", self.out / "a.ply")
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_an_occupancy_map_larger_than_the_budget(self):
        dataset = self.folder / "apart"
        dataset.mkdir()
        for frame, at in enumerate((0, 560)):
            Image.fromarray(np.full((48, 64), 1000, np.uint16)).save(dataset / f"{frame}.png")
            with (dataset / "poses.txt").open("a") as poses:
                poses.write(f"1 0 0 {at} 0 -1 0 {at} 0 0 -1 0\n")
        self.reference(dataset, "--intrinsics", "50,50,31.5,23.5", "--voxel", 0.05, "--free-space")
        export = ["export", self.folder / "whole.tsdf", "--up", "z", "-o"]
        whole = self.report(PROGRAM, *export, self.folder / "whole.pgm")
        self.assertGreater(whole["shape"][0] * whole["shape"][1], 100 << 20)
        result = self.within(64, *export, self.out / "a.pgm")
        self.assertEqual(json.loads(result.stdout)["free_cells"], whole["free_cells"])
        self.assertGreater(whole["free_cells"], 0)
        self.assert_same_file("a.pgm")

    def test_a_budget_that_is_advised_is_enough_for_all_later_steps(self):
        dataset = self.terrain(20, color=True)
        self.reference(dataset)
        volume, mesh = self.folder / "whole.tsdf", self.folder / "whole.ply"
        coarse = self.folder / "coarse.tsdf"
        self.report(PROGRAM, dataset, "--voxel", 0.02, "--volume", coarse)
        glb, png = ["-o", self.out / "a.glb"], self.out / "a.png"
        cpu = ["--backend", "cpu"]
        for command in (
            ["mesh", volume, *glb, "--preview", png],
            ["mesh", volume, *glb, "--watertight", "--decimate", 0.9],
            ["mesh", volume, *glb, "--texture", "--photos", dataset, "--texel", 0.002],
            ["render", volume, "--smooth", 1, "--width", 2000, "-o", png],
            ["render", mesh, "--width", 2000, "-o", png],
            ["export", volume, "--distance-field", "-o", self.out / "a.npz"],
            ["evaluate", mesh, "--reference", mesh, "--samples", 1_000_000],
            [dataset, *cpu, "--voxel", 0.02, *glb, "--texture", "--texel", 0.002],
            [self.large_frames(), *cpu, "--track", "--carve", "-o", self.out / "a.ply"],
        ):
            with self.subTest(command=words(*command)):
                self.follow_advice(*command)
        self.follow_advice("compare", volume, coarse, "--diff", png, status=1)

    def test_no_budget_is_advised_while_the_size_of_the_mesh_is_unknown(self):
        command = [self.large_frames(), "--track", "--decimate", 0.5, "-o", self.out / "a.ply"]
        refusal = self.within(64, *command, "--backend", "cpu")
        self.assert_fails(refusal, 3, "what --decimate takes shows only after that")
        self.assertNotRegex(refusal.stderr, r"--memory \d")

    def test_colour_and_carving(self):
        self.check_fusion(self.terrain(30, color=True), "--carve")

    def test_a_wall_across_x_whose_layers_are_each_over_the_budget(self):
        dataset = self.terrain(30, color=True, cliff=True)
        self.check_fusion(dataset)
        resume = ["--resume", self.folder / "whole.tsdf", "--frames", ":9"]
        self.within_budget(dataset, *resume, "-o", self.out / "b.ply", *BACKEND)

    def test_frames_larger_than_the_first_and_colour_larger_than_depth(self):
        small = self.terrain(1, "small")
        write_terrain(self.folder / "large", 30, width=1600)
        self.within_budget(small, self.folder / "large", "--voxel", "0.05", *self.to_volume())

        photos = self.terrain(30, "photos")
        Image.new("RGB", (2000, 1500), "red").save(self.folder / "photo.jpg")
        for frame in range(self.frames):
            (photos / f"frame-{frame:06}.color.jpg").hardlink_to(self.folder / "photo.jpg")
        self.within_budget(photos, "--voxel", "0.05", *self.to_volume())

    def test_stacked_arrays_larger_than_the_budget(self):
        frames = (BUDGET_MB + 20) * 2
        arrays = {
            "depth": np.broadcast_to(np.float32(2), (frames, 256, 512)),
            "poses": np.tile(np.eye(4), (frames, 1, 1)),
            "K": [[400, 0, 255.5], [0, 400, 127.5], [0, 0, 1]],
        }
        for save in (np.savez, np.savez_compressed):
            save(self.folder / "a.npz", **arrays)
            report = self.within_budget(self.folder / "a.npz", "--voxel", "0.05", *self.to_volume())
            self.assertEqual(report["frames_fused"], frames)

    def test_a_compressed_grid_counts_at_its_unpacked_size(self):
        grid = self.folder / "a.npz"
        tsdf = np.broadcast_to(np.float32(0.01), (BUDGET_MB, 512, 512))
        np.savez_compressed(grid, tsdf=tsdf, origin=[0, 0, 0], voxel_size=0.01)
        self.assertIn("--memory", self.within_budget("compare", grid, grid, status=3).stderr)

    def test_clouds_larger_than_the_first(self):
        (self.folder / "scans").mkdir()
        for scan, count in enumerate([100, *[60_000] * 24]):
            points = np.random.default_rng(scan).uniform(
                (4, -5, -5, 0), (4.01, 5, 5, 1), (count, 4)
            )
            points.astype("<f4").tofile(self.folder / f"scans/{scan:06}.bin")
        (self.folder / "poses.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0\n" * 25)
        poses = ["--poses", self.folder / "poses.txt"]
        self.within_budget(self.folder / "scans", *poses, "--voxel", "0.05", *self.to_volume())

    def to_volume(self):
        return ["--volume", self.out / "a.tsdf", *BACKEND]

    def test_what_cannot_stream_says_so_and_loses_no_volume(self):
        dataset = self.terrain(130)
        self.reference(dataset)
        volume = self.out / "a.tsdf"
        outputs = ["--volume", volume, "--decimate", "0.1", "-o", self.out / "a.ply"]
        result = self.within_budget(dataset, *outputs, *BACKEND, status=3)
        self.assertRegex(result.stderr, r"^warning: --decimate needs the whole mesh")
        self.assertRegex(result.stderr, r"error: .*a\.ply: not written.* --memory \d+M")
        self.assert_same_file("a.tsdf")
        for command in (
            ["render", volume, "-o", self.out / "a.png"],
            ["export", volume, "-o", self.out / "a.npz"],
            ["evaluate", self.folder / "whole.ply", "--reference", self.folder / "whole.ply"],
        ):
            if ON_GPU:
                break
            self.assertIn("--memory", self.within_budget(*command, status=3).stderr)
        self.assert_outputs("a.tsdf")

    def test_one_frame_over_the_budget_is_refused_with_a_voxel_size_that_fits(self):
        command = [self.terrain(1), "-o", self.out / "a.ply", *BACKEND]
        for voxel in ("0.00001", "0.001"):
            refusal = self.within_budget(*command, "--voxel", voxel, status=3).stderr
            self.assertIn("frame-000000.depth.png", refusal)
            self.within_budget(*command, "--voxel", re.search(r"--voxel (\S+)", refusal)[1])

    def test_a_small_region_of_a_large_room_costs_only_its_own_blocks(self):
        room = self.folder / "room"
        self.report(PROGRAM, "demo", room, "--views", 24, "--width", 160, "--voxel", 0.05)
        command = [room / "room", "--voxel", 0.001, "--region", "0.4,0.4,-0.12,0.64,0.64,0.12"]
        report = self.report(PROGRAM, *command, "-o", self.out / "a.ply", "--memory", "512M")
        self.assertEqual(report["spilled_bytes"], 0)
        self.assertGreater(report["triangles"], 50_000)

    def test_a_long_list_of_poses_is_refused_with_a_budget_that_works(self):
        dataset = self.folder / "timed"
        dataset.mkdir()
        Image.fromarray(np.full((48, 64), 1000, np.uint16)).save(dataset / "1.500.png")
        lines = (f"{i / 1000} {i / 1e6} 0 0 0 0 0 1\n" for i in range(200_000))
        (dataset / "poses.txt").write_text("".join(lines))
        command = [PROGRAM, dataset, "--intrinsics", "50,50,31.5,23.5", "-o", self.out / "a.ply"]
        refusal = self.attempt(*command, "--memory", "64M")
        self.assertEqual(refusal.returncode, 3)
        megabytes = int(re.search(r"--memory (\d+)M", refusal.stderr)[1])
        report = self.report(*command, "--memory", f"{megabytes}M")
        self.assertLessEqual(report["peak_memory"], megabytes << 20)


class Checkpoint(Case):
    def command(self, dataset, *options):
        outputs = ["-o", self.out / "a.ply", "--volume", self.out / "a.tsdf"]
        return words(PROGRAM, dataset, *outputs, *BACKEND, *BUDGET, *options)

    def run_until_saved(self, command, signal_number):
        state = self.out / "a.tsdf.checkpoint/state"
        with subprocess.Popen(command, **QUIET) as process:
            while not state.exists():
                self.assertIsNone(process.poll())
                time.sleep(0.001)
            process.send_signal(signal.SIGSTOP)
            second = self.attempt(*command)
            process.send_signal(signal_number)
            process.send_signal(signal.SIGCONT)
            message = process.stderr.read()
        self.assert_fails(second, 2, "another run")
        return process.returncode, message

    def test_twenty_kills_at_random_moments(self):
        dataset = self.terrain(200)
        options = ["--carve", "--voxel", "0.025"]
        self.reference(dataset, *options)
        command = self.command(dataset, *options, "--checkpoint", "0.01")
        start = time.monotonic()
        self.report(*command)
        seconds = time.monotonic() - start

        moments = random.Random(1)
        kills = 0
        restored = set()
        while kills < 20:
            for path in self.out.iterdir():
                path.unlink()
            # Once or twice, and then to the end.
            for _ in range(moments.randint(1, 2)):
                with subprocess.Popen(command, **QUIET) as process:
                    time.sleep(moments.uniform(0, seconds))
                    process.kill()
                kills += process.returncode == -signal.SIGKILL
            restored.add(self.report(*command)["frames_from_checkpoint"])
            self.assert_same_file("a.tsdf")
            self.assert_same_file("a.ply")
            self.assert_outputs("a.ply", "a.tsdf")
        self.assertGreater(len(restored), 1)

    def test_goes_on_only_with_the_same_frames_wherever_they_lie(self):
        dataset = self.terrain(200)
        options = ["--voxel", "0.02", "--checkpoint", "0"]
        self.reference(dataset, *options[:2])
        status, message = self.run_until_saved(self.command(dataset, *options), signal.SIGTERM)
        self.assertEqual(status, 130)
        self.assertIn("the same command", message)
        self.assert_outputs("a.tsdf.checkpoint")

        for change in (["--max-depth", "3.1"], ["--carve"], ["--frames", "1:"]):
            result = self.attempt(*self.command(dataset, *options, *change))
            self.assert_fails(result, 2, "a.tsdf.checkpoint", "other frames or settings")
        elsewhere = self.attempt(*self.command(dataset, *options, "--scratch", self.folder))
        self.assert_fails(elsewhere, 2, "a.tsdf.checkpoint", "move it to")
        copy = shutil.copytree(dataset, self.folder / "copy")
        shutil.copy(copy / "frame-000003.depth.png", dataset / "frame-000000.depth.png")
        self.assert_fails(self.attempt(*self.command(dataset, *options)), 2, "other frames")

        report = self.report(*self.command(copy, *options))
        self.assertTrue(
            0 < report["frames_from_checkpoint"] < report["frames_fused"] == self.frames
        )
        self.assert_same_file("a.tsdf")

    def test_a_run_that_fused_nothing_leaves_none(self):
        command = self.command(self.terrain(1), "--checkpoint", "0", "--depth-scale", "1")
        self.assert_fails(self.attempt(*command), 2, "nothing was fused")
        self.assert_outputs()

    def test_damage_is_never_read_as_data(self):
        command = self.command(self.terrain(200), "--voxel", "0.02", "--checkpoint", "0")
        self.run_until_saved(command, signal.SIGTERM)
        folder = self.out / "a.tsdf.checkpoint"
        for path, status in ((folder / "state", 2), (next(folder.glob("blocks-*")), 3)):
            whole = path.read_bytes()
            middle = len(whole) // 2
            path.write_bytes(whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :])
            self.assert_fails(self.attempt(*command), status, "damaged", "delete")
            path.write_bytes(whole)
        self.assert_outputs("a.tsdf.checkpoint")


class FullDisk(Case):
    def with_room(self, room_bytes, *command):
        """Writing past the limit on a file's size fails as it does on a full disk."""

        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, room_bytes))

        return self.attempt(*command, preexec_fn=limit)

    def test_leaves_earlier_outputs_and_no_scratch(self):
        dataset = self.terrain(100)
        self.reference(dataset)
        outputs = ["-o", self.out / "a.ply", "--volume", self.out / "a.tsdf"]
        command = [PROGRAM, dataset, *outputs, *BACKEND]
        checkpoint = ["--checkpoint", "0"]
        self.report(*command)
        volume_bytes = (self.out / "a.tsdf").stat().st_size
        # While spilling, in the first checkpoint, in the volume, and in the mesh.
        for room_bytes, options, named in (
            (volume_bytes // 2, BUDGET, "put aside"),
            (1000, checkpoint, "--scratch"),
            (volume_bytes // 2, [], "a.tsdf"),
            (volume_bytes + 1, [], "a.ply"),
        ):
            result = self.with_room(room_bytes, *command, *options)
            self.assert_fails(result, 3, "Make room", named)
            self.assert_outputs("a.ply", "a.tsdf")
            self.assert_same_file("a.ply")
            self.assert_same_file("a.tsdf")

        self.assert_fails(self.with_room(15_000_000, *command, *checkpoint), 3, "--scratch")
        self.assertGreater(self.report(*command, *checkpoint)["frames_from_checkpoint"], 0)
        self.assert_same_file("a.tsdf")
        self.assert_outputs("a.ply", "a.tsdf")


class Ranks(Case):
    def mpi(self, ranks, dataset, *options):
        os.environ.update(
            OMPI_ALLOW_RUN_AS_ROOT="1",
            OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
            OMPI_MCA_rmaps_base_oversubscribe="1",
            PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
        )
        outputs = ["-o", self.out / "a.ply", "--volume", self.out / "a.tsdf"]
        return [MPIRUN, "-n", ranks, MPI_PROGRAM, dataset, *outputs, *BACKEND, *options]

    def check(self, ranks, dataset, whole, *options):
        report = self.report(*self.mpi(ranks, dataset, *options))
        for key in ("digest", "frames_fused", "frames_skipped", "warnings"):
            self.assertEqual(report[key], whole[key], key)
        self.assert_same_file("a.tsdf")
        self.assert_same_file("a.ply")
        self.assert_outputs("a.ply", "a.tsdf")
        return report

    def test_one_two_and_four_give_the_files_of_one_process(self):
        dataset = self.terrain(40, color=True)
        for options in (["--voxel", "0.03"], ["--voxel", "0.03", "--carve"]):
            whole = self.reference(dataset, *options)
            for ranks in (1, 2, 4):
                self.check(ranks, dataset, whole, *options)

    def test_scans_and_more_ranks_than_frames(self):
        self.report(PROGRAM, "demo", self.folder, "--scene", "street", "--views", 3, "--width", 200)
        dataset = self.folder / "street"
        self.check(4, dataset, self.reference(dataset, "--carve"), "--carve")

    def test_ranks_keep_within_their_budgets(self):
        dataset = self.terrain(130)
        budget = ["--memory", f"{BUDGET_MB + 20}M", "--threads", "1"]
        report = self.check(2, dataset, self.reference(dataset, "--carve"), "--carve", *budget)
        self.assertLessEqual(report["peak_memory"], BUDGET_MB + 20 << 20)

    def test_a_failing_rank_ends_the_job_and_checkpoints_go_on(self):
        dataset = self.terrain(40)
        last = dataset / f"frame-{self.frames - 1:06}.depth.png"
        good = last.rename(self.folder / "good.png")
        last.write_bytes(good.read_bytes()[:200])
        options = ["--voxel", "0.03", "--skip-bad-frames"]
        self.check(2, dataset, self.reference(dataset, *options), *options)

        options = ["--voxel", "0.03", "--carve"]
        result = self.attempt(*self.mpi(2, dataset, *options, "--checkpoint", "0"))
        self.assert_fails(result, 2, "rank 1: error: ", last.name)
        good.replace(last)
        whole = self.reference(dataset, *options)
        report = self.check(2, dataset, whole, *options, "--checkpoint", "0")
        self.assertEqual(report["frames_from_checkpoint"], self.frames // 2)

        result = self.attempt(*self.mpi(4, dataset, "--voxel", "big"))
        self.assert_fails(result, 2, "--voxel")
        self.assertEqual(result.stderr.count("error:"), 1)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:2])
