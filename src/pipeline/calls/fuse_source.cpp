#include <set>

#include "api/volume_state.h"
#include "io/datasets/found_poses.h"
#include "io/layouts/layouts.h"
#include "pipeline/call.h"
#include "pipeline/calls/shared_steps.h"
#include "pipeline/options/option_tables.h"
#include "pipeline/reporting.h"
#include "sensor/deskew.h"
#include "sensor/raw_arrays.h"
#include "tsdf/source.h"

namespace tsdf {
namespace {

void requireOptionsForSource(FuseOptions& options, bool is_indexed) {
  std::set<std::string_view> refused = {"carve", "save-poses"};
  for (const OptionGroup& group : inputRows(options)) {
    for (const Option& option : group.options) refused.insert(option.name);
  }
  for (const char* name : {"track", "min-depth", "max-depth", "no-color", "drop-edges", "noise"})
    refused.erase(name);
  for (const std::string_view name : refused) {
    if (!options.given.hasOwn(name)) continue;
    if (name == "frames" || name == "hold-out" || name == "refine" || name == "balance-colors" ||
        name == "carve" || name == "save-poses") {
      if (is_indexed) continue;
      throw InputError(Message(Setting{std::string(name)},
                               " is for datasets, and a Source is read once. Leave it out, or use "
                               "an IndexedSource."));
    }
    throw InputError(Message(
        Setting{std::string(name)},
        " is for datasets. A source's frames bring their own cameras and poses. Leave it out."));
  }
}

/// Tracks and fuses a source's frames, one at a time.
class SourceFusion {
 public:
  SourceFusion(const FuseOptions& options, Call& call)
      : options_(options),
        call_(call),
        volume_(options, options.backend,
                {options.memory_bytes, options.gpu_memory_bytes, options.scratch}) {
    if (options.track) tracker_.emplace(options.backend);
  }

  void add(DepthImage image) {
    applyOptions(image);
    image.drop_edges |= options_.drop_edges;
    image.noise_m = options_.noise_m.value_or(image.noise_m);
    if (!place(image, image.world_from_camera, std::nullopt)) return;
    volume_.integrate(image);
    warnOnce(checkFrames(volume_, {image}, {}, call_.caller().naming));
  }

  void add(PointCloud cloud) {
    applyOptions(cloud);
    warnOnce(checkFrame(cloud, call_.caller().naming));
    if (!place(cloud, cloud.world_from_sensor, cloud.time_s)) return;
    tracker_&& cloud.point_times != nullptr ? holdSweep(cloud) : volume_.integrate(cloud);
  }

  [[nodiscard]] size_t framesRead() const { return frames_read_; }

  FusedDatasets finish() {
    fuseHeldSweep();
    if (!volume_.bounds()) {
      throw InputError(Message("nothing was fused of the source's ",
                               countText(frames_read_, "frame"),
                               ". Check their units, and {max-depth}."));
    }
    const size_t lost = frames_read_ - trajectory_.size();
    if (lost > 0) {
      call_.warn(concat("tracking lost ", groupedText(lost), " of ",
                        countText(frames_read_, "frame"), ", which are not fused"));
    }
    Report& report = call_.report;
    report.line("frames",
                concat(groupedText(trajectory_.size()), " fused, ", groupedText(lost), " lost"));
    report.set("frames_fused", trajectory_.size());
    report.set("frames_lost", lost);
    VolumeState::of(volume_).peek([&](Map& map) { reportSettings(map.header(), report); });
    return {call_.summary(), std::move(volume_), std::move(trajectory_), nullptr};
  }

 private:
  /// A sweep is de-skewed by the motion to the next one, so it waits for that one's pose.
  struct HeldSweep {
    RawFrame raw;
    DepthRange range;
    std::string name;
    size_t number = 0;
  };

  template <typename Frame>
  void applyOptions(Frame& frame) const {
    frame.range = {options_.min_depth_m.value_or(frame.range.min_m),
                   options_.max_depth_m.value_or(frame.range.max_m)};
    if (options_.no_color) frame.colors = nullptr;
  }

