#include "base/option_values.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/file.h"

namespace tsdf {
namespace {

constexpr double kLeftOut = std::numeric_limits<double>::quiet_NaN();

constexpr std::array<std::pair<std::string_view, UpAxis>, 6> kAxes{{{"x", {1, 0, 0}},
                                                                    {"y", {0, 1, 0}},
                                                                    {"z", {0, 0, 1}},
                                                                    {"-x", {-1, 0, 0}},
                                                                    {"-y", {0, -1, 0}},
                                                                    {"-z", {0, 0, -1}}}};

[[noreturn]] void refuse(std::string_view expected) { throw Refusal{std::string(expected)}; }

std::vector<std::string> partsOf(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream list(text + separator);
  for (std::string part; std::getline(list, part, separator);) parts.emplace_back(trimmed(part));
  return parts;
}

/// A word that is no number gives NaN.
std::vector<double> listOf(const OptionValue& value) {
  if (const auto* numbers = std::get_if<std::vector<double>>(&value)) return *numbers;
  std::string text = lowerCase(textOf(value));
  std::ranges::replace(text, ';', ',');
  std::vector<double> numbers;
  for (const std::string& part : partsOf(text, ',')) {
    if (part.empty()) numbers.push_back(kLeftOut);
    std::istringstream words(part);
    // YAML spells infinity with a dot.
    for (std::string word; words >> word;)
      numbers.push_back(parseNumber(word == ".inf" ? "inf" : word).value_or(kLeftOut));
  }
  return numbers;
}

/// The parts of a text such as "5::2", with NaN for those that are left out.
std::vector<double> slicePartsOf(const OptionValue& value, std::string_view expected) {
  if (const auto* numbers = std::get_if<std::vector<double>>(&value)) return *numbers;
  std::vector<double> numbers;
  for (const std::string& part : partsOf(textOf(value), ':')) {
    numbers.push_back(parseNumber(part).value_or(kLeftOut));
    if (std::isnan(numbers.back()) && !part.empty()) refuse(expected);
  }
  return numbers;
}

template <typename Number>
std::string partText(const std::optional<Number>& part) {
  return part ? exactText(static_cast<double>(*part)) : "";
}

bool isWhole(double number, const Range& range) {
  return number >= range.least && number <= range.most && number == std::floor(number);
}

void requireWithin(const Range& range, double number) {
  if (std::isnan(number) || (std::isinf(number) && number > range.most))
    refuse("a number. Write it like 0.01, with no unit");
  if (number >= range.least && number <= range.most) return;
  refuse(range.expected.empty() ? concat("from ", range.least, " to ", range.most)
                                : std::string(range.expected));
}

}  // namespace

std::string textOf(const OptionValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* is_on = std::get_if<bool>(&value)) return *is_on ? "on" : "off";
  std::vector<std::string> texts;
  // Adding zero turns -0 into 0, so that equal values have equal texts.
  for (const double number : std::get<std::vector<double>>(value))
    texts.push_back(exactText(number + 0.0));
  return join(texts, ",");
}

std::vector<double> numbersOf(const OptionValue& value, size_t count) {
  std::vector<double> numbers = listOf(value);
  if (numbers.size() != count ||
      !std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); }))
    refuse(concat(count, " numbers with commas between them"));
  return numbers;
}

double wholeNumberOf(const OptionValue& value, const Range& range) {
  const std::vector<double> numbers = listOf(value);
  if (numbers.size() == 1 && isWhole(numbers[0], range)) return numbers[0];
  refuse(
      concat("a whole number from ", fixedText(range.least, 0), " to ", fixedText(range.most, 0)));
}

