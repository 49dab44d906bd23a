#pragma once

#include <string>

namespace tsdf {

/// One test's result, as CI servers read it.
struct TestCase {
  std::string name;
  double seconds = 0;
  /// Why the test failed, or empty if it passed.
  std::string failure;
  std::string details;
};

/// Valid XML whatever the texts hold: bytes that XML cannot have become U+FFFD.
std::string junitReport(const TestCase& test);

}  // namespace tsdf
