#include "volume/map/admission.h"

#include "volume/frames/frame_size.h"
#include "volume/frames/host_packer.h"

namespace tsdf {
namespace {

template <typename Frame>
std::string nameAndColon(const Frame& frame) {
  return frame.name.empty() ? "" : concat(frame.name, ": ");
}

/// Millimetres that are taken for metres make a surface that would fill any memory.
void requireFits(const DepthFrame& frame, const SparseVolume& volume, const MemoryBudget& memory,
                 size_t gpu_bytes) {
  if (frame.on_device) return;
  const VolumeSettings& settings = volume.header().settings;
  auto most = static_cast<double>(memory.limitBytes());
  // Reading pixels that are not in the cache takes a third as long as the GPU takes to fuse them,
  // and asking the system for its free memory takes longer still.
  constexpr double kUsualBytes = 256e6;
  if (mostBytesToFuse(frame, settings) <= std::min(most, kUsualBytes)) return;
  const double bytes = bytesToFuse(frame, settings);
  if (bytes > kUsualBytes && (gpu_bytes > 0 || !memory.hasLimit())) {
    most = std::min(
        most,
        static_cast<double>(gpu_bytes > 0 ? gpu_bytes
                                          : volume.hostBytes() + platform::availableMemoryBytes()));
  }
  if (bytes <= most) return;
  // A scene has many frames' worth of surface.
  const double enough_m = roundUpNicely(settings.voxel_size_m * std::sqrt(20 * bytes / most));
  throw FrameTooLarge(Message(nameAndColon(frame), "with voxels of ", settings.voxel_size_m,
                              " m this one frame needs about ", bytesText(bytes),
                              ", and there is room for ", bytesText(most), ". Try ",
                              Setting{"voxel", toText(enough_m)},
                              " or a larger {memory}, or lower {max-depth}, or check that "
                              "{depth-scale} is the stored value of one metre; it is ",
                              frame.units_per_m, "."));
}

/// The kernels would drop points that lie too far from their sensor.
void requireFits(const ScanFrame& scan, const SparseVolume& volume, const MemoryBudget& /*memory*/,
                 size_t /*gpu_bytes*/) {
  const double voxel_m = volume.header().settings.voxel_size_m;
  const double reach_m = 0.95 * kScanReachVoxels * voxel_m;
  if (scan.count == 0 || std::min(scan.range.max_m, scan.farthest_m) <= reach_m) return;
  const PointSource beyond{&scan.points_m->x, nullptr,         3, 0, {}, scan.count,
                           reach_m,           scan.range.max_m};
  Packer* packer = scan.on_device ? volume.backend().deviceAccess() : &hostPacker();
  if (packer == nullptr) return;
  packer->packPoints(beyond, [&](size_t count) -> PackedPoints {
    if (count == 0) return {};
    const bool knows_farthest = std::isfinite(scan.farthest_m);
    const Message larger =
        knows_farthest
            ? Message(Setting{"voxel", toText(roundUpNicely(voxel_m * scan.farthest_m / reach_m))})
            : Message("a larger {voxel}");
    throw InputError(Message(
        "the cloud has ", countText(count, "point"), " more than ", reach_m, " m from the sensor",
        knows_farthest ? concat(", up to ", scan.farthest_m, " m") : "",
        ", which is too far for voxels of ", voxel_m,
        " m. Give the points in the sensor's frame, lower {max-depth}, or use ", larger, "."));
  });
}

}  // namespace

template <typename Frame>
void admit(std::span<const Frame> frames, Pass pass, const SparseVolume& volume,
           const MemoryBudget& memory, size_t gpu_bytes) {
  const VolumeSettings& settings = volume.header().settings;
  std::optional<BlockKey> anchor = volume.anchor();
  for (const Frame& frame : frames) {
    try {
      if (!anchor) anchor = blockAt(frame.sensorPositionM(), settings.voxel_size_m);
      // Deriving a view checks every value of the frame, and its distance from the anchor.
      makeView(frame, settings, *anchor);
      if (pass == Pass::kAdd) requireFits(frame, volume, memory, gpu_bytes);
    } catch (const InputError& error) {
      throw InputError(Message(nameAndColon(frame), error.message()));
    }
  }
}

template void admit(std::span<const DepthFrame>, Pass, const SparseVolume&, const MemoryBudget&,
                    size_t);
template void admit(std::span<const ScanFrame>, Pass, const SparseVolume&, const MemoryBudget&,
                    size_t);

}  // namespace tsdf
