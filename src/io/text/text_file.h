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

/// The shortest decimal number that rounds to this float: the one that its writer had in mind.
inline double decimalOf(float value) {
  char digits[32];
  const char* end = std::to_chars(digits, digits + sizeof digits, value).ptr;
  return parseNumber({digits, end}).value_or(value);
}

}  // namespace tsdf
