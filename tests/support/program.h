#pragma once

#include "io/text/json.h"
#include "support/testing.h"
#include "tsdf/pipeline.h"

namespace tsdf {

constexpr int kBadInput = 2;
constexpr int kOutOfResources = 3;
constexpr int kInterrupted = 130;

/// What a command line did.
struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  /// Standard output, for a command with --json. Throws with standard error if there is none.
  [[nodiscard]] Json json() const;
  [[nodiscard]] double number(const std::string& key) const { return json().at(key).get<double>(); }
  [[nodiscard]] std::string digest() const { return json().at("digest").get<std::string>(); }
};

Outcome runWords(const std::vector<std::string>& words);

/// Runs tsdf_fuse in this process.
template <typename... Words>
Outcome run(const Words&... words) {
  return runWords({toText(words)...});
}

/// Passes if the command refused its input with status 2 and a message that has all the parts.
testing::AssertionResult refused(const Outcome& outcome, const std::vector<std::string>& parts);

}  // namespace tsdf
