#include <algorithm>
#include <bit>
#include <set>

#include "io/geometry/cloud_header.h"
#include "io/geometry/cloud_lines.h"
#include "io/modules/triangulator.h"
#include "io/text/heading.h"
#include "volume/frames/scan_frame.h"

namespace tsdf {
namespace {

struct PlyProperty {
  CloudField value;
  std::optional<CloudField> list_length;
  /// Where its values go, if they are wanted.
  std::vector<double>* column = nullptr;
  Triangulator* faces = nullptr;
};

struct PlyElement {
  std::string_view name;
  uint64_t count = 0;
  std::vector<PlyProperty> properties;
};

CloudField plyField(std::string_view type, std::string_view name, const CloudLines& lines) {
  constexpr std::string_view kTypes[] = {"char",   "int8",    "uchar",  "uint8",  "short", "int16",
                                         "ushort", "uint16",  "int",    "int32",  "uint",  "uint32",
                                         "float",  "float32", "double", "float64"};
  const auto number = (std::ranges::find(kTypes, type) - std::begin(kTypes)) / 2;
  if (number == 8) lines.fail(quotedText(type) + " is not a PLY type");
  return {lowerCase(std::string(name)), "IUIUIUFF"[number],
          static_cast<uint64_t>("11224448"[number] - '0'), 1};
}

class PlyReader {
 public:
  PlyReader(std::string_view file, const std::string& where) : lines_(file, where) {}

  Cloud read(Array<Triangle>* triangles) && {
    readHeader();
    for (const PlyElement& element : elements_) {
      if (element.name != "vertex") continue;
      header_.points = element.count;
      for (const PlyProperty& property : element.properties) {
        if (!property.list_length) header_.fields.push_back(property.value);
      }
    }
    requireSize();
    requirePoints(header_, lines_.where);
    CloudColumns columns = wantedColumns(header_);
    std::optional<Triangulator> faces;
    if (triangles != nullptr) faces.emplace(*triangles);
    data_ = lines_.left();
    for (PlyElement& element : elements_) {
      chooseTargets(element, columns, faces ? &*faces : nullptr);
      for (uint64_t row = 0; row < element.count; ++row) readRow(element, row);
    }
    return cloudOfColumns(header_, columns, false);
  }

 private:
  void readHeader() {
    if (lines_.nextInHeader() != Words{"ply"}) lines_.fail("a PLY file starts with 'ply'");
    std::string_view format;
    for (Words words; (words = lines_.nextInHeader())[0] != "end_header";) {
      const bool is_property = words[0] == "property" && !elements_.empty();
      if (lines_.left().empty()) lines_.cutOff("inside its header");
      if (words[0] == "format" && words.size() == 3) {
        format = words[1];
      } else if (words[0] == "element" && words.size() == 3) {
        const uint64_t most = words[1] == "vertex" ? kMaxScanPoints : UINT32_MAX;
        elements_.push_back({words[1], lines_.count(words[2], most), {}});
      } else if (is_property && words.size() == 3) {
        elements_.back().properties.push_back({plyField(words[1], words[2], lines_), {}});
      } else if (is_property && words.size() == 5 && words[1] == "list") {
        elements_.back().properties.push_back(
            {plyField(words[3], words[4], lines_), plyField(words[2], words[4], lines_)});
      } else if (words[0] != "comment" && words[0] != "obj_info") {
        lines_.fail(quotedText(words[0]) + " does not belong here in a PLY header");
      }
    }
    header_.is_text = format == "ascii";
    is_big_endian_ = format == "binary_big_endian";
    if (!header_.is_text && !is_big_endian_ && format != "binary_little_endian")
      lines_.fail("the header's format is not ascii, binary_little_endian or binary_big_endian");
    if (std::ranges::count(elements_, "vertex", &PlyElement::name) > 1)
      lines_.fail("the header has more than one element called 'vertex'");
  }

