// Turns a sensor's images into a pinhole camera's z depths, with a colour for each.

#include <utility>

#include "rules/packing.h"
#include "sensor/color_balance.h"
#include "sensor/color_registration.h"
#include "sensor/fixed_parts.h"
#include "sensor/photo_rim.h"
#include "sensor/raw_frame.h"
#include "sensor/rectify.h"

namespace tsdf {
namespace {

Camera fittedTo(const Image& image, const Camera& camera) {
  return camera.resizable && camera.hasShape(image.width(), image.height())
             ? camera.resized(image.width(), image.height())
             : camera;
}

/// Intrinsics that do not say their image size give it away by their principal point.
Message checkCameraFits(const Camera& camera, const Image& image, const char* option) {
  const auto is_central = [](double centre, int side) {
    return std::fabs(centre / side - 0.5) < 0.16;
  };
  const bool fits = camera.width > 0
                        ? camera.width == image.width() && camera.height == image.height()
                        : is_central(camera.intrinsics.cx + 0.5, image.width()) &&
                              is_central(camera.intrinsics.cy + 0.5, image.height());
  if (fits) return {};
  return Message("the intrinsics seem made for another image size: the image is ", image.width(),
                 "x", image.height(), ", and the principal point is at ", camera.intrinsics.cx,
                 ", ", camera.intrinsics.cy, ". Pass the right ones with ", Setting{option}, ".");
}

void dropEdges(Image& depth) {
  thread_local Image stored;
  stored.copyFrom(depth);
  DepthFrame frame;
  frame.depth = stored.data<void>();
  frame.type = depth.type() == ChannelType::kUint16 ? DepthType::kUint16 : DepthType::kFloat32;
  frame.width = depth.width();
  frame.height = depth.height();
  // A parallel loop here could start another frame on this thread, which would overwrite `stored`.
  const DepthView view = allReadingsOf(frame);
  for (int row = 0; row < view.height; ++row) {
    for (int column = 0; column < view.width; ++column)
      copyIfTrusted(view, true, column, row, depth.data<void>());
  }
}

/// ARKit's medium level is mostly on outlines and far away. Even its high one is not full, since a
/// network infers that depth.
Image sharesOfLevels(const Image& levels, const Image& depth) {
  constexpr std::array<uint8_t, 3> kShareOfLevel{3, 25, 230};
  Image shares = sharesOfFull(levels, kFullConfidence, depth);
  for (uint8_t& level : std::span(shares.data<uint8_t>(), shares.pixels()))
    level = kShareOfLevel[std::min<size_t>(level, 2)];
  return shares;
}

void applyMaskAndConfidence(const RawFrame& raw, const Preparation& wanted, LoadedFrame& loaded) {
  Image& depth = loaded.depth;
  loaded.masked_pixels = raw.mask.pixels() > 0 ? clearWhereBelow(raw.mask, 0.5F, depth) : 0;
  loaded.low_confidence_pixels = 0;
  loaded.confidence = {};
  if (raw.confidence.pixels() == 0) return;
  loaded.low_confidence_pixels = clearWhereBelow(
      raw.confidence, static_cast<float>(std::min(wanted.least_confidence, 1e30)), depth);
  if (!wanted.full_confidence && !wanted.weighs_levels) return;
  loaded.confidence = wanted.full_confidence
                          ? sharesOfFull(raw.confidence, *wanted.full_confidence, depth)
                          : sharesOfLevels(raw.confidence, depth);
  loaded.low_confidence_pixels += clearWhereBelow(loaded.confidence, 1, depth);
}

/// Here and below, `depth_camera` is that of the raw depth image.
Camera colorCameraOf(const RawFrame& raw, const Camera& depth_camera, Message& warning) {
  const int width = raw.color.width();
  const int height = raw.color.height();
  if (raw.color_camera) {
    const Camera camera = fittedTo(raw.color, *raw.color_camera);
    if (warning.empty()) warning = checkCameraFits(camera, raw.color, "color-intrinsics");
    return {camera.intrinsics, width, height, camera.lens, camera.resizable};
  }
  if (depth_camera.hasShape(width, height)) return depth_camera.resized(width, height);
  throw InputError(
      Message(raw.color_file, ": the colour image is ", width, "x", height,
              ", and its depth image ", depth_camera.width, "x", depth_camera.height,
              ", so they show different views. Pass {color-intrinsics}, or {no-color}."));
}

bool isRegistered(const Camera& camera, const Pose& color_from_depth, const DepthFrame& frame) {
  return camera.width == frame.width && camera.height == frame.height &&
         camera.intrinsics == frame.intrinsics && camera.lens == Lens{} &&
         color_from_depth.translation_m == Double3{} && color_from_depth.rotation.x.x == 1 &&
         color_from_depth.rotation.y.y == 1;
}

void addColor(RawFrame& raw, const Camera& depth_camera, const Preparation& wanted,
              LoadedFrame& loaded) {
  const bool is_photo = wanted.purpose == Purpose::kPhoto;
  if (wanted.photo_rim != nullptr) {
    wanted.photo_rim->removeFrom(raw.color);
    if (is_photo) extendColorsOutward(raw.color);
  }
  loaded.stored_color_bytes = raw.color.bytes();
  const Camera& camera = loaded.color_camera = colorCameraOf(raw, depth_camera, loaded.warning);
  if (is_photo || isRegistered(camera, raw.color_from_depth, loaded.frame)) {
    loaded.color = std::exchange(raw.color, {});
  } else {
    registerColor(loaded.frame, depth_camera, raw.color, camera, raw.color_from_depth,
                  loaded.color);
  }
  if (is_photo) return;
  if (wanted.color_correction != nullptr) wanted.color_correction->applyTo(loaded.color);
  loaded.frame.colors = loaded.color.data<Rgba>();
}

}  // namespace

void prepareImage(RawFrame& raw, const Preparation& wanted, LoadedFrame& loaded) {
  Image& depth = loaded.depth = std::exchange(raw.depth, {});
  Camera camera = fittedTo(depth, raw.camera);
  const Message misfit = checkCameraFits(camera, depth, "intrinsics");
  camera.width = depth.width();
  camera.height = depth.height();
  if (wanted.drop_edges) dropEdges(depth);
  applyMaskAndConfidence(raw, wanted, loaded);
  const bool has_confidence = loaded.confidence.pixels() > 0;
  if (has_confidence && camera.lens != Lens{}) undistort(camera, loaded.confidence);
  const Intrinsics pinhole = camera.lens != Lens{} ? undistort(camera, depth) : camera.intrinsics;
  if (wanted.depth_is_range) rangeToDepth(pinhole, depth);

  DepthFrame& frame = loaded.frame;
  frame.depth = depth.data<void>();
  frame.type = depth.type() == ChannelType::kUint16 ? DepthType::kUint16 : DepthType::kFloat32;
  frame.width = depth.width();
  frame.height = depth.height();
  frame.units_per_m = raw.units_per_m;
  if (has_confidence) frame.confidence = loaded.confidence.data<uint8_t>();
  frame.intrinsics = pinhole;
  frame.world_from_camera = raw.world_from_sensor;
  if (wanted.fixed_parts != nullptr) wanted.fixed_parts->removeFrom(frame, depth);
  loaded.is_empty = !hasReading(readingsOf(frame));
  frame.range = wanted.range;
  frame.noise_m = wanted.noise_m;
  if (!loaded.is_empty) {
    loaded.warning = misfit;
  } else if (loaded.masked_pixels + loaded.low_confidence_pixels > 0) {
    loaded.warning = "its mask or its confidence leaves no readings, so it adds nothing";
  } else {
    loaded.warning = "the depth image has no readings, so it adds nothing";
  }
  if (wanted.color && raw.color.pixels() > 0) addColor(raw, camera, wanted, loaded);
  frame.hashContent();
}

}  // namespace tsdf
