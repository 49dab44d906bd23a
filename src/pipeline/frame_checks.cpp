// Checks of a caller's own frames. The texts hold no measured number, so that a caller who
// integrates in a loop can show each once.

#include "api/volume_state.h"
#include "base/parallel.h"
#include "pipeline/advice/diagnosis.h"
#include "pipeline/options/option_tables.h"
#include "sensor/frame_packer.h"
#include "tsdf/pipeline.h"

namespace tsdf {
namespace {

Dataset readingBy(const InputOptions& convention) {
  Dataset reading;
  reading.options.invert_poses = convention.invert_poses;
  reading.mounting.metres_per_unit = convention.metres_per_pose_unit;
  reading.mounting.axes = convention.camera_axes.value_or(CameraAxes::kOpenCv);
  return reading;
}

Message likelyCause(const DepthImage& image) {
  if (image.units_per_m > 0 && image.units_per_m < 1)
    return Message(
        "{depth-scale} is the stored value of one metre: 1000 for millimetres, not 0.001.");
  if (image.units_per_m == 0 && image.format == DepthFormat::kFloat32)
    return Message(
        "Floats are taken as metres: if these are millimetres, pass {depth-scale 1000}.");
  return Message("Check {depth-scale}, {min-depth} and {max-depth}.");
}

Message checkRanges(const std::vector<DepthImage>& images, const VolumeSettings& settings) {
  for (size_t i = 0; i < images.size() && !images[i].memory.on_device; ++i) {
    DepthFrame frame = depthsOf(images[i]);
    // Floats have a farthest depth even where the range has none.
    const DepthView fused = makeView(frame, settings, {});
    frame.range = {};
    if (hasReading(fused, images[i].row_stride_bytes) ||
        !hasReading(readingsOf(frame), images[i].row_stride_bytes))
      continue;
    return Message(
        "depth: ", images.size() > 1 ? concat("image ", i, " of the stack") : "the image",
        " adds nothing, since all its readings are out of range. ", likelyCause(images[i]));
  }
  return {};
}

/// Copies the readings that the image's filters leave to the host.
void loadImage(DepthImage image, DeviceAccess* gpu, LoadedFrame& loaded) {
  image.colors = nullptr;
  FramePacker packer(gpu, FramePacker::Hashes::kNone);
  DepthFrame& frame = loaded.frame = packer.pack(std::span(&std::as_const(image), 1))[0];
  loaded.depth.reshape(
      frame.width, frame.height,
      frame.type == DepthType::kUint16 ? ChannelType::kUint16 : ChannelType::kFloat32, 1);
  const ByteRun depths(static_cast<const std::byte*>(frame.depth), frame.depthBytes());
  if (frame.on_device) {
    gpu->copyToHost(depths, loaded.depth.data<void>());
    gpu->finish();
  } else {
    std::ranges::copy(depths, loaded.depth.data<std::byte>());
  }
  frame.depth = loaded.depth.data<void>();
  frame.on_device = false;
  frame.confidence = nullptr;
  frame.name = {};
  frame.range = {};
}

Message checkViews(const Volume& volume, const std::vector<DepthImage>& images,
                   const InputOptions& convention) {
  std::vector<Pose> poses;
  poses.reserve(images.size());
  for (const DepthImage& image : images) poses.push_back(poseOf(image.world_from_camera));
  Dataset reading = readingBy(convention);
  reading.units_per_m = depthsOf(images[0]).units_per_m;
  Message finding;
  VolumeState::of(volume).read([&](Map& map) {
    const auto load = [&](size_t i, LoadedFrame& loaded) {
      loadImage(images[i], map.gpu(), loaded);
    };
    // Only one thread at a time may use the GPU.
    withThreads(1, [&] { finding = checkPoses(poses, load, reading); });
  });
  return finding.empty() ? finding : Message("world_from_camera: ", finding);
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

/// A caller's frames have the fields of DepthImage, and not those of the pipeline's options.
std::string worded(const Message& message, Naming naming) {
  return message.text(naming == Naming::kFields ? asField : wordingOf(naming));
}

}  // namespace

Transform worldFromCamera(const Transform& pose, const InputOptions& convention) {
  const Pose given = checkedPose(pose, "world_from_camera");
  return transformOf(
      readingBy(convention)
          .mounting.worldFromSensor(convention.invert_poses ? given.inverse() : given));
}

std::string checkFrames(const Volume& volume, const std::vector<DepthImage>& images,
                        const InputOptions& convention, Naming naming) {
  const Message on_ranges = checkRanges(images, volume.settings());
  // Conventions do not change midway, so only a volume's first frames pay for that check.
  const bool is_first = images.size() > 1 && volume.frameCount() <= images.size() + 1;
  return worded(on_ranges.empty() && is_first ? checkViews(volume, images, convention) : on_ranges,
                naming);
}

std::string checkFrame(const PointCloud& cloud, Naming naming) {
  if (cloud.memory.on_device || hasPoint(cloud, cloud.range) || !hasPoint(cloud, {})) return {};
  return worded(
      Message("points: the scan adds nothing, since all its points are out of range. Give them in "
              "metres and in the sensor's frame, not the world's, or check {min-depth} and "
              "{max-depth}."),
      naming);
}

}  // namespace tsdf
