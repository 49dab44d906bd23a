#include "sources/frame_sizes.h"

#include <map>

#include "base/file.h"
#include "sources/frame_batch.h"

namespace tsdf {
namespace {

// A point is also a surfel; and is first in its file, in doubles, and in the tables of its cell.
constexpr size_t kHeldBytesPerPoint = 48;
constexpr size_t kWorkingBytesPerPoint = 96;

/// Frames of one kind take memory in proportion to this.
double measureOf(const FrameJob& job) {
  const Camera& camera = job.source->camera;
  if (!job.dataset->scans) return std::max(static_cast<double>(camera.width) * camera.height, 1.0);
  std::error_code error;
  const uintmax_t bytes = std::filesystem::file_size(job.source->file, error);
  return error ? 1 : std::max(static_cast<double>(bytes), 1.0);
}

struct Rate {
  double held = 0;
  double working = 0;
};

Rate rateOf(const LoadedFrame& loaded, const FrameJob& job) {
  const size_t points = loaded.scan ? loaded.scan->counts.read : 0;
  const size_t held = FrameBatch::bytesPerFrame(loaded) + kHeldBytesPerPoint * points;
  // Decoding and rectifying each keep a copy.
  const size_t working =
      2 * loaded.depth.bytes() + loaded.stored_color_bytes / 2 * 3 + kWorkingBytesPerPoint * points;
  return {static_cast<double>(held) / measureOf(job),
          static_cast<double>(working) / measureOf(job)};
}

}  // namespace

FrameSizes::FrameSizes(const FusionPlan& plan, const MemoryBudget& memory) {
  // Clouds go by their format, since each file may be a dataset.
  std::map<std::pair<const Dataset*, std::string>, Rate> rates;
  for (const FrameJob& job : plan.jobs) {
    const bool is_cloud = job.dataset->scans.has_value();
    const bool colored = job.color && !job.source->color.empty();
    const auto kind =
        is_cloud ? std::pair<const Dataset*, std::string>(nullptr, extensionOf(job.source->file))
                 : std::pair<const Dataset*, std::string>(job.dataset, colored ? "colour" : "");
    const double measure = measureOf(job);
    if (!rates.contains(kind)) {
      if (is_cloud)
        memory.require(static_cast<size_t>(2 * measure), concat(job.source->file, ": reading it"));
      LoadedFrame loaded;
      loadFrame(job, loaded);
      if (!loaded.failure.empty() || (is_cloud && loaded.is_empty)) {
        held_bytes.push_back(0);
        continue;
      }
      rates[kind] = rateOf(loaded, job);
      loaded.scan.reset();
      if (rates.size() == 1) sample = std::move(loaded);
    }
    held_bytes.push_back(static_cast<size_t>(rates[kind].held * measure));
    most_held_bytes = std::max(most_held_bytes, held_bytes.back());
    most_working_bytes =
        std::max(most_working_bytes, static_cast<size_t>(rates[kind].working * measure));
  }
}

}  // namespace tsdf
