#pragma once

// Calling the pipeline for Python: its keywords become options, and its observer a callback.

#include "conversions.h"
#include "tsdf/option_table.h"
#include "tsdf/pipeline.h"

namespace tsdf::python {

/// The dictionary has the program's names, and for each a bool, bytes or a list of floats.
void setOptions(OptionTable table, const nb::dict& keywords);

template <typename Options>
Options optionsOf(const nb::dict& keywords) {
  Options options;
  setOptions(tableOf(options), keywords);
  return options;
}

/// The same kind of dictionary, with text for bytes and None for an option that has no value.
nb::dict keywordsOf(const OptionTable& table);

/// Runs `body` without the GIL. Its observer notices Ctrl-C, and passes warnings and progress to
/// `listener`, which is a Listener of the package.
void observe(nb::handle listener, const std::function<void(const RunObserver&)>& body);

template <typename Body>
auto observed(nb::handle listener, const Body& body) {
  std::unique_ptr<std::invoke_result_t<Body, const RunObserver&>> result;
  observe(listener, [&](const RunObserver& observer) {
    result = std::make_unique<typename decltype(result)::element_type>(body(observer));
  });
  return std::move(*result);
}

/// Runs a method of Volume that runStoppably() takes, without the GIL, and lets Ctrl-C end it.
template <typename Body>
auto stoppably(const Body& body) {
  using Result = decltype(body());
  if constexpr (std::is_void_v<Result>) {
    observe(nb::none(),
            [&](const RunObserver& observer) { runStoppably(observer.should_stop, body); });
  } else {
    std::unique_ptr<Result> result;
    stoppably([&] { result = std::make_unique<Result>(body()); });
    return Result(std::move(*result));
  }
}

/// `given` is a Volume, or a path as bytes.
VolumeOrFile volumeOrFileOf(nb::handle given);

}  // namespace tsdf::python
