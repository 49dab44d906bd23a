#pragma once

#include <span>
#include <string>

#include "base/outputs.h"

namespace tsdf {

/// One test's result, as CI servers read it.
struct TestCase {
  std::string name;
  double seconds = 0;
  /// Why the test failed, or empty if it passed.
  std::string failure{};
  std::string details{};
  /// Whether it failed before there was anything to compare.
  bool is_error = false;
};

Output junitOutput(const Path& path);

/// Valid XML whatever the texts hold: bytes that XML cannot have become U+FFFD.
std::string junitReport(const std::string& class_name, std::span<const TestCase> tests);

}  // namespace tsdf
