#pragma once

#include <functional>

#include "base/message.h"

namespace tsdf {

/// How a run talks to its caller. The calls come one at a time, though not from one thread.
struct Observer {
  std::function<void(const Message&)> warn = [](const Message&) {};
  std::function<void(const std::string&)> note = [](const std::string&) {};
  std::function<void(const char* stage, size_t done, size_t total)> progress =
      [](const char*, size_t, size_t) {};
  /// This is called as each step of making a model ends.
  std::function<void(const char* stage)> end_stage = [](const char*) {};
  /// This is called between batches. Once it returns true, the run ends early with what it has.
  std::function<bool()> should_stop = [] { return false; };
};

}  // namespace tsdf
