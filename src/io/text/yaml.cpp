#include "io/text/yaml.h"

#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "base/binary.h"
#include "base/file.h"
#include "io/text/text_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

constexpr size_t kMostYamlDepth = 64;

[[noreturn]] void refuseYamlSize(const std::string& where) {
  throw InputError(concat(where, ": this is too much YAML. The limits are ", kMostYamlBytes >> 20,
                          " MiB and ", groupedText(kMostYamlValues),
                          " values, and an alias counts as a copy of what it repeats. Split the "
                          "file, or check that it is the right one."));
}

/// Follows the parser's events, and throws before a tree is built that would be too large to walk.
class YamlCheck final : public YAML::EventHandler {
 public:
  explicit YamlCheck(const Path& file) : file_(file) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser does not get past a stray comma, and would list empty documents without end.
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      throw InputError(concat(placeAt(mark), ": there is a stray comma. Remove it."));
    ++documents_;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(mark, anchor, {1, 0}); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    requireFirstDocument();
    add(mark, anchor, {1, value.size()});
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto named = anchored_.find(anchor);
    if (named == anchored_.end())
      throw InputError(concat(placeAt(mark), ": this alias is inside what it repeats. Remove it."));
    add(mark, YAML::NullAnchor, named->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  struct Size {
    size_t values = 0;
    size_t bytes = 0;
  };

  [[nodiscard]] std::string placeAt(const YAML::Mark& mark) const {
    return concat(file_, ", line ", mark.line + 1);
  }

  /// YAML::Load() would pass over a later document in silence.
  void requireFirstDocument() const {
    if (documents_ == 1) return;
    throw InputError(
        concat(file_, ": there are several YAML documents. Remove the --- between them."));
  }

  void add(const YAML::Mark& mark, YAML::anchor_t anchor, Size size) {
    total_ = {total_.values + size.values, total_.bytes + size.bytes};
    if (total_.values > kMostYamlValues || total_.bytes > kMostYamlBytes)
      refuseYamlSize(placeAt(mark));
    if (anchor != YAML::NullAnchor) anchored_[anchor] = size;
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor) {
    requireFirstDocument();
    if (open_.size() == kMostYamlDepth) {
      throw InputError(concat(placeAt(mark), ": lists and maps are nested more than ",
                              kMostYamlDepth, " deep. Check that the file is the right one."));
    }
    open_.emplace_back(anchor, total_);
    add(mark, YAML::NullAnchor, {1, 0});
  }

  void close() {
    const auto [anchor, before] = open_.back();
    open_.pop_back();
    if (anchor != YAML::NullAnchor)
      anchored_[anchor] = {total_.values - before.values, total_.bytes - before.bytes};
  }

  const Path& file_;
  size_t documents_ = 0;
  int document_start_ = -1;
  Size total_;
  /// The lists and maps that have not ended, each with the total before it.
  std::vector<std::pair<YAML::anchor_t, Size>> open_;
  std::map<YAML::anchor_t, Size> anchored_;
};

/// A node's mark is at its anchor, its tag, its quote or the header of its block, if it has one.
size_t startOfScalar(std::string_view text, size_t mark) {
  size_t at = text.find_first_not_of(" \t\n", mark);
  while (at < text.size() && std::string_view("&!|>#").find(text[at]) != std::string_view::npos)
    at = text.find_first_not_of(" \t\n", text.find_first_of(text[at] == '#' ? "\n" : " \t\n", at));
  if (at >= text.size()) return text.size();
  return text[at] == '"' || text[at] == '\'' ? at + 1 : at;
}

bool isHexDigit(uint32_t letter) {
  return letter < 128 && std::isxdigit(static_cast<int>(letter)) != 0;
}

/// The offsets of the hexadecimal digits in UTF-8, or in UTF-16 or UTF-32 with a byte-order mark.
std::vector<size_t> offsetsOfHexDigits(std::string_view bytes) {
  using namespace std::string_view_literals;
  const bool is_32 = bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv);
  const bool is_little = bytes.starts_with("\xFF\xFE");
  const size_t width = is_32 ? 4 : is_little || bytes.starts_with("\xFE\xFF") ? 2 : 1;
  std::vector<size_t> offsets;
  for (size_t at = 0; at + width <= bytes.size(); at += width) {
    uint32_t letter = 0;
    for (size_t i = 0; i < width; ++i)
      letter = letter << 8 | static_cast<uint8_t>(bytes[at + (is_little ? width - 1 - i : i)]);
    if (isHexDigit(letter)) offsets.push_back(is_little ? at : at + width - 1);
  }
  return offsets;
}

}  // namespace

std::string readYamlText(const Path& file) {
  const uint64_t bytes = InputFile(file).size();
  if (bytes > kMostYamlBytes) refuseYamlSize(toText(file));
  return bytes > 0 ? readText(file) : "";
}

YAML::Node parseYaml(const std::string& text, const Path& file) {
  // The parser reads all that stands between two brackets before it reports any of it.
  const auto marks_value = [](char letter) {
    return letter == ',' || letter == '[' || letter == '{';
  };
  if (text.size() > kMostYamlBytes ||
      std::cmp_greater(std::ranges::count_if(text, marks_value), kMostYamlValues))
    refuseYamlSize(toText(file));
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (YamlCheck check(file); parser.HandleNextDocument(check);) {
    }
    return YAML::Load(text);
  } catch (const YAML::Exception& error) {
    throw InputError(concat(file, ", line ", error.mark.line + 1, ": this is not valid YAML: ",
                            error.msg, ". Write one `key: value` on each line."));
  }
}

std::string placeOf(const YAML::Node& node, const Path& file) {
  return concat(file, ", line ", node.Mark().line + 1);
}

bool replaceDigitsInYaml(const Path& file, size_t offset, std::string_view old_digits,
                         std::string_view new_digits) {
  std::string bytes(textOf(readFile(file, kMostYamlBytes)));
  const std::string text = normalizeText(bytes, toText(file));
  const size_t start = startOfScalar(text, offset);
  if (lowerCase(text.substr(start, old_digits.size())) != old_digits) return false;
  // The mark is in the normalised text, which has other offsets than the file but the same digits.
  const std::vector<size_t> in_text = offsetsOfHexDigits(text);
  const std::vector<size_t> in_file = offsetsOfHexDigits(bytes);
  if (in_file.size() != in_text.size()) return false;
  const size_t first = std::ranges::lower_bound(in_text, start) - in_text.begin();
  for (size_t i = 0; i < old_digits.size(); ++i) bytes[in_file[first + i]] = new_digits[i];
  writeFile(file, bytes);
  return true;
}

}  // namespace tsdf
