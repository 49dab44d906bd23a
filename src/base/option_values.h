#pragma once

// Between an OptionValue and each type of field. A value that does not fit throws Refusal.

#include <limits>
#include <span>

#include "base/message.h"
#include "tsdf/option_table.h"

namespace tsdf {

/// Ends the sentence "'x' is not ...".
struct Refusal {
  std::string expected;
};

/// The numbers that an option takes.
struct Range {
  double least = std::numeric_limits<double>::lowest();
  double most = std::numeric_limits<double>::max();
  /// What a number outside is not. By default that gives both ends.
  std::string_view expected{};
};

constexpr double kLeastPositive = std::numeric_limits<double>::denorm_min();
constexpr Range kAnyNumber{};
constexpr Range kNotNegative{0, kAnyNumber.most, "0 or more"};
constexpr Range kPositive{kLeastPositive, kAnyNumber.most, "more than 0"};
constexpr Range kShare{0, 1, "a share from 0 to 1. For 5%, write 0.05"};

/// The value as a user would type it, with every digit.
std::string textOf(const OptionValue& value);

void readValue(const OptionValue& value, const Range& range, bool& field);
void readValue(const OptionValue& value, const Range& range, double& field);
void readValue(const OptionValue& value, const Range& range, std::string& field);
void readValue(const OptionValue& value, const Range& range, Path& field);
void readValue(const OptionValue& value, const Range& range, std::vector<double>& field);
void readValue(const OptionValue& value, const Range& range, std::vector<std::string>& field);
void readValue(const OptionValue& value, const Range& range, std::array<double, 3>& field);
void readValue(const OptionValue& value, const Range& range, UpAxis& field);
void readValue(const OptionValue& value, const Range& range, Region& field);
void readValue(const OptionValue& value, const Range& range, FrameSlice& field);
void readValue(const OptionValue& value, const Range& range, TimeRange& field);
void readValue(const OptionValue& value, const Range& range, Shard& field);
void readValue(const OptionValue& value, const Range& range, SlicePlane& field);
void readValue(const OptionValue& value, const Range& range, FileOrNumbers& field);

/// Exactly `count` finite numbers.
std::vector<double> numbersOf(const OptionValue& value, size_t count);
double wholeNumberOf(const OptionValue& value, const Range& range);
/// Also takes a text such as 512M or 1.5G, in powers of 1024.
size_t bytesOf(const OptionValue& value, size_t least_bytes);
/// The place of the value among the names.
size_t choiceOf(const OptionValue& value, std::span<const std::string_view> names);

template <std::integral Integer>
void readValue(const OptionValue& value, const Range& range, Integer& field) {
  field = static_cast<Integer>(wholeNumberOf(value, range));
}

template <typename Enum>
  requires std::is_enum_v<Enum>
void readValue(const OptionValue& value, const Range& /*range*/, Enum& field) {
  field = static_cast<Enum>(choiceOf(value, namesOf(field)));
}

using OptionValues = std::vector<OptionValue>;

OptionValues valuesOf(bool field);
OptionValues valuesOf(double field);
OptionValues valuesOf(const std::string& field);
OptionValues valuesOf(const Path& field);
OptionValues valuesOf(const std::vector<double>& field);
OptionValues valuesOf(const std::vector<std::string>& field);
OptionValues valuesOf(const std::vector<Path>& field);
OptionValues valuesOf(const std::array<double, 3>& field);
OptionValues valuesOf(const UpAxis& field);
OptionValues valuesOf(const Region& field);
OptionValues valuesOf(const FrameSlice& field);
OptionValues valuesOf(const TimeRange& field);
OptionValues valuesOf(const Shard& field);
OptionValues valuesOf(const SlicePlane& field);
OptionValues valuesOf(const FileOrNumbers& field);

template <std::integral Integer>
OptionValues valuesOf(Integer field) {
  return valuesOf(toText(field));
}

template <typename Enum>
  requires std::is_enum_v<Enum>
OptionValues valuesOf(Enum field) {
  const auto place = static_cast<size_t>(field);
  return {place < namesOf(field).size() ? nameOf(field) : toText(place)};
}

template <typename Value>
OptionValues valuesOf(const std::optional<Value>& field) {
  return field ? valuesOf(*field) : OptionValues();
}

}  // namespace tsdf
