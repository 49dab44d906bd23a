#pragma once

#include <mutex>

#include "base/memory_budget.h"
#include "base/observer.h"
#include "base/stopping.h"
#include "pipeline/options/option_tables.h"
#include "pipeline/report.h"
#include "tsdf/pipeline.h"

namespace tsdf {

class Map;

/// One call of the pipeline: its budget, its report, and its talk with the caller.
class Call {
 public:
  Call(MemoryBudget budget, RunObserver caller);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// Does nothing for an empty message.
  void warn(const Message& message);
  void note(const std::string& text) { observer.note(text); }
  /// Begins a stage whose steps cannot be counted.
  void begin(const char* stage) { observer.progress(stage, 0, 0); }
  /// Has the map's passes over its blocks count for whichever stage is going on.
  void watch(Map& map);

  [[nodiscard]] const RunObserver& caller() const { return caller_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] Summary summary(RunStatus status = RunStatus::kDone) const;

  /// Runs `body` on the volume's map, or on one that reads its blocks from the file as needed.
  void withMap(const VolumeOrFile& volume, const std::function<void(Map&)>& body);

  MemoryBudget memory;
  Report report;
  Wording wording;
  /// This is what the steps below the pipeline talk to.
  Observer observer;

 private:
  void showProgress(const char* stage, size_t done, size_t total);
  /// Long steps ask often whether to stop, which is the moment to tell that time has passed.
  bool shouldStop();

  RunObserver caller_;
  std::mutex mutex_;
  std::vector<std::string> warnings_;
  Progress progress_;
  const char* stage_ = "";
  Stopwatch since_stage_began_;
  /// A stage may count several times, and a run that is resumed does not count from 0.
  Stopwatch since_count_began_;
  size_t first_done_ = 0;
  Stopwatch since_shown_;
};

/// Fills in the options, and runs `body` with their threads and budget, in a StopScope. Its errors
/// then name the options' fields.
void performWith(const std::function<OptionTable()>& table_of, RunOptions& options,
                 const RunObserver& observer, size_t processes_on_machine,
                 const std::function<void(Call&)>& body);

template <typename Options, typename Body>
auto perform(Options& options, const RunObserver& observer, const Body& body,
             size_t processes_on_machine = 1) {
  std::optional<std::invoke_result_t<Body, Call&>> result;
  performWith([&] { return tableOf(options); }, options, observer, processes_on_machine,
              [&](Call& call) { result.emplace(body(call)); });
  return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access)
}

/// The folder of the options, or else that of `output`.
Path scratchFor(const RunOptions& options, const Path& output);

/// The config file and these, which no output may replace.
std::vector<Path> inputsOf(const RunOptions& options, std::vector<Path> paths);

}  // namespace tsdf
