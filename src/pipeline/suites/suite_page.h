#pragma once

#include <vector>

#include "io/text/junit.h"

namespace tsdf {

struct CaseReport {
  struct Picture {
    std::string caption;
    std::string jpeg;
  };

  TestCase test;
  /// One word for the outcome, and a few more.
  std::string outcome{};
  std::string summary{};
  std::vector<std::string> causes{};
  std::vector<Picture> pictures{};
};

Output suitePageOutput(const Path& path);

/// A page that needs no other file: a table of all cases, and all that is known of each failure.
std::string suitePage(const std::string& title, std::span<const CaseReport> results);

}  // namespace tsdf
