#include "tsdf/tracker.h"

#include "api/volume_state.h"
#include "sensor/frame_packer.h"
#include "slam/live_tracker.h"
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

Alignment alignmentOf(const FoundPose& found) {
  return {transformOf(found.world_from_sensor), found.is_lost, found.overlap, found.agreement};
}

}  // namespace

Alignment Volume::align(const DepthImage& image) const {
  Alignment result;
  VolumeState::of(*this).read([&](Map& map) {
    HostFrames frames(map.gpu());
    result = alignmentOf(alignToField(frames.of(image), map));
  });
  return result;
}

Alignment Volume::align(const PointCloud& cloud) const {
  Alignment result;
  VolumeState::of(*this).read([&](Map& map) {
    HostFrames frames(map.gpu());
    result = alignmentOf(alignToField(frames.of(cloud), map));
  });
  return result;
}

struct Tracker::State {
  /// This map stays empty. It holds the lock and the GPU, and reads the caller's device memory.
  VolumeState host;
  LiveTracker tracker;

  explicit State(const MapOptions& options)
      : host(std::make_unique<Map>(VolumeSettings{}, options.share(1))) {}

  static Alignment track(State* state, const Transform& start, const Transform* odometry,
                         const std::function<SlamFrame(HostFrames&)>& make_frame) {
    if (state == nullptr)
      throw InputError("the tracker was moved from. Assign another to it first.");
    const auto guess = odometry != nullptr ? std::optional(poseOf(*odometry)) : std::nullopt;
    if (guess) requireRigid(*guess, "odometry");
    Alignment result;
    state->host.change([&](Map& map) {
      HostFrames frames(map.gpu());
      result = alignmentOf(state->tracker.track(make_frame(frames), poseOf(start), guess));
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

Alignment Tracker::track(const DepthImage& image, const Transform* odometry) {
  return State::track(state_.get(), image.world_from_camera, odometry, [&](HostFrames& frames) {
    const DepthFrame frame = frames.of(image);
    return slamFrameOf(frame, photoIn(frame));
  });
}

Alignment Tracker::track(const PointCloud& cloud, const float* phases, const Transform* odometry) {
  // Tracking finds the motion itself.
  PointCloud skewed = cloud;
  skewed.path = nullptr;
  return State::track(state_.get(), cloud.world_from_sensor, odometry, [&](HostFrames& frames) {
    if (phases == nullptr && cloud.point_times != nullptr) {
      const LoadedScan& timed = frames.timedScanOf(skewed);
      return slamFrameOf(timed.frame, timed.phases);
    }
    const ScanFrame scan = frames.of(skewed);
    return slamFrameOf(scan,
                       phases != nullptr ? frames.keptPhases(cloud, phases) : std::vector<float>());
  });
}

}  // namespace tsdf