  /// Refuses counts that the file is too small for, before any memory is taken for them.
  void requireSize() const {
    uint64_t least_bytes = 0;
    bool is_exact = !header_.is_text;
    for (const PlyElement& element : elements_) {
      if (element.properties.empty() && element.count > 0)
        lines_.fail(concat("the element ", quotedText(element.name), " has no properties"));
      for (const PlyProperty& property : element.properties) {
        if (property.list_length && element.count > 0) is_exact = false;
        least_bytes += element.count *
                       (header_.is_text ? 1 : property.list_length.value_or(property.value).bytes);
      }
    }
    lines_.requireBytes(least_bytes, header_.points);
    if (is_exact) lines_.requireNoHiddenField(least_bytes, header_.points);
  }

  static void chooseTargets(PlyElement& element, CloudColumns& columns, Triangulator* faces) {
    std::set<std::string_view> taken;
    for (PlyProperty& property : element.properties) {
      const std::string& name = property.value.name;
      if (property.list_length) {
        if (isAmong(element.name, "face tristrips") && name.starts_with("vertex_ind"))
          property.faces = faces;
      } else if (element.name == "vertex" && columns.contains(name) && taken.insert(name).second) {
        property.column = &columns[name];
      }
    }
  }

  void readRow(const PlyElement& element, uint64_t row) {
    throwIfStopped(row);
    used_ = 0;
    if (header_.is_text ? !lines_.next(words_) : data_.empty()) {
      lines_.cutOff(concat("after ", groupedText(row), " of ", groupedText(element.count),
                           " rows of ", element.name));
    }
    for (const PlyProperty& property : element.properties) {
      if (property.list_length) {
        readList(property, property.list_length->bytes, element.name == "tristrips");
      } else if (const double value = nextValue(property.value); property.column != nullptr) {
        property.column->push_back(value);
      }
    }
    if (used_ != words_.size())
      lines_.fail(concat("the row has ", words_.size(), " values, not ", used_));
  }

  void readList(const PlyProperty& list, size_t length_bytes, bool is_strip) {
    const auto shape = is_strip ? Triangulator::Shape::kStrip : Triangulator::Shape::kPolygon;
    if (list.faces != nullptr) list.faces->start(shape);
    uint64_t left =
        header_.is_text ? lines_.count(nextWord(), words_.size()) : nextBits(length_bytes);
    for (; left > 0; --left) {
      const double vertex = nextValue(list.value);
      if (list.faces == nullptr) continue;
      // One list may hold many strips, with -1 between them.
      if (is_strip && (vertex == -1 || vertex == UINT32_MAX)) {
        list.faces->start(shape);
      } else if (vertex >= 0 && vertex < static_cast<double>(header_.points)) {
        list.faces->addCorner(static_cast<uint32_t>(vertex));
      } else {
        throw InputError(
            concat(lines_.where, ": a face names a vertex that is not there. Export it again."));
      }
    }
  }

  double nextValue(const CloudField& field) {
    if (header_.is_text) return lines_.value(nextWord(), field);
    const uint64_t bits = nextBits(field.bytes);
    if (field.kind == 'F') {
      return field.bytes == 8 ? std::bit_cast<double>(bits)
                              : std::bit_cast<float>(static_cast<uint32_t>(bits));
    }
    const uint64_t sign = field.kind == 'I' ? uint64_t{1} << (8 * field.bytes - 1) : 0;
    return static_cast<double>(static_cast<int64_t>((bits ^ sign) - sign));
  }

  std::string_view nextWord() {
    if (used_ == words_.size())
      lines_.fail(concat("the row ends after ", countText(used_, "value")));
    return words_[used_++];
  }

  uint64_t nextBits(size_t bytes) {
    if (bytes > data_.size()) lines_.cutOff("inside a row");
    uint64_t bits = 0;
    for (size_t i = 0; i < bytes; ++i)
      bits = bits << 8 | static_cast<uint8_t>(data_[is_big_endian_ ? i : bytes - 1 - i]);
    data_.remove_prefix(bytes);
    return bits;
  }

  CloudLines lines_;
  CloudHeader header_;
  std::vector<PlyElement> elements_;
  bool is_big_endian_ = false;
  /// What is left of a binary file.
  std::string_view data_;
  /// A text file's current row, and how many of its words have been read.
  Words words_;
  size_t used_ = 0;
};

}  // namespace

Cloud decodePly(std::string_view file, const std::string& where, Array<Triangle>* triangles) {
  return PlyReader(file, where).read(triangles);
}

}  // namespace tsdf
