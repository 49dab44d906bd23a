#include "formats/text/junit.h"

#include "base/text.h"
#include "formats/text/markup.h"

namespace tsdf {

std::string junitReport(const TestCase& test) {
  const bool failed = !test.failure.empty();
  const std::string time = concat(" time=\"", fixedText(test.seconds, 3), "\"");
  return concat(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n",
      R"(  <testsuite name="tsdf_fuse" tests="1" errors="0" failures=")", failed ? 1 : 0, "\"",
      time, ">\n    <testcase classname=\"tsdf_fuse.compare\" name=\"", markupText(test.name), "\"",
      time, ">\n",
      failed ? concat("      <failure message=\"", markupText(test.failure), "\"/>\n") : "",
      "      <system-out>", markupText(test.details),
      "</system-out>\n    </testcase>\n  </testsuite>\n</testsuites>\n");
}

}  // namespace tsdf
