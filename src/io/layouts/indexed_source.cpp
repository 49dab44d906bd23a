// A caller's IndexedSource as a dataset, whose frames are arrays and not files.

#include <mutex>

#include "base/parallel.h"
#include "base/stopping.h"
#include "io/datasets/frame_files.h"
#include "io/layouts/layouts.h"
#include "sensor/raw_arrays.h"
#include "slam/twist.h"
#include "tsdf/source.h"

namespace tsdf {
namespace {

template <typename Frame>
FrameSource listedFrame(const Frame& frame, const Transform& pose, size_t index, Dataset& dataset) {
  if (frame.memory.on_device) {
    throw InputError(
        "it lies on a GPU, and an indexed source is read on the host. Copy it there, or use a "
        "Source.");
  }
  DepthRange& range = dataset.default_range;
  if (index == 0) range = frame.range;
  if (frame.range.min_m != range.min_m || frame.range.max_m != range.max_m)
    throw InputError("its range is not that of frame 0. Give all frames the same.");
  FrameSource listed;
  listed.file = frame.name.empty() ? numberedName(index) : pathOf(std::string(frame.name));
  listed.world_from_sensor = checkedPose(pose, "its pose");
  return listed;
}

void listFrame(const DepthImage& image, size_t index, Dataset& dataset) {
  FrameSource listed = listedFrame(image, image.world_from_camera, index, dataset);
  listed.camera = {image.intrinsics, image.width, image.height};
  if (index == 0) dataset.units_per_m = depthsOf(image).units_per_m;
  // The first photo gives the colour camera's place. Where another differs, the sensor has moved.
  std::optional<Pose> motion_to_photo;
  if (image.colors != nullptr) {
    listed.color = listed.file;
    const Transform mounting = image.color_camera.value_or(ColorCamera{}).depth_from_color;
    const Pose color_from_depth = checkedPose(mounting, "the colour camera's pose").inverse();
    const auto has_color = [](const FrameSource& frame) { return !frame.color.empty(); };
    if (std::ranges::none_of(dataset.frames, has_color))
      dataset.color_from_depth = color_from_depth;
    if (displacementM(color_from_depth, dataset.color_from_depth, 1) > 1e-6)
      motion_to_photo = dataset.color_from_depth.inverse() * color_from_depth;
  }
  dataset.motions_to_photos.push_back(motion_to_photo);
  dataset.frames.push_back(std::move(listed));
}

void listFrame(const PointCloud& cloud, size_t index, Dataset& dataset) {
  dataset.frames.push_back(listedFrame(cloud, cloud.world_from_sensor, index, dataset));
  dataset.frames.back().time_s = cloud.time_s;
  dataset.scans.emplace().frame = CloudFrame::kSensor;
  dataset.scans->has_poses = true;
}

RawFrame copyOf(const DepthImage& image, Preparation& wanted) {
  if (image.depth == nullptr) throw InputError("depth: the pointer is null. Point it at the data.");
  requireValid(depthsOf(image));
  wanted.drop_edges |= image.drop_edges;
  wanted.depth_is_range = image.depth_is_range;
  wanted.full_confidence = preparationOf(image).full_confidence;
  wanted.least_confidence = 0;
  return rawFrameOf(image, nullptr);
}

RawFrame copyOf(const PointCloud& cloud, Preparation& wanted) {
  wanted.clouds.deskew = cloud.count > 0 && (wanted.clouds.deskew || cloud.path != nullptr);
  return rawFrameOf(cloud, nullptr);
}

}  // namespace

Dataset listIndexedSource(IndexedSource& source, const Counter& count) {
  Dataset dataset;
  dataset.path = "the source";
  dataset.layout = "arrays";
  dataset.default_voxel_m = 0;
  const auto where = [](size_t index) { return concat("frame ", index, " of the source: "); };
  for (size_t i = 0; i < source.size(); ++i) {
    const SourceFrame frame = source.at(i);
    withErrorsStarting(where(i), [&] {
      if (i > 0 && std::holds_alternative<PointCloud>(frame) != dataset.scans.has_value())
        throw InputError("it is not of the kind of frame 0. Fuse images and clouds apart.");
      std::visit([&](const auto& one) { listFrame(one, i, dataset); }, frame);
    });
    count(1);
    throwIfStopped();
  }
  if (dataset.frames.empty()) throw InputError("the source has no frames. Check its size().");

  dataset.copy_frame = [&source, where, mutex = std::make_shared<std::mutex>()](
                           size_t index, Preparation& wanted) {
    RawFrame raw;
    // A thread that waited for a parallel loop here could start another frame, and lock again.
    runIsolated([&] {
      const std::scoped_lock lock(*mutex);
      const SourceFrame frame = source.at(index);
      raw = withErrorsStarting(where(index), [&] {
        return std::visit([&](const auto& one) { return copyOf(one, wanted); }, frame);
      });
    });
    return raw;
  };
  return dataset;
}

}  // namespace tsdf
