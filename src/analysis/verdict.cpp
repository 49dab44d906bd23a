#include "analysis/verdict.h"

#include <cmath>

#include "base/option_rows.h"

namespace tsdf {
namespace {

/// Resamples the finer field onto the grid of the coarser, if they do not line up.
Verdict::Resampled alignFields(Field& a, Field& b, const MemoryBudget& memory) {
  if (lineUp(a, b)) return Verdict::Resampled::kNeither;
  const double a_m = a.settings.voxel_size_m;
  const double b_m = b.settings.voxel_size_m;
  const bool moves_a = a_m < b_m || (a_m == b_m && b.has_sums);
  Field& moved = moves_a ? a : b;
  // Resampling keeps a float for each voxel, in an array that may grow to twice that size.
  memory.require(moved.most_blocks * 2 * kBlockVoxels * sizeof(float),
                 "the grids differ, and resampling holds the finer one whole, which",
                 "fuse both with one {voxel}");
  Field result = resampled(moved, moves_a ? b : a);
  result.header = moved.header;
  moved = std::move(result);
  return moves_a ? Verdict::Resampled::kA : Verdict::Resampled::kB;
}

double shareOf(uint64_t part, uint64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

/// Why the fields do not match, or nothing.
Message failureOf(const Comparison& result, const ComparisonOptions& limits, bool was_resampled) {
  const uint64_t unmatched = result.only_in_a + result.only_in_b;
  if (result.in_both == 0 && unmatched > 0) return "no voxel is in both";
  if (!limits.tolerance_m && !limits.max_over && !limits.max_unmatched) {
    if (was_resampled)
      return Message(
          "the grids differ. To compare them anyway, set {tolerance} and {max-unmatched}");
    if (result.changed + unmatched > 0)
      return countText(result.changed + unmatched, "voxel") + " changed";
    return result.changed_colors > 0
               ? Message("only colours changed. To ignore colours, set {no-color}")
               : Message();
  }
  Message reasons;
  const auto check = [&](double share, double most, const std::string& what, const char* option) {
    if (share <= most) return;
    reasons = Message(reasons, reasons.empty() ? Message() : Message("; "), 100 * share,
                      "% of the voxels are ", what, ", and ", Setting{option}, " allows ",
                      100 * most, "%");
  };
  check(shareOf(result.over_tolerance, result.in_both), limits.max_over.value_or(0),
        "over the tolerance", "max-over");
  check(shareOf(unmatched, result.in_both + unmatched), limits.max_unmatched.value_or(0),
        "on one side only", "max-unmatched");
  return reasons;
}

}  // namespace

double Verdict::colorScaleM() const {
  if (const double tolerance_m = options.tolerance_m.value_or(0); tolerance_m > 0)
    return 2 * tolerance_m;
  return result.changed_p95_m > 0 ? result.changed_p95_m : a.settings.voxel_size_m;
}

OptionGroup limitRows(ComparisonOptions& options) {
  const Option no_color = customRow(
      "no-color", "options.color", "", "leave colours out",
      [&] { return valuesOf(!options.color); },
      [&](const OptionValue& value) {
        readValue(value, {}, options.color);
        options.color = !options.color;
      });
  return {"Limits (with none of the first three, the match must be exact)",
          {row("tolerance", TSDF_FIELD(options.tolerance_m), "M", kNotNegative,
               "let distances differ by this much, and ignore weights and colours"),
           row("max-over", TSDF_FIELD(options.max_over), "SHARE", kShare,
               "the share of common voxels that may exceed it, 0 to 1 (default: 0)"),
           row("max-unmatched", TSDF_FIELD(options.max_unmatched), "SHARE", kShare,
               "the share of voxels that may be in one volume only (default: 0)"),
           no_color,
           row("bounds", TSDF_FIELD(options.bounds), kBoxValue,
               "compare only within this box, in metres"),
           row("min-weight", TSDF_FIELD(options.min_weight), "N", kNotNegative,
               "leave out voxels that fewer frames saw on both sides")}};
}

Verdict judge(Field a, Field b, const ComparisonOptions& options, const MemoryBudget& memory,
              Wording wording, const SideNames& sides) {
  requireInRange(options, limitRows);
  const Verdict::Resampled resampling = alignFields(a, b, memory);
  if (options.min_weight > 0 && !a.has_sums && !b.has_sums)
    throw InputError(
        Message("{min-weight} needs weights, and only a volume that is not resampled has them. "
                "Leave it out."));
  Comparison result = measureDifferences(a, b, options);
  const uint64_t unmatched = result.only_in_a + result.only_in_b;
  if (result.in_both + unmatched == 0 && (options.bounds || options.min_weight > 0)) {
    throw InputError(Message("no voxel is left to compare. ",
                             options.bounds
                                 ? Message("Check {bounds} against where the volumes lie.")
                                 : Message("Lower {min-weight}.")));
  }

  const bool was_resampled = resampling != Verdict::Resampled::kNeither;
  result.failure = failureOf(result, options, was_resampled).text(wording);
  result.passed = result.failure.empty();
  result.equal = !was_resampled && result.changed + unmatched + result.changed_colors == 0;
  if (a.header && b.header)
    result.causes = causesOfDifference(Provenance::of(*a.header), Provenance::of(*b.header),
                                       !result.equal, sides);
  return {std::move(a), std::move(b), options, resampling, std::move(result)};
}

}  // namespace tsdf
