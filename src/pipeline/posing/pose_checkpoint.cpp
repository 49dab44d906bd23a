#include "pipeline/posing/pose_checkpoint.h"

namespace tsdf {
namespace {

/// Another release may track to other poses, so a change to tracking needs a new number.
constexpr std::string_view kPosesSignature = "tsdf_fuse poses 1";

}  // namespace

PoseCheckpoint::PoseCheckpoint(const FusionPlan& plan, const FusionOptions& options)
    : folder_(options.checkpoint), interval_s_(options.checkpoint_interval_s) {
  if (!folder_.empty()) inputs_ = hashOfInputs(plan, plan.jobs, options);
}

PoseProgress PoseCheckpoint::read() const {
  if (folder_.empty() || !std::filesystem::exists(folder_ / kFoundPosesFile)) return {};
  const std::optional<Bytes> bytes = readWithChecksum(folder_ / kFoundPosesFile);
  if (!bytes) return {};
  ByteReader in(
      *bytes, concat(folder_, ": the checkpoint is damaged. To start again, delete that folder."));
  if (in.getText() != kPosesSignature || in.get<Hash>() != inputs_) return {};
  PoseProgress progress{in.getList<Odometry::Step>(), {}};
  if (in.left() > 0)
    progress.refinement = {in.getList<Pose>(), in.get<double>(), in.get<double>(), in.get<int>(),
                           in.get<int>()};
  return progress;
}

void PoseCheckpoint::save(const PoseProgress& progress) {
  if (folder_.empty()) return;
  ByteWriter out;
  out.putText(kPosesSignature);
  out.put(inputs_);
  out.putList(progress.steps);
  if (const auto& refined = progress.refinement) {
    out.putList(refined->poses);
    out.put(refined->score_before, refined->score_after, refined->passes_kept,
            refined->passes_undone);
  }
  std::error_code error;
  std::filesystem::create_directory(folder_, error);
  writeWithChecksum(folder_ / kFoundPosesFile, out);
  since_saved_.lap();
}

}  // namespace tsdf
