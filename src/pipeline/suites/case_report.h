#pragma once

#include "io/text/junit.h"
#include "pipeline/report.h"
#include "pipeline/suites/figures.h"

namespace tsdf {

/// All that is known of a case that was run. The console, the JSON, JUnit and the page show this.
struct CaseReport {
  struct Picture {
    std::string caption;
    std::string jpeg;
  };

  std::string name;
  RunStatus status = RunStatus::kDone;
  bool was_accepted = false;
  double seconds = 0;
  /// What failed, or else what was done.
  std::vector<std::string> findings{};
  std::vector<std::string> causes{};
  /// Sentences that say what to change.
  std::vector<std::string> advice{};
  std::vector<std::string> warnings{};
  Figures figures{};
  Trend trend = Trend::kUnknown;
  /// The summary that the run would print as a command, and the comparison with the reference.
  std::string run_text{};
  Report comparison{};
  std::vector<Picture> pictures{};

  void fail(std::string finding);

  [[nodiscard]] bool passed() const { return status == RunStatus::kDone; }
  /// One word: "ok", "accepted", "FAILED" or "ERROR".
  [[nodiscard]] std::string outcome() const;
  [[nodiscard]] std::string summary() const;
  [[nodiscard]] std::string details() const { return run_text + comparison.text(); }

  /// The console's lines, with no end to the last. The warnings are not among them.
  [[nodiscard]] std::string text(size_t name_width) const;
  [[nodiscard]] Json json() const;
  [[nodiscard]] TestCase testCase() const;
  [[nodiscard]] CaseResult result() const;
};

}  // namespace tsdf
