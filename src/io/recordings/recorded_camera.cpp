#include "io/recordings/recorded_camera.h"

#include "io/datasets/camera_file.h"
#include "io/text/heading.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

Lens lensOf(const CameraInfo& info, const std::string& where) {
  std::vector<double> terms = info.distortion;
  while (!terms.empty() && terms.back() == 0) terms.pop_back();
  std::string model = lowerCase(info.distortion_model);
  std::ranges::replace(model, ' ', '_');
  if (isAmong(model, "equidistant fisheye kannala_brandt4")) return Lens::of(terms, true, where);
  if (terms.empty() || model.ends_with("brown_conrady") ||
      isAmong(model, "plumb_bob rational_polynomial radtan"))
    return Lens::of(terms, false, where);
  throw InputError(Message(where, ": the distortion model ", quotedText(info.distortion_model),
                           " is not known. Choose a rectified topic, or give the camera with "
                           "{intrinsics} or {color-intrinsics}."));
}

/// Some drivers keep other extrinsics in R and P. Those of a stereo pair have no shift along z.
bool hasRectifiedCamera(const CameraInfo& info) {
  return info.p[0] > 0 && info.p[5] > 0 && info.p[11] == 0;
}

/// Returns nothing for the identity, and for the zeros of a driver that leaves R unset.
std::optional<Pose> rectifyingTurnOf(const CameraInfo& info) {
  const auto& r = info.r;
  const Pose turn{{{r[0], r[1], r[2]}, {r[3], r[4], r[5]}, {r[6], r[7], r[8]}}, {}};
  const bool turns = std::fabs(r[1]) + std::fabs(r[2]) + std::fabs(r[5]) > 1e-6;
  if (hasRectifiedCamera(info) && turns && std::fabs(determinant(turn.rotation) - 1) < 0.01)
    return turn;
  return std::nullopt;
}

}  // namespace

Double3 baselineOf(const CameraInfo& info) {
  if (!hasRectifiedCamera(info) || (info.p[3] == 0 && info.p[7] == 0)) return {};
  return {-info.p[3] / info.p[0], -info.p[7] / info.p[5], 0};
}

RecordedCamera::RecordedCamera(const CameraInfo& camera_info, const RecordedTopic& images,
                               const std::string& where)
    : info_(camera_info), where_(where) {
  if (!(info_.p[0] > 0)) return;
  const bool is_depth =
      images.pixels == PixelKind::kIntegerDepth || images.pixels == PixelKind::kFloatDepth;
  // A stereo pair's depth is matched in its rectified images, whatever the topic is called.
  if (is_depth && (rectifyingTurnOf(info_) || !(baselineOf(info_) == Double3{}))) {
    why_rectified_ = "the depth is a stereo pair's";
  } else if (images.name.find("_rect", images.above(3).size()) != std::string::npos) {
    why_rectified_ = "the images are named as rectified";
  } else if (info_.k[0] == 0) {
    why_rectified_ = "K is not set";
  }
}

Camera RecordedCamera::camera() const {
  Camera camera;
  camera.intrinsics = isRectified() ? Intrinsics{info_.p[0], info_.p[5], info_.p[2], info_.p[6]}
                                    : Intrinsics{info_.k[0], info_.k[4], info_.k[2], info_.k[5]};
  if (camera.intrinsics.fx == 0)
    throw InputError(Message(
        where_,
        ": the camera is not calibrated. Give it with {intrinsics} or {color-intrinsics}."));
  requireValid(camera.intrinsics, where_);
  if (!isRectified()) camera.lens = lensOf(info_, where_);
  const auto [left, top, rows, columns] = info_.region;
  const bool has_region = columns > 0 && rows > 0;
  if (has_region) {
    camera.intrinsics.cx -= left;
    camera.intrinsics.cy -= top;
  }
  if (info_.width == 0 || info_.height == 0) return camera;
  const uint32_t across = std::max(info_.binning[0], 1U);
  const uint32_t down = std::max(info_.binning[1], 1U);
  // Pixels that do not fill a bin are dropped.
  const uint32_t width = (has_region ? columns : info_.width) / across;
  const uint32_t height = (has_region ? rows : info_.height) / down;
  camera.width = imageSide(width * across, where_);
  camera.height = imageSide(height * down, where_);
  camera.resizable = true;
  return camera.resized(static_cast<int>(width), static_cast<int>(height));
}

std::string RecordedCamera::reading() const {
  const auto [across, down] = info_.binning;
  return concat(
      where_, ": ", isRectified() ? concat("P, since ", why_rectified_) : "K and its distortion",
      across > 1 || down > 1 ? concat(", binned ", std::max(across, 1U), " by ", std::max(down, 1U))
                             : "");
}

Pose RecordedCamera::turnFromRectified() const {
  const std::optional<Pose> turn = rectifyingTurnOf(info_);
  return turn && !isRectified() ? rigid(turn->inverse()) : Pose{};
}

}  // namespace tsdf
