#include "pipeline/suites/figures.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "pipeline/options/option_tables.h"

namespace tsdf {
namespace {

enum class Better : uint8_t { kNeither, kLower, kHigher };

struct NotableFigure {
  std::string_view name;
  Better better;
  /// What a case needs to have it.
  std::string_view needs{};
};

constexpr std::string_view kTruth = "the true surface, as `truth`";
constexpr std::string_view kDepth = "depth images to score against, by `hold-out` or `against`";
constexpr std::string_view kScans = "scans to score against, by `hold-out` or `against`";
constexpr std::string_view kPhotos = "photos to score against, by `hold-out` or `against`";
constexpr std::string_view kTrack = "`track: true` under `options`";
constexpr std::string_view kSolve = "`track: true` or `refine: true` under `options`";
constexpr std::string_view kMap = "`map: true`";

/// Reports show them in this order.
constexpr NotableFigure kNotableFigures[] = {
    {"frames_lost", Better::kLower},
    {"frames_skipped", Better::kLower},
    {"path_error", Better::kLower, kTrack},
    {"rotation_error_degrees", Better::kLower, kTrack},
    {"accuracy.mean", Better::kLower, kTruth},
    {"completeness.mean", Better::kLower, kTruth},
    {"f_score", Better::kHigher, kTruth},
    {"held_out.within", Better::kHigher, kDepth},
    {"held_out.small", Better::kHigher, kDepth},
    {"held_out.floaters", Better::kLower, kDepth},
    {"held_out.precision", Better::kHigher, kScans},
    {"held_out.recall", Better::kHigher, kScans},
    {"held_out.detail", Better::kHigher, kPhotos},
    {"held_out.psnr", Better::kHigher, kPhotos},
    {"path_free", Better::kHigher, kMap},
    {"path_occupied", Better::kLower, kMap},
    {"threshold", Better::kNeither, kTruth},
    {"held_out.threshold", Better::kNeither, "`hold-out` or `against`"},
    {"loops", Better::kNeither, kSolve},
    {"frames_fused", Better::kNeither},
    {"voxels", Better::kNeither},
    {"triangles", Better::kNeither},
    {"components", Better::kNeither},
    {"area", Better::kNeither}};

/// The other figures that need a true surface start so.
constexpr std::string_view kOfTruth[] = {"accuracy.",         "completeness.", "chamfer",
                                         "precision",         "recall",        "scores.",
                                         "normal_consistency"};

constexpr std::string_view kAtThreshold[] = {"f_score", "precision", "recall",
                                             "within",  "small",     "floaters"};

const NotableFigure* findNotable(std::string_view name) {
  const auto* found = std::ranges::find(kNotableFigures, name, &NotableFigure::name);
  return found != std::end(kNotableFigures) ? found : nullptr;
}

void addFigures(const std::string& name, const Json& json, Figures& figures) {
  if (json.is_structured()) {
    for (const auto& item : json.items())
      addFigures(name.empty() ? item.key() : concat(name, ".", item.key()), item.value(), figures);
  } else if (!json.is_string()) {
    Figure& figure = figures.emplace_back(Figure{{name}, json.is_boolean()});
    if (json.is_boolean()) figure.value = json.get<bool>() ? 1 : 0;
    if (json.is_number()) figure.value = json.get<double>();
    figure.is_notable = figure.value && findNotable(name) != nullptr;
  }
}

std::vector<std::string> namesNear(const std::string& typed, const Figures& figures) {
  constexpr size_t kMostShown = 6;
  const std::string wanted = lowerCase(typed.substr(0, 100));
  std::set<std::string> names;
  for (const Figure& figure : figures) names.insert(figure.name);
  for (const NotableFigure& figure : kNotableFigures) names.emplace(figure.name);
  std::set<std::pair<size_t, std::string>> by_edits;
  for (const std::string& name : names) {
    const size_t edits = editDistance(wanted, name);
    const bool is_part = wanted.size() >= 3 && name.find(wanted) != std::string::npos;
    if (is_part || edits <= (wanted.size() + 1) / 3) by_edits.emplace(edits, name);
  }
  std::vector<std::string> near;
  for (const auto& [edits, name] : by_edits) {
    if (near.size() < kMostShown) near.push_back(name);
  }
  return near;
}

[[noreturn]] void refuseFigure(const Expectation& expected, const Figures& figures) {
  const std::string& name = expected.name;
  const std::string start =
      concat(expected.place, ": this run has no figure ", quotedText(name), ". ");
  if (const NotableFigure* known = findNotable(name); known != nullptr && !known->needs.empty())
    throw InputError(concat(start, "It needs ", known->needs, "."));
  const auto is_start = [&](std::string_view part) { return name.starts_with(part); };
  if (std::ranges::any_of(kOfTruth, is_start) &&
      std::ranges::count(figures, "chamfer", &Figure::name) == 0)
    throw InputError(concat(start, "It needs ", kTruth, "."));
  const std::vector<std::string> near = namesNear(name, figures);
  throw InputError(near.empty() ? concat(start, "`tsdf_fuse test --json` lists those that it has.")
                                : concat(start, "Did you mean ", join(near, " or "), "?"));
}

/// A figure that is not notable by itself is better on the side where it has no bound.
Better betterSideOf(const Figure& figure) {
  if (const NotableFigure* known = findNotable(figure.name);
      known != nullptr && known->better != Better::kNeither)
    return known->better;
  if (figure.min.has_value() == figure.max.has_value()) return Better::kNeither;
  return figure.min ? Better::kHigher : Better::kLower;
}

/// A change that does not show in four digits is none.
Trend trendOf(const Figure& figure) {
  if (figure.textOf(figure.before) == figure.textOf(figure.value)) return Trend::kSame;
  const Better side = betterSideOf(figure);
  if (side == Better::kNeither || !figure.value) return Trend::kChanged;
  return (figure.value > figure.before) == (side == Better::kHigher) ? Trend::kBetter
                                                                     : Trend::kWorse;
}

/// Scores that were taken at different thresholds are neither better nor worse.
bool hasOtherThreshold(std::string_view name, const KeptFigures& before, const KeptFigures& after) {
  const std::string group = name.starts_with("held_out.") ? "held_out." : "";
  name.remove_prefix(group.size());
  if (std::ranges::count(kAtThreshold, name) == 0) return false;
  const auto earlier = before.find(group + "threshold");
  const auto later = after.find(group + "threshold");
  return earlier != before.end() && later != after.end() && earlier->second != later->second;
}

bool dependsOnMachine(const std::string& name) {
  return name.starts_with("seconds.") || name.starts_with("peak_") || name == "spilled_bytes";
}

}  // namespace

std::string Figure::textOf(std::optional<double> number) const {
  if (!number) return "none";
  if (is_switch) return *number != 0 ? "true" : "false";
  const double size = std::fabs(*number);
  if (size >= 1000 && size < 1e18)
    return (*number < 0 ? "-" : "") + groupedText(static_cast<uint64_t>(std::round(size)));
  if (size < 1e-9 || size >= 1e18 || size == std::round(size)) return toText(*number);
  std::string text = fixedText(*number, 3 - static_cast<int>(std::floor(std::log10(size))));
  while (text.ends_with('0') && text.find('.') != std::string::npos) text.pop_back();
  return text.ends_with('.') ? text + '0' : text;
}

std::string Figure::boundsText() const {
  const auto text = [&](double bound) {
    return is_switch || (std::fabs(bound) >= 1000 && bound == std::round(bound)) ? textOf(bound)
                                                                                 : exactText(bound);
  };
  if (min && max) return min == max ? text(*min) : concat("from ", text(*min), " to ", text(*max));
  if (min) return "at least " + text(*min);
  return max ? "at most " + text(*max) : "";
}

std::string Figure::failure() const {
  // Rounding must not make a value look as if it were within its bounds.
  const std::optional<double> shown = parseNumber(textOf(value));
  const bool looks_right = shown && shown >= min.value_or(*shown) && shown <= max.value_or(*shown);
  return concat(
      name, value ? " is " + (looks_right ? exactText(*value) : textOf(value)) : " has no value",
      ", and must be ", boundsText());
}

Figures figuresOf(const Json& run, std::span<const Expectation> expected) {
  Figures figures;
  addFigures("", run, figures);
  for (const Expectation& bounds : expected) {
    const auto figure = std::ranges::find(figures, bounds.name, &Figure::name);
    if (figure == figures.end()) refuseFigure(bounds, figures);
    const std::optional<double> value = figure->value;
    figure->min = bounds.min;
    figure->max = bounds.max;
    figure->place = bounds.place;
    figure->is_notable = true;
    figure->passed =
        value && *value >= bounds.min.value_or(*value) && *value <= bounds.max.value_or(*value);
  }
  std::ranges::stable_sort(figures, {}, [](const Figure& figure) {
    const NotableFigure* known = findNotable(figure.name);
    return known != nullptr ? known : std::end(kNotableFigures);
  });
  return figures;
}

KeptFigures figuresToKeep(const Figures& figures) {
  KeptFigures kept;
  for (const Figure& figure : figures) {
    // The last digits of a score may follow the system's library of mathematics.
    if (figure.is_notable && figure.value && !dependsOnMachine(figure.name)) {
      const double value = *figure.value;
      kept[figure.name] =
          value == std::round(value) ? value : parseNumber(toText(value)).value_or(value);
    }
  }
  return kept;
}

Trend compareFigures(const KeptFigures& before, Figures& figures) {
  const KeptFigures after = figuresToKeep(figures);
  std::set<Trend> trends;
  for (Figure& figure : figures) {
    const auto earlier = before.find(figure.name);
    if (earlier == before.end()) continue;
    figure.before = earlier->second;
    figure.is_notable = true;
    const auto kept = after.find(figure.name);
    const bool is_same = kept != after.end() && kept->second == earlier->second;
    figure.trend = is_same ? Trend::kSame : trendOf(figure);
    if (figure.trend != Trend::kSame && hasOtherThreshold(figure.name, before, after))
      figure.trend = Trend::kChanged;
    trends.insert(figure.trend);
  }
  if (trends.contains(Trend::kBetter) && trends.contains(Trend::kWorse)) return Trend::kMixed;
  return trends.empty() ? Trend::kUnknown : *trends.rbegin();
}

}  // namespace tsdf
