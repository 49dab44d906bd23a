#include "run/fusion.h"

#include "advice/diagnosis.h"
#include "run/bounded_volume.h"
#include "run/carver.h"
#include "sources/frame_survey.h"

namespace tsdf {
namespace {

class FusionRun {
 public:
  FusionRun(const FusionPlan& plan, const FusionOptions& options, const Observer& observer,
            Communicator::Place place, Communicator::Place on_machine)
      : plan_(plan),
        options_(options),
        observer_(observer),
        is_first_(place.rank == 0),
        jobs_(Shard{place.rank, place.size}.of(
            options.shard.value_or(Shard{}).of<FrameJob>(plan.jobs))),
        volume_(plan.settings, options, chooseBackend(jobs_, plan.settings.voxel_size_m, options),
                on_machine),
        feed_(std::make_unique<FrameFeed>(plan, options.memory)) {
    if (options.carve) carver_.emplace(plan, *feed_, observer);
    Ledger ledger;
    if (!options.checkpoint.empty()) restore(ledger);
    volume_.startFrom(checkpoint_ ? checkpoint_->runs() : BlockRuns::scratchIn(options.scratch),
                      std::move(ledger), feed_->workingBytes());
    // Half of the room, since a GPU's driver may be taking its share meanwhile.
    if (is_first_)
      checkConventions(plan, observer, options.memory.freeBytes() / 2 / (feed_->frameBytes() + 1));
  }

  void addFrames() {
    const size_t most_bytes = options_.memory.isBounded() ? options_.memory.limitBytes()
                                                          : platform::availableMemoryBytes();
    const auto inspect = [&](const LoadedFrame& loaded, const FrameJob& job) {
      if (loaded.failure.empty()) requireFrameFits(loaded, job, plan_.settings, most_bytes);
      if (carver_) carver_->inspect(loaded, job);
    };
    const uint64_t& done = state_.tally.jobs_done;
    untilOverflow([&] {
      feed_->run(jobs_.subspan(done), inspect, [&](FrameBatch& batch) {
        tally(batch);
        batch.integrateInto(volume_.get(), Pass::kAdd);
        observer_.progress("fusing", done, jobs_.size());
        // What comes after the last frame may take as long as all of them.
        if (done == jobs_.size() || shouldPause()) saveCheckpoint();
        return !hasStopped();
      });
    });
  }

  /// A team has no volume to keep unless all its ranks got through. They wait for each other, so
  /// that all have saved their checkpoints.
  void requireAllGoing(Communicator& ranks) const {
    for (const std::string& reason : ranks.allGather(result_.stop_reason)) {
      if (!reason.empty()) throw ResourceError(reason);
    }
  }

  void sumAcross(Communicator& ranks) {
    ByteWriter out;
    state_.tally.write(out);
    writeLedger(volume_.get().header().ledger, out);
    out.put(result_.jobs_restored);
    for (const std::string& warning : held_warnings_) out.putText(warning);

    state_.tally = {};
    result_.jobs_restored = 0;
    Ledger ledger;
    for (const std::string& message : ranks.gatherAtRoot(out.bytes())) {
      if (message.empty()) continue;
      ByteReader in(bytesOf(message), Communicator::kGarbled);
      state_.tally.add(in);
      addLedger(in, ledger);
      result_.jobs_restored += in.get<uint64_t>();
      while (in.left() > 0) observer_.warn(in.getText());
    }
    if (carver_) carver_->share(ranks);
    volume_.sumAcross(ranks, std::move(ledger));
    // A rank's checkpoint is of its frames, and from here on it has other blocks.
    checkpoint_ = nullptr;
  }

  void carve() {
    if (!carver_) return;
    untilOverflow([&] {
      for (bool finished = false; !finished && !hasStopped(); saveCheckpoint()) {
        finished = carver_->carve(volume_.get(), *volume_.runs(), state_.carving,
                                  [this] { return shouldPause(); });
      }
    });
  }

  Fusion finish() {
    volume_.get().backend().finish();
    carver_.reset();
    feed_.reset();
    result_.volume = volume_.release();
    result_.spilled_bytes = volume_.runs()->bytes();
    result_.tally = std::move(state_.tally);
    return std::move(result_);
  }

 private:
  void restore(Ledger& ledger) {
    result_.checkpoint = std::make_unique<Checkpoint>(options_.checkpoint, plan_, jobs_, options_);
    checkpoint_ = result_.checkpoint.get();
    checkpoint_->restore(state_, ledger);
    result_.jobs_restored = state_.tally.jobs_done;
    if (result_.jobs_restored == 0) return;
    observer_.note(concat(options_.checkpoint, ": going on after ",
                          groupedText(result_.jobs_restored), " of ",
                          countText(jobs_.size(), "frame")));
  }

  void saveCheckpoint() {
    if (checkpoint_ == nullptr) return;
    volume_.get().flush();
    checkpoint_->save(state_, volume_.get().header().ledger);
  }

  [[nodiscard]] bool hasStopped() const { return !result_.stop_reason.empty(); }

  /// Between two batches: whether to stop, or to save a checkpoint.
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
      if (volume_.get().hasSpilled()) volume_.get().flush();
    }
  }

  void tally(const FrameBatch& batch) {
    FusionTally& tally = state_.tally;
    for (size_t i = 0; i < batch.jobs().size(); ++i) {
      const LoadedFrame& loaded = batch.frames()[i];
      ++tally.jobs_done;
      if (!loaded.failure.empty()) {
        ++tally.bad_frames;
        warn(Message("skipped: ", loaded.failure));
      } else if (!loaded.warning.empty() &&
                 (loaded.is_empty || warned_.insert(loaded.warning).second)) {
        warn(Message(batch.jobs()[i].source->file, ": ", loaded.warning));
      }
      if (!loaded.scan) continue;
      tally.points += loaded.scan->counts;
      if (!loaded.scan->reading.empty()) tally.readings.insert(loaded.scan->reading);
    }
  }

  void warn(const Message& text) {
    is_first_ ? observer_.warn(text) : held_warnings_.push_back(text.text(asFlag));
  }

  const FusionPlan& plan_;
  const FusionOptions& options_;
  const Observer& observer_;
  bool is_first_;
  /// Those that this process adds.
  std::span<const FrameJob> jobs_;
  Fusion result_;
  /// Null if none is to be saved.
  Checkpoint* checkpoint_ = nullptr;
  RunState state_;
  BoundedVolume volume_;
  std::unique_ptr<FrameFeed> feed_;
  std::optional<Carver> carver_;
  /// What holds for one frame often holds for all, and is said once.
  std::set<Message> warned_;
  /// For rank 0 to say.
  std::vector<std::string> held_warnings_;
};

}  // namespace

Fusion fuse(const FusionPlan& plan, const FusionOptions& options, const Observer& observer,
            Communicator* ranks) {
  FusionRun run(plan, options, observer, ranks != nullptr ? ranks->place() : Communicator::Place{},
                ranks != nullptr ? ranks->placeOnMachine() : Communicator::Place{});
  run.addFrames();
  if (ranks != nullptr) {
    run.requireAllGoing(*ranks);
    run.sumAcross(*ranks);
  }
  run.carve();
  if (ranks != nullptr) run.requireAllGoing(*ranks);
  return run.finish();
}

}  // namespace tsdf
