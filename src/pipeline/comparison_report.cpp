#include "pipeline/reporting.h"

#include "volume/frames/settings.h"

namespace tsdf {
namespace {

void reportWorst(const Comparison& result, bool by_sums, Report& report) {
  const auto side = [&](std::optional<double> distance_m, double weight) -> std::string {
    if (!distance_m) return "unobserved";
    return concat(*distance_m, " m", by_sums ? concat(" (weight ", weight, ")") : "");
  };
  Json worst = Json::array();
  for (const VoxelDifference& voxel : result.worst) {
    report.line(worst.empty() ? "worst at" : "",
                concat(pointText(vectorOf(voxel.centre_m)), ": A ", side(voxel.a_m, voxel.weight_a),
                       ", B ", side(voxel.b_m, voxel.weight_b)));
    worst.push_back({{"position", voxel.centre_m},
                     {"a", voxel.a_m ? Json(*voxel.a_m) : Json()},
                     {"b", voxel.b_m ? Json(*voxel.b_m) : Json()},
                     {"weight_a", by_sums ? Json(voxel.weight_a) : Json()},
                     {"weight_b", by_sums ? Json(voxel.weight_b) : Json()}});
  }
  report.set("worst", std::move(worst));
}

void reportDifferences(const Comparison& result, double tolerance_m, bool by_sums, bool by_color,
                       Report& report) {
  report.line("voxels",
              concat(groupedText(result.in_both), " in both, ", groupedText(result.only_in_a),
                     " only in A, ", groupedText(result.only_in_b), " only in B"));
  report.line("distance", concat(groupedText(result.over_tolerance), " over ", tolerance_m,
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
                            {"p99", result.p99_m},
                            {"changed_p95", result.changed_p95_m}});
  report.set("changed_weights", by_sums ? Json(result.changed_weights) : Json());
  report.set("max_weight_change", by_sums ? Json(result.max_weight_change) : Json());
  report.set("changed_colors", by_color ? Json(result.changed_colors) : Json());
  report.set("max_color_change", by_color ? Json(result.max_color_change) : Json());
  reportWorst(result, by_sums, report);
}

}  // namespace

void reportVerdict(const Verdict& verdict, Report& report) {
  const auto& [a, b, options, resampling, result] = verdict;
  report.set("resampled", Json());
  if (resampling != Verdict::Resampled::kNeither) {
    const bool moved_a = resampling == Verdict::Resampled::kA;
    report.line("grids", concat("the voxels do not line up: ",
                                moved_a ? "A was resampled onto B's" : "B was resampled onto A's",
                                " of ", a.settings.voxel_size_m, " m"));
    report.set("resampled", moved_a ? "a" : "b");
  }
  if (a.settings.truncation_m != b.settings.truncation_m) {
    report.line("bands", concat("truncations of ", a.settings.truncation_m, " and ",
                                b.settings.truncation_m, " m: compared within the narrower"));
  }
  reportDifferences(result, options.tolerance_m.value_or(0), verdict.bySums(),
                    verdict.bySums() && options.color, report);
  const auto version_of = [](const Field& field) {
    return field.header ? Json(Provenance::of(*field.header).version) : Json();
  };
  report.set("versions", {{"a", version_of(a)}, {"b", version_of(b)}});
  report.set("causes", result.causes);
  report.set("equal", result.equal);
  report.set("passed", result.passed);
}

std::string verdictText(const Comparison& result) {
  if (!result.passed) return result.failure;
  return result.equal ? "equal" : "within the limits";
}

std::string withCauses(const std::string& finding, const std::vector<std::string>& causes) {
  return causes.empty() ? finding : concat(finding, ". Why: ", join(causes, "; "));
}

}  // namespace tsdf
