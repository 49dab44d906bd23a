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

/// Runs `body` without the GIL. Its observer notices Ctrl-C, and passes warnings to `warn`.
void observe(const nb::callable& warn, const std::function<void(const RunObserver&)>& body);

template <typename Body>
auto observed(const nb::callable& warn, const Body& body) {
  std::unique_ptr<std::invoke_result_t<Body, const RunObserver&>> result;
  observe(warn, [&](const RunObserver& observer) {
    result = std::make_unique<typename decltype(result)::element_type>(body(observer));
  });
  return std::move(*result);
}

/// `given` is a Volume, or a path as bytes.
VolumeOrFile volumeOrFileOf(nb::handle given);

}  // namespace tsdf::python