size_t bytesOf(const OptionValue& value, size_t least_bytes) {
  const auto* numbers = std::get_if<std::vector<double>>(&value);
  double bytes = numbers != nullptr && numbers->size() == 1 ? numbers->front() : 0;
  if (const auto* text = std::get_if<std::string>(&value)) {
    const std::string size = lowerCase(std::string(trimmed(*text)));
    const size_t digits = std::min(size.find_first_not_of("0123456789. "), size.size());
    const std::string unit = size.substr(digits);
    double scale = 1;
    for (const std::string prefix : {"", "k", "m", "g", "t"}) {
      if (unit == prefix || unit == prefix + "b" || unit == prefix + "ib")
        bytes = scale * parseNumber(trimmed(std::string_view(size).substr(0, digits))).value_or(0);
      scale *= 1024;
    }
  }
  if (bytes >= static_cast<double>(least_bytes) && bytes <= 0x1p60)
    return static_cast<size_t>(bytes);
  refuse(concat("a size of ", least_bytes >> 20, "M or more. Write it like 512M or 8G"));
}

size_t choiceOf(const OptionValue& value, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lowerCase(textOf(value)));
  if (found != names.end()) return found - names.begin();
  refuse("known. Use one of: " + join({names.begin(), names.end()}, ", "));
}

void readValue(const OptionValue& value, const Range& /*range*/, bool& field) {
  const std::string word = lowerCase(textOf(value));
  field = word == "true" || word == "yes" || word == "on" || word == "1";
  if (!field && word != "false" && word != "no" && word != "off" && word != "0")
    refuse("true or false");
}

void readValue(const OptionValue& value, const Range& range, double& field) {
  const std::vector<double> numbers = listOf(value);
  field = numbers.size() == 1 ? numbers[0] : kLeftOut;
  requireWithin(range, field);
}

void readValue(const OptionValue& value, const Range& /*range*/, std::string& field) {
  field = textOf(value);
}

void readValue(const OptionValue& value, const Range& /*range*/, Path& field) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr || text->empty()) refuse("a path");
  field = pathOf(*text);
}

void readValue(const OptionValue& value, const Range& range, std::vector<double>& field) {
  field = listOf(value);
  for (const double number : field) requireWithin(range, number);
}

void readValue(const OptionValue& value, const Range& /*range*/, std::vector<std::string>& field) {
  field = partsOf(textOf(value), ',');
}

void readValue(const OptionValue& value, const Range& /*range*/, std::array<double, 3>& field) {
  std::ranges::copy(numbersOf(value, 3), field.begin());
}

void readValue(const OptionValue& value, const Range& /*range*/, UpAxis& field) {
  const std::string text = lowerCase(textOf(value));
  for (const auto& [name, axis] : kAxes) {
    if (text != name && text != concat("+", name)) continue;
    field = axis;
    return;
  }
  const std::vector<double> n = listOf(value);
  if (n.size() != 3 || !std::isnormal(n[0] * n[0] + n[1] * n[1] + n[2] * n[2]))
    refuse("a direction. Give x, y, z, -x, -y, -z, or three numbers such as 0,-0.9,-0.4");
  field = {n[0], n[1], n[2]};
}

void readValue(const OptionValue& value, const Range& /*range*/, Region& field) {
  const std::vector<double> n = listOf(value);
  if (n.size() != 6) refuse("6 numbers with commas between them");
  if (!(n[0] < n[3] && n[1] < n[4] && n[2] < n[5]))
    refuse("a box. Give the least x, y and z, then the greatest");
  field = {{n[0], n[1], n[2]}, {n[3], n[4], n[5]}};
}

void readValue(const OptionValue& value, const Range& /*range*/, FrameSlice& field) {
  constexpr std::string_view kExpected =
      "START:STOP:STEP with whole numbers and a step that is not 0. For instance 0:100, ::5 or "
      "-50:";
  std::vector<std::optional<int64_t>> parts;
  for (const double part : slicePartsOf(value, kExpected)) {
    if (!std::isnan(part) && !isWhole(part, {INT32_MIN, INT32_MAX})) refuse(kExpected);
    parts.push_back(std::isnan(part) ? std::nullopt : std::optional(static_cast<int64_t>(part)));
  }
  // A lone number is that one frame.
  if (const auto only = parts.size() == 1 ? parts[0] : std::nullopt)
    parts.push_back(*only == -1 ? std::nullopt : std::optional(*only + 1));
  if (parts.size() == 2) parts.emplace_back();
  if (parts.size() != 3 || parts[2] == 0) refuse(kExpected);
  field = {parts[0], parts[1], parts[2].value_or(1)};
}

