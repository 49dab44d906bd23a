#include "tsdf/tracker.h"

#include "api/volume_state.h"
#include "sensor/frame_packer.h"
#include "slam/odometry.h"
#include "volume/frames/host_packer.h"

namespace tsdf {
namespace {

/// A caller's frame, packed, in host memory.
class HostFrames {
 public:
  explicit HostFrames(DeviceAccess* gpu) : gpu_(gpu), packer_(gpu, FramePacker::Hashes::kNone) {}

  DepthFrame of(const DepthImage& image) {
    DepthFrame frame = packer_.pack({&image, 1}).front();
    frame.confidence = nullptr;
    if (!std::exchange(frame.on_device, false)) return frame;
    fetch(frame.depth, frame.depthBytes());
    fetch(frame.colors, frame.pixels() * sizeof(Rgba));
    return frame;
  }

  ScanFrame of(PointCloud cloud) {
    cloud.normals = nullptr;
    cloud.colors = nullptr;
    ScanFrame scan = packer_.pack({&cloud, 1}).front();
    if (std::exchange(scan.on_device, false)) fetch(scan.points_m, scan.count * sizeof(Float3));
    return scan;
  }

  /// A cloud whose points have times, with their phases.
  const LoadedScan& timedScanOf(const PointCloud& cloud) {
    RawFrame raw = rawFrameOf(cloud, gpu_);
    return prepareCloud(raw, cloud.range, Purpose::kTracking, timed_);
  }

  /// The phases of the points that of() keeps.
  std::vector<float> keptPhases(const PointCloud& cloud, const float* phases) {
    const size_t stride =
        cloud.point_stride_bytes != 0 ? cloud.point_stride_bytes / sizeof(float) : 3;
    PointSource source{cloud.points_m, nullptr,           stride,           0, {},
                       cloud.count,    cloud.range.min_m, cloud.range.max_m};
    if (cloud.memory.on_device && cloud.count > 0)
      fetch(source.points_m, ((cloud.count - 1) * stride + 3) * sizeof(float));
    std::vector<float> kept;
    for (size_t i = 0; i < cloud.count; ++i) {
      if (!source.keeps(i)) continue;
      if (!(std::fabs(phases[i]) <= 2))
        throw InputError(
            concat("phases: that of point ", i, " is ", phases[i],
                   ". Give them in units of the time between scans, such as from 0 to 1."));
      kept.push_back(phases[i]);
    }
    return kept;
  }

 private:
  template <typename T>
  void fetch(const T*& data, size_t bytes) {
    if (data == nullptr) return;
    void* copy = copies_.emplace_back(hostPacker().allocate(bytes)).get();
    gpu_->copyToHost({reinterpret_cast<const std::byte*>(data), bytes}, copy);
    data = static_cast<const T*>(copy);
  }

  DeviceAccess* gpu_;
  FramePacker packer_;
  LoadedFrame timed_;
  std::vector<std::shared_ptr<void>> copies_;
};

Alignment alignmentOf(const Odometry::Step& step) {
  return {transformOf(step.world_from_sensor), step.is_lost, step.overlap, step.agreement};
}

Alignment alignToMap(const DownsampledFrame& downsampled, const Pose& guess, Map& map) {
  if (downsampled.empty()) return {transformOf(guess)};
  const ConstrainedFit fit = alignConstrained(downsampled, {&guess, 1}, {4000, 40, {}}, map,
                                              [&]() -> Map& { return map; });
  const bool holds = fit.is_settled && fit.overlap >= 0.25 && fit.agreement >= 0.5 && fit.is_held;
  return {transformOf(fit.world_from_sensor), !holds, fit.overlap, fit.agreement};
}

}  // namespace

Alignment Volume::align(const DepthImage& image) const {
  Alignment result;
  VolumeState::of(*this).read([&](Map& map) {
    HostFrames frames(map.gpu());
    const DepthFrame frame = frames.of(image);
    result = alignToMap(DownsampledFrame(frame, 160 * 120), frame.world_from_camera, map);
  });
  return result;
}

Alignment Volume::align(const PointCloud& cloud) const {
  Alignment result;
  VolumeState::of(*this).read([&](Map& map) {
    HostFrames frames(map.gpu());
    const ScanFrame scan = frames.of(cloud);
    result = alignToMap(DownsampledFrame(scan), scan.world_from_sensor, map);
  });
  return result;
}

struct Tracker::State {
  /// This map stays empty. It holds the lock and the GPU, and reads the caller's device memory.
  VolumeState host;
  Odometry odometry;

  explicit State(const MapOptions& options)
      : host(std::make_unique<Map>(VolumeSettings{}, options.share(1))),
        odometry(mapOptionsOf(host.backendKind(), {})) {}

  static Alignment run(State* state, const std::function<Odometry::Step(HostFrames&)>& step) {
    if (state == nullptr)
      throw InputError("the tracker was moved from. Assign another to it first.");
    Alignment result;
    state->host.change([&](Map& map) {
      HostFrames frames(map.gpu());
      result = alignmentOf(step(frames));
    });
    return result;
  }
};

Tracker::Tracker(BackendKind backend) {
  runForCaller([&] { state_ = std::make_unique<State>(mapOptionsOf(backend, {})); });
}

Tracker::Tracker(Tracker&& other) noexcept = default;
Tracker& Tracker::operator=(Tracker&& other) noexcept = default;
Tracker::~Tracker() = default;

Alignment Tracker::track(const DepthImage& image) {
  return State::run(state_.get(),
                    [&](HostFrames& frames) { return state_->odometry.track(frames.of(image)); });
}

Alignment Tracker::track(const PointCloud& cloud, const float* phases) {
  // Tracking finds the motion itself.
  PointCloud skewed = cloud;
  skewed.path = nullptr;
  return State::run(state_.get(), [&](HostFrames& frames) {
    if (phases == nullptr && cloud.point_times != nullptr) {
      const LoadedScan& timed = frames.timedScanOf(skewed);
      return state_->odometry.track(timed.frame, timed.phases);
    }
    const ScanFrame scan = frames.of(skewed);
    return state_->odometry.track(
        scan, phases != nullptr ? frames.keptPhases(cloud, phases) : std::vector<float>());
  });
}

}  // namespace tsdf
