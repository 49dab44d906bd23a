"""Runs tsdf_fuse, Open3D and VDBFusion in turn, and prints their ratios and their accuracy.

Each figure is the best of the rounds, and for a peer of its settings too. docs/performance.md
says how to set up the data and the peers.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import matplotlib.pyplot as plt

BENCH = Path(__file__).resolve().parent
FIGURES = ("integrate_ms_per_frame", "mesh_ms", "total_s", "peak_mb")

OPEN3D_SETTINGS = (("4", "float32"), ("8", "uint16"), ("8", "float32"), ("16", "float32"))

Figures = dict[str, float]


@dataclass
class Case:
    name: str
    dataset: Path
    options: list[str]
    peer: str
    peer_settings: list[list[str]]  # All are timed, and the last two are scored.
    scoring: list[object]  # The options of `tsdf_fuse evaluate`.
    scores: tuple[str, str]
    held_out: bool = False


def run(*command: object) -> tuple[Figures, float, float]:
    """A program's JSON, its wall time in seconds, and its peak memory in MB."""
    started = time.perf_counter()
    # GNU time, since a child's own peak would count this large process before its exec.
    words = ["/usr/bin/time", "--format=%M", *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words[2:])} failed:\n{done.stderr}")
    seconds = time.perf_counter() - started
    # Open3D prints its warnings on standard output too.
    report = json.loads(done.stdout[done.stdout.index("{") :])
    return report, seconds, int(done.stderr.split()[-1]) * 1024 / 1e6


def cases(data: Path, street: Path) -> list[Case]:
    def kitchen(name: str, voxel: str, color: bool) -> Case:
        return Case(
            name,
            data / "kitchen",
            ["--voxel", voxel, "--max-depth", "4", *([] if color else ["--no-color"])],
            "Open3D",
            [
                ["--voxel", voxel, "--block-side", side, "--type", kind, *["--color"] * color]
                for side, kind in OPEN3D_SETTINGS
                if color or kind == "float32"  # Open3D takes uint16 only with colour.
            ],
            ["--against", data / "kitchen-unfused", "--no-color", "--threshold", 0.02],
            ("within", "floaters"),
        )

    def scans(folder: Path, method: str) -> Case:
        in_range = ["--min-depth", "2", "--max-depth", "50"]
        truth = street.with_name("street-truth.ply")
        scoring: list[object] = (
            ["--reference", truth, "--visible-from", street, "--threshold", 0.05]
            if folder == street
            else ["--against", folder, "--hold-out", 2, "--threshold", 0.1]
        )
        return Case(
            f"{folder.name} 10 cm, {method}",
            folder,
            ["--voxel", "0.1", *in_range, "--cloud-method", method],
            "VDBFusion",
            [["--voxel", "0.1", "--truncation-voxels", voxels] for voxels in ("3", "4")],
            [*scoring, *in_range],
            ("precision", "recall"),
            held_out=folder != street,
        )

    return [
        kitchen("kitchen 1 cm", "0.01", False),
        kitchen("kitchen 1 cm, colour", "0.01", True),
        kitchen("kitchen 2 cm", "0.02", False),
        kitchen("kitchen 5 cm", "0.05", False),
        scans(data / "kaist03", "surface"),
        scans(data / "kaist03", "ray"),
        scans(street, "surface"),
    ]


def merit(scores: Figures) -> float:
    """The share of readings within the threshold, or the F-score."""
    return scores.get("within") or 2 / (1 / scores["precision"] + 1 / scores["recall"])


def measure(case: Case, args: argparse.Namespace, mesh: Path) -> dict[str, Figures]:
    ours = [
        case.dataset,
        *case.options,
        "--weighting",
        "constant",
        "--backend",
        args.backend,
        "--json",
    ]
    fuse = [args.build / "tsdf_fuse", *ours, "-o", mesh]
    python = sys.executable if case.peer == "Open3D" else args.vdbfusion_python
    peer = [python, BENCH / f"run_{case.peer.lower()}.py", case.dataset, mesh]
    our_runs: list[Figures] = []
    peer_runs: list[tuple[Figures, list[str]]] = []
    settings = case.peer_settings
    for _ in range(args.rounds):
        stages, _, _ = run(args.build / "tsdf_bench", *ours, "--repeats", 3)
        _, total_s, peak_mb = run(*fuse)
        our_runs.append(stages | {"total_s": total_s, "peak_mb": peak_mb})
        for setting in settings:
            stages, _, peak_mb = run(*peer, *setting)
            peer_runs.append((stages | {"peak_mb": peak_mb}, setting))
        settings = [min(peer_runs, key=lambda item: item[0]["integrate_ms_per_frame"])[1]]

    def score(*command: object) -> Figures:
        run(*command)
        report, _, _ = run(args.build / "tsdf_fuse", "evaluate", mesh, *case.scoring, "--json")
        scores = cast(Figures, report.get("held_out", report))
        return {name: scores[name] for name in case.scores}

    our_score = score(*fuse, *(["--frames", "::2"] if case.held_out else []))
    # The peer's fastest setting is not its most accurate; it gets the best of each.
    peer_scores = [
        score(*peer, *setting, *(["--step", 2] if case.held_out else []))
        for setting in case.peer_settings[-2:]
    ]
    return {
        "ours": {key: min(figures[key] for figures in our_runs) for key in FIGURES},
        "peer": {key: min(figures[key] for figures, _ in peer_runs) for key in FIGURES},
        "our_score": our_score,
        "peer_score": max(peer_scores, key=merit),
    }


def table_row(case: Case, result: dict[str, Figures]) -> str:
    ours, peer = result["ours"], result["peer"]
    cells = [
        f"{ours[key]:.3g} / {peer[key]:.4g} = **{peer[key] / ours[key]:.1f}x**"
        for key in FIGURES[:3]
    ]
    cells.append(f"{ours['peak_mb']:.0f} / {peer['peak_mb']:.0f}")
    scores = result["our_score"].items()
    cells.append(
        ", ".join(f"{key} {value:.4f} / {result['peer_score'][key]:.4f}" for key, value in scores)
    )
    return f"| {case.name} | {case.peer} | {' | '.join(cells)} |"


def plot(results: dict[str, dict[str, Figures]], path: Path) -> None:
    figure, panels = plt.subplots(1, 3, figsize=(10, 3.2), sharey=True, layout="constrained")
    for panel, key, title in zip(
        panels, FIGURES, ("fusing", "meshing", "files to mesh"), strict=False
    ):
        ratios = [result["peer"][key] / result["ours"][key] for result in results.values()]
        panel.bar_label(panel.barh(list(results), ratios, color="#426ca0"), fmt="%.1fx", padding=2)
        panel.set(title=title, xlabel="times as fast as the peer", xlim=(0, 1.2 * max(ratios)))
    panels[0].invert_yaxis()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds kitchen, kitchen-unfused and kaist03")
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build" / "release")
    parser.add_argument("--vdbfusion-python", default=sys.executable, help="a Python that has it")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="run the cases whose names hold this")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()

    print("| ours / peer | peer | ms a frame | mesh, ms | files to PLY, s | peak MB | accuracy |")
    print("|---|---|---|---|---|---|---|")
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        run(args.build / "tsdf_fuse", "demo", scratch, "--scene", "street", "--json")
        for case in cases(args.data, Path(scratch) / "street"):
            if args.only in case.name:
                result = measure(case, args, Path(scratch) / "mesh.ply")
                results[f"{case.name} ({case.peer})"] = result
                print(table_row(case, result), flush=True)
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
