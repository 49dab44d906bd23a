#include "pipeline/frame_loader.h"

#include "io/image_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

bool hasAnyReading(DepthFrame frame) {
  frame.range = {};
  const DepthView view = readingsOf(frame);
  for (int pixel = 0; pixel < pixelCount(view); ++pixel) {
    if (isReading(view, rawAt(view, pixel))) return true;
  }
  return false;
}

/// Intrinsics that do not say their image size give it away by their principal point.
std::string checkCameraFits(const Camera& camera, const Image& image) {
  const auto is_central = [](double centre, int side) {
    return std::fabs(centre / side - 0.5) < 0.16;
  };
  const bool fits = camera.width > 0
                        ? camera.width == image.width() && camera.height == image.height()
                        : is_central(camera.intrinsics.cx + 0.5, image.width()) &&
                              is_central(camera.intrinsics.cy + 0.5, image.height());
  if (fits) return {};
  return concat("the intrinsics seem made for another image size: the image is ", image.width(),
                "x", image.height(), ", and the principal point is at ", camera.intrinsics.cx, ", ",
                camera.intrinsics.cy, ". Pass the right ones with --intrinsics.");
}

}  // namespace

void loadFrame(const FrameJob& job, LoadedFrame& loaded) {
  if (job.dataset->scans) {
    loadScan(job, loaded.scan.emplace());
    loaded.warning = loaded.scan->warning;
    return;
  }
  loaded.scan.reset();
  const FrameSource& source = *job.source;
  readDepthImage(source.file, loaded.depth);
  DepthFrame& frame = loaded.frame = {};
  frame.depth = loaded.depth.data<void>();
  frame.type =
      loaded.depth.type() == ChannelType::kUint16 ? DepthType::kUint16 : DepthType::kFloat32;
  frame.width = loaded.depth.width();
  frame.height = loaded.depth.height();
  frame.units_per_m = job.dataset->units_per_m;
  frame.range = job.range;
  frame.intrinsics = source.camera.intrinsics;
  frame.world_from_camera = source.world_from_sensor;
  loaded.warning = hasAnyReading(frame) ? checkCameraFits(source.camera, loaded.depth)
                                        : "the depth image has no readings, so it adds nothing";

  if (job.color && !source.color.empty()) {
    readColorImage(source.color, loaded.color);
    if (loaded.color.width() != frame.width || loaded.color.height() != frame.height) {
      throw InputError(concat(source.color,
                              ": the colour image is not the size of the depth image. "
                              "Pass --no-color."));
    }
    frame.colors = loaded.color.data<Rgba>();
  }
  frame.hashContent();
}

}  // namespace tsdf
