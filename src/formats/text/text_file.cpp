#include "formats/text/text_file.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <charconv>
#include <cmath>

#include "base/binary.h"
#include "base/file.h"

namespace tsdf {
namespace {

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

}  // namespace

std::string readText(const Path& path) {
  return normalizeText(textOf(readFile(path, kMaxTextBytes)), toText(path));
}

std::string normalizeText(std::string_view bytes, const std::string& where) {
  if (const std::string bad_download = describeBadDownload(bytesOf(bytes)); !bad_download.empty()) {
    throw InputError(concat(where, ": ", bad_download));
  }
  const char* start = bytes.data();
  const auto size = static_cast<int32_t>(bytes.size());
  UErrorCode status = U_ZERO_ERROR;
  std::string text;
  icu::UnicodeString(start, size, ucnv_detectUnicodeSignature(start, size, nullptr, &status))
      .toUTF8String(text);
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
