#include "base/text.h"

#include <array>
#include <charconv>
#include <cmath>

namespace tsdf {
namespace {

template <typename... Format>
std::string numberText(double number, Format... format) {
  std::array<char, 400> letters{};
  return {letters.data(),
          std::to_chars(letters.data(), letters.data() + letters.size(), number, format...).ptr};
}

}  // namespace

std::string toText(const Path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

std::string toText(double number) { return numberText(number, std::chars_format::general, 6); }

std::string exactText(double number) { return numberText(number); }

std::string fixedText(double number, int decimals) {
  return numberText(number, std::chars_format::fixed, decimals);
}

std::string groupedText(std::uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string countText(std::uint64_t count, std::string_view noun) {
  return concat(groupedText(count), " ", noun, count == 1 ? "" : "s");
}

std::string bytesText(double bytes) {
  for (const char* unit : {"bytes", "kB", "MB", "GB", "TB"}) {
    if (bytes < 1000) return concat(fixedText(bytes, bytes < 10 && unit[0] != 'b'), " ", unit);
    bytes /= 1000;
  }
  return concat(bytes, " PB");
}

double roundUpNicely(double value) {
  for (int exponent = -9; exponent < 12; ++exponent) {
    double power = 1;
    for (int i = 0; i < std::abs(exponent); ++i) power *= 10;
    for (const int digit : {1, 2, 5}) {
      // A quotient of exact numbers makes 0.005 the same double as when it is typed.
      const double nice = exponent < 0 ? digit / power : digit * power;
      if (nice >= value) return nice;
    }
  }
  return value;
}

std::string lowerCase(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::optional<double> parseNumber(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return number;
  // Older Microsoft runtimes print infinity and NaN in these ways.
  for (const std::string_view spelling : {"1.#INF", "1.#IND", "1.#QNAN"}) {
    if (text.substr(text.starts_with('-') ? 1 : 0).starts_with(spelling)) return std::nan("");
  }
  return std::nullopt;
}

bool isNumberList(std::string_view text) {
  return text.find_first_not_of("0123456789+-.eE,; ") == std::string_view::npos &&
         text.find_first_of(",; ") != std::string_view::npos;
}

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::string quotedText(std::string_view text) {
  constexpr size_t kLongest = 40;
  std::string shown(text.substr(0, kLongest));
  for (char& letter : shown) {
    if (static_cast<uint8_t>(letter) < ' ') letter = '?';
  }
  return concat("'", shown, text.size() > kLongest ? "...'" : "'");
}

}  // namespace tsdf
