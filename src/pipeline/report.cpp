#include "pipeline/report.h"

#include <algorithm>

namespace tsdf {

void Report::line(std::string label, std::string text) {
  lines_.emplace_back(std::move(label), std::move(text));
}

void Report::addTimes() {
  std::vector<std::string> parts;
  for (const auto& stage : stage_seconds_.items())
    parts.push_back(concat(stage.key(), " ", fixedText(stage.value(), 3)));
  stage_seconds_["total"] = total_.seconds();
  line("time", concat(fixedText(total_.seconds(), 3), " s: ", join(parts, ", ")));
  set("seconds", stage_seconds_);
}

std::string Report::text() const {
  size_t width = 0;
  for (const auto& [label, text] : lines_) width = std::max(width, label.size());
  std::string all;
  for (const auto& [label, text] : lines_) {
    all += concat(label, std::string(width + 2 - label.size(), ' '), text, "\n");
  }
  return all;
}

}  // namespace tsdf
