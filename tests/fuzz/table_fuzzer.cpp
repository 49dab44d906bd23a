#include "fuzz.h"
#include "io/datasets/camera_file.h"
#include "io/datasets/pose_file.h"
#include "io/text/text_file.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  const Table table(normalizeText(input, "input"), "input");
  for (const Table::Row& row : table.rows()) {
    for (size_t field = 0; field < row.fields.size(); ++field) (void)row.rest(field);
  }
  mayRefuse([&] { cameraOf(table); });
  (void)Timeline(parseTrajectory(table), 1).at(1.5);
}

}  // namespace tsdf
