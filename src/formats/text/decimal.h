#pragma once

#include <charconv>

#include "formats/text/text_file.h"

namespace tsdf {

/// The shortest decimal number that rounds to this float: the one that its writer had in mind.
inline double decimalOf(float value) {
  char digits[32];
  const char* end = std::to_chars(digits, digits + sizeof digits, value).ptr;
  return parseNumber({digits, end}).value_or(value);
}

}  // namespace tsdf
