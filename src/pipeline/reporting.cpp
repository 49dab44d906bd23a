#include "pipeline/reporting.h"

#include "base/option_rows.h"
#include "sensor/fixed_parts.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

Json jsonOfSetting(const Option& setting) {
  const OptionValues values = setting.values();
  if (values.empty()) return {};
  if (const auto* is_on = std::get_if<bool>(values.data())) return *is_on;
  if (setting.value_name == "N") return Json::parse(textOf(setting));
  const auto* numbers = std::get_if<std::vector<double>>(values.data());
  if (numbers == nullptr) return textOf(setting);
  const std::vector<double>& n = *numbers;
  if (setting.value_name == kBoxValue)
    return {{"min", {n[0], n[1], n[2]}}, {"max", {n[3], n[4], n[5]}}};
  return n.size() == 1 ? Json(n[0]) : Json(n);
}

/// "truncation 0.04 m", or "free space" for a switch.
std::string phraseOfSetting(const Option& setting) {
  std::string name(setting.name);
  std::ranges::replace(name, '-', ' ');
  if (setting.value_name.empty()) return name;
  if (setting.value_name != "M") return concat(name, " ", textOf(setting));
  return concat(name, " ", jsonOfSetting(setting).get<double>(), " m");
}

}  // namespace

void reportDatasets(const FusionPlan& plan, Report& report) {
  Json datasets = Json::array();
  for (size_t i = 0; i < plan.datasets.size(); ++i) {
    const Dataset& dataset = *plan.datasets[i];
    const DepthRange& range = plan.ranges[i];
    report.line("dataset", concat(dataset.path, ": ", dataset.layout, ", ",
                                  countText(dataset.frames.size(), "frame"), ", range ",
                                  range.min_m, " to ", range.max_m, " m"));
    for (const std::string& note : dataset.notes) report.line("", note);
    const DatasetNoise noise = i < plan.noises.size() ? plan.noises[i] : DatasetNoise{};
    if (!noise.origin.empty())
      report.line("noise", concat(1000 * noise.at_1_m, " mm at 1 m, ", noise.origin));
    const std::shared_ptr<const FixedParts>& parts = dataset.fixed_parts;
    datasets.push_back(
        {{"path", toText(dataset.path)},
         {"layout", dataset.layout},
         {"frames", dataset.frames.size()},
         {"min_depth", range.min_m},
         {"max_depth", range.max_m},
         {"noise", noise.origin.empty() ? Json() : Json(noise.at_1_m)},
         {"fixed_parts", parts ? Json{{"share", parts->share}, {"depth", parts->depth_m}} : Json()},
         {"notes", dataset.notes}});
  }
  report.set("datasets", std::move(datasets));
}

void reportSettings(const VolumeHeader& header, Report& report) {
  VolumeSettings settings = header.settings;
  RuleRevisions rules = header.rules;
  // People are told of each choice among names, and of what else is not as usual.
  const std::vector<Setting> used = header.settingsInUse();
  const std::vector<Setting> usual = textsOf({.voxel_size_m = 0}, currentRules(settings));
  std::vector<std::string> phrases;
  for (const Option& row : storedRows(settings, rules)) {
    const Setting setting{std::string(row.name), textOf(row)};
    const bool is_choice = row.value_name.find('|') != std::string::npos;
    if (std::ranges::count(used, setting) > 0 &&
        (is_choice || std::ranges::count(usual, setting) == 0))
      phrases.push_back(phraseOfSetting(row));
    // The key is the field's name without its unit.
    report.set(row.field.substr(0, row.field.size() - (row.field.ends_with("_m") ? 2 : 0)),
               jsonOfSetting(row));
  }
  const ReadingFilters& filters = header.filters;
  if (filters.drop_edges) phrases.emplace_back("edges dropped");
  if (filters.full_confidence > 0)
    phrases.push_back(concat("full confidence ", filters.full_confidence));
  if (header.hasColor()) phrases.emplace_back("colour");
  if (header.carved) phrases.emplace_back(header.only_counts ? "partly forgotten" : "carved");
  report.line("settings", join(phrases, ", "));
  report.set("drop_edges", filters.drop_edges);
  report.set("full_confidence",
             filters.full_confidence > 0 ? Json(filters.full_confidence) : Json());
  report.set("carved", header.carved);
  report.set("has_forgotten", header.only_counts);
}

void reportContent(const VolumeSummary& summary, Report& report) {
  const bool colored = summary.colored_blocks > 0;
  const Bounds& bounds = summary.bounds;
  report.line("size",
              concat(countText(summary.voxels, "voxel"), " in ", countText(summary.blocks, "block"),
                     bounds.empty() ? ""
                                    : concat(", from ", pointText(bounds.min_m), " to ",
                                             pointText(bounds.max_m))));
  report.line("digest",
              summary.digest.text() + (colored ? ", colour " + summary.color_digest.text() : ""));
  report.set("voxels", summary.voxels);
  report.set("blocks", summary.blocks);
  report.set("bounds",
             bounds.empty() ? Json() : Json{{"min", bounds.min_m}, {"max", bounds.max_m}});
  report.set("max_weight", summary.max_weight / double{kFullWeight});
  report.set("digest", summary.digest.text());
  report.set("color_digest", colored ? Json(summary.color_digest.text()) : Json());
}

}  // namespace tsdf
