#include "pipeline/posing/pose_checkpoint.h"

namespace tsdf {
namespace {

/// Another release may find other poses, so a change to tracking needs a new number.
constexpr std::string_view kPosesSignature = "tsdf_fuse poses 2";

}  // namespace

PoseCheckpoint::PoseCheckpoint(const FusionPlan& plan, const FusionOptions& options) {
  if (options.checkpoint.empty()) return;
  folder_ = options.checkpoint / kFoundPosesFolder;
  ByteWriter out;
  out.put(hashOfInputs(plan, plan.jobs, options), options.track,
          plan.followed_region.value_or(Region{}));
  inputs_ = hashBytes(out.bytes().data(), out.bytes().size());
}

bool PoseCheckpoint::read(const std::string& name,
                          const std::function<void(ByteReader&)>& take) const {
  std::error_code error;
  if (!isOn() || !std::filesystem::exists(folder_ / name, error)) return false;
  const std::optional<Bytes> bytes = readWithChecksum(folder_ / name);
  if (!bytes) return false;
  ByteReader in(*bytes, concat(folder_.parent_path(),
                               ": the checkpoint is damaged. To start again, delete that folder."));
  if (in.getText() != kPosesSignature || in.get<Hash>() != inputs_) return false;
  take(in);
  return true;
}

void PoseCheckpoint::save(const std::string& name,
                          const std::function<void(ByteWriter&)>& put) const {
  if (!isOn()) return;
  ByteWriter out;
  out.putText(kPosesSignature);
  out.put(inputs_);
  put(out);
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  writeWithChecksum(folder_ / name, out);
}

}  // namespace tsdf
