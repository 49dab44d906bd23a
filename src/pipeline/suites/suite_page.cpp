#include "pipeline/suites/suite_page.h"

#include "base/text.h"
#include "io/text/markup.h"

namespace tsdf {
namespace {

constexpr std::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<style>
body { font: 16px/1.45 system-ui, sans-serif; max-width: 90rem; margin: 2rem auto; padding: 0 1rem }
td { padding: .25rem 1.5rem .25rem 0; border-top: 1px solid #ddd; vertical-align: top }
table { border-collapse: collapse }
section { margin-top: 2.5rem }
pre { background: #f5f5f5; padding: 1rem; overflow-x: auto }
figure { margin: 0; flex: 1 1 18rem; max-width: 40rem }
img { width: 100%; border: 1px solid #ddd }
.pictures { display: flex; flex-wrap: wrap; gap: 1rem }
.good { color: #17702e } .bad { color: #b3261e; font-weight: bold }
</style>
)";

std::string sectionOf(const CaseReport& result, size_t number) {
  std::string html = concat("<section id=\"case", number, "\"><h2>", markupText(result.test.name),
                            "</h2>\n<p class=\"bad\">", markupText(result.summary), "</p>\n<ul>\n");
  for (const std::string& cause : result.causes)
    html += concat("<li>", markupText(cause), "</li>\n");
  html += "</ul>\n<div class=\"pictures\">\n";
  for (const auto& [caption, jpeg] : result.pictures) {
    html += concat("<figure><img alt=\"\" src=\"data:image/jpeg;base64,", base64Of(jpeg),
                   "\"><figcaption>", markupText(caption), "</figcaption></figure>\n");
  }
  const std::string& details = result.test.details;
  return concat(html, "</div>\n",
                details.empty() ? "" : concat("<pre>", markupText(details), "</pre>\n"),
                "</section>\n");
}

}  // namespace

Output suitePageOutput(const Path& path) {
  const auto is_page = [](std::string_view start, uint64_t /*size*/) {
    return start.starts_with(kPageHead.substr(0, kPageHead.find('\n')));
  };
  return {path, {"a web page", ".html", is_page}};
}

std::string suitePage(const std::string& title, std::span<const CaseReport> results) {
  std::string rows;
  std::string sections;
  size_t failures = 0;
  for (const CaseReport& result : results) {
    const bool failed = !result.test.failure.empty();
    std::string name = markupText(result.test.name);
    if (failed) {
      sections += sectionOf(result, ++failures);
      name = concat("<a href=\"#case", failures, "\">", name, "</a>");
    }
    rows += concat("<tr><td class=\"", failed ? "bad" : "good", "\">", result.outcome, "</td><td>",
                   name, "</td><td>", fixedText(result.test.seconds, 2), "&nbsp;s</td><td>",
                   markupText(result.summary), "</td></tr>\n");
  }
  const std::string heading =
      concat(markupText(title), ": ", results.size() - failures, " of ", results.size(), " passed");
  return concat(kPageHead, "<title>", heading, "</title>\n<h1>", heading, "</h1>\n<table>\n", rows,
                "</table>\n", sections, "</html>\n");
}

}  // namespace tsdf
