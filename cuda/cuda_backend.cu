#include <algorithm>
#include <array>
#include <deque>
#include <optional>

#include "cuda/aligner.cuh"
#include "cuda/block_upload.cuh"
#include "cuda/depth_fusion.cuh"
#include "cuda/device_access.cuh"
#include "cuda/device_pages.cuh"
#include "cuda/mesher.cuh"
#include "cuda/patcher.cuh"
#include "cuda/readout.cuh"
#include "cuda/scan_fusion.cuh"
#include "rules/backend/cuda.h"

namespace tsdf::cuda {
namespace {

constexpr size_t kDefaultBlocks = 1 << 15;
/// The last batch's kernels overlap with no upload, so batches from the host are kept short.
constexpr size_t kHostBatchFrames = 16;
constexpr size_t kMaxBatchBytes = size_t{128} << 20;

template <typename View>
bool anyHasColor(std::span<const View> views) {
  return std::any_of(views.begin(), views.end(),
                     [](const View& view) { return view.colors != nullptr; });
}

/// A batch that is not yet known to have fitted. One that is too large runs in parts.
struct Running {
  /// Queues the kernels for some of its frames.
  std::function<void(size_t first, size_t count)> launch;
  size_t first;
  size_t count;
  size_t end;
};

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const BackendOptions& options)
      : batch_frames_(std::clamp(options.batch_frames, 0, kMaxBatchFrames)),
        blocks_(options.initial_blocks > 0 ? options.initial_blocks : kDefaultBlocks, work_) {}

  ~CudaBackend() override {
    // Kernels and copies may still use the pinned memory that is about to go.
    cudaStreamSynchronize(uploads_.get());
    cudaStreamSynchronize(work_.get());
  }

  [[nodiscard]] BackendKind kind() const override { return BackendKind::kCuda; }

  [[nodiscard]] std::string description() const override {
    work_.activate();
    int device = 0;
    cudaDeviceProp properties{};
    check(cudaGetDevice(&device), "naming itself");
    check(cudaGetDeviceProperties(&properties, device), "naming itself");
    return properties.name;
  }

  [[nodiscard]] size_t peakDeviceBytes() const override { return work_.peakBytes(); }

  std::shared_ptr<void> pin(std::span<std::byte> memory) override {
    work_.activate();
    return pinHostMemory(memory);
  }

  void integrate(std::span<const DepthView> frames, Pass pass) override { inBatches(frames, pass); }
  void integrate(std::span<const ScanView> scans, Pass pass) override { inBatches(scans, pass); }

  void finish() override {
    work_.activate();
    settle();
  }

  void add(std::span<const BlockView> blocks, BlockKey anchor) override {
    finish();
    block_upload_.add(blocks, anchor, blocks_, work_);
  }

  void clear() override {
    work_.activate();
    running_.reset();
    blocks_.clear();
  }
  [[nodiscard]] bool isEmpty() const override { return blocks_.size() == 0; }

  void limit(BackendLimit limit) override {
    work_.activate();
    blocks_.limit(std::move(limit));
  }
  size_t reserve(size_t blocks) override {
    finish();
    return blocks_.reserve(blocks);
  }

  std::unique_ptr<BlockStream> blocks(BlockKey anchor, const BlockKeys* keys) override {
    finish();
    return keys != nullptr ? downloadBlocks(blocks_, anchor, work_, *keys)
                           : downloadBlocks(blocks_, anchor, work_);
  }

  uint64_t nextBatch() override {
    finish();
    return blocks_.nextBatch();
  }

  std::vector<PackedKey> changedSince(uint64_t batch) override {
    finish();
    return blocks_.changedSince(batch);
  }

  std::vector<PackedKey> forget(const ForgetRule& rule, uint64_t first_batch) override {
    finish();
    return blocks_.forget(rule, first_batch);
  }

  void erase(std::span<const PackedKey> keys) override {
    finish();
    blocks_.erase(keys);
  }

  PendingMesh mesh(BlockKey anchor, const MeshRule& rule, size_t host_bytes) override {
    finish();
    blocks_.measureLimit();
    return meshBlocks(blocks_, anchor, rule, host_bytes, work_);
  }

  MeshPatches patches(std::span<const PackedKey> keys, BlockKey anchor,
                      const MeshRule& rule) override {
    finish();
    return patcher_.make(blocks_.table(), keys, anchor, rule, work_);
  }

  std::unique_ptr<DistancePages> makeDistancePages() override {
    return makeDevicePages(blocks_, work_);
  }

