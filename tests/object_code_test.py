"""Checks what GCC makes of the sources: object_code_test.py BUILD_DIR"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

BUILD = Path(sys.argv.pop(1)).resolve()


@dataclass(frozen=True)
class Unit:
    """One compiler run of the build. `command` names neither the source nor the object file."""

    source: Path
    object_file: Path
    command: list[str]

    def holds(self, name):
        """Whether it compiles the file of that name, alone or in a unity source."""
        return self.source.name == name or f'/{name}"' in self.source.read_text()


def library_units():
    """The units of the static libraries in src/. Programs and modules are linked on their own."""
    units = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        command, _, files = entry["command"].rpartition(" -o ")
        object_file = BUILD / shlex.split(files)[0]
        target = re.match(r"(src/.*)CMakeFiles/(\w+)\.dir", shlex.split(files)[0])
        if target and (BUILD / target[1] / f"lib{target[2]}.a").exists():
            units.append(Unit(Path(entry["file"]), object_file, shlex.split(command)))
    return units


def run(*words):
    result = subprocess.run(words, cwd=BUILD, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise AssertionError(result.stderr)
    return result


def in_parallel(function, items):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(function, items))


class ObjectCode(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.units = library_units()

    def compile(self, units, *flags):
        def compile_one(unit):
            object_file = self.folder / "-".join(unit.object_file.relative_to(BUILD).parts)
            run(*unit.command, "-w", *flags, "-o", object_file, "-c", unit.source)
            return object_file

        return in_parallel(compile_one, units)

    def unit_of(self, name, code):
        """A unit with that code, and the flags of the product."""
        source = self.folder / f"{name}.cpp"
        source.write_text(code)
        return replace(self.units[0], source=source, object_file=BUILD / f"{name}.o")


def fused_multiply_adds(object_file):
    """The functions that hold such an instruction."""
    listing = run("objdump", "--disassemble", "--demangle", "--no-show-raw-insn", object_file)
    return [
        f"{object_file.name}: {function.splitlines()[0]}"
        for function in listing.stdout.split("\n\n")
        if re.search(r"\tvfn?m(add|sub)", function)
    ]


class NoFusedMultiplyAdd(ObjectCode):
    """A fused multiply-add rounds once and not twice, so it changes a result's bits."""

    def assert_none_in(self, objects):
        found = [name for names in in_parallel(fused_multiply_adds, objects) for name in names]
        if found:
            self.fail("\n".join(found))

    def test_in_the_libraries_as_they_were_built(self):
        self.assertGreater(len(self.units), 20)
        self.assert_none_in([unit.object_file for unit in self.units])

    def test_in_fusing_and_tracking_for_this_very_processor(self):
        names = ["pose", "depth_frame", "depth_integrator", "depth_update", "sensor_pixels"]
        names += ["scan_integrator", "surfels", "shard_writer", "deskew"]
        names += [
            "bridge_finder",
            "noise_survey",
            "features",
            "pair_alignment",
            "pose_graph",
            "eigen_decomposition",
        ]
        units = [next(unit for unit in self.units if unit.holds(f"{name}.cpp")) for name in names]
        distinct = {unit.source: unit for unit in units}.values()
        self.assert_none_in(self.compile(distinct, "-march=native"))

    def test_in_code_that_tempts_the_vectoriser(self):
        code = """void mix(double* __restrict out, const double* a, const double* b, int count) {
                    for (int i = 0; i < count; ++i) {
                      out[2 * i] = a[2 * i] * b[2 * i] - out[2 * i];
                      out[2 * i + 1] = a[2 * i + 1] * b[2 * i + 1] + out[2 * i + 1];
                    }
                  }"""
        tempting = [self.unit_of("tempting", code)]
        for processor in "native", "haswell", "skylake-avx512":
            self.assert_none_in(self.compile(tempting, "-O3", f"-march={processor}"))
        allowed = self.compile(tempting, "-O3", "-mfma", "-ffp-contract=fast")
        self.assertRegex(fused_multiply_adds(allowed[0])[0], "mix")


if __name__ == "__main__":
    unittest.main()
