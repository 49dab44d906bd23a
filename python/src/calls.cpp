#include "calls.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>
#include <variant>

namespace tsdf::python {
namespace {

/// Passes a call's warnings and progress, which come from any thread, to Python on the caller's
/// thread: only there does Python notice Ctrl-C, and know which line a warning is about.
class Relay {
 public:
  Relay(Gil& gil, nb::handle listener) : gil_(gil), listener_(listener) {}

  RunObserver observer() {
    return {.warn =
                [this](const std::string& warning) {
                  const std::scoped_lock lock(mutex_);
                  events_.emplace_back(warning);
                },
            .progress =
                [this](const Progress& progress) {
                  const std::scoped_lock lock(mutex_);
                  events_.emplace_back(Step(progress.stage, progress.done, progress.total,
                                            progress.elapsed_s, progress.remaining_s));
                },
            .should_stop = [this] { return shouldStop(); },
            .naming = Naming::kKeywords};
  }

  /// Passes on the remaining warnings, and rethrows what Python has raised.
  void flush() {
    if (!is_stopped_) pass();
    if (is_stopped_) std::rethrow_exception(raised_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Step = std::tuple<std::string, size_t, size_t, double, std::optional<double>>;
  /// Taking the GIL may mean waiting for other threads, so it is not done more often than this.
  static constexpr std::chrono::milliseconds kInterval{50};

  bool shouldStop() {
    if (!is_stopped_ && std::this_thread::get_id() == caller_ && Clock::now() >= due_) pass();
    return is_stopped_;
  }

  void pass() {
    std::unique_lock lock(mutex_);
    const auto events = std::exchange(events_, {});
    lock.unlock();
    try {
      gil_.with([&] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        for (const auto& event : events) {
          if (const auto* warning = std::get_if<std::string>(&event)) {
            listener_.attr("warn")(messageOf(*warning));
          } else {
            listener_.attr("show")(*nb::cast(std::get<Step>(event)));
          }
        }
      });
    } catch (...) {
      raised_ = std::current_exception();
      is_stopped_ = true;
    }
    due_ = Clock::now() + kInterval;
  }

  Gil& gil_;
  const nb::handle listener_;
  const std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point due_;
  std::mutex mutex_;
  /// Warnings and steps of progress, in the order in which they came.
  std::vector<std::variant<std::string, Step>> events_;
  std::exception_ptr raised_;
  std::atomic<bool> is_stopped_ = false;
};

OptionValue valueOf(nb::handle given) {
  if (nb::isinstance<nb::bytes>(given)) return textOf(given);
  if (nb::isinstance<nb::bool_>(given)) return nb::cast<bool>(given);
  return nb::cast<std::vector<double>>(given);
}

}  // namespace

void setOptions(OptionTable table, const nb::dict& keywords) {
  for (const auto [name, value] : keywords)
    table.set(nb::cast<std::string>(name), {valueOf(value)});
}

nb::dict keywordsOf(const OptionTable& table) {
  nb::dict keywords;
  for (const OptionGroup& group : table.groups()) {
    for (const Option& option : group.options) {
      const std::vector<OptionValue> values = option.values();
      keywords[std::string(option.name).c_str()] =
          values.empty() ? nb::none() : nb::cast(values[0]);
    }
  }
  return keywords;
}

void observe(nb::handle listener, const std::function<void(const RunObserver&)>& body) {
  Gil gil;
  Relay relay(gil, listener);
  gil.without([&] {
    try {
      body(relay.observer());
    } catch (const std::exception&) {
      relay.flush();  // Warnings often explain an error, and what Python raised explains a stop.
      throw;
    }
    relay.flush();
  });
}

VolumeOrFile volumeOrFileOf(nb::handle given) {
  if (nb::isinstance<nb::bytes>(given)) return pathFrom(given);
  return nb::cast<const Volume&>(given);
}

}  // namespace tsdf::python
