#include "pipeline/suites/figures.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "pipeline/options/option_tables.h"

namespace tsdf {
namespace {

enum class Better : uint8_t { kNeither, kLower, kHigher };

enum Mark : uint8_t {
  /// A reference keeps it and a report shows it, even if the case does not expect it.
  kNotable = 1,
  /// It runs from 0 to 1.
  kIsShare = 2,
  /// It is taken at the threshold of its group.
  kAtThreshold = 4,
  /// It follows the machine, so no reference keeps it.
  kOfMachine = 8,
  kScore = kIsShare | kAtThreshold
};

struct Traits {
  /// A last star stands for any ending.
  std::string_view name{};
  int marks = 0;
  Better better = Better::kNeither;
  /// What a case needs to have the figure.
  std::string_view needs{};

  [[nodiscard]] bool has(Mark mark) const { return (marks & mark) != 0; }
  [[nodiscard]] bool covers(std::string_view figure) const {
    return name.ends_with('*') ? figure.starts_with(name.substr(0, name.size() - 1))
                               : figure == name;
  }
};

constexpr std::string_view kTruth = "the true surface, as `truth`";
constexpr std::string_view kDepth = "depth images to score against, by `hold-out` or `against`";
constexpr std::string_view kScans = "scans to score against, by `hold-out` or `against`";
constexpr std::string_view kPhotos = "photos to score against, by `hold-out` or `against`";
constexpr std::string_view kFrames = "`hold-out` or `against`";
constexpr std::string_view kTrack = "`track: true` under `options`";
constexpr std::string_view kSolve = "`track: true` or `refine: true` under `options`";
constexpr std::string_view kMap = "`map: true`";

/// A figure has the first row that covers it, and reports show the figures in this order.
constexpr Traits kTraits[] = {{"frames_lost", kNotable, Better::kLower},
                              {"frames_skipped", kNotable, Better::kLower},
                              {"path_error", kNotable, Better::kLower, kTrack},
                              {"rotation_error_degrees", kNotable, Better::kLower, kTrack},
                              {"accuracy.mean", kNotable, Better::kLower, kTruth},
                              {"completeness.mean", kNotable, Better::kLower, kTruth},
                              {"f_score", kNotable | kScore, Better::kHigher, kTruth},
                              {"held_out.within", kNotable | kScore, Better::kHigher, kDepth},
                              {"held_out.small", kNotable | kScore, Better::kHigher, kDepth},
                              {"held_out.floaters", kNotable | kScore, Better::kLower, kDepth},
                              {"held_out.precision", kNotable | kScore, Better::kHigher, kScans},
                              {"held_out.recall", kNotable | kScore, Better::kHigher, kScans},
                              {"held_out.detail", kNotable, Better::kHigher, kPhotos},
                              {"held_out.psnr", kNotable, Better::kHigher, kPhotos},
                              {"path_free", kNotable | kIsShare, Better::kHigher, kMap},
                              {"path_occupied", kNotable | kIsShare, Better::kLower, kMap},
                              {"threshold", kNotable, Better::kNeither, kTruth},
                              {"held_out.threshold", kNotable, Better::kNeither, kFrames},
                              {"held_out.frames", kNotable, Better::kNeither, kFrames},
                              {"loops", kNotable, Better::kNeither, kSolve},
                              {"frames_fused", kNotable},
                              {"voxels", kNotable},
                              {"triangles", kNotable},
                              {"components", kNotable},
                              {"area", kNotable},
                              {"accuracy.*", 0, Better::kNeither, kTruth},
                              {"completeness.*", 0, Better::kNeither, kTruth},
                              {"chamfer", 0, Better::kNeither, kTruth},
                              {"precision", kScore, Better::kNeither, kTruth},
                              {"recall", kScore, Better::kNeither, kTruth},
                              {"scores.*", 0, Better::kNeither, kTruth},
                              {"normal_consistency", kIsShare, Better::kNeither, kTruth},
                              {"held_out.hit", kIsShare, Better::kNeither, kDepth},
                              {"mesh_seen", kIsShare},
                              {"reference_seen", kIsShare},
                              {"texture.seen", kIsShare},
                              {"seconds.*", kOfMachine},
                              {"peak_*", kOfMachine},
                              {"spilled_bytes", kOfMachine},
                              {"*"}};

const Traits& traitsOf(std::string_view name) {
  return *std::ranges::find_if(kTraits, [&](const Traits& row) { return row.covers(name); });
}

void addFigures(const std::string& name, const Json& json, Figures& figures) {
  if (json.is_structured()) {
    for (const auto& item : json.items())
      addFigures(name.empty() ? item.key() : concat(name, ".", item.key()), item.value(), figures);
  } else if (!json.is_string()) {
    Figure& figure = figures.emplace_back(Figure{{name}, json.is_boolean()});
    if (json.is_boolean()) figure.value = json.get<bool>() ? 1 : 0;
    if (json.is_number()) figure.value = json.get<double>();
    figure.is_notable = figure.value && traitsOf(name).has(kNotable);
  }
}

std::vector<std::string> namesNear(const std::string& typed, const Figures& figures) {
  constexpr size_t kMostShown = 6;
  const std::string wanted = lowerCase(typed.substr(0, 100));
  std::set<std::string> names;
  for (const Figure& figure : figures) names.insert(figure.name);
  for (const Traits& row : kTraits) {
    if (row.has(kNotable)) names.emplace(row.name);
  }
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
  const Traits& traits = traitsOf(name);
  const auto is_akin = [&](const Figure& figure) { return traits.covers(figure.name); };
  if (!traits.needs.empty() && std::ranges::none_of(figures, is_akin))
    throw InputError(concat(start, "It needs ", traits.needs, "."));
  const std::vector<std::string> near = namesNear(name, figures);
  throw InputError(near.empty() ? concat(start, "`tsdf_fuse test --json` lists those that it has.")
                                : concat(start, "Did you mean ", join(near, " or "), "?"));
}

/// A figure with no direction of its own is better on the side where it has no bound.
Better betterSideOf(const Figure& figure) {
  if (const Better side = traitsOf(figure.name).better; side != Better::kNeither) return side;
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

/// Scores that were taken at different thresholds, or on different frames, are neither better nor
/// worse.
bool hasOtherYardstick(std::string_view name, const KeptFigures& before, const KeptFigures& after) {
  const auto differs = [&](const std::string& key) {
    return before.contains(key) && after.contains(key) && before.at(key) != after.at(key);
  };
  const bool is_held_out = name.starts_with("held_out.");
  if (is_held_out && differs(kHeldOutChoice)) return true;
  return traitsOf(name).has(kAtThreshold) &&
         differs(is_held_out ? "held_out.threshold" : "threshold");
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

bool isShare(std::string_view name) { return traitsOf(name).has(kIsShare); }

bool isKnownFigure(std::string_view name) { return traitsOf(name).name == name; }

Figures figuresOf(const Json& run) {
  Figures figures;
  addFigures("", run, figures);
  std::ranges::stable_sort(figures, {}, [](const Figure& figure) {
    const Traits& traits = traitsOf(figure.name);
    return traits.has(kNotable) ? &traits : std::end(kTraits);
  });
  return figures;
}

void applyBounds(std::span<const Expectation> expected, Figures& figures) {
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
}

KeptFigures figuresToKeep(const Figures& figures) {
  KeptFigures kept;
  for (const Figure& figure : figures) {
    // The last digits of a score may follow the system's library of mathematics.
    if (figure.is_notable && figure.value && !traitsOf(figure.name).has(kOfMachine)) {
      const double value = *figure.value;
      kept[figure.name] =
          value == std::round(value) ? value : parseNumber(toText(value)).value_or(value);
    }
  }
  return kept;
}

Trend compareFigures(const KeptFigures& before, const KeptFigures& after, Figures& figures) {
  std::set<Trend> trends;
  for (Figure& figure : figures) {
    const auto earlier = before.find(figure.name);
    if (earlier == before.end()) continue;
    figure.before = earlier->second;
    figure.is_notable = true;
    const auto kept = after.find(figure.name);
    const bool is_same = kept != after.end() && kept->second == earlier->second;
    figure.trend = is_same ? Trend::kSame : trendOf(figure);
    if (figure.trend != Trend::kSame && hasOtherYardstick(figure.name, before, after))
      figure.trend = Trend::kChanged;
    trends.insert(figure.trend);
  }
  if (trends.contains(Trend::kBetter) && trends.contains(Trend::kWorse)) return Trend::kMixed;
  return trends.empty() ? Trend::kUnknown : *trends.rbegin();
}

}  // namespace tsdf
