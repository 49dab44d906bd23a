#include "pipeline/reporting.h"

#include "frames/settings.h"

namespace tsdf {

void reportDatasets(const FusionPlan& plan, Report& report) {
  Json datasets = Json::array();
  for (size_t i = 0; i < plan.datasets.size(); ++i) {
    const Dataset& dataset = *plan.datasets[i];
    const DepthRange& range = plan.ranges[i];
    report.line("dataset", concat(dataset.path, ": ", dataset.layout, ", ",
                                  countText(dataset.frames.size(), "frame"), ", range ",
                                  range.min_m, " to ", range.max_m, " m"));
    for (const std::string& note : dataset.notes) report.line("", note);
    datasets.push_back({{"path", toText(dataset.path)},
                        {"layout", dataset.layout},
                        {"frames", dataset.frames.size()},
                        {"min_depth", range.min_m},
                        {"max_depth", range.max_m},
                        {"notes", dataset.notes}});
  }
  report.set("datasets", std::move(datasets));
}

void reportSettings(const VolumeHeader& header, Report& report) {
  const VolumeSettings& settings = header.settings;
  report.line(
      "settings",
      concat(
          "voxel ", settings.voxel_size_m, " m, truncation ", settings.truncation_m, " m, ",
          nameOf(settings.weighting), " weighting",
          settings.reference_depth_m != 1 ? concat(" from ", settings.reference_depth_m, " m") : "",
          header.hasScans() ? ", " + nameOf(settings.cloud_method) + " method" : "",
          header.filters.drop_edges ? ", edges dropped" : "",
          header.filters.full_confidence > 0
              ? concat(", full confidence ", header.filters.full_confidence)
              : "",
          header.hasColor() ? ", colour" : "", settings.free_space ? ", free space" : "",
          header.only_counts ? ", partly forgotten"
          : header.carved    ? ", carved"
                             : ""));
  if (settings.region) report.line("region", regionText(settings.region));
  report.set("voxel_size", settings.voxel_size_m);
  report.set("truncation", settings.truncation_m);
  report.set("weighting", nameOf(settings.weighting));
  report.set("cloud_method", nameOf(settings.cloud_method));
  report.set("drop_edges", header.filters.drop_edges);
  report.set("full_confidence",
             header.filters.full_confidence > 0 ? Json(header.filters.full_confidence) : Json());
  report.set("reference_depth", settings.reference_depth_m);
  report.set("region", settings.region
                           ? Json{{"min", settings.region->min_m}, {"max", settings.region->max_m}}
                           : Json());
  report.set("carved", header.carved);
  report.set("free_space", settings.free_space);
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
