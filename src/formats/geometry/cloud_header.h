#pragma once

// PCL crashes on some ordinary bad files, and reads others as garbage. These functions read a
// header and hold it against the rest of the file first. They throw InputError, starting with
// `where`.

#include <optional>

#include "base/text.h"
#include "frames/pose.h"

namespace tsdf {

struct CloudField {
  std::string name;  ///< In lower case.
  char kind = 'F';   ///< 'F', 'I' or 'U'.
  uint64_t bytes = 4;
  uint64_t count = 1;
  /// In a text file, the field's first number in each row. PCL would read "20.0" as the byte 0, and
  /// round UTM coordinates that are declared as floats.
  std::vector<double> text_values{};
};

struct CloudHeader {
  uint64_t points = 0;
  std::vector<CloudField> fields;
  bool is_text = false;
  /// A PCD file's VIEWPOINT.
  std::optional<Pose> viewpoint;
};

CloudHeader checkPcd(std::string_view file, const std::string& where);
CloudHeader checkPly(std::string_view file, const std::string& where);

}  // namespace tsdf
