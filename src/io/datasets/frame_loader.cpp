#include "io/datasets/frame_loader.h"

#include <utility>

#include "base/file.h"
#include "io/datasets/photo_pose.h"
#include "io/geometry/cloud_file.h"
#include "io/image/video_file.h"
#include "sensor/deskew.h"
#include "sensor/trajectory.h"

namespace tsdf {
namespace {

/// The images that a thread decodes into from frame to frame, since fresh pages cost as much as
/// the decoding. `color` has pixels only while the colour images need registering.
struct SpareImages {
  Image mask;
  Image confidence;
  Image color;
};

Preparation preparationOf(const FrameJob& job) {
  const DatasetOptions& options = job.dataset->options;
  Preparation wanted{job.purpose,
                     job.range,
                     job.color,
                     options.drop_edges,
                     options.depth_is_range,
                     options.leastConfidence(),
                     options.full_confidence,
                     job.by_sensor && job.dataset->has_confidence_levels && !options.confidence,
                     job.noise_m,
                     job.dataset->scans.value_or(CloudOptions{}),
                     job.dataset->fixed_parts.get(),
                     job.dataset->photo_rim.get(),
                     job.color_correction.get()};
  wanted.clouds.deskew |= job.path && job.path->deskews;
  return wanted;
}

/// Decodes a mask or a confidence image, if the frame has one.
Image readCompanion(const Path& file, const Dataset& dataset, CacheUse use, const Image& depth,
                    Image& spare) {
  if (file.empty()) return {};
  Image image = std::exchange(spare, {});
  dataset.options.cache->read(*dataset.files, file, ImageRole::kMask, use, image);
  if (Camera{{}, depth.width(), depth.height()}.hasShape(image.width(), image.height()))
    return image;
  throw InputError(concat(file, ": the image is ", image.width(), "x", image.height(),
                          ", and its depth image ", depth.width(), "x", depth.height(),
                          ". Give it the same shape."));
}

/// Returns false if the dataset's video ends before the frame.
bool readColor(const FrameJob& job, CacheUse use, const Image& depth, Image& color) {
  const Dataset& dataset = *job.dataset;
  if (const std::optional<size_t> number = job.source->video_frame) {
    return job.purpose == Purpose::kPhoto
               ? dataset.video->readWhole(*number, color)
               : dataset.video->read(*number, depth.width(), depth.height(), color);
  }
  dataset.options.cache->read(*dataset.files, job.source->color, ImageRole::kColor, use, color);
  return true;
}

/// Images that need no resampling are decoded into the memory of `loaded`, and never copied.
void loadImages(const FrameJob& job, CacheUse use, RawFrame& raw, LoadedFrame& loaded) {
  thread_local SpareImages spare;
  const Dataset& dataset = *job.dataset;
  const FrameSource& source = *job.source;
  raw.units_per_m = dataset.units_per_m / job.depth_scale;
  raw.camera = source.camera;
  raw.color_file = source.color;
  raw.color_camera = dataset.color_camera;
  raw.depth = std::exchange(loaded.depth, {});
  dataset.options.cache->read(*dataset.files, source.file, ImageRole::kDepth, use, raw.depth);
  raw.mask = readCompanion(source.mask, dataset, use, raw.depth, spare.mask);
  raw.confidence = readCompanion(source.confidence, dataset, use, raw.depth, spare.confidence);
  // An unregistered image may be far larger than its place in a batch. The thread's last frame
  // predicts whether this one is registered.
  const bool uses_spare = spare.color.pixels() > 0 && job.purpose != Purpose::kPhoto;
  bool has_video_ended = false;
  if (job.color && !source.color.empty()) {
    raw.color_from_depth = colorFromDepth(job);
    raw.color = std::exchange(uses_spare ? spare.color : loaded.color, {});
    has_video_ended = !readColor(job, use, raw.depth, raw.color);
    if (has_video_ended) raw.color = {};
  }

  prepare(raw, preparationOf(job), loaded);

  if (has_video_ended) {
    loaded.warning = concat(source.color.filename(),
                            " ends before this frame, so from here on there is no colour");
  }
  spare.mask = std::move(raw.mask);
  spare.confidence = std::move(raw.confidence);
  if (raw.color.pixels() == 0) return;
  if (uses_spare) {
    spare.color = std::move(raw.color);
  } else {
    // The batch will use its memory again, so the thread must not keep that.
    spare.color.copyFrom(raw.color);
  }
}

/// The median time from one scan to the next, in a sample of them. It is infinite for a lone scan.
double scanPeriodS(const std::vector<FrameSource>& scans) {
  std::vector<double> gaps_s;
  for (size_t i = 1; i < scans.size(); i += 1 + scans.size() / 100) {
    const double gap_s =
        std::fabs(scans[i].time_s.value_or(NAN) - scans[i - 1].time_s.value_or(NAN));
    if (gap_s > 0) gaps_s.push_back(gap_s);
  }
  std::ranges::sort(gaps_s);
  return gaps_s.empty() ? std::numeric_limits<double>::infinity() : gaps_s[(gaps_s.size() - 1) / 2];
}

/// The motion to the next scan or, with a `step` of -1, from the one before. Scans with no pose are
/// passed over.
std::optional<Pose> motionToNeighbor(const FrameJob& job, ptrdiff_t step) {
  const auto own = static_cast<ptrdiff_t>(frameIndexOf(job));
  const ptrdiff_t scans = std::ssize(job.dataset->frames);
  for (ptrdiff_t other = own + step; other >= 0 && other < scans; other += step) {
    if (const std::optional<Pose> pose = job.poseOfFrame(other))
      return motionPerScan(job.worldFromSensor(), *pose, other - own);
  }
  return std::nullopt;
}

void describeMotion(const FrameJob& job, SweepMotion& motion) {
  const Dataset& dataset = *job.dataset;
  const Timeline* timeline = (job.path ? job.path->timeline : dataset.timeline).get();
  if (timeline == nullptr || !job.source->time_s) {
    motion.behind = motionToNeighbor(job, -1);
    motion.ahead = motionToNeighbor(job, 1);
    return;
  }
  const double time_s =
      *job.source->time_s + (job.path ? dataset.options.time_offset_s : dataset.time_offset_s);
  motion.pose_after = [&dataset, timeline, time_s](double after_s) {
    const std::optional<Pose> body = timeline->at(time_s + after_s).pose;
    return body ? std::optional(dataset.mounting.worldFromSensor(*body)) : std::nullopt;
  };
}

void loadCloud(const FrameJob& job, CacheUse use, RawFrame& raw, LoadedFrame& loaded) {
  const Dataset& dataset = *job.dataset;
  raw.is_cloud = true;
  raw.is_alone = dataset.frames.size() == 1;
  try {
    dataset.options.cache->read(*dataset.files, raw.file, use, raw.cloud);
  } catch (const EmptyCloud&) {
    // A blocked sensor gives such scans now and then.
    if (raw.is_alone) throw;
    loaded.scan.emplace().frame.world_from_sensor = raw.world_from_sensor;
    loaded.is_empty = true;
    loaded.warning = "the cloud has no points, so it adds nothing";
    return;
  }
  const Preparation wanted = preparationOf(job);
  raw.motion.period_s = scanPeriodS(dataset.frames);
  if (wanted.clouds.deskew) describeMotion(job, raw.motion);
  prepare(raw, wanted, loaded);
}

void loadArrays(const FrameJob& job, LoadedFrame& loaded) {
  const Dataset& dataset = *job.dataset;
  Preparation wanted = preparationOf(job);
  RawFrame raw = dataset.copy_frame(frameIndexOf(job), wanted);
  raw.world_from_sensor = job.worldFromSensor();
  raw.units_per_m /= job.depth_scale;
  loaded.label = loaded.name;
  // A colour camera that was fitted, and a path that was found, replace the caller's.
  if (dataset.color_camera) {
    raw.color_camera = dataset.color_camera;
    raw.color_from_depth = colorFromDepth(job);
  }
  if (raw.is_cloud && job.path) {
    raw.motion.pose_after = nullptr;
    describeMotion(job, raw.motion);
  }
  if (raw.is_cloud && !raw.motion.pose_after) raw.motion.period_s = scanPeriodS(dataset.frames);
  prepare(raw, wanted, loaded);
}

}  // namespace

void loadFrame(const FrameJob& job, LoadedFrame& loaded, CacheUse use) {
  loaded.number = job.number;
  loaded.name = toText(job.source->file);
  const Path stem = job.source->file.stem();
  loaded.label = toText(extensionOf(stem) == ".depth" ? stem.stem() : stem);
  loaded.warning = {};
  loaded.frame = {};
  loaded.scan.reset();
  loaded.failure = {};
  loaded.stored_color_bytes = 0;
  if (job.dataset->copy_frame) return loadArrays(job, loaded);
  RawFrame raw;
  raw.file = job.source->file;
  raw.time_s = job.source->time_s;
  raw.world_from_sensor = job.worldFromSensor();
  try {
    (job.dataset->scans ? loadCloud : loadImages)(job, use, raw, loaded);
  } catch (const InputError& error) {
    if (!job.dataset->options.skip_bad_frames) throw;
    loaded.scan.reset();
    loaded.failure = error.message();
  }
}

}  // namespace tsdf
