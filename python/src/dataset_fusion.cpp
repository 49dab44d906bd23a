#include "dataset_fusion.h"

#include <atomic>
#include <mutex>
#include <thread>
#include <utility>

#include "api/volume_state.h"
#include "backend/cuda.h"
#include "base/parallel.h"
#include "datasets/found_poses.h"
#include "options/analysis_options.h"
#include "options/model_options.h"
#include "options/option_values.h"
#include "options/presets.h"
#include "pipeline/fusing.h"

namespace tsdf::python {
namespace {

std::vector<OptionGroup> optionGroups() {
  std::vector<OptionGroup> groups = fusionOptionGroups();
  groups.push_back({"",
                    {{"backend", "NAME", ""},
                     {"threads", "N", ""},
                     {"config", "FILE", ""},
                     kPresetOption,
                     kSavePosesOption,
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
    observer_.progress = [this](const char*, size_t, size_t) { pass(); };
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

VolumeBudget budgetOf(const OptionValues& values) {
  return {values.bytes("memory", kLeastMemoryBytes).value_or(0),
          values.bytes("gpu-memory", kLeastGpuMemoryBytes).value_or(0),
          values.path("scratch").value_or(Path())};
}

}  // namespace

std::string asKeyword(const Setting& setting) {
  std::vector<OptionGroup> groups = optionGroups();
  groups.insert(groups.end(), {meshOptions(),
                               placementOptions(),
                               limitOptions(),
                               evaluationOptions(),
                               {"",
                                {kPhotosOption,
                                 {"max-voxels", "N", ""},
                                 {"diff", "FILE", ""},
                                 {"max-distance", "M", ""},
                                 {"unknown-is-obstacle", "", ""}}}});
  if (findOption(groups, setting.name) == nullptr) return asFlag(setting);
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

OptionValues valuesOf(const OptionTexts& options) {
  OptionValues values;
  for (const auto& [name, text] : options) values.add(name, text);
  return values;
}

void relayTo(const Listener& listener, const std::function<void(const Observer&)>& body) {
  Relay relay(listener);
  try {
    body(relay.observer());
  } catch (const std::exception&) {
    relay.flush();  // Warnings often explain an error, and what the listener threw explains a stop.
    throw;
  }
  relay.flush();
}

VolumeBudget budgetOf(const OptionTexts& options) { return budgetOf(valuesOf(options)); }

Volume fuseDatasets(const std::vector<Path>& datasets, const OptionTexts& texts,
                    const Listener& listener, FusionPlan& plan) {
  OptionValues values = valuesOf(texts);
  applyConfigAndPreset(values, optionGroups());

  std::vector<Path> inputs = values.paths("config");
  inputs.insert(inputs.end(), datasets.begin(), datasets.end());
  const OutputCheck check(std::array{poseOutput(values.path("save-poses").value_or(Path()))},
                          inputs);
  FusionOptions options = readFusionOptions(datasets, values);
  // The volume outlives the run, so a small dataset is no reason to keep it off the GPU.
  const BackendKind backend =
      cuda::isChosenBy(options.backend) ? BackendKind::kCuda : BackendKind::kCpu;
  static_cast<MapOptions&>(options) = mapOptionsOf(backend, budgetOf(values));

  const int threads =
      options.memory.allowedThreads(values.integer("threads", 1, 1024).value_or(threadCount()));
  std::unique_ptr<Map> map;
  relayTo(listener, [&](const Observer& observer) {
    withThreads(threads, [&] {
      plan = openRun(options, values, check, observer);
      map = fuseWhole(plan, options, observer);
    });
  });
  return VolumeState::wrap(std::move(map));
}

}  // namespace tsdf::python
