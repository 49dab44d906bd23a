#include "io/datasets/dataset_stream.h"

#include <numeric>

#include "base/file.h"
#include "base/parallel.h"
#include "base/stopping.h"

namespace tsdf {
namespace {

/// A point that is held is also a surfel, and may start a bridge.
constexpr size_t kHeldBytesPerPoint = 72;
/// While it is read and thinned, a point is also in its file, in doubles, in its cell's tables and
/// in the range image.
constexpr size_t kWorkingBytesPerPoint = 160;

size_t paddedBytes(const Image& image) { return roundUp(image.bytes(), 256); }

/// Frames of one kind take memory in proportion to this.
double measureOf(const FrameJob& job) {
  const Camera& camera = job.source->camera;
  if (!job.dataset->scans) return std::max(static_cast<double>(camera.width) * camera.height, 1.0);
  return std::max(static_cast<double>(job.dataset->files->bytesOf(job.source->file)), 1.0);
}

/// A refusal advises a budget for fusing the largest cloud, if its file holds little but points.
void requireRoomToRead(const FrameJob& cloud, std::span<const FrameJob> jobs, MemoryBudget memory) {
  const auto bytes = static_cast<size_t>(2 * measureOf(cloud));
  if (bytes < memory.freeBytes()) return;
  size_t points = 0;
  for (const FrameJob& job : jobs) {
    const size_t least_point_bytes = extensionOf(job.source->file) == ".laz" ? 2 : sizeof(Float3);
    if (job.dataset->scans)
      points = std::max(points, static_cast<size_t>(measureOf(job)) / least_point_bytes);
  }
  LaterSteps& later = memory.laterSteps();
  later.bytes += points * (std::min<size_t>(jobs.size(), 2) * kHeldBytesPerPoint +
                           std::min<size_t>(jobs.size(), threadCount()) * kWorkingBytesPerPoint);
  if (std::cmp_greater(jobs.size(), threadCount()))
    later.bytes_per_thread += points * kWorkingBytesPerPoint;
  memory.require(bytes, concat(cloud.source->file, ": reading it"));
}

/// Bytes for each unit of measureOf().
struct Rate {
  double held = 0;
  double working = 0;
};

Rate rateOf(const LoadedFrame& loaded, double measure) {
  const size_t points = loaded.scan ? loaded.scan->counts.read : 0;
  // One of the two batches that are held also has a word for each pixel in the back end, or two
  // with colour.
  const size_t words = (loaded.color.pixels() > 0 ? 2 : 1) * loaded.depth.pixels();
  const size_t held = paddedBytes(loaded.depth) + 2 * words + paddedBytes(loaded.color) +
                      paddedBytes(loaded.confidence) + kHeldBytesPerPoint * points;
  // Decoding and rectifying each keep a copy.
  const size_t working =
      2 * loaded.depth.bytes() + loaded.stored_color_bytes / 2 * 3 + kWorkingBytesPerPoint * points;
  return {static_cast<double>(held) / measure, static_cast<double>(working) / measure};
}

}  // namespace

DatasetStream::DatasetStream(std::span<const FrameJob> jobs, const MemoryBudget& memory,
                             size_t batch_frames, size_t batch_bytes)
    : jobs_(jobs),
      batch_frames_(std::min(batch_frames, jobs.size())),
      batch_bytes_(std::min(batch_bytes, memory.limitBytes() / 24)),
      queue_(jobs.size()) {
  std::iota(queue_.begin(), queue_.end(), 0);
  measureFrames(memory);
  batch_frames_ =
      std::clamp<size_t>(batch_bytes_ / (depth_bytes_ + color_bytes_ + 1), 1, batch_frames_);
}

void DatasetStream::measureFrames(const MemoryBudget& memory) {
  // Clouds go by their format, since each file may be a dataset.
  using Kind = std::pair<const Dataset*, std::string>;
  std::map<Kind, Rate> rates;
  for (const FrameJob& job : jobs_) {
    const bool is_cloud = job.dataset->scans.has_value();
    const bool colored = job.color && !job.source->color.empty();
    const bool has_extension = job.source->file.has_extension();
    const Kind kind = is_cloud && has_extension ? Kind(nullptr, extensionOf(job.source->file))
                                                : Kind(job.dataset, colored ? "colour" : "");
    const double measure = measureOf(job);
    if (!rates.contains(kind)) {
      if (is_cloud) requireRoomToRead(job, jobs_, memory);
      LoadedFrame loaded;
      loadFrame(job, loaded, CacheUse::kKeep);
      if (!loaded.failure.empty() || (is_cloud && loaded.is_empty)) {
        held_bytes_.push_back(0);
        continue;
      }
      if (rates.empty()) {
        depth_bytes_ = paddedBytes(loaded.depth);
        color_bytes_ = paddedBytes(loaded.color);
      }
      rates[kind] = rateOf(loaded, measure);
    }
    held_bytes_.push_back(static_cast<size_t>(rates[kind].held * measure));
    most_held_bytes_ = std::max(most_held_bytes_, held_bytes_.back());
    most_working_bytes_ =
        std::max(most_working_bytes_, static_cast<size_t>(rates[kind].working * measure));
  }
}

size_t DatasetStream::workingBytes() const {
  const size_t most_batch_bytes =
      std::max(most_held_bytes_, std::min(batch_bytes_, batch_frames_ * most_held_bytes_));
  // Each thread keeps its buffers.
  return std::min<size_t>(jobs_.size(), 2) * most_batch_bytes +
         std::min<size_t>(jobs_.size(), threadCount()) * most_working_bytes_;
}

void DatasetStream::seek(const std::vector<size_t>& numbers, Pass pass) {
  queue_ = numbers;
  done_ = 0;
  pass_ = pass;
}

void DatasetStream::read(FrameBatch& batch) {
  throwIfStopped();
  BackgroundLoop decoding;
  startReading(batch, decoding);
  decoding.finish();
}

void DatasetStream::startReading(FrameBatch& batch, BackgroundLoop& decoding) {
  decoding.wait();
  size_t count = 0;
  for (size_t bytes = 0; count < std::min(queue_.size() - done_, batch_frames_); ++count) {
    bytes += held_bytes_[queue_[done_ + count]];
    if (count > 0 && bytes > batch_bytes_) break;
  }
  layOut(batch, count);
  decoding.start(count, [this, &batch, first = done_](size_t i) {
    FrameJob job = jobs_[queue_[first + i]];
    // A frame that was skipped for its bad colour image must be skipped in every pass.
    job.color &= pass_ != Pass::kCarve || job.dataset->options.skip_bad_frames;
    if (pass_ == Pass::kCarve) job.purpose = Purpose::kClearing;
    loadFrame(job, batch.frames[i]);
  });
  done_ += count;
}

void DatasetStream::layOut(FrameBatch& batch, size_t count) const {
  batch.frames.clear();
  batch.frames.resize(count);
  if (!batch.pages) {
    batch.page_bytes = batch_frames_ * (depth_bytes_ + color_bytes_);
    batch.pages = makePages(batch.page_bytes);
  }
  // All depths come before all colours, so that one upload can take many images.
  for (size_t i = 0; i < count; ++i) {
    std::byte* colors = batch.pages.get() + batch_frames_ * depth_bytes_;
    batch.frames[i].depth = {{batch.pages, batch.pages.get() + i * depth_bytes_}, depth_bytes_};
    batch.frames[i].color = {{batch.pages, colors + i * color_bytes_}, color_bytes_};
  }
}

}  // namespace tsdf
