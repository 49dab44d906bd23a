#include "cli/reporting.h"
#include "core/comparison.h"
#include "io/volume_file.h"

namespace tsdf {
namespace {

void reportDifferences(const Comparison& result, Report& report) {
  report.line("voxels",
              concat(groupedText(result.in_both), " in both, ", groupedText(result.only_in_a),
                     " only in A, ", groupedText(result.only_in_b), " only in B"));
  report.line("changed", concat(groupedText(result.changed), " in distance or weight, ",
                                groupedText(result.changed_colors), " in colour"));
  report.set("voxels_in_both", result.in_both);
  report.set("only_in_a", result.only_in_a);
  report.set("only_in_b", result.only_in_b);
  report.set("changed", result.changed);
  report.set("changed_colors", result.changed_colors);
  for (const VoxelDifference& voxel : result.worst) {
    report.line(&voxel == result.worst.data() ? "worst at" : "", pointText(voxel.centre_m));
  }
}

ExitStatus run(const Arguments& arguments, Console& console) {
  const VolumeFile a(arguments.paths[0]);
  const VolumeFile b(arguments.paths[1]);
  const VolumeSettings& settings_a = a.header().settings;
  const VolumeSettings& settings_b = b.header().settings;
  Report report;
  bool equal = settings_a.voxel_size_m == settings_b.voxel_size_m;
  if (equal) {
    const Comparison result = compareVolumes(*a.blocks(), settings_a, *b.blocks(), settings_b);
    reportDifferences(result, report);
    equal = result.sameGeometry() && result.changed_colors == 0;
  } else {
    report.line("grids", concat("voxels of ", settings_a.voxel_size_m, " and ",
                                settings_b.voxel_size_m, " m"));
  }
  report.line("result", equal ? "equal" : "different");
  report.set("equal", equal);
  console.print(report);
  return equal ? kDone : kComparisonFailed;
}

}  // namespace

Command compareCommand() {
  return {"compare",
          "A B [options]",
          "Compare two volumes. The exit status is 0 if they match and 1 if not.",
          "  tsdf_fuse compare new.tsdf reference.tsdf\n",
          2,
          2,
          {},
          run};
}

}  // namespace tsdf
