#include "map/host_spill.h"

#include "blocks/stream_adapters.h"
#include "blocks/summary.h"
#include "blocks/volume_sum.h"
#include "cpu/cpu_backend.h"

namespace tsdf {
namespace {

class HostSpill final : public Spill {
 public:
  HostSpill(FreeBytesRule room, std::shared_ptr<Spill> next)
      : room_(std::move(room)), next_(std::move(next)) {}

  void take(BlockStream& blocks) override {
    // No block comes twice in a stream, so the weights of its chunks do not add up.
    uint64_t bound_before = weight_bound_;
    for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {}) {
      const uint64_t weight = heaviestWeight(chunk.blocks);
      // Sums on the disk have no anchor, and are checked for overflow as they are added.
      if (bound_before + weight > kMaxWeight) {
        flush();
        bound_before = 0;
      }
      if (weight_bound_ == 0) anchorAt(chunk.blocks.front().key);
      if (!areWithinReach(chunk.blocks, anchor_)) {
        next_->take(*streamOfViews(chunk.blocks));
        continue;
      }
      weight_bound_ = std::max(weight_bound_, bound_before + weight);
      held_->add(chunk.blocks, anchor_);
    }
  }

  void flush() override {
    if (weight_bound_ > 0) next_->take(*held_->blocks(anchor_));
    held_->clear();
    weight_bound_ = 0;
    next_->flush();
  }

  [[nodiscard]] bool empty() const override { return weight_bound_ == 0 && next_->empty(); }

  [[nodiscard]] std::unique_ptr<BlockStream> blocks() const override {
    return weight_bound_ > 0 ? blocksWithSpill(*held_, anchor_, next_.get()) : next_->blocks();
  }

  [[nodiscard]] uint64_t weightBound() const override {
    return weight_bound_ + next_->weightBound();
  }

 private:
  void anchorAt(BlockKey key) {
    anchor_ = key;
    held_->limit({room_, [next = next_](BlockStream& blocks) { next->take(blocks); }, key});
  }

  FreeBytesRule room_;
  std::shared_ptr<Spill> next_;
  std::unique_ptr<Backend> held_ = makeCpuBackend({});
  BlockKey anchor_{};
  /// Of what is held; 0 if nothing is.
  uint64_t weight_bound_ = 0;
};

}  // namespace

std::shared_ptr<Spill> makeHostSpill(FreeBytesRule room, std::shared_ptr<Spill> next) {
  return std::make_shared<HostSpill>(std::move(room), std::move(next));
}

std::unique_ptr<BlockStream> blocksWithSpill(Backend& backend, BlockKey anchor,
                                             const Spill* spill) {
  std::unique_ptr<BlockStream> held = backend.blocks(anchor);
  // Asking for the blocks finishes the back end's work, which may spill.
  if (spill == nullptr || spill->empty()) return held;
  return backend.isEmpty() ? spill->blocks() : sumOfBlocks(std::move(held), spill->blocks());
}

}  // namespace tsdf
