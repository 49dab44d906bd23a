#include "io/geometry/cloud_header.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/binary.h"
#include "io/geometry/cloud_lines.h"
#include "volume/frames/scan_frame.h"

namespace tsdf {
namespace {

constexpr uint64_t kMaxFieldCount = 1 << 16;
/// No LZF stream grows more than this.
constexpr uint64_t kMostLzfGrowth = 100;

using PcdKeys = std::map<std::string_view, Words>;

PcdKeys readPcdKeys(CloudLines& lines) {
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

/// PCL acts on each line as it comes. It takes memory for the data at POINTS, and until it is
/// told otherwise it counts one value of four bytes for each field.
void requireOrderForPcl(const PcdKeys& keys, const CloudLines& lines) {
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

std::vector<CloudField> pcdFields(PcdKeys& keys, const CloudLines& lines) {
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

void checkPcdRows(CloudHeader& header, uint64_t numbers_in_row, CloudLines& lines) {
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

void checkPcdBody(CloudHeader& header, std::string_view encoding, CloudLines& lines) {
  uint64_t numbers = 0;
  uint64_t record_bytes = 0;
  for (CloudField& field : header.fields) {
    field.offset = record_bytes;
    numbers += field.count;
    record_bytes += field.bytes * field.count;
  }
  if (record_bytes > 1 << 20) lines.fail("a point is larger than 1 MB");
  if (encoding == "ascii") {
    checkPcdRows(header, numbers, lines);
  } else if (encoding == "binary") {
    lines.requireBytes(header.points * record_bytes, header.points);
    lines.requireNoHiddenField(header.points * record_bytes, header.points);
    header.rows = {.height = 1,
                   .width = header.points,
                   .point_bytes = record_bytes,
                   .bytes = bytesOf(lines.left())};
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

}  // namespace

CloudHeader checkPcd(std::string_view file, const std::string& where) {
  CloudLines lines(file, where);
  PcdKeys keys = readPcdKeys(lines);
  if (keys["DATA"][0] == "binary_compressed") requireOrderForPcl(keys, lines);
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

}  // namespace tsdf