  /// Sets the frame's pose if it is to be tracked. Returns false if the frame is lost.
  template <typename Frame>
  bool place(const Frame& frame, Transform& world_from_sensor, std::optional<double> time_s) {
    ++frames_read_;
    if (tracker_) {
      const Alignment found = tracker_->track(frame);
      if (found.is_lost) return false;
      // A dataset's tracked poses are placed and rounded in the same way, and so give the same
      // bits.
      const Pose tracked = poseOf(found.world_from_sensor);
      if (trajectory_.empty())
        given_from_tracked_ = rigid(poseOf(world_from_sensor)) * tracked.inverse();
      Pose pose = given_from_tracked_ * tracked;
      pose.rotation = repeatableQuaternionOf(pose.rotation).rotation();
      world_from_sensor = transformOf(pose);
    }
    trajectory_.push_back({pathOf(std::string(frame.name)), time_s, world_from_sensor});
    return true;
  }

  void holdSweep(PointCloud cloud) {
    cloud.path = nullptr;
    HeldSweep next{{}, cloud.range, std::string(cloud.name), frames_read_};
    VolumeState::of(volume_).read([&](Map& map) { next.raw = rawFrameOf(cloud, map.gpu()); });
    if (held_) {
      const Pose& earlier = held_->raw.world_from_sensor;
      const Pose& later = next.raw.world_from_sensor;
      const auto apart = static_cast<ptrdiff_t>(next.number - held_->number);
      held_->raw.motion.ahead = motionPerScan(earlier, later, apart);
      next.raw.motion.behind = motionPerScan(later, earlier, -apart);
    }
    fuseHeldSweep();
    held_ = std::move(next);
  }

  void fuseHeldSweep() {
    if (!held_) return;
    LoadedFrame loaded;
    const Purpose purpose = options_.free_space ? Purpose::kClearing : Purpose::kFusing;
    std::vector<ScanFrame> scans = {prepareCloud(held_->raw, held_->range, purpose, loaded).frame};
    scans[0].label = held_->name;
    VolumeState::of(volume_).change([&](Map& map) {
      map.integrate(scans, Pass::kAdd);
      map.finish();
    });
  }

  void warnOnce(const std::string& text) {
    if (warned_.insert(text).second) call_.warn(text);
  }

  const FuseOptions& options_;
  Call& call_;
  Volume volume_;
  std::optional<Tracker> tracker_;
  Pose given_from_tracked_;
  std::optional<HeldSweep> held_;
  Trajectory trajectory_;
  size_t frames_read_ = 0;
  std::set<std::string> warned_;
};

}  // namespace

FusedDatasets fuse(Source& source, FuseOptions options, const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    if (options.voxel_size_m == 0)
      throw InputError(Message("a source cannot be read ahead to choose a size. Set {voxel}."));
    requireOptionsForSource(options, false);
    // The source is the caller's code, so the observer is asked only between frames.
    const StopScope between_frames;
    SourceFusion fusion(options, call);
    call.observer.progress("fusing", 0, source.size());
    while (const std::optional<SourceFrame> frame = source.next()) {
      withErrorsStarting(concat("frame ", fusion.framesRead(), " of the source: "),
                         [&] { std::visit([&](const auto& one) { fusion.add(one); }, *frame); });
      call.observer.progress("fusing", fusion.framesRead(), source.size());
      if (call.observer.should_stop()) throw Interrupted();
    }
    return fusion.finish();
  });
}

FusedDatasets fuse(IndexedSource& source, FuseOptions options, const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    requireOptionsForSource(options, true);
    const OutputCheck check(std::array{poseOutput(options.save_poses)}, inputsOf(options, {}));
    FusionOptions run = resolveFusion({Path()}, options);
    const auto listed = std::make_shared<const Dataset>(
        listIndexedSource(source, call.observer.count("opening", source.size())));
    run.inputs[0].dataset.listed = listed;
    run.image_range = run.scan_range = listed->default_range;
    return fuseToMemory(std::move(run), options, check, call);
  });
}

}  // namespace tsdf
