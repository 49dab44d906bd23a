#include "base/option_rows.h"

#include <algorithm>

namespace tsdf {
namespace {

std::function<void(const OptionValues&)> readingEach(std::function<void(const OptionValue&)> read) {
  return [read = std::move(read)](const OptionValues& values) {
    for (const OptionValue& value : values) {
      try {
        read(value);
      } catch (const Refusal& refusal) {
        throw InputError(concat(quotedText(textOf(value)), " is not ", refusal.expected, "."));
      }
    }
  };
}

}  // namespace

Option customRow(std::string_view name, std::string_view expression, std::string_view value_name,
                 std::string_view help, std::function<OptionValues()> get,
                 std::function<void(const OptionValue&)> read) {
  return {.name = name,
          .field = std::string(expression.substr(expression.find('.') + 1)),
          .value_name = std::string(value_name),
          .help = std::string(help),
          .values = std::move(get),
          .assign = readingEach(std::move(read))};
}

Option row(std::string_view name, NamedField<std::vector<Path>> field, std::string_view value_name,
           std::string_view help) {
  std::vector<Path>& paths = field.value;
  Option option = customRow(
      name, field.expression, value_name, help, [&paths] { return valuesOf(paths); },
      [&paths](const OptionValue& value) { readValue(value, {}, paths.emplace_back()); });
  option.is_repeatable = true;
  option.assign = [&paths, append = option.assign](const OptionValues& values) {
    paths.clear();
    append(values);
  };
  return option;
}

Option repeatable(Option numbers) {
  numbers.is_repeatable = true;
  numbers.assign = [assign = numbers.assign](const OptionValues& values) {
    if (values.size() == 1) return assign(values);
    std::vector<std::string> lists;
    for (const OptionValue& value : values) lists.push_back(textOf(value));
    assign({join(lists, ",")});
  };
  return numbers;
}

Option bytesRow(std::string_view name, NamedField<size_t> field, size_t least_bytes,
                std::string_view help) {
  size_t& bytes = field.value;
  return customRow(
      name, field.expression, "SIZE", help,
      [&bytes] {
        if (bytes == 0) return OptionValues();
        return valuesOf(bytes % (1 << 20) == 0 ? concat(bytes >> 20, "M") : toText(bytes));
      },
      [&bytes, least_bytes](const OptionValue& value) { bytes = bytesOf(value, least_bytes); });
}

Option withLetter(char letter, Option option) {
  option.letter = letter;
  return option;
}

std::string textOf(const Option& option) {
  std::vector<std::string> texts;
  for (const OptionValue& value : option.values()) texts.push_back(textOf(value));
  return texts.empty() ? "none" : join(texts, ",");
}

std::vector<std::string_view> checkChanged(std::span<const Option> options,
                                           std::span<const Option> defaults) {
  std::vector<std::string_view> changed;
  for (size_t i = 0; i < options.size(); ++i) {
    const OptionValues values = options[i].values();
    if (values == defaults[i].values()) continue;
    changed.push_back(options[i].name);
    withErrorsStarting(Message(Setting{std::string(options[i].name)}, ": "),
                       [&] { options[i].assign(values); });
  }
  return changed;
}

}  // namespace tsdf
