#include "options/analysis_options.h"

#include "analysis/verdict.h"
#include "sources/visibility.h"

namespace tsdf {
namespace {

enum class CulledSides : uint8_t { kReference, kBoth };

constexpr std::array<std::string_view, 2> namesOf(CulledSides /*tag*/) {
  return {"reference", "both"};
}

}  // namespace

OptionGroup limitOptions() {
  return {"Limits (with none of the first three, the match must be exact)",
          {{"tolerance", "M", "distances may differ by this; weights and colours, freely"},
           {"max-over", "SHARE", "of the voxels in both may differ by more, 0 to 1 (default: 0)"},
           {"max-unmatched", "SHARE", "of all voxels may be on one side only (default: 0)"},
           {"no-color", "", "leave colours out"},
           {"bounds", kBoxValue, "compare only within this box, in metres"},
           {"min-weight", "N", "leave out voxels with fewer full observations on both sides"}}};
}

ComparisonOptions readComparisonOptions(const OptionValues& values) {
  const auto share = [&](std::string_view name) {
    const std::optional<double> value = values.number(name, Sign::kNotNegative);
    if (value > 1) values.refuse(name, "a share from 0 to 1. For 5%, write 0.05");
    return value;
  };
  return {values.number("tolerance", Sign::kNotNegative),
          share("max-over"),
          share("max-unmatched"),
          !values.flag("no-color"),
          values.box("bounds"),
          values.number("min-weight", Sign::kNotNegative).value_or(0)};
}

OptionGroup evaluationOptions() {
  return {
      "Evaluation",
      {{"threshold", "M,...",
        "what counts as near, for the F-score (default: 0.02; 0.05 between samples)", 0, true},
       {"align", "rigid|similar", "first move the mesh onto the reference; similar scales it too"},
       {"distances", "surface|replica|scannet",
        "to the other side's triangles, or between samples as those benchmarks do (default: "
        "surface)"},
       {"visible-from", "DIR", "leave out what this dataset did not see", 0, true},
       {"cull", "reference|both", "the sides that it is left out of (default: reference)"},
       {"samples", "N", "points on each surface (default: 200000)"},
       {"seed", "N", "chooses the points (default: 0)"}}};
}

EvaluationOptions readEvaluationOptions(const OptionValues& values) {
  EvaluationOptions options;
  options.thresholds_m = values.positiveNumbers("threshold");
  options.samples = values.integer("samples", 1, 100000000).value_or(options.samples);
  options.seed = values.integer("seed", 0, UINT32_MAX).value_or(options.seed);
  options.align = values.choice<Registration>("align").value_or(options.align);
  options.distances = values.choice<DistanceRule>("distances").value_or(options.distances);
  return options;
}

Culling cullingBy(const FusionPlan& plan, bool of_mesh_too) {
  return {[&plan](const Mesh& cloud, double margin_m) {
            return seenPoints(cloud, plan.jobs, margin_m);
          },
          of_mesh_too};
}

Culling readCulling(const OptionValues& values, const Observer& observer, FusionPlan& plan) {
  const std::optional<CulledSides> sides = values.choice<CulledSides>("cull");
  if (!values.has("visible-from")) {
    if (sides) throw InputError(Message("{cull} needs to know what was seen. Add {visible-from}."));
    return {};
  }
  plan = planFusion(readFusionOptions(values.paths("visible-from"), values), observer);
  return cullingBy(plan, sides == CulledSides::kBoth);
}

}  // namespace tsdf
