#include "pipeline/suites/suite_page.h"

#include <algorithm>

#include "io/text/markup.h"

namespace tsdf {
namespace {

constexpr std::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<style>
body { font: 16px/1.45 system-ui, sans-serif; max-width: 90rem; margin: 2rem auto; padding: 0 1rem }
td, th { text-align: left; padding: .25rem 1.5rem .25rem 0; border-top: 1px solid #ddd; vertical-align: top }
table { border-collapse: collapse }
section { margin-top: 2.5rem }
pre { background: #f5f5f5; padding: 1rem; overflow-x: auto }
figure { margin: 0; flex: 1 1 18rem; max-width: 40rem }
img { width: 100%; border: 1px solid #ddd }
.pictures { display: flex; flex-wrap: wrap; gap: 1rem }
.pictures, details { margin-top: 1rem }
.good, .better { color: #17702e } .bad, .worse { color: #b3261e; font-weight: bold }
.warning, .mixed { color: #8a5a00 } .same { color: #777 }
</style>
)";

/// An element around text that may come from a user.
std::string element(std::string_view tag, const std::string& text, const std::string& style = "") {
  return concat("<", tag, style.empty() ? "" : concat(" class=\"", style, "\""), ">",
                markupText(text), "</", tag, ">");
}

std::string trendCell(Trend trend) {
  return trend == Trend::kUnknown ? element("td", "") : element("td", nameOf(trend), nameOf(trend));
}

std::string figureTable(const CaseReport& report) {
  const bool has_before = report.trend != Trend::kUnknown;
  std::string rows;
  for (const Figure& figure : report.figures) {
    if (!figure.is_notable) continue;
    const std::string style = !figure.isExpected() ? "" : figure.passed ? "good" : "bad";
    const std::string value = element("td", figure.textOf(figure.value), style);
    const std::string before = element("td", figure.before ? figure.textOf(figure.before) : "");
    rows += concat("<tr>", element("td", figure.name),
                   has_before ? before + value + trendCell(figure.trend) : value,
                   element("td", figure.boundsText(), style), "</tr>\n");
  }
  if (rows.empty()) return "";
  return concat("<table>\n<tr><th>figure</th>",
                has_before ? "<th>before</th><th>after</th><th></th>" : "<th>value</th>",
                "<th>expected</th></tr>\n", rows, "</table>\n");
}

std::string sectionOf(const CaseReport& report, size_t number) {
  std::string html =
      concat("<section id=\"case", number, "\">", element("h2", report.name), "\n",
             element("p", report.summary(), report.passed() ? "good" : "bad"), "\n<ul>\n");
  for (const std::string& cause : report.causes) html += element("li", cause) + "\n";
  for (const std::string& warning : report.warnings)
    html += element("li", "warning: " + warning, "warning") + "\n";
  html += concat("</ul>\n", element("p", join(report.advice, " ")), "\n", figureTable(report),
                 "<div class=\"pictures\">\n");
  for (const auto& [caption, jpeg] : report.pictures) {
    html += concat("<figure><img alt=\"\" src=\"data:image/jpeg;base64,", base64Of(jpeg), "\">",
                   element("figcaption", caption), "</figure>\n");
  }
  html += "</div>\n";
  if (const std::string details = report.details(); !details.empty())
    html += concat("<details><summary>The run in full</summary>", element("pre", details),
                   "</details>\n");
  return html + "</section>\n";
}

std::string rowOf(const CaseReport& report, size_t number) {
  const size_t warnings = report.warnings.size();
  return concat("<tr>", element("td", report.outcome(), report.passed() ? "good" : "bad"),
                "<td><a href=\"#case", number, "\">", markupText(report.name), "</a></td><td>",
                fixedText(report.seconds, 2), "&nbsp;s</td>", trendCell(report.trend),
                element("td", warnings > 0 ? countText(warnings, "warning") : "", "warning"),
                element("td", report.summary()), "</tr>\n");
}

}  // namespace

Output suitePageOutput(const Path& path) {
  const auto is_page = [](std::string_view start, uint64_t /*size*/) {
    return start.starts_with(kPageHead.substr(0, kPageHead.find('\n')));
  };
  return {path, {"a web page", ".html", is_page}};
}

std::string suitePage(const std::string& title, std::span<const CaseReport> cases) {
  std::string rows;
  std::string failed_sections;
  std::string other_sections;
  for (size_t i = 0; i < cases.size(); ++i) {
    rows += rowOf(cases[i], i + 1);
    (cases[i].passed() ? other_sections : failed_sections) += sectionOf(cases[i], i + 1);
  }
  const std::string heading = concat(title, ": ", std::ranges::count_if(cases, &CaseReport::passed),
                                     " of ", cases.size(), " passed");
  return concat(kPageHead, element("title", heading), "\n", element("h1", heading), "\n<table>\n",
                rows, "</table>\n", failed_sections, other_sections, "</html>\n");
}

}  // namespace tsdf
