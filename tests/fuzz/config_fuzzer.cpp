#include "base/option_rows.h"
#include "fuzz.h"
#include "pipeline/options/config_file.h"

namespace tsdf {

/// The table has a row for each type of value.
void fuzzOne(std::string_view input) {
  FuseToFilesOptions options;
  RenderOptions picture;
  OptionTable table({{"",
                      {row("voxel", TSDF_FIELD(options.voxel_size_m), "M", kPositive, ""),
                       row("carve", TSDF_FIELD(options.carve), ""),
                       row("output", TSDF_FIELD(options.meshes), "FILE", ""),
                       row("intrinsics", TSDF_FIELD(options.intrinsics), "FILE|fx,fy,cx,cy", ""),
                       row("frames", TSDF_FIELD(options.frames), "START:STOP:STEP", ""),
                       row("time-range", TSDF_FIELD(options.time_range), "START:STOP", ""),
                       row("region", TSDF_FIELD(options.region), kBoxValue, ""),
                       row("topic", TSDF_FIELD(options.topics), "NAME,...", ""),
                       row("threads", TSDF_FIELD(options.threads), "N", {1, 1024}, ""),
                       row("shard", TSDF_FIELD(options.shard), "I/N", ""),
                       row("slice", TSDF_FIELD(picture.slice), "AXIS=M", ""),
                       bytesRow("memory", TSDF_FIELD(options.memory_bytes), 1 << 20, "")}}},
                    options.given);
  fillFromFile(asFile(input), table);
}

}  // namespace tsdf
