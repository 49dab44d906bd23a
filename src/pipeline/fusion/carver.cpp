#include "pipeline/fusion/carver.h"

#include <numeric>

#include "base/binary.h"
#include "base/parallel.h"

namespace tsdf {
namespace {

// Carving with a frame changes no voxel outside these boxes, rounding aside.

Bounds reachOf(const DepthFrame& frame, double margin_m) {
  const DepthView view = allReadingsOf(frame);
  float deepest = 0;
  for (int pixel = 0; pixel < pixelCount(view); ++pixel) {
    const float raw = rawAt(view, pixel);
    deepest = std::max(deepest, isReading(view, raw) ? raw : 0);
  }
  const double depth_m =
      1.001 * std::min(deepest / frame.units_per_m, frame.range.max_m) + margin_m;
  Bounds reach;
  reach.take(frame.world_from_camera.translation_m);
  for (const int column : {-1, frame.width}) {
    for (const int row : {-1, frame.height}) {
      reach.take(frame.world_from_camera * (rayOf(frame.intrinsics, column, row) * depth_m));
    }
  }
  return reach;
}

Bounds reachOf(const LoadedScan& scan, double margin_m) {
  const ScanFrame& frame = scan.frame;
  const bool parallel = frame.viewing == Viewing::kAlongDirection;
  Bounds reach;
  reach.take(frame.world_from_sensor.translation_m);
  // Points past the range clear up to its end, and the first pass does not keep them.
  if (!parallel && std::isfinite(frame.range.max_m) &&
      (scan.counts.out_of_range > 0 || frame.farthest_m > frame.range.max_m))
    return reach.widened(1.001 * frame.range.max_m + margin_m);
  for (const Float3& point_m : scan.points_m)
    reach.take(frame.world_from_sensor * point_m.as<double>());
  // Where rays do not start at the sensor, they start near their points.
  return reach.widened(margin_m + (parallel ? 1.01 * length(frame.view_m) : 0));
}

}  // namespace

Carver::Carver(FusionLoop& loop, const Observer& observer)
    : loop_(loop), observer_(observer), reaches_(loop.stream().length()) {}

void Carver::noteReach(std::span<const LoadedFrame> frames) {
  const VolumeSettings& settings = loop_.map().header().settings;
  parallelFor(frames.size(), [&](size_t i) {
    const LoadedFrame& loaded = frames[i];
    std::optional<Bounds>& reach = reaches_[loaded.number];
    if (reach) return;
    reach = Bounds();
    if (!loaded.failure.empty()) return;
    reach = (loaded.scan ? reachOf(*loaded.scan, settings.truncation_m)
                         : reachOf(loaded.frame, settings.truncation_m))
                .widened(kBlockSide * settings.voxel_size_m);
  });
}

void Carver::shareReaches(Communicator& ranks) {
  ByteWriter out;
  for (size_t number = 0; number < reaches_.size(); ++number) {
    if (const auto& reach = reaches_[number]) out.put(number, *reach);
  }
  for (const std::string& message : ranks.allGather(out.bytes())) {
    for (ByteReader in(bytesOf(message), Communicator::kGarbled); in.left() > 0;) {
      const auto number = in.get<size_t>();
      reaches_.at(number) = in.get<Bounds>();
    }
  }
}

bool Carver::carve(CarvingProgress& progress, const std::function<bool()>& should_pause) {
  loop_.map().markCarved();
  if (loop_.map().hasSpilled()) return carveInPieces(progress, should_pause);
  std::vector<size_t> all(reaches_.size());
  std::iota(all.begin(), all.end(), 0);
  observer_.progress("carving", 0, all.size());
  return loop_.map().isEmpty() || carveWith(all, [&](size_t next_frame) {
           observer_.progress("carving", next_frame, all.size());
           return next_frame == all.size() || !should_pause();
         });
}

bool Carver::carveInPieces(CarvingProgress& progress, const std::function<bool()>& should_pause) {
  Map& map = loop_.map();
  if (!order_) {
    map.flush();
    stored_blocks_ = map.runs().countBlocks();
    order_ = std::make_unique<CarvingOrder>(map.runs().keys());
  }
  std::vector<CarvingProgress::Stretch>& begun = progress.begun;
  for (std::span<const BlockKey> keys; !(keys = order_->from(progress.blocks_done)).empty();) {
    if (!begun.empty()) keys = keys.first(begun.back().end - progress.blocks_done);
    keys = keys.first(map.carveOnly(keys));
    const uint64_t end = progress.blocks_done + keys.size();
    if (begun.empty() || begun.back().end != end)
      begun.push_back({end, begun.empty() ? 0 : begun.back().frames_done});

    const auto go_on = [&](size_t next_frame) {
      begun.back().frames_done = next_frame;
      observer_.progress("carving blocks",
                         progress.blocks_done + keys.size() * next_frame / reaches_.size(),
                         stored_blocks_);
      return !should_pause();
    };
    const bool finished = carveWith(framesReaching(keys, begun.back().frames_done), go_on);
    map.flush();
    if (!finished) return false;
    progress.blocks_done = end;
    begun.pop_back();
  }
  return true;
}

std::vector<size_t> Carver::framesReaching(std::span<const BlockKey> keys,
                                           size_t first_frame) const {
  const double voxel_size_m = loop_.map().header().settings.voxel_size_m;
  // The carving order jumps now and then, so 16 boxes fit a piece far more closely than one.
  std::array<Bounds, 16> parts;
  Bounds whole;
  for (size_t i = 0; i < keys.size(); ++i) {
    parts[i * parts.size() / keys.size()].takeBlock(keys[i], voxel_size_m);
    whole.takeBlock(keys[i], voxel_size_m);
  }
  std::vector<size_t> frames;
  for (size_t number = first_frame; number < reaches_.size(); ++number) {
    const std::optional<Bounds>& reach = reaches_[number];
    const auto is_reached = [&](const Bounds& box) { return !reach || reach->meets(box); };
    if (is_reached(whole) && std::ranges::any_of(parts, is_reached)) frames.push_back(number);
  }
  return frames;
}

bool Carver::carveWith(const std::vector<size_t>& frames,
                       const std::function<bool(size_t)>& go_on) {
  loop_.seek(frames, Pass::kCarve);
  return loop_.run(Pass::kCarve, [&](std::span<const LoadedFrame> batch) {
    noteReach(batch);
    return go_on(batch.back().number + 1);
  });
}

}  // namespace tsdf
