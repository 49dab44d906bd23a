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
from dataclasses import dataclass, field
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
    # Further options of ours, by what their row adds to the name. All rows share the peer's runs.
    variants: dict[str, list[str]] = field(default_factory=lambda: {"": []})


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

    depth = kitchen("kitchen 1 cm", "0.01", False)
    depth.variants[", constant weights"] = ["--weighting", "constant"]
    return [
        depth,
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


def measure(case: Case, args: argparse.Namespace, scratch: Path) -> dict[str, dict[str, Figures]]:
    """Returns a result for each of the case's variants."""
    python = sys.executable if case.peer == "Open3D" else args.vdbfusion_python
    script = BENCH / f"run_{case.peer.lower()}.py"

    def mesh_of(words: list[str]) -> Path:
        return scratch / f"mesh{''.join(words)}.ply"

    def ours(words: list[str]) -> list[object]:
        return [case.dataset, *case.options, *words, "--backend", args.backend, "--json"]

    # Replacing a file makes the system write the new one out at once, so the old one goes first.
    def run_ours(words: list[str], *more: object) -> Figures:
        mesh_of(words).unlink(missing_ok=True)
        _, total_s, peak_mb = run(
            args.build / "tsdf_fuse", *ours(words), "-o", mesh_of(words), *more
        )
        return {"total_s": total_s, "peak_mb": peak_mb}

    def run_peer(words: list[str], *more: object) -> Figures:
        mesh_of(words).unlink(missing_ok=True)
        stages, _, peak_mb = run(python, script, case.dataset, mesh_of(words), *words, *more)
        return stages | {"peak_mb": peak_mb}

    def score(words: list[str]) -> Figures:
        report, _, _ = run(
            args.build / "tsdf_fuse", "evaluate", mesh_of(words), *case.scoring, "--json"
        )
        scores = cast(Figures, report.get("held_out", report))
        return {name: scores[name] for name in case.scores}

    our_runs: dict[str, list[Figures]] = {name: [] for name in case.variants}
    peer_runs: list[tuple[Figures, list[str]]] = []
    settings = case.peer_settings
    for _ in range(args.rounds):
        for name, words in case.variants.items():
            stages, _, _ = run(args.build / "tsdf_bench", *ours(words), "--repeats", 1)
            our_runs[name].append(stages | run_ours(words))
        peer_runs += [(run_peer(words), words) for words in settings]
        settings = [min(peer_runs, key=lambda item: item[0]["integrate_ms_per_frame"])[1]]

    # The peer's fastest setting is not its most accurate; it gets the best of each.
    scored = case.peer_settings[-2:]
    if case.held_out:
        for words in case.variants.values():
            run_ours(words, "--frames", "::2")
        for words in scored:
            run_peer(words, "--step", 2)
    peer = {
        "peer": {key: min(figures[key] for figures, _ in peer_runs) for key in FIGURES},
        "peer_score": max(map(score, scored), key=merit),
    }
    return {
        case.name + name: peer
        | {
            "ours": {key: min(figures[key] for figures in our_runs[name]) for key in FIGURES},
            "our_score": score(words),
        }
        for name, words in case.variants.items()
    }


def table_row(name: str, case: Case, result: dict[str, Figures]) -> str:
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
    return f"| {name} | {case.peer} | {' | '.join(cells)} |"


def plot(results: dict[str, dict[str, Figures]], path: Path) -> None:
    figure, panels = plt.subplots(1, 3, figsize=(10, 3.2), sharey=True, layout="constrained")
    for panel, key, title in zip(
        panels, FIGURES, ("fusing", "meshing", "files to mesh"), strict=False
    ):
        ratios = [result["peer"][key] / result["ours"][key] for result in results.values()]
        panel.bar_label(panel.barh(list(results), ratios, color="#426ca0"), fmt="%.1fx", padding=2)
        panel.set(title=title, xlabel="times as fast as the peer", xlim=(0, 1.3 * max(ratios)))
    panels[0].invert_yaxis()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds kitchen, kitchen-unfused and kaist03")
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build" / "release")
    parser.add_argument("--vdbfusion-python", default=sys.executable, help="a Python that has it")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--only", nargs="+", default=[""], help="run the cases whose names hold one of these"
    )
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()

    print("| ours / peer | peer | ms a frame | mesh, ms | files to PLY, s | peak MB | accuracy |")
    print("|---|---|---|---|---|---|---|")
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        run(args.build / "tsdf_fuse", "demo", scratch, "--scene", "street", "--json")
        for case in cases(args.data, Path(scratch) / "street"):
            if not any(part in case.name for part in args.only):
                continue
            for name, result in measure(case, args, Path(scratch)).items():
                results[f"{name} ({case.peer})"] = result
                print(table_row(name, case, result), flush=True)
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