void readValue(const OptionValue& value, const Range& /*range*/, TimeRange& field) {
  constexpr std::string_view kExpected = "START:STOP in seconds, such as 10:25.5 or 10:";
  const std::vector<double> parts = slicePartsOf(value, kExpected);
  if (parts.size() != 2 || parts[0] < 0 || parts[1] < 0) refuse(kExpected);
  const auto bound = [](double part) {
    return std::isnan(part) ? std::nullopt : std::optional(part);
  };
  field = {bound(parts[0]), bound(parts[1])};
}

void readValue(const OptionValue& value, const Range& /*range*/, Shard& field) {
  const std::vector<std::string> parts = partsOf(textOf(value), '/');
  const double index = parseNumber(parts.front()).value_or(-1);
  const double count = parseNumber(parts.back()).value_or(0);
  if (parts.size() != 2 || !isWhole(count, {1, UINT32_MAX}) || !isWhole(index, {0, count - 1}))
    refuse("I/N with I from 0 to N - 1. The first of four shards is 0/4");
  field = {static_cast<size_t>(index), static_cast<size_t>(count)};
}

void readValue(const OptionValue& value, const Range& /*range*/, SlicePlane& field) {
  const std::vector<std::string> parts = partsOf(lowerCase(textOf(value)), '=');
  field = {parts[0].size() == 1 ? parts[0][0] - 'x' : -1,
           parseNumber(parts.back()).value_or(kLeftOut)};
  if (parts.size() != 2 || field.axis < 0 || field.axis > 2 || !std::isfinite(field.at_m))
    refuse("a plane. Write it like z=1.2");
}

void readValue(const OptionValue& value, const Range& range, FileOrNumbers& field) {
  const auto* text = std::get_if<std::string>(&value);
  field = Path();
  if (text != nullptr && !isNumberList(*text)) return readValue(value, range, field.file);
  field.numbers = listOf(value);
  if (std::ranges::any_of(field.numbers, [](double number) { return !std::isfinite(number); }))
    refuse("a file, or numbers with commas between them");
}

OptionValues valuesOf(bool field) { return {field}; }

OptionValues valuesOf(double field) { return {std::vector{field}}; }

OptionValues valuesOf(const std::string& field) { return {field}; }

OptionValues valuesOf(const Path& field) {
  return field.empty() ? OptionValues() : valuesOf(toText(field));
}

OptionValues valuesOf(const std::vector<double>& field) {
  return field.empty() ? OptionValues() : OptionValues{field};
}

OptionValues valuesOf(const std::vector<std::string>& field) {
  return field.empty() ? OptionValues() : valuesOf(join(field, ","));
}

OptionValues valuesOf(const std::vector<Path>& field) {
  OptionValues values;
  for (const Path& path : field) values.emplace_back(toText(path));
  return values;
}

OptionValues valuesOf(const std::array<double, 3>& field) {
  return {std::vector(field.begin(), field.end())};
}

OptionValues valuesOf(const UpAxis& field) {
  for (const auto& [name, axis] : kAxes) {
    if (field == axis) return {std::string(name)};
  }
  return {std::vector{field.x, field.y, field.z}};
}

OptionValues valuesOf(const Region& field) {
  const auto& [low, high] = field;
  return {std::vector{low[0], low[1], low[2], high[0], high[1], high[2]}};
}

OptionValues valuesOf(const FrameSlice& field) {
  return {concat(field.start ? toText(*field.start) : "", ":",
                 field.stop ? toText(*field.stop) : "",
                 field.step != 1 ? concat(":", field.step) : "")};
}

OptionValues valuesOf(const TimeRange& field) {
  return {concat(partText(field.start_s), ":", partText(field.stop_s))};
}

OptionValues valuesOf(const Shard& field) { return {concat(field.index, "/", field.count)}; }

OptionValues valuesOf(const SlicePlane& field) {
  return {concat(static_cast<char>('x' + field.axis), "=", exactText(field.at_m))};
}

OptionValues valuesOf(const FileOrNumbers& field) {
  return field.file.empty() ? OptionValues{field.numbers} : valuesOf(field.file);
}

}  // namespace tsdf
