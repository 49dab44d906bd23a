#pragma once

#include <charconv>
#include <optional>

#include "base/text.h"

namespace tsdf {

constexpr uint64_t kMaxTextBytes = uint64_t{1} << 30;

/// A text file as UTF-8 with "\n" line ends, whatever its byte-order mark and line ends were.
std::string readText(const Path& path);
/// The same for up to kMaxTextBytes in memory. Throws InputError, starting with `where`, if they
/// are not text.
std::string normalizeText(std::string_view bytes, const std::string& where);

/// The number that the whole of `text` spells, in any locale. "nan" and "inf" are numbers.
std::optional<double> parseNumber(std::string_view text);

/// Whether an option that takes a file or numbers was given numbers.
bool isNumberList(std::string_view text);

std::string_view trimmed(std::string_view text);

/// Text from a file, made short and printable for a message.
std::string quotedText(std::string_view text);

/// The shortest decimal number that rounds to this float: the one that its writer had in mind.
inline double decimalOf(float value) {
  char digits[32];
  const char* end = std::to_chars(digits, digits + sizeof digits, value).ptr;
  return parseNumber({digits, end}).value_or(value);
}

}  // namespace tsdf
