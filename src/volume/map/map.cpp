#include "volume/map/map.h"

#include "base/parallel.h"
#include "base/stopping.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/cpu/cpu_backend.h"
#include "volume/frames/settings.h"
#include "volume/map/admission.h"
#include "volume/map/host_spill.h"

namespace tsdf {
namespace {

/// Each thread may take a slab of blocks between two looks at the budget, and a spill has buffers.
size_t slackBytes() { return 6 * kMegabyte * threadCount(); }

}  // namespace

MapOptions MapOptions::share(double part) const {
  MapOptions options = *this;
  options.memory = memory.share(part);
  if (gpu_memory_bytes)
    options.gpu_memory_bytes = static_cast<size_t>(part * static_cast<double>(*gpu_memory_bytes));
  options.tuning.initial_blocks = 1024;
  return options;
}

Map::Map(const VolumeSettings& settings, MapOptions options)
    : settings_(validated(settings)),
      options_(std::move(options)),
      runs_(BlockRuns::scratchIn(options_.scratch)),
      starting_(
          std::async(options_.starts_in_background ? std::launch::async : std::launch::deferred,
                     start, options_)) {
  options_.memory.countWith([this] {
    return (sums_ ? sums_->hostBytes() : 0) + (rays_ ? rays_->hostBytes() : 0) +
           (distances_ ? distances_->pages().hostBytes() : 0);
  });
  reserve(0);
  if (!options_.starts_in_background) sums();
}

Map::Map(const VolumeFile& file, MapOptions options)
    : Map(file.header().settings, std::move(options)) {
  include(file, [](const Message&) {});
}

Map::Started Map::start(const MapOptions& options) {
  const bool shares = options.backend != BackendKind::kCpu && options.processes > 1;
  const size_t sharers = shares ? cuda::chooseDevice(options.process, options.processes) : 1;
  if (!cuda::isChosenBy(options.backend)) return {makeCpuBackend(options.tuning)};
  const size_t free_bytes = cuda::freeMemoryBytes();
  size_t limit_bytes =
      options.gpu_memory_bytes.value_or(sharers > 1 ? free_bytes / 8 * 7 / sharers : SIZE_MAX);
  const bool is_integrated = options.gpu_is_integrated.value_or(cuda::isIntegrated());
  // The GPU takes half of the one budget, and the host keeps the rest.
  if (is_integrated)
    limit_bytes = std::min({limit_bytes, free_bytes / 2, options.memory.limitBytes() / 2});
  BackendOptions tuning = options.tuning;
  // The usual pool at the start could be over a small limit.
  if (tuning.initial_blocks == 0 && std::min(limit_bytes, free_bytes) < 2048 * kMegabyte)
    tuning.initial_blocks = 1024;
  return {cuda::makeBackend(tuning), limit_bytes, free_bytes, is_integrated};
}

SparseVolume& Map::sums() const {
  if (sums_) return *sums_;
  started_ = starting_.get();
  if (started_.gpu_is_integrated) options_.memory.setAside(started_.gpu_limit_bytes);
  SparseVolume& sums = sums_.emplace(settings_, std::move(started_.backend));
  spillIntoRuns({});
  if (gpu() != nullptr) requireBlockMemory("use {backend cpu}");
  return sums;
}

SparseVolume& Map::loaded() {
  loadIncluded();
  return sums();
}

SparseVolume& Map::changing() {
  summarized_.reset();
  // Blocks have the first claim to a budget. What is dropped here is made again when it is needed.
  if (memory().hasLimit() && (rays_ || distances_) &&
      memory().freeBytes(reserved_bytes_) < memory().limitBytes() / 4) {
    rays_.reset();
    distances_.reset();
  }
  return loaded();
}

void Map::integrate(std::span<const DepthFrame> frames, Pass pass) {
  admitAndIntegrate(frames, pass);
}

void Map::integrate(std::span<const ScanFrame> scans, Pass pass) { admitAndIntegrate(scans, pass); }

template <typename Frame>
void Map::admitAndIntegrate(std::span<const Frame> frames, Pass pass) {
  if (frames.empty()) return;
  SparseVolume& volume = changing();
  const size_t gpu_bytes = std::min(started_.gpu_limit_bytes, started_.gpu_free_bytes);
  admit(frames, pass, volume, memory(), gpu_bytes);
  // The user's program may have taken the memory since the last call, and a change that stopped
  // midway would tear the volume.
  if (pass == Pass::kAdd && gpu() == nullptr && !memory().hasLimit()) flushUnlessFree(1);
  volume.integrate(frames, pass);
  // An emptied map may start anywhere again.
  if (pass == Pass::kRemove && header().ledger.empty() && isEmpty()) clear();
}

void Map::include(BlockSource blocks) {
  summarized_.reset();
  included_.push_back(std::move(blocks));
}

void Map::include(const VolumeFile& file, const std::function<void(const Message&)>& warn) {
  VolumeHeader total = file.header();
  addHeader(total, toText(file.path()), header(), "this run", warn);
  sums().header() = std::move(total);
  include([file] { return file.blocks(); });
  included_blocks_ += file.blockCount();
}

void Map::add(const VolumeHeader& other, const BlockSource& blocks,
              const std::function<void(const Message&)>& warn) {
  VolumeHeader trial = header();
  addHeader(trial, "the volume", other, "the volume to add", warn);
  changing().add(other, *blocks());
}

void Map::loadIncluded() {
  if (included_.empty()) return;
  const uint64_t total = std::exchange(included_blocks_, 0);
  const auto count_and_ask = [count = begin_pass_ ? begin_pass_(total) : nullptr,
                              scope = StopScope::current()](size_t blocks) {
    if (count) count(blocks);
    if (scope != nullptr && scope->isStopped()) throw Interrupted();
  };
  for (const BlockSource& blocks : std::exchange(included_, {}))
    sums().add({settings_, false, {}}, *counted(blocks(), count_and_ask));
}

void Map::clear() { restore(BlockRuns::scratchIn(options_.scratch), {}); }

void Map::restore(std::shared_ptr<BlockRuns> runs, Ledger ledger) {
  summarized_.reset();
  rays_.reset();
  distances_.reset();
  included_.clear();
  included_blocks_ = 0;
  waiting_fade_ = 1;
  runs_ = std::move(runs);
  spillIntoRuns(std::move(ledger));
}

void Map::exchange(const std::function<void(const BlockSource&, Spill&)>& trade, Ledger ledger) {
  changing();
  flushUnlessFree(memory().limitBytes() / 3 * 2);
  runs_ = BlockRuns::scratchIn(options_.scratch);
  reserved_bytes_ += streamBytes();
  const std::shared_ptr<Spill> replacement = makeHostSpill(freeHostBytes(), runs_);
  trade([this] { return blocks(); }, *replacement);
  spillInto(replacement, std::move(ledger));
}

void Map::spillIntoRuns(Ledger ledger) const {
  // A small budget would hold too few of a GPU's blocks to repay moving them through it.
  const bool uses_host = gpu() != nullptr && memory().limitBytes() >= 1024 * kMegabyte;
  spillInto(uses_host ? makeHostSpill(freeHostBytes(), runs_) : runs_, std::move(ledger));
}

void Map::spillInto(const std::shared_ptr<Spill>& spill, Ledger ledger) const {
  const FreeBytesRule free_gpu_bytes = [limit = started_.gpu_limit_bytes](size_t held) {
    return limit - std::min(limit, held);
  };
  sums().spillInto(spill, gpu() != nullptr ? free_gpu_bytes : freeHostBytes(), std::move(ledger));
}

FreeBytesRule Map::freeHostBytes() const {
  return [this](size_t /*held_bytes*/) { return memory().freeBytes(reserved_bytes_); };
}

void Map::reserve(size_t bytes, size_t least_block_bytes) {
  reserved_bytes_ = bytes + slackBytes();
  least_block_bytes_ = least_block_bytes;
  requireBlockMemory(threadCount() > 1 ? Message("use fewer {threads}") : Message());
}

void Map::requireBlockMemory(const Message& other_cure) const {
  if (least_block_bytes_ == 0 || !memory().hasLimit()) return;
  memory().require(reserved_bytes_ + least_block_bytes_, "fusing these frames", other_cure);
}

std::shared_ptr<void> Map::pin(std::span<std::byte> memory) const {
  return sums().backend().pin(memory);
}

void Map::spillBeforeReading() {
  finish();
  if (!movesBlocksToRead()) return;
  const size_t most_bytes =
      memory().hasLimit() ? memory().limitBytes() : sums().hostBytes() + memory().freeBytes();
  if (hasSpilled()) {
    flushUnlessFree(most_bytes / 3 * 2);
  } else if (gpu() == nullptr) {
    // Blocks that are all in one place are read where they lie, with no copies.
    flushUnlessFree(5 * streamBytes());
  }
}

void Map::makeRoomFor(size_t bytes) {
  if (memory().hasLimit() && (gpu() == nullptr || hasSpilled())) flushUnlessFree(bytes);
}

void Map::flushUnlessFree(size_t bytes) {
  if (memory().freeBytes() >= bytes || sums().isEmpty()) return;
  flush();
  platform::trimHeap();
}

}  // namespace tsdf
