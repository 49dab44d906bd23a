#include "formats/geometry/cloud_header.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "formats/text/word_reader.h"
#include "frames/scan_frame.h"

namespace tsdf {
namespace {

constexpr size_t kMaxHeaderBytes = 1 << 20;
constexpr uint64_t kMaxFieldCount = 1 << 16;
/// No LZF stream grows more than this.
constexpr uint64_t kMostLzfGrowth = 100;

/// The lines of a cloud file, with the checks that PCD and PLY share.
class Lines : public WordReader {
 public:
  Lines(std::string_view file, const std::string& name)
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

  [[nodiscard]] double value(std::string_view word, const CloudField& field) const {
    const std::optional<double> number = parseNumber(word);
    if (!number) fail(quotedText(word) + " is not a number");
    const double values = std::ldexp(1.0, static_cast<int>(8 * field.bytes));
    if (field.kind != 'F' &&
        !(*number == std::floor(*number) && *number < values && *number >= -values / 2)) {
      fail(concat(quotedText(word), " does not fit the integer field '", field.name, "'"));
    }
    return *number;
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
  size_t size_;
};

using PcdKeys = std::map<std::string_view, Words>;

PcdKeys readPcdKeys(Lines& lines) {
  constexpr std::string_view kKeys[] = {"VERSION", "FIELDS", "SIZE",      "TYPE",   "COUNT",
                                        "WIDTH",   "HEIGHT", "VIEWPOINT", "POINTS", "DATA"};
  PcdKeys keys;
  while (!keys.contains("DATA")) {
    const Words words = lines.nextInHeader();
    if (words[0].starts_with('#')) continue;
    if (lines.left().empty() && words[0] != "DATA") lines.cutOff("inside its header");
    const auto* key = std::ranges::find(kKeys, words[0] == "COLUMNS" ? "FIELDS" : words[0]);
    if (key == std::end(kKeys) || keys.contains(*key) || words.size() < 2) {
      lines.fail(quotedText(words[0]) + " does not belong here in a PCD header, or has no value");
    }
    keys[*key] = {words.begin() + 1, words.end()};
  }
  for (const std::string_view key : {"FIELDS", "SIZE", "TYPE", "POINTS"}) {
    if (!keys.contains(key)) lines.fail(concat("the header has no ", key, " line"));
  }
  return keys;
}

/// PCL acts on each line as it comes. It takes memory for binary data at POINTS, and until it is
/// told otherwise it counts one value of four bytes for each field.
void requireOrderForPcl(const PcdKeys& keys, const Lines& lines) {
  const auto require_before = [&](std::string_view early, std::string_view late) {
    // The words point into the file, so their addresses are in its order.
    if (keys.contains(early) && keys.contains(late) &&
        keys.at(early)[0].data() > keys.at(late)[0].data())
      lines.fail(concat("the header's ", early, " line must come before its ", late, " line"));
  };
  const auto are_all = [&](std::string_view key, std::string_view usual) {
    return !keys.contains(key) ||
           std::ranges::count(keys.at(key), usual) == std::ssize(keys.at(key));
  };
  require_before("FIELDS", "SIZE");
  require_before("SIZE", "TYPE");
  require_before("TYPE", "COUNT");
  require_before("FIELDS", "POINTS");
  if (!are_all("SIZE", "4")) require_before("SIZE", "POINTS");
  if (!are_all("COUNT", "1")) require_before("COUNT", "POINTS");
}

std::vector<CloudField> pcdFields(PcdKeys& keys, const Lines& lines) {
  const size_t count = keys["FIELDS"].size();
  keys.try_emplace("COUNT", count, "1");
  if (keys["SIZE"].size() != count || keys["TYPE"].size() != count ||
      keys["COUNT"].size() != count) {
    lines.fail("the header's FIELDS, SIZE, TYPE and COUNT differ in length");
  }
  std::vector<CloudField> fields;
  for (size_t i = 0; i < count; ++i) {
    const CloudField& field = fields.emplace_back(
        CloudField{lowerCase(std::string(keys["FIELDS"][i])), keys["TYPE"][i][0],
                   lines.count(keys["SIZE"][i], 8), lines.count(keys["COUNT"][i], kMaxFieldCount)});
    const bool is_integer = field.kind == 'I' || field.kind == 'U';
    if (field.count == 0 || !std::has_single_bit(field.bytes) ||
        !(is_integer || (field.kind == 'F' && field.bytes >= 4))) {
      lines.fail(concat("the header gives the field ", quotedText(field.name), " no valid type"));
    }
  }
  return fields;
}

void checkPcdRows(CloudHeader& header, uint64_t numbers_in_row, Lines& lines) {
  Words words;
  for (uint64_t row = 0; row < header.points; ++row) {
    if (!lines.next(words))
      lines.cutOff(concat("after ", groupedText(row), " of ", countText(header.points, "point")));
    if (words.size() != numbers_in_row)
      lines.fail(
          concat("the row has ", countText(words.size(), "value"), ", not ", numbers_in_row));
    auto word = words.begin();
    for (CloudField& field : header.fields) {
      field.text_values.push_back(lines.value(*word++, field));
      for (uint64_t i = 1; i < field.count; ++i) (void)lines.value(*word++, field);
    }
  }
  if (lines.next(words))
    lines.fail(concat("there are more rows than the header's ", header.points));
}

void checkPcdBody(CloudHeader& header, std::string_view encoding, Lines& lines) {
  uint64_t numbers = 0;
  uint64_t record_bytes = 0;
  for (const CloudField& field : header.fields) {
    numbers += field.count;
    record_bytes += field.bytes * field.count;
  }
  if (record_bytes > 1 << 20) lines.fail("a point is larger than 1 MB");
  if (encoding == "ascii") {
    checkPcdRows(header, numbers, lines);
  } else if (encoding == "binary") {
    lines.requireBytes(header.points * record_bytes, header.points);
    lines.requireNoHiddenField(header.points * record_bytes, header.points);
  } else if (encoding != "binary_compressed") {
    lines.fail(quotedText(encoding) + " is not ascii, binary or binary_compressed");
  } else if (header.points > 0) {
    uint32_t sizes[2];
    lines.requireBytes(sizeof sizes, header.points);
    std::memcpy(sizes, lines.left().data(), sizeof sizes);
    lines.requireBytes(sizeof sizes + sizes[0], header.points);
    if (sizes[1] != header.points * record_bytes || sizes[1] > sizes[0] * kMostLzfGrowth) {
      lines.fail(concat("the header claims ", countText(header.points, "point"),
                        ", which the compressed data does not hold"));
    }
  }
}

struct PlyProperty {
  CloudField value;
  std::optional<CloudField> list_length;
};

struct PlyElement {
  std::string_view name;
  uint64_t count = 0;
  std::vector<PlyProperty> properties;
};

CloudField plyField(std::string_view type, std::string_view name, const Lines& lines) {
  constexpr std::string_view kTypes[] = {"char",   "int8",    "uchar",  "uint8",  "short", "int16",
                                         "ushort", "uint16",  "int",    "int32",  "uint",  "uint32",
                                         "float",  "float32", "double", "float64"};
  const auto number = (std::ranges::find(kTypes, type) - std::begin(kTypes)) / 2;
  if (number == 8) lines.fail(quotedText(type) + " is not a PLY type");
  return {lowerCase(std::string(name)), "IUIUIUFF"[number],
          static_cast<uint64_t>("11224448"[number] - '0'), 1};
}

void checkPlyRows(PlyElement& element, Lines& lines) {
  Words words;
  for (uint64_t row = 0; row < element.count; ++row) {
    if (!lines.next(words))
      lines.cutOff(concat("after ", groupedText(row), " of ", groupedText(element.count),
                          " rows of ", element.name));
    size_t used = 0;
    const auto take = [&] {
      if (used == words.size()) lines.fail(concat("the row ends after ", countText(used, "value")));
      return words[used++];
    };
    for (PlyProperty& property : element.properties) {
      const uint64_t values = property.list_length ? lines.count(take(), words.size()) : 1;
      for (uint64_t i = 0; i < values; ++i) {
        const double value = lines.value(take(), property.value);
        if (element.name == "vertex" && !property.list_length)
          property.value.text_values.push_back(value);
      }
    }
    if (used != words.size())
      lines.fail(concat("the row has ", words.size(), " values, not ", used));
  }
}

std::vector<PlyElement> readPlyElements(Lines& lines, CloudHeader& header) {
  if (lines.nextInHeader() != Words{"ply"}) lines.fail("a PLY file starts with 'ply'");
  std::vector<PlyElement> elements;
  for (Words words; (words = lines.nextInHeader())[0] != "end_header";) {
    const bool is_property = words[0] == "property" && !elements.empty();
    if (lines.left().empty()) lines.cutOff("inside its header");
    if (words[0] == "format" && words.size() == 3) {
      header.is_text = words[1] == "ascii";
    } else if (words[0] == "element" && words.size() == 3) {
      elements.push_back({words[1],
                          lines.count(words[2], words[1] == "vertex" ? kMaxScanPoints : UINT32_MAX),
                          {}});
    } else if (is_property && words.size() == 3) {
      elements.back().properties.push_back({plyField(words[1], words[2], lines), {}});
    } else if (is_property && words.size() == 5 && words[1] == "list") {
      elements.back().properties.push_back(
          {plyField(words[3], words[4], lines), plyField(words[2], words[4], lines)});
    } else if (words[0] != "comment" && words[0] != "obj_info") {
      lines.fail(quotedText(words[0]) + " does not belong here in a PLY header");
    }
  }
  return elements;
}

}  // namespace

CloudHeader checkPcd(std::string_view file, const std::string& where) {
  Lines lines(file, where);
  PcdKeys keys = readPcdKeys(lines);
  if (keys["DATA"][0] != "ascii") requireOrderForPcl(keys, lines);
  CloudHeader header{lines.count(keys["POINTS"][0], kMaxScanPoints),
                     pcdFields(keys, lines),
                     keys["DATA"][0] == "ascii",
                     {}};
  const auto side = [&](std::string_view key, uint64_t usual) {
    return keys.contains(key) ? lines.count(keys[key][0], kMaxScanPoints) : usual;
  };
  if (side("WIDTH", header.points) * side("HEIGHT", 1) != header.points)
    lines.fail("the header's WIDTH times HEIGHT is not its POINTS");
  if (keys.contains("VIEWPOINT")) {
    std::vector<double> n;
    for (const std::string_view word : keys["VIEWPOINT"])
      n.push_back(parseNumber(word).value_or(std::nan("")));
    if (n.size() != 7) lines.fail("the header's VIEWPOINT is not 7 numbers");
    header.viewpoint = {Quaternion{n[3], {n[4], n[5], n[6]}}.rotation(), {n[0], n[1], n[2]}};
  }
  checkPcdBody(header, keys["DATA"][0], lines);
  return header;
}

CloudHeader checkPly(std::string_view file, const std::string& where) {
  Lines lines(file, where);
  CloudHeader header;
  uint64_t least_bytes = 0;
  bool has_lists = false;
  for (PlyElement& element : readPlyElements(lines, header)) {
    if (element.properties.empty() && element.count > 0)
      lines.fail(concat("the element ", quotedText(element.name), " has no properties"));
    if (header.is_text) checkPlyRows(element, lines);
    for (PlyProperty& property : element.properties) {
      has_lists |= property.list_length && element.count > 0;
      least_bytes += element.count * property.list_length.value_or(property.value).bytes;
      if (element.name == "vertex" && !property.list_length)
        header.fields.push_back(std::move(property.value));
    }
    if (element.name == "vertex") header.points = element.count;
  }
  if (!header.is_text) lines.requireBytes(least_bytes, header.points);
  if (!header.is_text && !has_lists) lines.requireNoHiddenField(least_bytes, header.points);
  return header;
}

}  // namespace tsdf
