#pragma once

#include "analysis/causes.h"
#include "analysis/comparison.h"

namespace tsdf {

/// Two fields that were brought onto one grid, measured, and held against the limits.
struct Verdict {
  enum class Resampled : uint8_t { kNeither, kA, kB };

  Field a;
  Field b;
  ComparisonOptions options;
  Resampled resampled = Resampled::kNeither;
  Comparison result{};

  [[nodiscard]] bool bySums() const { return a.has_sums && b.has_sums; }
  /// The difference that pictures show as red. A few outliers do not set it.
  [[nodiscard]] double colorScaleM() const;
  [[nodiscard]] Field colored() const { return coloredByDifference(a, b, options, colorScaleM()); }
};

struct OptionGroup;
OptionGroup limitRows(ComparisonOptions& options);

/// The finer field is resampled if they do not line up. `wording` is for Comparison::failure.
Verdict judge(Field a, Field b, const ComparisonOptions& options, const MemoryBudget& memory,
              Wording wording, const SideNames& sides = {});

}  // namespace tsdf
