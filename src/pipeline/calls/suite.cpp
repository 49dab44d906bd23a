#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/stopping.h"
#include "pipeline/call.h"
#include "pipeline/suites/case_run.h"
#include "pipeline/suites/suite_page.h"

namespace tsdf {
namespace {

/// The cases of those names, or else all.
std::vector<SuiteCase> chosenCases(std::vector<SuiteCase> cases,
                                   const std::vector<std::string>& names, const Path& file) {
  std::vector<std::string> known(cases.size());
  std::ranges::transform(cases, known.begin(), &SuiteCase::name);
  for (const std::string& name : names) {
    if (std::ranges::find(known, name) == known.end())
      throw InputError(
          concat(file, ": there is no case '", name, "'. Use one of: ", join(known, ", "), "."));
  }
  const std::set wanted(names.begin(), names.end());
  std::erase_if(
      cases, [&](const SuiteCase& item) { return !wanted.empty() && !wanted.contains(item.name); });
  return cases;
}

Summary listOf(const std::vector<SuiteCase>& cases) {
  std::vector<std::string> names(cases.size());
  std::ranges::transform(cases, names.begin(), &SuiteCase::name);
  return {RunStatus::kDone, join(names, "\n") + "\n", jsonText({{"names", names}}), {}};
}

void writeReports(const Path& file, std::span<const CaseReport> cases,
                  const SuiteOptions& options) {
  if (!options.junit.empty()) {
    std::vector<TestCase> tests(cases.size());
    std::ranges::transform(cases, tests.begin(), &CaseReport::testCase);
    writeFile(options.junit, junitReport(concat("tsdf_fuse.", file.stem()), tests));
  }
  if (!options.report.empty()) writeFile(options.report, suitePage(toText(file.filename()), cases));
}

/// Such as "3 of 5 cases passed; 1 better; 1 worse; 2 warnings".
std::string totalsOf(std::span<const CaseReport> cases, size_t chosen, size_t warnings) {
  std::string text = concat(std::ranges::count_if(cases, &CaseReport::passed), " of ",
                            countText(chosen, "case"), " passed");
  for (const Trend trend : {Trend::kBetter, Trend::kWorse, Trend::kMixed}) {
    if (const auto count = std::ranges::count(cases, trend, &CaseReport::trend); count > 0)
      text += concat("; ", count, " ", nameOf(trend));
  }
  return warnings > 0 ? concat(text, "; ", countText(warnings, "warning")) : text;
}

SuiteResult runCases(const Path& file, const std::vector<std::string>& names,
                     const SuiteOptions& options, Call& call) {
  const std::vector<SuiteCase> all = readSuite(file, options.data);
  const std::vector<SuiteCase> suite = chosenCases(all, names, file);
  if (options.list) return {listOf(suite), {}};

  const OutputCheck reports(std::array{junitOutput(options.junit), suitePageOutput(options.report)},
                            inputsOf(options, {file}));
  for (const SuiteCase& item : all) {
    for (const Path& input : {item.reference, item.figuresFile(), item.truth})
      reports.protect(input);
  }
  size_t name_width = 0;
  for (const SuiteCase& item : suite) name_width = std::max(name_width, item.name.size());

  RunStatus status = RunStatus::kDone;
  std::vector<CaseReport> cases;
  for (size_t i = 0; i < suite.size() && status != RunStatus::kInterrupted; ++i) {
    const CaseReport& report = cases.emplace_back(runCase(suite[i], file, options, reports, call));
    status = std::max(status, report.status);
    if (call.caller().result_line) call.caller().result_line(report.text(name_width));
    for (const std::string& warning : report.warnings)
      call.warn(concat(report.name, ": ", warning));
  }

  // The cases that were run are reported even after a signal.
  const StopScope to_the_end;
  reports.protectWhatWasRead();
  writeReports(file, cases, options);
  call.report.line("result", totalsOf(cases, suite.size(), call.warnings().size()));
  if (!options.report.empty()) call.report.line("report", toText(options.report));
  Json json = Json::array();
  std::vector<CaseResult> results;
  for (const CaseReport& report : cases) {
    json.push_back(report.json());
    results.push_back(report.result());
  }
  call.report.set("cases", std::move(json));
  call.report.set("passed", status == RunStatus::kDone);
  return {call.summary(status), std::move(results)};
}

}  // namespace

SuiteResult runSuite(const Path& suite, const std::vector<std::string>& names, SuiteOptions options,
                     const RunObserver& observer) {
  return perform(options, observer,
                 [&](Call& call) { return runCases(suite, names, options, call); });
}

}  // namespace tsdf
