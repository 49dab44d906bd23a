#include "pipeline/fusion/fusion.h"

#include "base/parallel.h"
#include "base/stopping.h"
#include "io/datasets/dataset_stream.h"
#include "pipeline/advice/diagnosis.h"
#include "pipeline/fusion/carver.h"
#include "pipeline/fusion/rank_blocks.h"

namespace tsdf {
namespace {

std::unique_ptr<Map> startMap(const FusionPlan& plan, std::span<const FrameJob> jobs,
                              const FusionOptions& options, const Communicator* ranks) {
  MapOptions chosen = options;
  chosen.backend = chooseBackend(jobs, plan.settings.voxel_size_m, options);
  chosen.starts_in_background = true;
  if (ranks != nullptr) {
    chosen.process = ranks->placeOnMachine().rank;
    chosen.processes = ranks->placeOnMachine().size;
  }
  return std::make_unique<Map>(plan.settings, chosen);
}

/// Small pieces would have carving read each frame very many times.
size_t leastBlockBytes(const FusionOptions& options) {
  return (6 * threadCount() + (options.carve ? 24 : 0)) * kMegabyte;
}

/// A thread decodes a frame, and has a share of the least blocks and of the map's slack.
size_t bytesPerFusingThread(const DatasetStream& stream) {
  return stream.threadBytes() + 12 * kMegabyte;
}

/// What a run does around the fusion loop: counting, warning, checkpoints and the other ranks.
class FusionRun {
 public:
  /// `jobs` are the part of the plan that this process adds.
  FusionRun(const FusionPlan& plan, std::span<const FrameJob> jobs, const FusionOptions& options,
            const Observer& observer, bool is_root, Fusion& result)
      : jobs_(jobs),
        observer_(observer),
        is_root_(is_root),
        result_(result),
        map_(*result.map),
        stream_(plan.jobs, map_.memory(), framesPerBatch(plan, options)),
        loop_(stream_, map_) {
    if (options.carve) carver_.emplace(loop_, observer);
    const size_t least_block_bytes = leastBlockBytes(options);
    map_.laterSteps().bytes_per_thread = bytesPerFusingThread(stream_);
    map_.memory().requirePeakWithin(plan.listing_peak_bytes,
                                    stream_.workingBytes() + 2 * least_block_bytes,
                                    "listing the frames and their poses");
    map_.reserve(stream_.workingBytes(), least_block_bytes);
    if (!options.checkpoint.empty())
      result.checkpoint = std::make_unique<Checkpoint>(options.checkpoint, plan, jobs, options);
    // The check takes only half of what is free, since a GPU's driver may be taking its share.
    // Poses that are found were checked before, as they were given.
    if (is_root && !options.track && !options.refine)
      checkConventions(plan, observer, map_.memory().freeBytes() / 2 / (stream_.frameBytes() + 1));
    if (result.checkpoint) restore(*result.checkpoint);
  }

  void addFrames() {
    const uint64_t& done = state_.counts.frames_done;
    std::vector<size_t> left;
    for (const FrameJob& job : jobs_.subspan(done)) left.push_back(job.number);
    loop_.seek(left, Pass::kAdd);
    observer_.progress("fusing", done, jobs_.size());
    untilOverflow([&] {
      loop_.run(Pass::kAdd, [&](std::span<const LoadedFrame> batch) {
        for (const LoadedFrame& loaded : batch) countAndWarn(loaded);
        if (carver_) carver_->noteReach(batch);
        observer_.progress("fusing", done, jobs_.size());
        // After the last frame, only carving is left to stop.
        const bool is_last = done == jobs_.size();
        const bool pauses = (!is_last || carver_) && shouldPause();
        // What comes after the last frame may take as long as all of them.
        if (pauses || is_last) saveCheckpoint();
        return !hasStopped();
      });
    });
    for (const Message& fault : std::exchange(lost_frames_, {})) warn(fault);
  }

  /// Leaves each rank with the whole sums of its own blocks, and rank 0 with all counts and frames.
  void sumAcross(Communicator& ranks) {
    ByteWriter out;
    std::exchange(state_.counts, {}).write(out);
    out.put(std::exchange(result_.frames_restored, 0), held_warnings_.size());
    for (const std::string& warning : held_warnings_) out.putText(warning);
    writeLedger(map_.header().ledger, out);
    Ledger ledger;
    for (const std::string& message : ranks.gatherAtRoot(out.bytes())) {
      if (message.empty()) continue;
      ByteReader in(bytesOf(message), Communicator::kGarbled);
      state_.counts.add(in);
      result_.frames_restored += in.get<uint64_t>();
      for (auto left = in.get<size_t>(); left > 0; --left) observer_.warn(in.getText());
      addLedger(in, ledger);
    }
    if (carver_) carver_->shareReaches(ranks);
    map_.exchange(
        [&](const BlockSource& partial, Spill& owned) { sumAtOwners(ranks, partial, owned); },
        std::move(ledger));
    // A rank's checkpoint holds the sums of its frames, and from here on it has other blocks.
    checkpoint_ = nullptr;
  }

  void carve() {
    if (!carver_) return;
    untilOverflow([&] {
      for (bool finished = false; !finished && !hasStopped(); saveCheckpoint())
        finished = carver_->carve(state_.carving, [this] { return shouldPause(); });
    });
  }

  [[nodiscard]] const FrameCounts& counts() const { return state_.counts; }

