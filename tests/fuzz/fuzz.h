#pragma once

// A parser may refuse any input with InputError. All else is a finding: another exception, a crash,
// a sanitizer's report, a hang, or memory out of proportion.

#include <span>

#include "base/binary.h"
#include "base/file.h"
#include "base/platform.h"

namespace tsdf {

/// What each target defines.
void fuzzOne(std::string_view input);

template <typename Action>
void mayRefuse(const Action& action) {
  try {
    action();
  } catch (const InputError&) {
    return;
  }
}

/// For parsers that take a path. Each call replaces the last one's file.
Path asFile(std::string_view content);

}  // namespace tsdf
