// The scores of a mesh, against a true surface or against frames.

#include <numbers>

#include "pipeline/reporting.h"

namespace tsdf {
namespace {

std::string millimetres(double length_m) { return fixedText(1000 * length_m, 2) + " mm"; }

std::string percent(double share) { return fixedText(100 * share, 2) + "%"; }

void reportDistances(const std::string& name, const Evaluation::Distances& distances,
                     Report& report) {
  report.line(name,
              concat("mean ", millimetres(distances.mean_m), ", median ",
                     millimetres(distances.median_m), ", 95% ", millimetres(distances.p95_m)));
  report.set(name, {{"mean", distances.mean_m},
                    {"median", distances.median_m},
                    {"p95", distances.p95_m},
                    {"samples", distances.samples}});
}

void reportAlignment(const Evaluation& result, Report& report) {
  const Pose motion = poseOf(result.reference_from_mesh);
  const auto [w, xyz] = quaternionOf(motion.rotation * (1 / result.scale));
  const double turn_deg = 2 * std::atan2(length(xyz), std::fabs(w)) * 180 / std::numbers::pi;
  report.line("aligned", concat("turned ", fixedText(turn_deg, 2), " degrees, scaled by ",
                                result.scale, ", shifted by ", pointText(motion.translation_m)));
  report.set("reference_from_mesh", result.reference_from_mesh.rows);
  report.set("scale", result.scale);
}

void reportSeen(const std::string& side, double share, Report& report) {
  if (share < 1) report.line(side, concat("only the ", percent(share), " that the frames saw"));
  report.set(side + "_seen", share);
}

Json jsonOrNull(std::optional<double> number) { return number ? Json(*number) : Json(); }

}  // namespace

void reportEvaluation(const CulledEvaluation& result, const EvaluationOptions& options,
                      Report& report) {
  if (options.align != Registration::kNone) reportAlignment(result, report);
  if (options.distances != DistanceRule::kSurface)
    report.line("distances", concat("between samples, as for ", nameOf(options.distances)));
  report.set("distances", nameOf(options.distances));
  reportSeen("mesh", result.mesh_seen, report);
  reportSeen("reference", result.reference_seen, report);
  reportDistances("accuracy", result.accuracy, report);
  reportDistances("completeness", result.completeness, report);
  report.line("Chamfer", millimetres(result.chamfer_m));
  report.set("chamfer", result.chamfer_m);
  if (result.normal_consistency)
    report.line("normals", percent(*result.normal_consistency) + " consistent");
  report.set("normal_consistency", jsonOrNull(result.normal_consistency));
  Json scores = Json::array();
  for (const auto& [threshold_m, precision, recall, f_score] : result.scores) {
    report.line(scores.empty() ? "F-score" : "",
                concat(percent(f_score), " at ", threshold_m, " m: precision ", percent(precision),
                       ", recall ", percent(recall)));
    scores.push_back({{"threshold", threshold_m},
                      {"precision", precision},
                      {"recall", recall},
                      {"f_score", f_score}});
  }
  for (const auto& first : scores[0].items()) report.set(first.key(), first.value());
  report.set("scores", std::move(scores));
}

void reportFrameScores(const FrameScores& scores, Report& report) {
  report.line("held out", concat(countText(scores.frames, "frame"), ", with a threshold of ",
                                 scores.threshold_m, " m"));
  Json json = {{"frames", scores.frames}, {"threshold", scores.threshold_m}};
  if (const auto& depth = scores.depth) {
    const std::optional<double>& small = depth->within_on_small;
    report.line("", concat("depth: ", percent(depth->within), " of the readings within it",
                           small ? concat(", and ", percent(*small), " on small things") : "",
                           "; floaters ", percent(depth->floaters), "; hit ", percent(depth->hit),
                           depth->median_m ? "; median " + millimetres(*depth->median_m) : ""));
    json["within"] = depth->within;
    json["small"] = jsonOrNull(small);
    json["floaters"] = depth->floaters;
    json["hit"] = depth->hit;
    json["median"] = jsonOrNull(depth->median_m);
  }
  if (const auto& scans = scores.scans) {
    report.line("", concat("scans: precision ", percent(scans->precision), ", recall ",
                           percent(scans->recall)));
    json["precision"] = scans->precision;
    json["recall"] = scans->recall;
  }
  if (const auto& photos = scores.photos) {
    report.line("",
                concat("photos: ",
                       photos->detail ? concat("detail ", fixedText(*photos->detail, 3), ", ") : "",
                       "PSNR ", fixedText(photos->psnr_db, 2), " dB"));
    json["detail"] = jsonOrNull(photos->detail);
    json["psnr"] = photos->psnr_db;
  }
  report.set("held_out", std::move(json));
}

}  // namespace tsdf
