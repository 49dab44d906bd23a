#include "io/text/text_file.h"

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

}  // namespace tsdf
