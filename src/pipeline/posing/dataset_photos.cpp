#include "pipeline/posing/dataset_photos.h"

#include "base/parallel.h"
#include "io/datasets/photo_pose.h"
#include "pipeline/options/frame_choice.h"
#include "sensor/photo_rim.h"
#include "sensor/rectify.h"
#include "slam/twist.h"

namespace tsdf {
namespace {

bool hasPhoto(const FrameJob& job) {
  return job.color && !job.dataset->scans && !job.source->color.empty();
}

class DatasetPhotos final : public PhotoSource {
 public:
  explicit DatasetPhotos(FusionPlan plan) : plan_(std::move(plan)) {
    fitColorCamera(plan_);
    std::erase_if(plan_.jobs, std::not_fn(hasPhoto));
    for (FrameJob& job : plan_.jobs) job.purpose = Purpose::kPhoto;
  }

  [[nodiscard]] std::vector<Pose> poses() const override {
    std::vector<Pose> all(plan_.jobs.size());
    std::ranges::transform(plan_.jobs, all.begin(), worldFromColor);
    return all;
  }

  [[nodiscard]] bool isSequential() const override {
    return std::ranges::any_of(plan_.datasets,
                               [](const auto& dataset) { return dataset->video != nullptr; });
  }

  bool read(size_t number, PosedPhoto& photo) const override {
    const FrameJob& job = plan_.jobs[number];
    LoadedFrame loaded;
    loaded.color = std::move(photo.colors);
    loaded.depth = std::move(photo.depth_pixels);
    loadFrame(job, loaded, CacheUse::kLastTake);
    photo = {std::move(loaded.color), loaded.color_camera.intrinsics,
             worldFromColor(job),     loaded.frame,
             std::move(loaded.depth), !job.source->mask.empty()};
    if (!loaded.failure.empty() || loaded.stored_color_bytes == 0) return false;
    if (loaded.color_camera.lens != Lens{}) {
      undistortColors(loaded.color_camera, photo.colors);
      extendColorsOutward(photo.colors);
    }
    return true;
  }

 private:
  static Pose worldFromColor(const FrameJob& job) {
    return job.worldFromSensor() * colorFromDepth(job).inverse();
  }

  FusionPlan plan_;
};

/// For each job, the pose that the ledger has for its depths. Of several, it is the nearest to its
/// own.
std::vector<std::optional<Pose>> fusedPosesOf(std::span<const FrameJob> jobs, const Ledger& ledger,
                                              const Observer& observer) {
  const Counter count = observer.count("opening the photos", jobs.size());
  std::vector<std::optional<Pose>> poses(jobs.size());
  parallelForWithOrderedErrors(jobs.size(), [&](size_t i) {
    FrameJob job = jobs[i];
    job.color = false;
    LoadedFrame loaded;
    loadFrame(job, loaded);
    count(1);
    if (!loaded.failure.empty() || loaded.scan) return;
    const Hash content = FrameRecord::of(loaded.frame).content;
    double nearest_m = Bounds::kFar;
    for (auto entry = ledger.lower_bound({content, {}});
         entry != ledger.end() && entry->first.content == content; ++entry) {
      const double apart_m = displacementM(entry->first.pose(), job.worldFromSensor(), 1);
      if (!poses[i] || apart_m < nearest_m) poses[i] = entry->first.pose();
      nearest_m = std::min(nearest_m, apart_m);
    }
  });
  return poses;
}

}  // namespace

bool hasPhotos(const FusionPlan& plan) { return std::ranges::any_of(plan.jobs, hasPhoto); }

std::unique_ptr<PhotoSource> photosOf(FusionPlan plan) {
  return hasPhotos(plan) ? std::make_unique<DatasetPhotos>(std::move(plan)) : nullptr;
}

FusionPlan planPhotos(const std::vector<Path>& datasets, InputOptions reading, GivenOptions given,
                      const Map& map, bool needs_colors, const Observer& observer) {
  const VolumeHeader& header = map.header();
  // The frames need no poses of their own, just as when they are tracked.
  reading.track = true;
  given.add("track");
  FusionOptions options = resolveReading(datasets, reading, given);
  const Path& dataset = datasets[0];
  options.memory = map.memory();
  options.voxel_size_m = header.settings.voxel_size_m;
  // The rule decides whether confidence is part of the hashes by which frames are found.
  options.weighting = header.isBySensor() ? Weighting::kSensor : Weighting::kConstant;
  for (DatasetInput& input : options.inputs) input.dataset.drop_edges |= header.filters.drop_edges;
  FusionPlan plan = planFusion(options, observer);
  setAsideHeldOut(plan);
  if (needs_colors && !hasPhotos(plan))
    throw InputError(
        Message(dataset, ": it has no colour images. Name their folder with {color}."));

  const std::vector<std::optional<Pose>> fused = fusedPosesOf(plan.jobs, header.ledger, observer);
  size_t known = 0;
  bool were_moved = false;
  for (size_t i = 0; i < fused.size(); ++i) {
    const std::optional<Pose>& pose = fused[i];
    if (!pose) continue;
    ++known;
    were_moved |= displacementM(*pose, plan.jobs[i].worldFromSensor(), 1) > 1e-6;
  }
  if (known == 0)
    observer.warn(Message(
        dataset,
        ": none of these frames is in the volume, so their own poses must be in its frame"));
  // A frame that was not fused keeps its own pose only if the fused ones kept theirs.
  // Following a path drops jobs, so all paths are made from the jobs as they were.
  const std::vector<FrameJob> jobs = plan.jobs;
  for (const auto& opened : plan.datasets) {
    SensorPath path{std::vector<std::optional<Pose>>(opened->frames.size())};
    path.is_given = !were_moved;
    for (const FrameJob& job : jobs) {
      if (job.dataset != opened.get()) continue;
      const size_t index = frameIndexOf(job);
      const std::optional<Pose>& pose = fused[job.number];
      path.world_from_sensors[index] = pose || were_moved ? pose : job.poseOfFrame(index);
    }
    follow(std::move(path), *opened, plan);
  }
  if (needs_colors && !hasPhotos(plan))
    throw InputError(Message(dataset, ": none of its photos has a pose. Give them with {poses}."));
  return plan;
}

}  // namespace tsdf
