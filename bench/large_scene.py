"""Times fusing and meshing a generated scene within a memory budget, and with none."""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from terrain import write_terrain


def fuse(program: Path, dataset: Path, options: list[str]) -> dict[str, Any]:
    mesh = dataset.with_suffix(".ply")
    os.sync()
    start = time.perf_counter()
    command: list[str | Path] = [program, dataset, "-o", mesh, "--json", *options]
    report: dict[str, Any] = json.loads(subprocess.check_output(command))
    report["wall"] = time.perf_counter() - start
    with mesh.open("rb") as file:
        report["mesh_hash"] = hashlib.file_digest(file, "sha1").hexdigest()
    mesh.unlink()
    facts = [
        f"{report['wall']:.1f} s",
        f"{report['blocks'] * 4096 / 1e9:.2f} GB of blocks",
        f"{report['triangles']:,} triangles",
        f"peak {report['peak_memory'] >> 20} MiB",
        f"GPU {report['peak_gpu_memory'] >> 20} MiB",
        f"disk {report['spilled_bytes'] / 1e9:.2f} GB",
        f"digest {report['digest'][:8]}",
        f"mesh {report['mesh_hash'][:8]}",
        *(f"{stage} {seconds:.1f}" for stage, seconds in report["seconds"].items()),
    ]
    print(dataset.name, *options, ", ".join(facts), flush=True)
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--area", type=float, default=2500, help="in square metres")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--memory", default="512M", help="for the host, and for a GPU")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--ten-times", action="store_true", help="also ten times the area")
    parser.add_argument("--folder", type=Path, help="on the disk to use (default: temporary files)")
    arguments = parser.parse_args()
    free = ["--backend", arguments.backend]
    bound = [*free, "--memory", arguments.memory, "--gpu-memory", arguments.memory]

    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        scene = Path(folder) / "scene"
        write_terrain(scene, arguments.area)
        runs = [
            [fuse(arguments.program, scene, options) for options in (free, bound)]
            for _ in range(arguments.runs)
        ]
        if len({(report["digest"], report["mesh_hash"]) for pair in runs for report in pair}) > 1:
            raise SystemExit("the results differ")
        free_s, bound_s = (statistics.median(pair[i]["wall"] for pair in runs) for i in (0, 1))
        print(f"within the budget: {bound_s / free_s:.2f} times the time, the same bytes")
        if arguments.ten_times:
            larger = Path(folder) / "larger"
            write_terrain(larger, 10 * arguments.area)
            larger_s = fuse(arguments.program, larger, bound)["wall"]
            print(f"ten times the area: {larger_s / bound_s:.1f} times the time")


if __name__ == "__main__":
    main()
