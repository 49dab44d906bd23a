#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "base/message.h"

namespace tsdf {

/// Is told of each further few steps that are done. Any thread may call it.
using Counter = std::function<void(size_t steps)>;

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

  /// Begins to count the steps of a stage. The observer must outlive the result.
  [[nodiscard]] Counter count(const char* stage, size_t total) const {
    struct Count {
      std::mutex mutex;
      size_t done = 0;
    };
    progress(stage, 0, total);
    return [this, stage, total, count = std::make_shared<Count>()](size_t steps) {
      const std::scoped_lock lock(count->mutex);
      progress(stage, count->done += steps, total);
    };
  }
};

}  // namespace tsdf
