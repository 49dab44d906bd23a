#include "run/carver.h"

#include "base/binary.h"

namespace tsdf {
namespace {

// Carving with a frame changes no voxel outside these boxes, rounding aside.

Bounds reachOf(const DepthFrame& frame, double margin_m) {
  const DepthView view = readingsOf(frame);
  float deepest = 0;
  for (int pixel = 0; pixel < pixelCount(view); ++pixel) {
    const float raw = rawAt(view, pixel);
    deepest = std::max(deepest, isReading(view, raw) ? raw : 0);
  }
  const double depth_m = 1.001 * deepest / frame.units_per_m + margin_m;
  const auto& [fx, fy, cx, cy] = frame.intrinsics;
  Bounds reach;
  reach.take(frame.world_from_camera.translation_m);
  for (const int column : {-1, frame.width}) {
    for (const int row : {-1, frame.height}) {
      reach.take(frame.world_from_camera *
                 (Double3{(column - cx) / fx, (row - cy) / fy, 1} * depth_m));
    }
  }
  return reach;
}

Bounds reachOf(const LoadedScan& scan, double margin_m) {
  const ScanFrame& frame = scan.frame;
  const bool parallel = frame.viewing == Viewing::kAlongDirection;
  Bounds reach;
  reach.take(frame.world_from_sensor.translation_m);
  for (const Float3& point_m : scan.points_m)
    reach.take(frame.world_from_sensor * point_m.as<double>());
  // Where rays do not start at the sensor, they start near their points.
  return reach.widened(margin_m + (parallel ? 1.01 * length(frame.view_m) : 0));
}

}  // namespace

Carver::Carver(const FusionPlan& plan, FrameFeed& feed, const Observer& observer)
    : plan_(plan), feed_(feed), observer_(observer), reaches_(plan.jobs.size()) {}

void Carver::inspect(const LoadedFrame& loaded, const FrameJob& job) {
  std::optional<Bounds>& reach = reaches_[job.number];
  if (reach) return;
  reach = Bounds();
  if (!loaded.failure.empty()) return;
  const double truncation_m = plan_.settings.truncation_m;
  reach = (loaded.scan ? reachOf(*loaded.scan, truncation_m) : reachOf(loaded.frame, truncation_m))
              .widened(kBlockSide * plan_.settings.voxel_size_m);
}

void Carver::share(Communicator& ranks) {
  ByteWriter out;
  for (const FrameJob& job : plan_.jobs) {
    if (const auto& reach = reaches_[job.number]) out.put(job.number, *reach);
  }
  for (const std::string& message : ranks.allGather(out.bytes())) {
    for (ByteReader in(bytesOf(message), Communicator::kGarbled); in.left() > 0;) {
      const auto number = in.get<size_t>();
      reaches_.at(number) = in.get<Bounds>();
    }
  }
}

bool Carver::carve(SparseVolume& volume, const BlockRuns& runs, CarvingProgress& progress,
                   const std::function<bool()>& should_pause) {
  volume.markCarved();
  if (volume.hasSpilled()) return carveInPieces(volume, runs, progress, should_pause);
  return volume.backend().isEmpty() || carveWith(plan_.jobs, volume, [&](size_t next_job) {
           observer_.progress("carving", next_job, plan_.jobs.size());
           return next_job == plan_.jobs.size() || !should_pause();
         });
}

bool Carver::carveInPieces(SparseVolume& volume, const BlockRuns& runs, CarvingProgress& progress,
                           const std::function<bool()>& should_pause) {
  if (!order_) {
    volume.flush();
    stored_blocks_ = runs.countBlocks();
    order_ = std::make_unique<CarvingOrder>(runs.keys());
  }
  std::vector<CarvingProgress::Stretch>& begun = progress.begun;
  for (std::span<const BlockKey> keys; !(keys = order_->from(progress.blocks_done)).empty();) {
    if (!begun.empty()) keys = keys.first(begun.back().end - progress.blocks_done);
    keys = keys.first(volume.standInFor(keys));
    const uint64_t end = progress.blocks_done + keys.size();
    if (begun.empty() || begun.back().end != end)
      begun.push_back({end, begun.empty() ? 0 : begun.back().jobs_done});

    const auto go_on = [&](size_t next_job) {
      begun.back().jobs_done = next_job;
      observer_.progress("carving blocks",
                         progress.blocks_done + keys.size() * next_job / plan_.jobs.size(),
                         stored_blocks_);
      return !should_pause();
    };
    const bool finished = carveWith(jobsReaching(keys, begun.back().jobs_done), volume, go_on);
    volume.flush();
    if (!finished) return false;
    progress.blocks_done = end;
    begun.pop_back();
  }
  return true;
}

std::vector<FrameJob> Carver::jobsReaching(std::span<const BlockKey> keys, size_t first_job) const {
  // The order jumps now and then, so one box around a piece could be far larger than it.
  std::array<Bounds, 16> parts;
  Bounds whole;
  for (size_t i = 0; i < keys.size(); ++i) {
    parts[i * parts.size() / keys.size()].takeBlock(keys[i], plan_.settings.voxel_size_m);
    whole.takeBlock(keys[i], plan_.settings.voxel_size_m);
  }
  std::vector<FrameJob> jobs;
  for (const FrameJob& job : std::span(plan_.jobs).subspan(first_job)) {
    const std::optional<Bounds>& reach = reaches_[job.number];
    const auto is_reached = [&](const Bounds& box) { return !reach || reach->meets(box); };
    if (is_reached(whole) && std::ranges::any_of(parts, is_reached)) jobs.push_back(job);
  }
  return jobs;
}

bool Carver::carveWith(std::vector<FrameJob> jobs, SparseVolume& volume,
                       const std::function<bool(size_t)>& go_on) {
  // Carving needs no colour. But a frame that was skipped for a bad colour image must be again.
  for (FrameJob& job : jobs) job.color &= job.dataset->options.skip_bad_frames;
  return feed_.run(jobs, std::bind_front(&Carver::inspect, this), [&](FrameBatch& batch) {
    batch.integrateInto(volume, Pass::kCarve);
    return go_on(batch.jobs().back().number + 1);
  });
}

}  // namespace tsdf
