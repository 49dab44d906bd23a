#include <algorithm>
#include <numeric>
#include <utility>

#include "pipeline/options/option_tables.h"

namespace tsdf {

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

const Option* OptionTable::find(std::string_view name) const {
  for (const OptionGroup& group : groups_) {
    const auto found = std::ranges::find(group.options, name, &Option::name);
    if (found != group.options.end()) return &*found;
  }
  return nullptr;
}

std::string OptionTable::nearestName(std::string_view name) const {
  const std::string wanted = lowerCase(std::string(name.substr(0, 100)));
  std::pair<size_t, std::string_view> best{SIZE_MAX, ""};
  for (const OptionGroup& group : groups_) {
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

void OptionTable::set(std::string_view name, const std::vector<OptionValue>& values,
                      const GivenOptions::Origin& origin) {
  const Message where = origin.place.empty() ? Message(Setting{std::string(name)})
                                             : Message(origin.place, ": ", name);
  const Option* option = find(name);
  if (option == nullptr) throw InputError(Message(where, ": there is no such option here."));
  withErrorsStarting(Message(where, ": "), [&] { option->assign(values); });
  given_->add(name, origin);
}

void OptionTable::add(std::string_view title, Option option) {
  auto group = std::ranges::find(groups_, title, &OptionGroup::title);
  if (group == groups_.end()) group = groups_.insert(group, {title, {}});
  group->options.push_back(std::move(option));
}

Option switchOption(std::string_view name, bool& field, const std::string& help, char letter) {
  return withLetter(letter, row(name, TSDF_FIELD(field), help));
}

Option fileOption(std::string_view name, Path& field, const std::string& help) {
  return row(name, TSDF_FIELD(field), "FILE", help);
}

std::optional<Setting> firstGiven(const OptionGroup& group, const GivenOptions& given) {
  for (const Option& option : group.options) {
    if (given.has(option.name)) return Setting{std::string(option.name)};
  }
  return std::nullopt;
}

void warnOfUnused(const std::vector<Option>& rows, const GivenOptions& given, const Message& reason,
                  const Observer& observer) {
  for (const Option& option : rows) {
    if (given.hasOwn(option.name))
      observer.warn(Message(Setting{std::string(option.name)}, " does nothing: ", reason));
  }
}

}  // namespace tsdf
