#include "analysis/comparison.h"
#include "blocks/stream_adapters.h"
#include "cli/grid_output.h"

#include "formats/geometry/grid_file.h"
#include "formats/mesh/mesh_writer.h"
#include "formats/text/junit.h"
#include "store/volume_file.h"

namespace tsdf {
namespace {

/// What may differ between volumes that match.
struct Limits {
  explicit Limits(const OptionValues& options)
      : exact(!options.has("tolerance") && !options.has("max-over") &&
              !options.has("max-unmatched")),
        tolerance_m(options.number("tolerance", Sign::kNotNegative).value_or(0)),
        over_share(shareOf(options, "max-over")),
        unmatched_share(shareOf(options, "max-unmatched")) {}

  static double shareOf(const OptionValues& options, std::string_view name) {
    const double share = options.number(name, Sign::kNotNegative).value_or(0);
    if (share > 1) options.refuse(name, "a share from 0 to 1. For 5%, write 0.05");
    return share;
  }

  bool exact;
  double tolerance_m;
  double over_share;
  double unmatched_share;
};

Field openField(const Path& path, const MemoryBudget& memory) {
  if (isGridPath(path) && !isVolumeFile(path)) {
    memory.require(3 * InputFile(path).size(), concat(path, ": a grid is read whole, and so"));
    return fieldOf(readGrid(path), toText(path));
  }
  const VolumeFile file(path);
  return {file.header().settings, {}, true, [file] { return file.blocks(); }, file.blockCount()};
}

/// Resamples the finer field onto the grid of the coarser. Returns whether that was needed.
bool alignFields(Field& a, Field& b, const MemoryBudget& memory, Report& report) {
  if (lineUp(a, b)) {
    report.set("resampled", Json());
    return false;
  }
  const double a_m = a.settings.voxel_size_m;
  const double b_m = b.settings.voxel_size_m;
  const bool moves_a = a_m < b_m || (a_m == b_m && b.has_sums);
  report.line("grids", concat("voxels of ", a_m, " and ", b_m, " m do not line up: ",
                              moves_a ? "A was resampled onto B" : "B was resampled onto A"));
  report.set("resampled", moves_a ? "a" : "b");
  // Resampling keeps a float for each voxel, in an array that may grow to twice that size.
  memory.require((moves_a ? a : b).most_blocks * 2 * kBlockVoxels * sizeof(float),
                 "the grids differ, and resampling holds the finer one whole, which",
                 "fuse both with one --voxel");
  (moves_a ? a : b) = moves_a ? resampled(a, b) : resampled(b, a);
  return true;
}

double ratio(uint64_t part, uint64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

/// Why the volumes do not match, or nothing.
std::string judge(const Comparison& result, const Limits& limits, bool was_resampled) {
  const uint64_t unmatched = result.only_in_a + result.only_in_b;
  if (result.in_both == 0 && unmatched > 0) return "no voxel is in both";
  if (limits.exact) {
    if (was_resampled) return "the grids differ; --tolerance and --max-unmatched allow for that";
    if (!result.sameGeometry()) return countText(result.changed + unmatched, "voxel") + " changed";
    return result.changed_colors > 0 ? "only colours changed; --no-color allows for that" : "";
  }
  std::vector<std::string> reasons;
  const auto check = [&](double share, double most, const char* what, const char* option) {
    if (share <= most) return;
    reasons.push_back(concat(100 * share, "% of the voxels are ", what, ", and --", option,
                             " allows ", 100 * most, "%"));
  };
  check(ratio(result.over_tolerance, result.in_both), limits.over_share, "over the tolerance",
        "max-over");
  check(ratio(unmatched, result.in_both + unmatched), limits.unmatched_share, "on one side only",
        "max-unmatched");
  return join(reasons, "; ");
}

void reportWorst(const Comparison& result, bool by_sums, Report& report) {
  const auto side = [&](std::optional<double> distance_m, double weight) -> std::string {
    if (!distance_m) return "unobserved";
    return concat(*distance_m, " m", by_sums ? concat(" (weight ", weight, ")") : "");
  };
  Json worst = Json::array();
  for (const VoxelDifference& voxel : result.worst) {
    report.line(worst.empty() ? "worst at" : "",
                concat(pointText(voxel.centre_m), ": A ", side(voxel.a_m, voxel.weight_a), ", B ",
                       side(voxel.b_m, voxel.weight_b)));
    worst.push_back({{"position", voxel.centre_m},
                     {"a", voxel.a_m ? Json(*voxel.a_m) : Json()},
                     {"b", voxel.b_m ? Json(*voxel.b_m) : Json()},
                     {"weight_a", by_sums ? Json(voxel.weight_a) : Json()},
                     {"weight_b", by_sums ? Json(voxel.weight_b) : Json()}});
  }
  report.set("worst", std::move(worst));
}

void reportDifferences(const Comparison& result, const Limits& limits, bool by_sums, bool by_color,
                       Report& report) {
  report.line("voxels",
              concat(groupedText(result.in_both), " in both, ", groupedText(result.only_in_a),
                     " only in A, ", groupedText(result.only_in_b), " only in B"));
  report.line("distance", concat(groupedText(result.over_tolerance), " over ", limits.tolerance_m,
                                 " m; max ", result.max_m, ", RMS ", result.rms_m, ", median ",
                                 result.median_m, ", 95% ", result.p95_m, ", 99% ", result.p99_m));
  if (by_sums) {
    report.line("weight", concat(groupedText(result.changed_weights), " changed, by at most ",
                                 result.max_weight_change, " observations"));
  } else {
    report.line("left out", concat("weights, colours, and ", countText(result.free_in_one, "voxel"),
                                   " of free space that only one side has"));
  }
  if (by_color) {
    report.line("colour", concat(groupedText(result.changed_colors), " changed, by at most ",
                                 result.max_color_change, " of 255"));
  }
  report.set("voxels_in_both", result.in_both);
  report.set("only_in_a", result.only_in_a);
  report.set("only_in_b", result.only_in_b);
  report.set("free_in_one", result.free_in_one);
  report.set("changed", result.changed);
  report.set("over_tolerance", result.over_tolerance);
  report.set("difference", {{"max", result.max_m},
                            {"rms", result.rms_m},
                            {"median", result.median_m},
                            {"p95", result.p95_m},
                            {"p99", result.p99_m}});
  report.set("changed_weights", by_sums ? Json(result.changed_weights) : Json());
  report.set("max_weight_change", by_sums ? Json(result.max_weight_change) : Json());
  report.set("changed_colors", by_color ? Json(result.changed_colors) : Json());
  report.set("max_color_change", by_color ? Json(result.max_color_change) : Json());
  reportWorst(result, by_sums, report);
}

void writeDifferenceMesh(const Path& path, const Field& a, const Field& b, double scale_m,
                         const std::optional<Bounds>& crop, const MemoryBudget& memory,
                         Report& report, Console& console) {
  BlockSource blocks = [&] { return coloredByDifference(a, b, scale_m); };
  if (crop) {
    blocks = croppedTo({crop->min_m - a.shift_m, crop->max_m - a.shift_m}, a.settings.voxel_size_m,
                       blocks);
  }
  StreamedMesh mesh(blocks, meshRule(a.settings, 0), memory.freeBytes());
  if (mesh.triangles() == 0) {
    console.warn(concat(path, ": not written, since neither side has a surface."));
    return;
  }
  const MeshFile file(path);
  const MeshStyle style{true, a.settings.voxel_size_m};
  if (a.shift_m == Double3{} && file.takesParts()) {
    console.warn(file.write(mesh, style, [](const Mesh&) {}));
  } else {
    Mesh whole = mesh.joined(memory, mesh.bytes(), concat(path, ": not written: this --diff"),
                             "write .ply, or a part with --bounds");
    for (Vertex& vertex : whole.vertices) vertex.position_m = vertex.position_m + a.shift_m;
    console.warn(file.write(whole, style));
  }
  report.line("diff", concat(path, ": blue is equal, red ", scale_m,
                             " m apart or more, magenta on one side only"));
  report.setPath("diff", path);
}

void requireDiffPath(const Path& path) {
  if (extensionOf(path) == ".stl" || extensionOf(path) == ".bin") {
    throw InputError(concat(path, ": that format cannot show differences. Use .ply or .vti."));
  }
  requireWritable(isGridPath(path) ? path : MeshFile(path).path());
}

ExitStatus runCompare(const Arguments& arguments, Console& console) {
  const Stopwatch watch;
  const OptionValues& options = arguments.options;
  const Limits limits(options);
  const ComparisonOptions scope{limits.tolerance_m, !options.flag("no-color"), readBounds(options)};
  const Path diff = options.path("diff").value_or(Path());
  const Path junit = options.path("junit").value_or(Path());
  if (!diff.empty()) requireDiffPath(diff);
  if (!junit.empty()) requireWritable(junit);
  requireDistinct({diff, junit}, arguments.paths);

  Report report;
  Field a = openField(arguments.paths[0], arguments.memory);
  Field b = openField(arguments.paths[1], arguments.memory);
  const bool was_resampled = alignFields(a, b, arguments.memory, report);
  if (a.settings.truncation_m != b.settings.truncation_m) {
    report.line("bands", concat("truncations of ", a.settings.truncation_m, " and ",
                                b.settings.truncation_m, " m: compared within the narrower"));
  }
  const Comparison result = compareFields(a, b, scope);
  if (scope.crop && result.in_both + result.only_in_a + result.only_in_b == 0) {
    options.refuse("bounds", "a box with any voxel in it. `tsdf_fuse info` shows where they lie");
  }
  const bool by_sums = a.has_sums && b.has_sums;
  reportDifferences(result, limits, by_sums, by_sums && scope.color, report);
  if (isGridPath(diff) && result.in_both == 0) {
    console.warn(concat(diff, ": not written, since no voxel is in both."));
  } else if (isGridPath(diff)) {
    writeDenseField(diff, differenceOf(a, b), "difference", arguments, report, console);
  } else if (!diff.empty()) {
    const double scale_m = limits.tolerance_m > 0 ? 2 * limits.tolerance_m : result.max_m;
    writeDifferenceMesh(diff, a, b, scale_m > 0 ? scale_m : a.settings.voxel_size_m, scope.crop,
                        arguments.memory, report, console);
  }

  const std::string failure = judge(result, limits, was_resampled);
  const bool equal = !was_resampled && result.sameGeometry() && result.changed_colors == 0;
  const std::string success = equal ? "equal" : "within the limits";
  report.line("result", failure.empty() ? success : "different: " + failure);
  report.set("equal", equal);
  report.set("passed", failure.empty());
  if (!junit.empty()) {
    writeFile(junit, junitReport({concat(arguments.paths[0], " against ", arguments.paths[1]),
                                  watch.seconds(), failure, report.text()}));
  }
  console.print(report);
  return failure.empty() ? kDone : kComparisonFailed;
}

}  // namespace

Command compareCommand() {
  return {"compare",
          "A B [options]",
          "Compare two volumes or grids. The exit status is 0 if they match and 1 if not.",
          "  tsdf_fuse compare new.tsdf reference.tsdf\n"
          "  tsdf_fuse compare new.tsdf reference.tsdf --tolerance 0.001 --diff diff.ply\n"
          "  tsdf_fuse compare new.tsdf tsdf.bin --tolerance 0.01 --max-over 0.05 "
          "--max-unmatched 0.3\n",
          2,
          2,
          {{"Limits (with none of the first three, the match must be exact)",
            {{"tolerance", "M", "distances may differ by this; weights and colours, freely"},
             {"max-over", "SHARE", "of the voxels in both may differ by more, 0 to 1 (default: 0)"},
             {"max-unmatched", "SHARE", "of all voxels may be on one side only (default: 0)"},
             {"no-color", "", "leave colours out"},
             {"bounds", kBoxValue, "compare only within this box, in metres"}}},
           {"Output",
            {{"diff", "FILE", "a mesh coloured by the difference, or A - B as .vti or .npz"},
             {"junit", "FILE", "the result as JUnit XML"},
             kMaxVoxelsOption}}},
          runCompare};
}

}  // namespace tsdf
