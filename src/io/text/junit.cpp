#include "io/text/junit.h"

#include <array>
#include "base/text.h"
#include "io/text/markup.h"

namespace tsdf {

Output junitOutput(const Path& path) {
  const auto has_suite = [](std::string_view start, uint64_t /*size*/) {
    return start.find("<testsuite") != std::string_view::npos;
  };
  return {path, {"a JUnit report", "", has_suite}};
}

std::string junitReport(const std::string& class_name, std::span<const TestCase> tests) {
  std::string cases;
  std::array<int, 2> failures_and_errors{};
  double seconds = 0;
  for (const TestCase& test : tests) {
    seconds += test.seconds;
    cases += concat("    <testcase classname=\"", markupText(class_name), "\" name=\"",
                    markupText(test.name), "\" time=\"", fixedText(test.seconds, 3), "\">\n");
    if (!test.failure.empty()) {
      ++failures_and_errors[test.is_error ? 1 : 0];
      cases += concat("      <", test.is_error ? "error" : "failure", " message=\"",
                      markupText(test.failure), "\"/>\n");
    }
    cases +=
        concat("      <system-out>", markupText(test.details), "</system-out>\n    </testcase>\n");
  }
  return concat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n",
                R"(  <testsuite name="tsdf_fuse" tests=")", tests.size(), "\" errors=\"",
                failures_and_errors[1], "\" failures=\"", failures_and_errors[0], "\" time=\"",
                fixedText(seconds, 3), "\">\n", cases, "  </testsuite>\n</testsuites>\n");
}

}  // namespace tsdf
