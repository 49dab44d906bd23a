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
  /// In a text PCD file, the field's first number in each row. PCL would read "20.0" as the byte 0,
  /// and round UTM coordinates that are declared as floats.
  std::vector<double> text_values{};
};

struct CloudHeader {
  uint64_t points = 0;
  std::vector<CloudField> fields;
  bool is_text = false;
  /// A PCD file's VIEWPOINT.
  std::optional<Pose> viewpoint;
};

/// PCL crashes on some ordinary bad files, and reads others as garbage. This reads the header and
/// holds it against the rest of the file first. Throws InputError, starting with `where`.
CloudHeader checkPcd(std::string_view file, const std::string& where);

// What the fields of a cloud's points mean, whichever format they came from.

/// Throws InputError if there are no coordinates, and EmptyCloud if there are no points.
void requirePoints(const CloudHeader& header, const std::string& where);

/// An empty column for each field that means something to us.
CloudColumns wantedColumns(const CloudHeader& header);

/// Makes a cloud of those columns, once they are full. With `floats_hold_colors`, a float called
/// rgb has the bits of a packed colour, as in PCD.
Cloud cloudOfColumns(const CloudHeader& header, CloudColumns& columns, bool floats_hold_colors);

}  // namespace tsdf