  AlignmentResult align(const AlignmentGrid& grid, std::span<const Probe> probes,
                        const AlignmentTask& task) override {
    finish();
    return aligner_.align(grid, blocks_.table(), probes, task, work_);
  }

  DeviceAccess* deviceAccess() override { return access_.get(); }

 private:
  /// Waits for the running batch, and runs it again until it has fitted.
  void settle() {
    while (running_) {
      size_t count = running_->count;
      if (blocks_.finishBatch(&count)) {
        running_->first += count;
      } else if (count < running_->count) {
        batch_frames_ = count;
      }
      running_->count = std::min(count, running_->end - running_->first);
      if (running_->count == 0) {
        running_.reset();
      } else {
        run(*running_);
      }
    }
  }

  template <typename View>
  [[nodiscard]] std::span<const View> firstBatch(std::span<const View> views) const {
    const size_t usual = views.front().on_device ? kMaxBatchFrames : kHostBatchFrames;
    const size_t most = std::min(views.size(), batch_frames_ > 0 ? batch_frames_ : usual);
    // Three batches are staged, at twice their size with colour. Surfels take far more than points.
    const size_t most_bytes = std::min(
        kMaxBatchBytes, blocks_.limitBytes() / (std::is_same_v<View, ScanView> ? 256 : 48));
    size_t count = 1;
    for (size_t bytes = stagedBytes(views[0]); count < most; ++count) {
      bytes += stagedBytes(views[count]);
      if (bytes > most_bytes) break;
    }
    return views.first(count);
  }

  template <typename View>
  void inBatches(std::span<const View> views, Pass pass) {
    if (views.empty()) return;
    work_.activate();
    // With nothing to overlap, one stream is quicker than two and an event between them.
    const bool alone = !running_ && firstBatch(views).size() == views.size();
    std::deque<std::pair<std::span<const View>, Staging*>> uploaded;
    for (std::span<const View> left = views; !left.empty() || !uploaded.empty();
         uploaded.pop_front()) {
      // Two uploads are kept queued, so that the bus never waits for this thread.
      while (!left.empty() && uploaded.size() < stagings_.size() - 1) {
        const std::span<const View> next = firstBatch(left);
        left = left.subspan(next.size());
        uploaded.emplace_back(next, &upload(next, alone ? work_ : uploads_));
      }
      const std::span<const View> batch = uploaded.front().first;
      Staging& staging = *uploaded.front().second;

      settle();
      if (!alone) staging.makeWaitUntilSent(work_);
      if (anyHasColor(batch) && pass != Pass::kCarve) blocks_.addColorLayer();
      const auto launch = [this, pass, &staging](size_t first, size_t count) {
        launchBatch(std::span<const View>(staging.hostViews<View>() + first, count),
                    staging.deviceViews<View>() + first, pass, blocks_, work_);
      };
      run(running_.emplace(Running{launch, 0, batch.size(), batch.size()}));
    }
    // A batch may have to run again, and the caller's device memory is not ours to keep.
    if (std::any_of(views.begin(), views.end(), [](const View& view) { return view.on_device; })) {
      settle();
    } else {
      stagings_[current_].waitUntilSent();
    }
  }

  template <typename View>
  Staging& upload(std::span<const View> batch, const Stream& stream) {
    static_assert(sizeof(View) * kMaxBatchFrames <= Staging::kViewBytes);
    current_ = (current_ + 1) % stagings_.size();
    Staging& staging = stagings_[current_];
    size_t bytes = 0;
    for (const View& view : batch) bytes += stagedBytes(view);
    staging.begin(bytes, anyHasColor(batch), work_);
    for (size_t i = 0; i < batch.size(); ++i)
      staging.hostViews<View>()[i] = stage(batch[i], staging);
    const bool is_lone_image = std::is_same_v<View, DepthView> && batch.size() == 1;
    staging.send(is_lone_image ? 0 : batch.size_bytes(), stream);
    return staging;
  }

  void run(const Running& batch) {
    batch.launch(batch.first, batch.count);
    blocks_.closeBatch();
  }

  size_t batch_frames_;
  Stream work_;
  Stream uploads_;
  DeviceBlocks blocks_;
  BlockUpload block_upload_;
  Aligner aligner_;
  Patcher patcher_;
  std::unique_ptr<DeviceAccess> access_ = makeDeviceAccess(blocks_, work_);
  std::array<Staging, 3> stagings_;
  size_t current_ = 0;
  std::optional<Running> running_;
};

}  // namespace

std::unique_ptr<Backend> makeBackend(const BackendOptions& options) {
  return std::make_unique<CudaBackend>(options);
}

}  // namespace tsdf::cuda
