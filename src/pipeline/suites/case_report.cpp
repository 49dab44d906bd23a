#include "pipeline/suites/case_report.h"

#include "pipeline/reporting.h"

namespace tsdf {
namespace {

constexpr size_t kOutcomeWidth = 10;

/// A line for each trend but "same", such as "worse: f_score 0.9912 → 0.9534".
std::vector<std::string> trendLines(const Figures& figures) {
  std::vector<std::string> lines;
  for (const Trend trend : {Trend::kWorse, Trend::kBetter, Trend::kChanged}) {
    std::vector<std::string> changes;
    for (const Figure& figure : figures) {
      if (figure.trend == trend)
        changes.push_back(concat(figure.name, " ", figure.textOf(figure.before), " → ",
                                 figure.textOf(figure.value)));
    }
    if (!changes.empty()) lines.push_back(concat(nameOf(trend), ": ", join(changes, "; ")));
  }
  return lines;
}

Json jsonOfFigure(const Figure& figure) {
  const auto json_of = [&](std::optional<double> number) {
    if (!number) return Json();
    if (figure.is_switch) return Json(*number != 0);
    const bool is_count = std::fabs(*number) < 1e15 && *number == std::round(*number);
    return is_count ? Json(static_cast<int64_t>(*number)) : Json(*number);
  };
  Json json = {{"value", json_of(figure.value)}};
  if (figure.before) {
    json["before"] = json_of(figure.before);
    json["trend"] = nameOf(figure.trend);
  }
  if (figure.min) json["min"] = json_of(figure.min);
  if (figure.max) json["max"] = json_of(figure.max);
  if (figure.isExpected()) json["passed"] = figure.passed;
  return json;
}

}  // namespace

void CaseReport::fail(std::string finding) {
  if (std::exchange(status, RunStatus::kDifferent) == RunStatus::kDone) findings.clear();
  findings.push_back(std::move(finding));
}

std::string CaseReport::outcome() const {
  if (passed()) return was_accepted ? "accepted" : "ok";
  return status == RunStatus::kDifferent ? "FAILED" : "ERROR";
}

std::string CaseReport::summary() const { return join(findings, "; "); }

std::string CaseReport::text(size_t name_width) const {
  const auto padded = [](std::string word, size_t width) {
    return word.append(width - std::min(word.size(), width), ' ');
  };
  std::vector<std::string> lines = {concat(padded(outcome(), kOutcomeWidth),
                                           padded(name, name_width), "  ", fixedText(seconds, 2),
                                           " s  ", withCauses(summary(), causes))};
  for (const std::string& line : trendLines(figures)) lines.push_back(line);
  lines.insert(lines.end(), advice.begin(), advice.end());
  return join(lines, "\n" + std::string(kOutcomeWidth, ' '));
}

Json CaseReport::json() const {
  Report all = comparison;
  all.set("name", name);
  all.set("outcome", lowerCase(outcome()));
  all.set("summary", summary());
  all.set("causes", causes);
  all.set("advice", advice);
  all.set("warnings", warnings);
  all.set("trend", nameOf(trend));
  all.set("passed", passed());
  all.set("seconds", seconds);
  Json by_name = Json::object();
  for (const Figure& figure : figures) by_name[figure.name] = jsonOfFigure(figure);
  all.set("figures", std::move(by_name));
  return all.json();
}

TestCase CaseReport::testCase() const {
  std::vector<std::string> message = trendLines(figures);
  message.insert(message.begin(), withCauses(summary(), causes));
  if (!advice.empty()) message.push_back(join(advice, " "));
  std::string lines = passed() ? join(message, "\n") + "\n" : "";
  for (const std::string& warning : warnings) lines += concat("warning: ", warning, "\n");
  return {name, seconds, passed() ? "" : join(message, ". "), lines + details(),
          status > RunStatus::kDifferent};
}

CaseResult CaseReport::result() const {
  return {name, status, text(0), causes, warnings, {figures.begin(), figures.end()}, trend};
}

}  // namespace tsdf
