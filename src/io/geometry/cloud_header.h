#pragma once

#include <optional>

#include "base/text.h"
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

}  // namespace tsdf
