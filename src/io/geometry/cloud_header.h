#pragma once

#include <optional>

#include "base/text.h"
#include "io/geometry/cloud_file.h"
#include "io/module_loader.h"
#include "volume/frames/pose.h"

namespace tsdf {

struct CloudField {
  std::string name;  ///< In lower case.
  char kind = 'F';   ///< 'F', 'I' or 'U'.
  uint64_t bytes = 4;
  uint64_t count = 1;
  /// Its first byte in a binary point.
  uint64_t offset = 0;
  /// In a text PCD file, the field's first number in each row. PCL would read "20.0" as the byte 0,
  /// and round UTM coordinates that are declared as floats.
  std::vector<double> text_values{};
};

/// Binary points, one after another in each row.
struct PointRows {
  uint64_t height = 0;
  uint64_t width = 0;
  bool big_endian = false;
  uint64_t point_bytes = 0;
  uint64_t row_bytes = 0;
  std::span<const uint8_t> bytes;
};

struct CloudHeader {
  uint64_t points = 0;
  std::vector<CloudField> fields;
  bool is_text = false;
  /// A PCD file's VIEWPOINT.
  std::optional<Pose> viewpoint;
  /// The points of a PCD file that is neither text nor compressed. They lie in the file's memory.
  std::optional<PointRows> rows{};
};

/// PCL crashes on some ordinary bad files, and reads others as garbage. This reads the header and
/// holds it against the rest of the file first. Throws InputError, starting with `where`.
CloudHeader checkPcd(std::string_view file, const std::string& where);

// What the fields of a cloud's points mean, whichever format they came from.

/// Throws InputError if there are no coordinates, and EmptyCloud if there are no points.
void requirePoints(const CloudHeader& header, const std::string& where);

/// An empty column for each field that means something to us.
CloudColumns wantedColumns(const CloudHeader& header);

/// Fills those columns from binary points. Returns false if a field lies outside its point.
bool readColumns(const CloudHeader& header, const PointRows& rows, CloudColumns& columns);

/// Makes a cloud of those columns, once they are full. With `floats_hold_colors`, a float called
/// rgb has the bits of a packed colour, as in PCD.
Cloud cloudOfColumns(const CloudHeader& header, CloudColumns& columns, bool floats_hold_colors);

}  // namespace tsdf
