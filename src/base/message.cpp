#include "base/message.h"

#include <algorithm>
#include <map>

namespace tsdf {

Error::Error(const Message& message)
    : std::runtime_error(message.text(asField)), message_(std::make_shared<Message>(message)) {}

Message Error::message() const { return message_ ? *message_ : Message(std::string(what())); }

std::string Message::text(Wording wording) const {
  std::string all;
  for (const auto& part : parts_) {
    const Setting* setting = std::get_if<Setting>(&part);
    all += setting != nullptr ? wording(*setting) : std::get<std::string>(part);
  }
  return all;
}

void Message::append(const Message& message) {
  parts_.insert(parts_.end(), message.parts_.begin(), message.parts_.end());
}

void Message::appendLiteral(std::string_view literal) {
  for (size_t open = 0; (open = literal.find('{')) != std::string_view::npos;) {
    appendText(literal.substr(0, open));
    const std::string inside(literal.substr(open + 1, literal.find('}') - open - 1));
    const size_t space = inside.find(' ');
    append(Setting{inside.substr(0, space), space < inside.size() ? inside.substr(space + 1) : ""});
    literal.remove_prefix(open + inside.size() + 2);
  }
  appendText(literal);
}

void Message::appendText(std::string_view text) {
  if (!text.empty()) parts_.emplace_back(std::string(text));
}

std::string asFlag(const Setting& setting) {
  return concat("--", setting.name, setting.value.empty() ? "" : " ", setting.value);
}

std::string asField(const Setting& setting) {
  const auto& [name, value] = setting;
  if (name == "backend" && value == "cpu") return "the CPU (BackendKind::kCpu)";
  if (name == "no-color") return "color = false";
  static const std::map<std::string, std::string> fields = {
      {"voxel", "voxel_size_m"},      {"max-distance", "max_distance_m"},
      {"truncation", "truncation_m"}, {"max-depth", "range.max_m"},
      {"depth-scale", "units_per_m"}, {"memory", "memory_bytes"},
      {"fill-holes", "fill_holes_m"}, {"max-error", "max_error_m"},
      {"texel", "texel_m"},           {"gpu-memory", "gpu_memory_bytes"},
      {"tolerance", "tolerance_m"},   {"threshold", "thresholds_m"}};
  std::string field = fields.contains(name) ? fields.at(name) : name;
  std::ranges::replace(field, '-', '_');
  return value.empty() ? field : concat(field, " of ", value);
}

}  // namespace tsdf
