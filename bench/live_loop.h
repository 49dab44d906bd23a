#pragma once

#include "timings.h"
#include "volume/map/map.h"

namespace tsdf {

/// Times a robot's loop on an empty map: each step follows each frame, and is waited for. The
/// figures are means over the frames. The field is kept up to date in all of `scene`.
template <typename Frame>
void timeLiveLoop(Map& map, std::span<const Frame> frames, const Bounds& scene, Timings& timings) {
  const Region region{arrayOf(scene.min_m), arrayOf(scene.max_m)};
  const ClearanceOptions options{std::min(2.0, 250 * map.header().settings.voxel_size_m)};
  std::array<double, 5> seconds{};
  for (const Frame& frame : frames) {
    Stopwatch watch;
    map.integrate({&frame, 1});
    map.finish();
    seconds[0] += watch.lap();
    map.limitWeight(8);
    seconds[1] += watch.lap();
    map.updateClearance(options, region);
    seconds[2] += watch.lap();
    (void)map.meshUpdates(0);
    seconds[3] += watch.lap();
    (void)map.castRays({1, 1, {525, 525, 0, 0}, FrameRecord::of(frame).pose()}, 0);
    seconds[4] += watch.lap();
  }
  const std::array names{"live_fuse_ms", "limit_weight_ms", "distance_field_ms", "mesh_update_ms",
                         "one_ray_ms"};
  for (size_t i = 0; i < names.size() && !frames.empty(); ++i)
    timings.add(names[i], seconds[i] / static_cast<double>(frames.size()));
}

}  // namespace tsdf
