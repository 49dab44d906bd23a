// Clouds as lines of numbers: .xyz, Open3D's .xyzn and .xyzrgb, and Leica's .pts.

#include <algorithm>
#include <numeric>

#include "base/file.h"
#include "base/parallel.h"
#include "io/geometry/cloud_header.h"
#include "io/text/table.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

using Columns = std::vector<std::vector<double>>;

struct TextPiece {
  std::string_view text;
  size_t first_line;
};

/// A table takes many times its text's memory, so the text is parsed in pieces.
std::vector<TextPiece> piecesOf(std::string_view text) {
  constexpr size_t kPieceBytes = 1 << 18;
  std::vector<TextPiece> pieces;
  for (size_t line = 1; !text.empty();) {
    const std::string_view piece =
        text.substr(0, std::min(text.find('\n', kPieceBytes), text.size() - 1) + 1);
    pieces.push_back({piece, line});
    line += std::ranges::count(piece, '\n');
    text.remove_prefix(piece.size());
  }
  return pieces;
}

/// A line with one number gives the count of the points that follow, which is added to `announced`.
Columns columnsOf(const Table& table, size_t width, double& announced) {
  Columns columns(width);
  for (const Table::Row& row : table.rows()) {
    if (row.fields.size() == 1) {
      announced += table.number(row, 0);
      continue;
    }
    table.requireFields(row, width, width, "as many numbers as the first point has");
    for (size_t field = 0; field < width; ++field)
      columns[field].push_back(table.number(row, field));
  }
  return columns;
}

/// The columns' names in a heading such as CloudCompare's "//X,Y,Z,R,G,B", or none.
std::vector<std::string> namesInHeading(const Table& table, size_t width) {
  if (table.remarks().empty()) return {};
  const Table::Remark& last = table.remarks().back();
  const Table heading(lowerCase(last.text), table.name(), Table::Content::kWords);
  if (!heading.rows().empty() && heading.rows()[0].fields.size() == width &&
      std::ranges::count(heading.rows()[0].fields, "x") == 1)
    return heading.rows()[0].fields;
  if (last.is_comment) return {};
  throw InputError(concat(table.name(), ", line ", last.line, ": the heading ",
                          quotedText(last.text), " does not name the ", width,
                          " columns. Call them x, y, z, r, g, b, nx, ny, nz, or remove it."));
}

/// With no heading, three columns of unit length are normals, and three of levels are colours.
std::vector<std::string> namesByValues(const Columns& columns, bool starts_with_intensity) {
  std::vector<std::string> names = {"x", "y", "z"};
  names.resize(columns.size());
  const auto name_first_three = [&](const std::array<const char*, 3>& triple, const auto& fits) {
    for (size_t at = starts_with_intensity ? 4 : 3; at + 3 <= columns.size(); ++at) {
      bool all_fit = names[at].empty() && names[at + 2].empty();
      for (size_t i = 0; all_fit && i < columns[0].size(); ++i)
        all_fit = fits(Double3{columns[at][i], columns[at + 1][i], columns[at + 2][i]});
      if (!all_fit) continue;
      std::ranges::copy(triple, names.begin() + static_cast<ptrdiff_t>(at));
      return;
    }
  };
  name_first_three({"nx", "ny", "nz"}, [](Double3 normal) {
    return !(std::fabs(length(normal) - 1) > 0.02) || normal == Double3{};
  });
  name_first_three({"r", "g", "b"}, [](Double3 color) {
    return std::ranges::all_of(std::array{color.x, color.y, color.z}, [](double level) {
      return level >= 0 && level <= (level == std::floor(level) ? 255 : 1);
    });
  });
  return names;
}

}  // namespace

void readTextCloud(const Path& path, Cloud& cloud) {
  const std::string text = readText(path);
  const std::string where = toText(path);
  const std::vector<TextPiece> pieces = piecesOf(text);
  const Table first(pieces.empty() ? "" : pieces[0].text, where);
  const auto point = std::ranges::find_if(
      first.rows(), [](const Table::Row& row) { return row.fields.size() > 1; });
  if (point == first.rows().end())
    throw EmptyCloud(where + ": the cloud has no points. Leave the file out.");
  first.requireFields(*point, 3, 256, "x, y and z");
  const size_t width = point->fields.size();

  std::vector<Columns> parts(pieces.size());
  std::vector<double> announced(pieces.size());
  parallelForWithOrderedErrors(pieces.size(), [&](size_t i) {
    parts[i] = columnsOf(
        i == 0 ? first : Table(pieces[i].text, where, Table::Content::kWords, pieces[i].first_line),
        width, announced[i]);
  });
  Columns all(width);
  for (Columns& part : parts) {
    for (size_t field = 0; field < width; ++field)
      all[field].insert(all[field].end(), part[field].begin(), part[field].end());
    part = {};
  }
  CloudHeader header{all[0].size(), {}, true, {}};
  if (const double count = std::accumulate(announced.begin(), announced.end(), 0.0);
      count != 0 && count != static_cast<double>(header.points)) {
    throw InputError(concat(where, ": it announces ", exactText(count), " points, and holds ",
                            header.points, ". Copy it again, or correct the count."));
  }

  std::vector<std::string> names = namesInHeading(first, width);
  if (names.empty()) names = namesByValues(all, extensionOf(path) == ".pts" && width % 3 == 1);
  CloudColumns columns;
  for (size_t field = 0; field < width; ++field) {
    header.fields.push_back({names[field], 'F', 8});
    columns.emplace(names[field], std::move(all[field]));
  }
  requirePoints(header, where);
  cloud = cloudOfColumns(header, columns, false);
}

}  // namespace tsdf
