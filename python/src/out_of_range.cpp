#include "out_of_range.h"

#include "base/text.h"
#include "frames/frame_packer.h"

// The texts hold no measured number, so that Python shows each once for a loop over frames.

namespace tsdf::python {
namespace {

const char* likelyCause(const DepthImage& image) {
  if (image.units_per_m > 0 && image.units_per_m < 1)
    return "depth_scale is the stored value of one metre: 1000 for millimetres, not 0.001.";
  if (image.units_per_m == 0 && image.format == DepthFormat::kFloat32)
    return "Floats are taken as metres: if these are millimetres, pass depth_scale=1000.";
  return "Check depth_scale, min_depth and max_depth.";
}

bool hasPoint(const PointCloud& cloud, DepthRange range) {
  PointSource source{};
  source.points_m = cloud.points_m;
  source.point_stride_floats =
      cloud.point_stride_bytes != 0 ? cloud.point_stride_bytes / sizeof(float) : 3;
  source.min_m = range.min_m;
  source.max_m = range.max_m;
  for (size_t i = 0; i < cloud.count; ++i) {
    if (source.keeps(i)) return true;
  }
  return false;
}

}  // namespace

std::string warnIfOutOfRange(const std::vector<DepthImage>& images,
                             const VolumeSettings& settings) {
  for (size_t i = 0; i < images.size() && !images[i].memory.on_device; ++i) {
    DepthFrame frame = depthsOf(images[i]);
    // Floats have a farthest depth even where the range has none.
    const DepthView fused = makeView(frame, settings, {});
    frame.range = {};
    if (hasReading(fused, images[i].row_stride_bytes) ||
        !hasReading(readingsOf(frame), images[i].row_stride_bytes))
      continue;
    return concat("depth: ", images.size() > 1 ? concat("image ", i, " of the stack") : "the image",
                  " adds nothing, since all its readings are out of range. ",
                  likelyCause(images[i]));
  }
  return {};
}

std::string warnIfOutOfRange(const PointCloud& cloud) {
  if (cloud.memory.on_device || hasPoint(cloud, cloud.range) || !hasPoint(cloud, {})) return {};
  return "points: the scan adds nothing, since all its points are out of range. Give them in "
         "metres and in the sensor's frame, not the world's, or check min_depth and max_depth.";
}

}  // namespace tsdf::python
