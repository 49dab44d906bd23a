#pragma once

#include <cmath>

#include "io/geometry/cloud_header.h"
#include "io/text/word_reader.h"

namespace tsdf {

/// The lines of a cloud file, with the checks that PCD and PLY share.
class CloudLines : public WordReader {
 public:
  CloudLines(std::string_view file, const std::string& name)
      : WordReader(file, name), size_(file.size()) {}

  Words nextInHeader() {
    Words words;
    if (!next(words)) cutOff("inside its header");
    if (size_ - left().size() > kMaxHeaderBytes) fail("the header is longer than 1 MB");
    return words;
  }

  [[nodiscard]] uint64_t count(std::string_view word, uint64_t most) const {
    const double number = parseNumber(word).value_or(-1);
    if (!(number >= 0 && number <= static_cast<double>(most) && number == std::floor(number))) {
      fail(concat(quotedText(word), " is not a count from 0 to ", groupedText(most)));
    }
    return static_cast<uint64_t>(number);
  }

  /// A float is rounded as in a binary file, so that both give one result, unless that would lose a
  /// tenth of a millimetre.
  [[nodiscard]] double value(std::string_view word, const CloudField& field) const {
    const std::optional<double> number = parseNumber(word);
    if (!number) fail(quotedText(word) + " is not a number");
    const double values = std::ldexp(1.0, static_cast<int>(8 * field.bytes));
    if (field.kind != 'F' &&
        !(*number == std::floor(*number) && *number < values && *number >= -values / 2)) {
      fail(concat(quotedText(word), " does not fit the integer field '", field.name, "'"));
    }
    const bool is_rounded = field.kind == 'F' && field.bytes == 4 && std::fabs(*number) < 2048;
    return is_rounded ? static_cast<float>(*number) : *number;
  }

  [[noreturn]] void cutOff(const std::string& place) const {
    throw InputError(
        concat(where, ": the file is cut off: it ends ", place, ". Copy or download it again."));
  }
  void requireBytes(uint64_t bytes, uint64_t points) const {
    if (bytes <= left().size()) return;
    cutOff(concat(countText(bytes - left().size(), "byte"), " short of the ",
                  countText(points, "point"), " that its header claims"));
  }
  /// Padding after the data is common. Whole words more for each point mean wrong types.
  void requireNoHiddenField(uint64_t bytes, uint64_t points) const {
    const std::string_view surplus = left().substr(bytes);
    if (points == 0 || surplus.size() % (4 * points) != 0 ||
        surplus.find_first_not_of('\0') == std::string_view::npos)
      return;
    fail(concat("the data holds ", surplus.size() / points,
                " bytes more for each point than the header declares"));
  }

 private:
  static constexpr size_t kMaxHeaderBytes = 1 << 20;

  size_t size_;
};

}  // namespace tsdf
