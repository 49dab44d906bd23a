#include "volume/map/host_spill.h"

#include "volume/blocks/stream_adapters.h"
#include "volume/blocks/volume_sum.h"
#include "volume/cpu/cpu_backend.h"

namespace tsdf {
namespace {

class HostSpill final : public Spill {
 public:
  HostSpill(FreeBytesRule free_bytes, std::shared_ptr<Spill> next)
      : free_bytes_(std::move(free_bytes)), next_(std::move(next)) {}

  void add(BlockStream& blocks) override {
    // Sums on the disk need no anchor, and are checked for overflow as they are read.
    const auto pass_on = [this](uint64_t /*weight*/) { passOn(); };
    addWithinWeightLimit(blocks, weight_bound_, kMaxWeight, pass_on, [this](auto chunk) {
      if (held_->isEmpty()) {
        anchor_ = chunk.front().key;
        held_->limit({free_bytes_, [this](BlockStream& old) { next_->add(old); }, anchor_});
      }
      const auto is_near = [this](const BlockView& block) {
        return isWithinReach(block.key, anchor_);
      };
      std::ranges::all_of(chunk, is_near)
          ? held_->add(chunk, anchor_)
          : next_->add(*streamOfViews({chunk.begin(), chunk.end()}));
    });
  }

  void flush(BlockStream& more) override {
    passOn();
    next_->flush(more);
  }

  std::function<void()> clear() override {
    held_->clear();
    weight_bound_ = 0;
    return [this, restore = next_->clear()] {
      clear();
      restore();
    };
  }

  [[nodiscard]] bool empty() const override { return held_->isEmpty() && next_->empty(); }
  [[nodiscard]] size_t hostBytes() const override { return held_->hostBytes(); }
  [[nodiscard]] uint64_t weightBound() const override {
    return weight_bound_ + next_->weightBound();
  }

  [[nodiscard]] std::unique_ptr<BlockStream> blocks(const BlockKeys* keys) const override {
    return blocksWithSpill(*held_, anchor_, next_.get(), keys);
  }

 private:
  void passOn() {
    if (!held_->isEmpty()) next_->add(*held_->blocks(anchor_, nullptr));
    held_->clear();
    weight_bound_ = 0;
  }

  FreeBytesRule free_bytes_;
  std::shared_ptr<Spill> next_;
  std::unique_ptr<Backend> held_ = makeCpuBackend({});
  BlockKey anchor_{};
  /// No voxel in `held_` is heavier.
  uint64_t weight_bound_ = 0;
};

}  // namespace

std::shared_ptr<Spill> makeHostSpill(FreeBytesRule free_bytes, std::shared_ptr<Spill> next) {
  return std::make_shared<HostSpill>(std::move(free_bytes), std::move(next));
}

std::unique_ptr<BlockStream> blocksWithSpill(Backend& backend, BlockKey anchor, const Spill* spill,
                                             const BlockKeys* keys) {
  std::unique_ptr<BlockStream> held = backend.blocks(anchor, keys);
  // Asking for the blocks finishes the back end's work, which may spill.
  if (spill == nullptr || spill->empty()) return held;
  return backend.isEmpty() ? spill->blocks(keys)
                           : sumOfBlocks(std::move(held), spill->blocks(keys));
}

}  // namespace tsdf
