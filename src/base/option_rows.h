#pragma once

// Declaring an option: one row that binds a field to its name, range and help. Parsing, help,
// config files, checks of C++ callers' values, and the wording of messages all follow from the
// rows.
//
//   row("texel", TSDF_FIELD(options.texel_m), "M", kPositive, "the size of a texel")

#include "base/option_values.h"

namespace tsdf {

/// A field, and the expression that names it.
template <typename Value>
struct NamedField {
  Value& value;
  std::string_view expression;
};
#define TSDF_FIELD(field) (NamedField<std::remove_reference_t<decltype(field)>>{field, #field})

constexpr std::string_view kBoxValue = "X0,Y0,Z0,X1,Y1,Z1";
constexpr std::string_view kUpValue = "AXIS|X,Y,Z";

/// Makes the row from functions, for a field that none of the types here can read.
Option customRow(std::string_view name, std::string_view expression, std::string_view value_name,
                 std::string_view help, std::function<OptionValues()> get,
                 std::function<void(const OptionValue&)> read);

namespace detail {

template <typename Value>
void readField(const OptionValue& value, const Range& range, Value& field) {
  readValue(value, range, field);
}

/// The word "none" takes back a choice that a preset has made.
template <typename Value>
void readField(const OptionValue& value, const Range& range, std::optional<Value>& field) {
  constexpr bool kIsChoice = std::is_enum_v<Value> || std::is_same_v<Value, UpAxis>;
  if (kIsChoice && textOf(value) == "none") return field.reset();
  if constexpr (std::is_same_v<Value, FileOrNumbers>) {
    readValue(value, range, field.emplace(Path()));
  } else {
    readValue(value, range, field.emplace());
  }
}

template <typename Value>
std::vector<std::string_view> choicesOf(const Value& field) {
  if constexpr (std::is_enum_v<Value>) {
    const auto names = namesOf(field);
    return {names.begin(), names.end()};
  } else if constexpr (requires { field.has_value(); }) {
    if constexpr (std::is_enum_v<typename Value::value_type>)
      return choicesOf(typename Value::value_type{});
  }
  return {};
}

}  // namespace detail

/// In a config file, a value called FILE or DIR is relative to that file. Unless the help names a
/// default, that of the struct is added to it.
template <typename Value>
Option row(std::string_view name, NamedField<Value> field, std::string_view value_name,
           const Range& range, std::string_view help) {
  Value& target = field.value;
  Option option = customRow(
      name, field.expression, value_name, help, [&target] { return valuesOf(target); },
      [&target, range](const OptionValue& value) { detail::readField(value, range, target); });
  option.choices = detail::choicesOf(target);
  return option;
}

template <typename Value>
Option row(std::string_view name, NamedField<Value> field, std::string_view value_name,
           std::string_view help) {
  return row(name, field, value_name, kAnyNumber, help);
}

inline Option row(std::string_view name, NamedField<bool> field, std::string_view help) {
  return row(name, field, "", help);
}

/// These options may be repeated.
Option row(std::string_view name, NamedField<std::vector<Path>> field, std::string_view value_name,
           std::string_view help);
Option repeatable(Option numbers);

/// A size such as 512M. The field is 0 for none.
Option bytesRow(std::string_view name, NamedField<size_t> field, size_t least_bytes,
                std::string_view help);

Option withLetter(char letter, Option option);

/// Every value of the option, as a user would type them, or "none".
std::string textOf(const Option& option);

/// Throws InputError unless each field that differs from that of `defaults` is in its range. Both
/// lists are the same rows, of two structs. Returns the names of those fields.
std::vector<std::string_view> checkChanged(std::span<const Option> options,
                                           std::span<const Option> defaults);

/// The same for a struct and the function that gives a group of its rows.
template <typename Options, typename Rows>
void requireInRange(Options options, const Rows& rows_of) {
  Options defaults;
  checkChanged(rows_of(options).options, rows_of(defaults).options);
}

}  // namespace tsdf
