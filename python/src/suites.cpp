#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.h"

namespace tsdf::python {
namespace {

const char* wordFor(Trend trend) {
  constexpr std::array kWords{"unknown", "same", "changed", "better", "worse", "mixed"};
  return kWords.at(static_cast<size_t>(trend));
}

nb::list listOfMessages(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(messageOf(text));
  return list;
}

nb::dict figuresByName(const std::vector<CaseFigure>& figures) {
  nb::dict all;
  for (const CaseFigure& figure : figures) {
    nb::dict fields;
    fields["value"] = figure.value;
    fields["before"] = figure.before;
    fields["trend"] = wordFor(figure.trend);
    fields["min"] = figure.min;
    fields["max"] = figure.max;
    fields["passed"] = figure.passed;
    all[messageOf(figure.name)] = fields;
  }
  return all;
}

nb::list runCases(nb::handle suite, const nb::list& given_names, const nb::dict& keywords,
                  nb::handle listener) {
  const std::filesystem::path file = pathFrom(suite);
  std::vector<std::string> names;
  for (const nb::handle name : given_names) names.push_back(textOf(name));
  const auto options = optionsOf<SuiteOptions>(keywords);
  const SuiteResult result = observed(listener, [&](const RunObserver& observer) {
    return runSuite(file, names, options, observer);
  });

  nb::list cases;
  for (const CaseResult& item : result.cases) {
    nb::dict fields;
    fields["passed"] = item.status == RunStatus::kDone;
    fields["is_error"] = item.status > RunStatus::kDifferent;
    fields["text"] = messageOf(item.text);
    fields["causes"] = listOfMessages(item.causes);
    fields["warnings"] = listOfMessages(item.warnings);
    fields["trend"] = wordFor(item.trend);
    cases.append(nb::make_tuple(messageOf(item.name), fields, figuresByName(item.figures)));
  }
  return cases;
}

}  // namespace

void bindSuites(nb::module_& module) { module.def("run_suite", runCases); }

}  // namespace tsdf::python
