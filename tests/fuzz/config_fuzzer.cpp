#include "fuzz.h"
#include "options/option_values.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  const OptionGroup group{"",
                          {{"voxel", "M", ""},
                           {"carve", "", ""},
                           {"poses", "FILE", "", 0, true},
                           {"intrinsics", "FILE|fx,fy,cx,cy", ""}}};
  const OptionValues values = readConfig(asFile(input), {&group, 1});
  mayRefuse([&] { (void)values.number("voxel", Sign::kPositive); });
  mayRefuse([&] { (void)values.flag("carve"); });
  mayRefuse([&] { (void)values.paths("poses"); });
  (void)values.numbers("intrinsics", 4);
}

}  // namespace tsdf