 private:
  void restore(Checkpoint& checkpoint) {
    checkpoint_ = &checkpoint;
    Ledger ledger;
    checkpoint.restore(state_, ledger);
    map_.restore(checkpoint.runs(), std::move(ledger));
    result_.frames_restored = state_.counts.frames_done;
    if (result_.frames_restored == 0) return;
    observer_.note(concat(checkpoint.folder(), ": going on after ",
                          groupedText(result_.frames_restored), " of ",
                          countText(jobs_.size(), "frame")));
  }

  void saveCheckpoint() {
    if (checkpoint_ == nullptr) return;
    map_.flush();
    checkpoint_->save(state_, map_.header().ledger);
  }

  [[nodiscard]] bool hasStopped() const { return !result_.stop_reason.empty(); }

  /// Is asked between two batches whether to stop, or to save a checkpoint.
  bool shouldPause() {
    result_.interrupted = observer_.should_stop();
    if (result_.interrupted)
      result_.stop_reason =
          result_.checkpoint ? "interrupted. The same command goes on." : "interrupted";
    return result_.interrupted || (checkpoint_ != nullptr && checkpoint_->isDue());
  }

  void untilOverflow(const std::function<void()>& pass) {
    try {
      pass();
    } catch (const WeightOverflow& overflow) {
      result_.stop_reason = overflow.what();
      if (map_.hasSpilled()) map_.flush();
    }
  }

  void warn(const Message& text) {
    is_root_ ? observer_.warn(text) : held_warnings_.push_back(text.text(asFlag));
  }

  void countAndWarn(const LoadedFrame& loaded) {
    state_.counts.count(loaded);
    if (!loaded.failure.empty()) {
      lost_frames_.emplace_back("skipped: ", loaded.failure);
    } else if (!loaded.warning.empty() && loaded.is_empty) {
      lost_frames_.emplace_back(loaded.name, ": ", loaded.warning);
    } else if (!loaded.warning.empty() && warned_.insert(loaded.warning).second) {
      warn(Message(loaded.name, ": ", loaded.warning));
    }
  }

  std::span<const FrameJob> jobs_;
  const Observer& observer_;
  bool is_root_;
  Fusion& result_;
  Map& map_;
  DatasetStream stream_;
  FusionLoop loop_;
  std::optional<Carver> carver_;
  /// Null if none is to be saved.
  Checkpoint* checkpoint_ = nullptr;
  RunState state_;
  /// What holds for one frame often holds for all, and is said once.
  std::set<Message> warned_;
  /// Frames that add nothing are reported together after the pass, so that they can be counted.
  std::vector<Message> lost_frames_;
  /// Only rank 0 talks, so the others keep their warnings for it.
  std::vector<std::string> held_warnings_;
};

ReadingFilters commonFilters(const FusionPlan& plan) {
  std::optional<ReadingFilters> common;
  for (const auto& dataset : plan.datasets) {
    if (dataset->scans) continue;
    const DatasetOptions& options = dataset->options;
    const ReadingFilters own{options.drop_edges, options.full_confidence.value_or(0),
                             options.full_confidence ? options.leastConfidence() : 0};
    if (common.value_or(own) != own) return {};
    common = own;
  }
  return common.value_or(ReadingFilters{});
}

/// There is no map to keep unless all ranks got through. They wait for each other here, so that
/// all have saved their checkpoints.
void requireAllGoing(Communicator* ranks, const Fusion& fusion) {
  if (ranks == nullptr) return;
  for (const std::string& reason : ranks->allGather(fusion.stop_reason)) {
    if (!reason.empty()) throw ResourceError(reason);
  }
}

}  // namespace

MemoryBudget budgetBeforeFusing(const FusionPlan& plan, const FusionOptions& options) {
  const DatasetStream stream(plan.jobs, options.memory);
  MemoryBudget memory =
      options.memory.followedBy(stream.workingBytes() + 2 * leastBlockBytes(options));
  memory.laterSteps().bytes_per_thread = bytesPerFusingThread(stream);
  return memory;
}

Fusion fuse(const FusionPlan& plan, const FusionOptions& options, const Observer& observer,
            Communicator* ranks) {
  // A batch that was cut short would tear the map, so the loop asks the observer between them.
  const StopScope between_batches;
  const auto [rank, size] = ranks != nullptr ? ranks->place() : Communicator::Place{};
  const auto jobs =
      shareOf({rank, size}, shareOf<FrameJob>(options.shard.value_or(Shard{}), plan.jobs));
  Fusion fusion;
  fusion.map = startMap(plan, jobs, options, ranks);
  {
    FusionRun run(plan, jobs, options, observer, rank == 0, fusion);
    run.addFrames();
    requireAllGoing(ranks, fusion);
    if (ranks != nullptr) run.sumAcross(*ranks);
    run.carve();
    requireAllGoing(ranks, fusion);
    fusion.counts = run.counts();
    fusion.map->finish();
  }
  // Only the bytes that the caller foresaw are still to come.
  LaterSteps& later = fusion.map->laterSteps();
  later = {later.bytes};
  fusion.map->noteFilters(commonFilters(plan));
  fusion.frames_fused = fusion.map->header().frameCount();
  if (const uint64_t repeats = fusion.frames_fused - fusion.map->header().ledger.size();
      repeats > 0) {
    observer.warn(
        concat(countText(repeats, "frame"),
               " of this run had the same data and pose as another, and so count more than once"));
  }
  const MemoryBudget& memory = fusion.map->memory();
  plan.cache->endPass(memory.freeBytes() > memory.limitBytes() / 4 * 3);
  fusion.map->spillBeforeReading();
  if (rank == 0 && size > 1) fusion.map->include([ranks] { return blocksOfOtherRanks(*ranks); });
  return fusion;
}

}  // namespace tsdf
