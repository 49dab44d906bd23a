#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "pipeline/report.h"

namespace tsdf {

/// Milliseconds from each repeat, by the name of the figure.
class Timings {
 public:
  void add(const std::string& name, double seconds) {
    auto figure = std::ranges::find(figures_, name, &Figure::first);
    if (figure == figures_.end()) figure = figures_.insert(figure, {name, {}});
    figure->second.push_back(1000 * seconds);
  }

  void report(Report& report) {
    Json spreads;
    for (auto& [name, ms] : figures_) {
      std::ranges::sort(ms);
      const double median = (ms[ms.size() / 2] + ms[(ms.size() - 1) / 2]) / 2;
      report.line(name, concat(median, " (", ms.front(), " to ", ms.back(), ")"));
      report.set(name, median);
      spreads[name] = {{"min", ms.front()}, {"max", ms.back()}};
    }
    report.set("spread", std::move(spreads));
  }

 private:
  using Figure = std::pair<std::string, std::vector<double>>;
  std::vector<Figure> figures_;
};

}  // namespace tsdf
