#pragma once

// The figures of a case: what its suite expects of them, and how they moved since its reference.

#include "io/text/json.h"
#include "tsdf/pipeline.h"

namespace tsdf {

constexpr std::array<std::string_view, 6> namesOf(Trend /*tag*/) {
  return {"unknown", "same", "changed", "better", "worse", "mixed"};
}

/// The bounds of one figure.
struct Expectation {
  std::string name;
  std::optional<double> min{};
  std::optional<double> max{};
  /// The suite's file and line.
  std::string place{};
};

struct Figure : CaseFigure {
  /// Whether the JSON has true or false for it.
  bool is_switch = false;
  /// Whether a reference keeps it, and a report shows it.
  bool is_notable = false;
  /// Where its bounds stand, if it has any.
  std::string place{};

  [[nodiscard]] bool isExpected() const { return min || max; }
  /// One of its values, to four digits.
  [[nodiscard]] std::string textOf(std::optional<double> number) const;
  /// Such as "at most 0.002", or nothing.
  [[nodiscard]] std::string boundsText() const;
  /// A sentence about a figure that has not passed.
  [[nodiscard]] std::string failure() const;
};

using Figures = std::vector<Figure>;
/// What a reference keeps: values by name.
using KeptFigures = std::map<std::string, double>;

/// A reference keeps a hash of the held-out frames under this name, which is no figure's.
constexpr const char* kHeldOutChoice = "held_out.choice";

/// Whether the figure is known to run from 0 to 1.
bool isShare(std::string_view name);
/// Whether the name is known to be one figure's, and so no group's.
bool isKnownFigure(std::string_view name);

/// The numbers, switches and nulls of a run's JSON, with dots in their names.
Figures figuresOf(const Json& run);

/// Holds the figures against what is expected. Throws InputError, with the near names, if an
/// expected figure is not among them.
void applyBounds(std::span<const Expectation> expected, Figures& figures);

/// The notable figures that do not depend on the machine.
KeptFigures figuresToKeep(const Figures& figures);

/// Gives the figures their earlier values and their trends, and returns the trend of them all.
/// `after` is what a reference would keep of them.
Trend compareFigures(const KeptFigures& before, const KeptFigures& after, Figures& figures);

}  // namespace tsdf
