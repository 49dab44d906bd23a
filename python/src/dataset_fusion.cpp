#include "dataset_fusion.h"

#include <atomic>
#include <mutex>
#include <thread>
#include <utility>

#include "advice/diagnosis.h"
#include "api/volume_state.h"
#include "backend/cuda.h"
#include "base/parallel.h"
#include "options/option_values.h"
#include "posing/pose_finding.h"
#include "run/fusion.h"

namespace tsdf::python {
namespace {

std::vector<OptionGroup> optionGroups() {
  std::vector<OptionGroup> groups = fusionOptionGroups();
  groups.push_back({"",
                    {{"backend", "NAME", ""},
                     {"threads", "N", ""},
                     {"config", "FILE", ""},
                     {"memory", "SIZE", ""},
                     {"gpu-memory", "SIZE", ""},
                     {"scratch", "DIR", ""}}});
  return groups;
}

/// Passes a run's warnings, which come from any thread, to the listener on the caller's thread:
/// only there does Python notice Ctrl-C, and know which line a warning is about.
class Relay {
 public:
  explicit Relay(const Listener& listener) : listener_(listener) {
    observer_.warn = [this](const Message& warning) {
      const std::scoped_lock lock(mutex_);
      warnings_.push_back(warning.text(asKeyword));
    };
    observer_.should_stop = [this] {
      pass();
      return stopped_.load();
    };
  }

  [[nodiscard]] const Observer& observer() const { return observer_; }

  /// Passes on the remaining warnings, and rethrows what the listener threw.
  void flush() {
    pass();
    if (stopped_) std::rethrow_exception(error_);
  }

 private:
  void pass() {
    if (stopped_ || std::this_thread::get_id() != caller_) return;
    std::unique_lock lock(mutex_);
    const std::vector<std::string> warnings = std::exchange(warnings_, {});
    lock.unlock();
    try {
      listener_(warnings);
    } catch (...) {
      error_ = std::current_exception();
      stopped_ = true;
    }
  }

  const Listener& listener_;
  const std::thread::id caller_ = std::this_thread::get_id();
  Observer observer_;
  std::mutex mutex_;
  std::vector<std::string> warnings_;
  std::exception_ptr error_;
  std::atomic<bool> stopped_ = false;
};

OptionValues valuesOf(const OptionTexts& options) {
  OptionValues values;
  for (const auto& [name, text] : options) values.add(name, text);
  return values;
}

VolumeBudget budgetOf(const OptionValues& values) {
  return {values.bytes("memory", kLeastMemoryBytes).value_or(0),
          values.bytes("gpu-memory", kLeastGpuMemoryBytes).value_or(0),
          values.path("scratch").value_or(Path())};
}

std::unique_ptr<Map> fuseAll(const FusionOptions& options, const OptionValues& values,
                             Relay& relay) {
  FusionPlan plan = planFusion(options, relay.observer());
  warnOfOptionsForOtherFrames(values, plan.hasImages(), plan.hasScans(), relay.observer());
  requirePosesCanBeFound(plan, options, false);
  relay.flush();
  findPoses(plan, options, relay.observer());
  relay.flush();
  Fusion fusion = fuse(plan, options, relay.observer());
  relay.flush();
  if (!fusion.stop_reason.empty()) throw ResourceError(fusion.stop_reason);
  if (fusion.map->isEmpty()) throw InputError(explainEmptyVolume(plan));
  return std::move(fusion.map);
}

}  // namespace

std::string asKeyword(const Setting& setting) {
  if (findOption(optionGroups(), setting.name) == nullptr) return asFlag(setting);
  std::string keyword = setting.name;
  std::ranges::replace(keyword, '-', '_');
  return concat("`", keyword, "`", setting.value.empty() ? "" : " ", setting.value);
}

std::vector<std::string> fusionOptionNames() {
  std::vector<std::string> names;
  for (const OptionGroup& group : optionGroups()) {
    for (const Option& option : group.options) names.emplace_back(option.name);
  }
  return names;
}

VolumeBudget budgetOf(const OptionTexts& options) { return budgetOf(valuesOf(options)); }

Volume fuseDatasets(const std::vector<Path>& datasets, const OptionTexts& texts,
                    const Listener& listener) {
  OptionValues values = valuesOf(texts);
  if (const auto config = values.path("config"))
    values.fillFrom(readConfig(*config, optionGroups()));

  FusionOptions options = readFusionOptions(datasets, values);
  // The volume outlives the run, so a small dataset is no reason to keep it off the GPU.
  const BackendKind backend =
      cuda::isChosenBy(options.backend) ? BackendKind::kCuda : BackendKind::kCpu;
  static_cast<MapOptions&>(options) = mapOptionsOf(backend, budgetOf(values));

  const int threads =
      options.memory.allowedThreads(values.integer("threads", 1, 1024).value_or(threadCount()));
  Relay relay(listener);
  std::unique_ptr<Map> map;
  try {
    withThreads(threads, [&] { map = fuseAll(options, values, relay); });
  } catch (const Error&) {
    relay.flush();  // Warnings often explain the error.
    throw;
  }
  return VolumeState::wrap(std::move(map));
}

}  // namespace tsdf::python
