#include "pipeline/call.h"

#include <thread>

#include "api/volume_state.h"
#include "base/parallel.h"
#include "base/platform.h"
#include "volume/store/volume_file.h"

namespace tsdf {
namespace {

constexpr double kProgressIntervalS = 0.1;
/// An estimate from less work than this would mostly tell of starting up.
constexpr double kLeastTimeForEstimateS = 1;

MemoryBudget limitOf(const RunOptions& options, size_t processes_on_machine) {
  const size_t bytes = options.memory_bytes;
  if (!options.owns_process) return bytes > 0 ? MemoryBudget::ofOwnBytes(bytes) : MemoryBudget();
  if (bytes == 0) return MemoryBudget::ofWhatIsFree(processes_on_machine);
  if (platform::residentMemoryBytes() > 0) return MemoryBudget::ofProcess(bytes);
  throw ResourceError(Message(
      "{memory} cannot be kept, since this system does not say what a process uses. Mount /proc."));
}

MemoryBudget budgetOf(const RunOptions& options, size_t processes_on_machine) {
  // The processes share the machine's cores, unless a launcher has bound each to fewer.
  const size_t shared_cores =
      std::min<size_t>(std::thread::hardware_concurrency(), platform::coresInControlGroups());
  const size_t cores =
      std::min<size_t>(threadCount(), divideRoundingUp(shared_cores, processes_on_machine));
  MemoryBudget memory = limitOf(options, processes_on_machine);
  memory.wantThreads(options.threads > 0 ? options.threads : cores);
  return memory;
}

/// The same error, whose what() names the fields of the pipeline's options.
template <typename Kind>
class WithFields final : public Kind {
 public:
  explicit WithFields(const Kind& error) : Kind(error), text_(messageOf(error, Naming::kFields)) {}
  [[nodiscard]] const char* what() const noexcept override { return text_.what(); }

 private:
  std::runtime_error text_;
};

}  // namespace

Call::Call(MemoryBudget budget, RunObserver caller)
    : memory(std::move(budget)), wording(wordingOf(caller.naming)), caller_(std::move(caller)) {
  observer.warn = [this](const Message& message) { warn(message); };
  observer.note = [this](const std::string& text) {
    const std::scoped_lock lock(mutex_);
    if (caller_.note) caller_.note(text);
  };
  observer.progress = [this](const char* stage, size_t done, size_t total) {
    showProgress(stage, done, total);
  };
  observer.end_stage = [this](const char* stage) { report.endStage(stage); };
  observer.should_stop = [this] { return shouldStop(); };
}

void Call::warn(const Message& message) {
  if (message.empty()) return;
  const std::scoped_lock lock(mutex_);
  warnings_.push_back(message.text(wording));
  if (caller_.warn) caller_.warn(warnings_.back());
}

void Call::showProgress(const char* stage, size_t done, size_t total) {
  const std::scoped_lock lock(mutex_);
  if (total > 0) done = std::min(done, total);
  const bool begins = progress_.stage != (stage_ = stage);
  const bool ends = done == total && done != progress_.done;
  if (begins) since_stage_began_.lap();
  if (begins || done < progress_.done || total != progress_.total) {
    since_count_began_.lap();
    first_done_ = done;
  }
  progress_ = {stage, done, total, since_stage_began_.seconds()};
  if (const double counted_s = since_count_began_.seconds();
      total > 0 && done > first_done_ && counted_s >= kLeastTimeForEstimateS) {
    progress_.remaining_s =
        counted_s * static_cast<double>(total - done) / static_cast<double>(done - first_done_);
  }
  if (!caller_.progress || !(begins || ends || since_shown_.seconds() >= kProgressIntervalS))
    return;
  since_shown_.lap();
  caller_.progress(progress_);
}

bool Call::shouldStop() {
  const std::scoped_lock lock(mutex_);
  if (caller_.progress && !progress_.stage.empty() &&
      since_shown_.seconds() >= kProgressIntervalS) {
    since_shown_.lap();
    progress_.elapsed_s = since_stage_began_.seconds();
    // Work that follows the last step cannot be counted, and must not show as complete.
    const bool is_counting = progress_.done != progress_.total;
    caller_.progress(is_counting ? progress_ : Progress{stage_, 0, 0, progress_.elapsed_s});
  }
  return caller_.should_stop && caller_.should_stop();
}

Summary Call::summary(RunStatus status) const {
  Json json = report.json();
  json["warnings"] = warnings_;
  return {status, report.text(), jsonText(json), warnings_};
}

void Call::watch(Map& map) {
  if (!caller_.progress) return;
  map.countPassesWith([this](size_t blocks) {
    std::unique_lock lock(mutex_);
    const char* stage = stage_;
    lock.unlock();
    return observer.count(stage, blocks);
  });
}

void Call::withMap(const VolumeOrFile& volume, const std::function<void(Map&)>& body) {
  const auto watched = [&](Map& map) {
    watch(map);
    FirstFailure failure;
    failure.attempt([&] { body(map); });
    map.countPassesWith(nullptr);
    failure.rethrow();
  };
  if (volume.value != nullptr) return VolumeState::of(*volume.value).read(watched);
  Map map(VolumeFile(volume.file), {.backend = BackendKind::kCpu, .memory = memory});
  watched(map);
}

void runStoppably(const std::function<bool()>& should_stop, const std::function<void()>& calls) {
  const StopScope scope(should_stop);
  calls();
}

void performWith(const std::function<OptionTable()>& table_of, RunOptions& options,
                 const RunObserver& observer, size_t processes_on_machine,
                 const std::function<void(Call&)>& body) {
  try {
    runForCaller([&] {
      OptionTable table = table_of();
      applyConfigAndPreset(table, options);
      Call call(budgetOf(options, processes_on_machine), observer);
      withThreads(call.memory.allowedThreads(call.memory.wantedThreads()), [&] {
        const StopScope scope(call.observer.should_stop);
        body(call);
      });
    });
  } catch (const InputError& error) {
    throw WithFields(error);
  } catch (const ResourceError& error) {
    throw WithFields(error);
  }
}

std::string version() { return programVersion(); }

Path scratchFor(const RunOptions& options, const Path& output) {
  if (options.scratch.empty()) return output.parent_path();
  requireScratchFolder(options.scratch);
  return options.scratch;
}

std::vector<Path> inputsOf(const RunOptions& options, std::vector<Path> paths) {
  paths.push_back(options.config);
  return paths;
}

}  // namespace tsdf
