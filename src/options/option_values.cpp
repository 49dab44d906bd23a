#include "options/option_values.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <sstream>
#include "base/file.h"
#include "formats/text/table.h"
#include "formats/text/text_file.h"

namespace tsdf {
namespace {

size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t best =
          std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

/// Infinity lifts a limit, and means nothing as a size or an offset.
bool mayBeInfinite(std::string_view option) { return option == "max-depth"; }

}  // namespace

void OptionValues::add(const std::string& name, std::string text, const Message& origin) {
  values_[name].texts.push_back(std::move(text));
  values_[name].origin = origin.empty() ? Setting{name} : origin;
}

void OptionValues::addFromPreset(const std::string& name, std::string text, const Message& origin) {
  add(name, std::move(text), origin);
  values_[name].is_from_preset = true;
}

void OptionValues::fillFrom(const OptionValues& defaults) {
  values_.insert(defaults.values_.begin(), defaults.values_.end());
}

void OptionValues::requireAgreement(const OptionValues& other, const OptionGroup& group) const {
  for (const Option& option : group.options) {
    if (!has(option.name) || !other.has(option.name) ||
        text(option.name) == other.text(option.name))
      continue;
    throw InputError(Message(origin(option.name), " and ", other.origin(option.name),
                             " differ, and one run can have only one. Pass ",
                             Setting{std::string(option.name)}, " to choose."));
  }
}

void OptionValues::refuse(std::string_view name, std::string_view expected) const {
  throw InputError(
      Message(origin(name), ": ", quotedText(text(name).value_or("")), " is not ", expected, "."));
}

std::optional<std::string> OptionValues::text(std::string_view name) const {
  const auto found = values_.find(name);
  return found != values_.end() ? std::optional(found->second.texts.back()) : std::nullopt;
}

std::vector<std::string> OptionValues::texts(std::string_view name) const {
  return has(name) ? values_.find(name)->second.texts : std::vector<std::string>();
}

bool OptionValues::flag(std::string_view name) const {
  const std::string word = lowerCase(text(name).value_or("false"));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  refuse(name, "true or false");
}

std::optional<Path> OptionValues::path(std::string_view name) const {
  return has(name) ? std::optional(paths(name).back()) : std::nullopt;
}

std::vector<Path> OptionValues::paths(std::string_view name) const {
  std::vector<Path> all;
  for (const std::string& text : texts(name)) {
    if (text.empty()) refuse(name, "a path");
    all.push_back(pathOf(text));
  }
  return all;
}

std::optional<double> OptionValues::number(std::string_view name, Sign sign) const {
  if (!has(name)) return std::nullopt;
  const std::string word = lowerCase(std::string(trimmed(text(name).value_or(""))));
  // YAML spells infinity with a dot.
  const double value = parseNumber(word == ".inf" ? "inf" : word).value_or(std::nan(""));
  if (std::isnan(value) || (std::isinf(value) && !mayBeInfinite(name)))
    refuse(name, "a number. Write it like 0.01, with no unit");
  if (sign == Sign::kPositive && value <= 0) refuse(name, "more than 0");
  if (sign == Sign::kNotNegative && value < 0) refuse(name, "0 or more");
  return value;
}

std::optional<int64_t> OptionValues::integer(std::string_view name, int64_t least,
                                             int64_t most) const {
  if (!has(name)) return std::nullopt;
  const double value = parseNumber(trimmed(text(name).value_or(""))).value_or(std::nan(""));
  if (!(value >= static_cast<double>(least) && value <= static_cast<double>(most) &&
        value == std::floor(value))) {
    refuse(name, concat("a whole number from ", least, " to ", most));
  }
  return static_cast<int64_t>(value);
}

std::optional<size_t> OptionValues::bytes(std::string_view name, size_t least) const {
  if (!has(name)) return std::nullopt;
  const std::string size = lowerCase(std::string(trimmed(text(name).value_or(""))));
  const size_t digits = std::min(size.find_first_not_of("0123456789. "), size.size());
  double value = parseNumber(trimmed(std::string_view(size).substr(0, digits))).value_or(0);
  const std::string unit = size.substr(digits);
  bool has_unit = unit.empty() || unit == "b";
  for (const char prefix : {'k', 'm', 'g', 't'}) {
    if (has_unit) break;
    value *= 1024;
    has_unit =
        unit == concat(prefix) || unit == concat(prefix, "b") || unit == concat(prefix, "ib");
  }
  if (!has_unit || value < static_cast<double>(least) || value > 0x1p60)
    refuse(name, concat("a size of ", least >> 20, "M or more. Write it like 512M or 8G"));
  return static_cast<size_t>(value);
}

std::vector<double> OptionValues::numbers(std::string_view name, size_t count) const {
  if (!has(name)) return {};
  const std::vector<double> all = withErrorsStarting(origin(name), [&] {
    return Table(text(name).value_or(""), "", Table::Content::kWords).allNumbers();
  });
  if (all.size() != count || !std::ranges::all_of(all, [](double n) { return std::isfinite(n); })) {
    refuse(name, concat(count, " numbers with commas between them"));
  }
  return all;
}

std::vector<double> OptionValues::positiveNumbers(std::string_view name) const {
  if (!has(name)) return {};
  std::vector<double> all;
  std::istringstream list(join(values_.find(name)->second.texts, ",") + ",");
  for (std::string word; std::getline(list, word, ',');) {
    // 0,02 is one number where a comma is the decimal sign, and its 0 is refused here.
    OptionValues one;
    one.add(std::string(name), word, origin(name));
    all.push_back(one.number(name, Sign::kPositive).value_or(0));
  }
  return all;
}

std::optional<Region> OptionValues::box(std::string_view name) const {
  const std::vector<double> n = numbers(name, 6);
  if (n.empty()) return std::nullopt;
  if (n[0] >= n[3] || n[1] >= n[4] || n[2] >= n[5])
    refuse(name, "a box. Give the least x, y and z, then the greatest");
  return Region{{n[0], n[1], n[2]}, {n[3], n[4], n[5]}};
}

std::optional<Double3> OptionValues::point(std::string_view name) const {
  const std::vector<double> n = numbers(name, 3);
  return n.empty() ? std::nullopt : std::optional(Double3{n[0], n[1], n[2]});
}

std::string asFlag(const Setting& setting) {
  return concat("--", setting.name, setting.value.empty() ? "" : " ", setting.value);
}

const Option* findOption(std::span<const OptionGroup> groups, std::string_view name) {
  for (const OptionGroup& group : groups) {
    const auto found = std::ranges::find(group.options, name, &Option::name);
    if (found != group.options.end()) return &*found;
  }
  return nullptr;
}

std::string nearestName(std::span<const OptionGroup> groups, std::string_view name) {
  const std::string wanted = lowerCase(std::string(name.substr(0, 100)));
  std::pair<size_t, std::string_view> best{SIZE_MAX, ""};
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) {
      // "voxel_size" means "voxel", and "scale" "depth-scale", however many edits lie between.
      const bool is_part =
          wanted.starts_with(option.name) ||
          (wanted.size() >= 3 && (option.name.starts_with(wanted) ||
                                  option.name.find("-" + wanted) != std::string_view::npos));
      const size_t edits = editDistance(wanted, option.name);
      // A slip of the fingers changes at most about a third of the letters.
      if (is_part || edits <= (std::min(wanted.size(), option.name.size()) + 1) / 3)
        best = std::min(best, {edits * (is_part ? 1 : 4), option.name});
    }
  }
  return std::string(best.second);
}

}  // namespace tsdf
