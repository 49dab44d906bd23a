#include "formats/text/junit.h"

#include "formats/text/json.h"

namespace tsdf {
namespace {

std::string escaped(const std::string& text) {
  constexpr std::string_view kReplacement = "\xEF\xBF\xBD";
  // The JSON library replaces what is not UTF-8.
  const std::string valid = Json::parse(jsonText(text));
  std::string xml;
  for (const char letter : valid) {
    if (std::string_view("<>&\"\n\t").find(letter) != std::string_view::npos) {
      xml += concat("&#", static_cast<int>(letter), ";");
    } else if (static_cast<uint8_t>(letter) < ' ') {
      xml += kReplacement;
    } else {
      xml += letter;
    }
    if (xml.ends_with("\xEF\xBF\xBE") || xml.ends_with("\xEF\xBF\xBF"))
      xml.back() = kReplacement.back();
  }
  return xml;
}

}  // namespace

std::string junitReport(const TestCase& test) {
  const bool failed = !test.failure.empty();
  const std::string time = concat(" time=\"", fixedText(test.seconds, 3), "\"");
  return concat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n",
                R"(  <testsuite name="tsdf_fuse" tests="1" errors="0" failures=")", failed ? 1 : 0,
                "\"", time, ">\n    <testcase classname=\"tsdf_fuse.compare\" name=\"",
                escaped(test.name), "\"", time, ">\n",
                failed ? concat("      <failure message=\"", escaped(test.failure), "\"/>\n") : "",
                "      <system-out>", escaped(test.details),
                "</system-out>\n    </testcase>\n  </testsuite>\n</testsuites>\n");
}

}  // namespace tsdf
