#include "fuzz.h"
#include "io/geometry/cloud_file.h"
#include "io/geometry/survey_units.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  unitsOfWkt(input);
  mayRefuse([&] { unitsOfGeoKeys(bytesOf(input), bytesOf(input), "input"); });
  Cloud cloud;
  // LASzip is in a module, which this program does not have.
  try {
    (input.starts_with("LASF") ? readLas : readTextCloud)(asFile(input), cloud);
  } catch (const Error&) {
    return;
  }
}

}  // namespace tsdf
