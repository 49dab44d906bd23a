#include "formats/text/text_file.h"

#include <charconv>
#include <cmath>

#include "base/binary.h"
#include "base/file.h"

namespace tsdf {
namespace {

constexpr uint64_t kMaxTextBytes = uint64_t{1} << 30;

void replaceAll(std::string& text, std::string_view from, std::string_view to) {
  size_t found = text.find(from);
  if (found == std::string::npos) return;
  std::string result;
  size_t done = 0;
  for (; found != std::string::npos; found = text.find(from, done)) {
    result.append(text, done, found - done).append(to);
    done = found + from.size();
  }
  text = result.append(text, done);
}

/// What Windows calls "Unicode", and PowerShell's `>` writes.
std::string fromUtf16(std::string_view bytes, bool big_endian, const std::string& where) {
  std::u16string units;
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto first = static_cast<uint8_t>(bytes[i]);
    const auto second = static_cast<uint8_t>(bytes[i + 1]);
    units += static_cast<char16_t>(big_endian ? first << 8 | second : second << 8 | first);
  }
  try {
    // Paths are where the standard library still converts between encodings.
    return toText(Path(units));
  } catch (const std::exception&) {
    throw InputError(where + ": the file's UTF-16 is broken. Save it as UTF-8.");
  }
}

}  // namespace

std::string readText(const Path& path) {
  return normalizeText(textOf(readFile(path, kMaxTextBytes)), toText(path));
}

std::string normalizeText(std::string_view bytes, const std::string& where) {
  if (const std::string impostor = describeImpostor(bytesOf(bytes)); !impostor.empty()) {
    throw InputError(concat(where, ": ", impostor));
  }
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  std::string text = big_endian || bytes.starts_with("\xFF\xFE")
                         ? fromUtf16(bytes, big_endian, where)
                         : std::string(bytes);
  if (text.find('\0') != std::string::npos) {
    throw InputError(
        where + ": the file is not text. Check that it is the right one, and save it as UTF-8.");
  }
  replaceAll(text, "\xEF\xBB\xBF", "");  // Byte-order marks, also from files that were joined.
  replaceAll(text, "\r\r\n", "\n");
  replaceAll(text, "\r\n", "\n");
  replaceAll(text, "\r", "\n");
  replaceAll(text, "\xC2\xA0", " ");      // No-break space.
  replaceAll(text, "\xE2\x88\x92", "-");  // Minus sign.
  if (text.ends_with('\x1A')) text.pop_back();
  return text;
}

std::optional<double> parseNumber(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return number;
  // As older Microsoft runtimes print them.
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
