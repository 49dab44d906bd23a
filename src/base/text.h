#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tsdf {

using Path = std::filesystem::path;

// Numbers read the same in every locale.
inline std::string toText(std::string_view text) { return std::string(text); }
inline std::string toText(const std::string& text) { return text; }
inline std::string toText(const char* text) { return text; }
inline std::string toText(char letter) { return {letter}; }
std::string toText(const Path& path);
/// Writes six significant digits.
std::string toText(double number);
template <std::integral T>
std::string toText(T number) {
  return std::to_string(number);
}

template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  ((text += toText(parts)), ...);
  return text;
}

/// The shortest text that reads back as the same number.
std::string exactText(double number);
std::string fixedText(double number, int decimals);
/// "1,234,567"
std::string groupedText(std::uint64_t number);
/// "1 frame", "1,200 frames"
std::string countText(std::uint64_t count, std::string_view noun);
/// "1.5 GB"
std::string bytesText(double bytes);

/// The least of 1, 2, 5, 10, 20... and their tenths that is not below `value`, to advise as a
/// setting.
double roundUpNicely(double value);

std::string lowerCase(std::string text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// The number that the whole of `text` spells, in any locale. "nan" and "inf" are numbers.
std::optional<double> parseNumber(std::string_view text);

/// Whether an option that takes a file or numbers was given numbers.
bool isNumberList(std::string_view text);

std::string_view trimmed(std::string_view text);

/// Text from a file, made short and printable for a message.
std::string quotedText(std::string_view text);

/// An enum has a function namesOf(), with the user's word for each enumerator, in their order.
template <typename Enum>
std::string nameOf(Enum value) {
  return std::string(namesOf(value).at(static_cast<size_t>(value)));
}

}  // namespace tsdf
