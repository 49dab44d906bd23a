#include "run/bounded_volume.h"

#include "base/parallel.h"
#include "blocks/stream_adapters.h"
#include "map/host_spill.h"
#include "run/rank_blocks.h"

namespace tsdf {

BoundedVolume::BoundedVolume(const VolumeSettings& settings, const FusionOptions& options,
                             BackendKind kind, Communicator::Place on_machine)
    : settings_(settings),
      memory_(options.memory),
      scratch_(options.scratch),
      carves_(options.carve),
      starting_(std::async(std::launch::async, startBackend, kind, options, on_machine)) {}

void BoundedVolume::startFrom(std::shared_ptr<BlockRuns> runs, Ledger ledger, size_t frame_bytes) {
  runs_ = std::move(runs);
  ledger_ = std::move(ledger);
  // Between two looks at the room, each thread may take a slab of blocks; and a spill has buffers.
  spared_bytes_ = frame_bytes + 6 * kMegabyte * threadCount();
  requireRoom(threadCount() > 1 ? Message("use fewer {threads}") : Message());
}

void BoundedVolume::requireRoom(const Message& other_cure) const {
  // Small pieces would have carving read each frame very many times.
  const size_t block_bytes = 6 * kMegabyte * threadCount() + (carves_ ? 24 * kMegabyte : 0);
  memory_.require(spared_bytes_ + block_bytes, "fusing these frames", other_cure);
}

SparseVolume& BoundedVolume::get() {
  if (volume_) return *volume_;
  StartedBackend started = starting_.get();
  gpu_memory_bytes_ = started.gpu_memory_bytes;
  volume_ = std::make_unique<SparseVolume>(settings_, std::move(started.backend));
  if (!memory_.isBounded()) return *volume_;

  const bool on_gpu = gpu_memory_bytes_ > 0;
  if (on_gpu) requireRoom("use {backend cpu}");
  volume_->spillInto(on_gpu ? makeHostSpill(hostRoom(), runs_) : runs_, backendRoom(),
                     std::move(ledger_));
  return *volume_;
}

FreeBytesRule BoundedVolume::hostRoom() const {
  return [memory = memory_, spared = spared_bytes_](size_t /*held_bytes*/) {
    return memory.freeBytes(spared);
  };
}

FreeBytesRule BoundedVolume::backendRoom() const {
  if (gpu_memory_bytes_ == 0) return hostRoom();
  return [limit = gpu_memory_bytes_](size_t held) { return limit - std::min(limit, held); };
}

void BoundedVolume::sumAcross(Communicator& ranks, Ledger ledger) {
  flushUnlessRoomFor(memory_.limitBytes() / 3 * 2);
  runs_ = BlockRuns::scratchIn(scratch_);
  spared_bytes_ += streamBytes();
  const std::shared_ptr<Spill> owned = makeHostSpill(hostRoom(), runs_);
  sumAtOwners(ranks, [this] { return get().blocks(); }, *owned);
  get().spillInto(owned, backendRoom(), std::move(ledger));
}

std::unique_ptr<SparseVolume> BoundedVolume::release() {
  // Blocks that are all in one place are read where they lie.
  flushUnlessRoomFor(get().hasSpilled() ? memory_.limitBytes() / 3 * 2 : 5 * streamBytes());
  return std::move(volume_);
}

void BoundedVolume::flushUnlessRoomFor(size_t bytes) {
  if (memory_.freeBytes() >= bytes) return;
  get().flush();
  platform::trimHeap();
}

}  // namespace tsdf
