// The options of each call of the pipeline.

#include <algorithm>

#include "analysis/evaluation.h"
#include "analysis/occupancy/floor_plan.h"
#include "analysis/verdict.h"
#include "pipeline/options/option_tables.h"
#include "surface/model_making.h"

namespace tsdf {

constexpr std::array<std::string_view, 2> namesOf(CulledSides /*tag*/) {
  return {"reference", "both"};
}
constexpr std::array<std::string_view, 6> namesOf(PictureMode /*tag*/) {
  return {"shaded", "plain", "color", "normal", "depth", "height"};
}

namespace {

using Groups = std::vector<OptionGroup>;

constexpr std::string_view kUpHelp =
    "which way is up, such as z, -y or 0,-0.9,-0.4 (default: found from the floors)";

Groups operator+(Groups first, const Groups& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Names the rows' fields as members of `member`.
OptionGroup within(std::string_view member, OptionGroup group) {
  for (Option& option : group.options) option.field = concat(member, ".", option.field);
  return group;
}

OptionGroup machineRows(RunOptions& options) {
  return {
      "Machine (the result is the same)",
      {row("backend", TSDF_FIELD(options.backend), "auto|cpu|cuda", "run on the CPU or the GPU")}};
}

Option scratchRow(RunOptions& options, std::string_view usual) {
  return row("scratch", TSDF_FIELD(options.scratch), "DIR",
             concat("where blocks go that do not fit in memory (default: ", usual, ")"));
}

OptionGroup largeRunRows(RunOptions& options, std::string_view usual_scratch) {
  return {"Large runs (the result is the same)",
          {bytesRow("gpu-memory", TSDF_FIELD(options.gpu_memory_bytes), kLeastGpuMemoryBytes,
                    "the most GPU memory to use (default: most of what is free)"),
           scratchRow(options, usual_scratch)}};
}

OptionGroup generalRows(RunOptions& options) {
  return {"General",
          {row("config", TSDF_FIELD(options.config), "FILE",
               "a YAML file whose keys are these option names; the command line wins"),
           row("threads", TSDF_FIELD(options.threads), "N", {1, 1024},
               "CPU threads; the result is the same (default: one for each core)"),
           bytesRow("memory", TSDF_FIELD(options.memory_bytes), kLeastMemoryBytes,
                    "the most memory to use, such as 512M or 8G; the result is the same (default: "
                    "most of what is free)")}};
}

Option savePosesRow(FuseOptions& options) {
  return row("save-poses", TSDF_FIELD(options.save_poses), "FILE",
             "write the poses: .tum, .kitti, or else 16 numbers a line");
}

template <typename Options>
Option photosRow(Options& options) {
  return row("photos", TSDF_FIELD(options.photos), "DIR",
             "the dataset whose colour images give the texture; may be repeated");
}

template <typename Options>
Option maxVoxelsRow(Options& options) {
  return row("max-voxels", TSDF_FIELD(options.max_voxels), "N", kPositive,
             "refuse to write a larger dense grid (default: 250000000)");
}

Groups modelRows(ModelOptions& model) {
  return {within("model", shapeRows(model)), within("model", placementRows(model))};
}

Groups contentRows(FuseOptions& options) {
  return Groups{volumeRows(options)} + inputRows(options);
}

/// The options for reading the dataset of another option, as one group.
OptionGroup datasetRows(std::string_view title, InputOptions& options) {
  OptionGroup all{title, {}};
  for (const OptionGroup& group : inputRows(options))
    all.options.insert(all.options.end(), group.options.begin(), group.options.end());
  return all;
}

Groups rowsOf(FuseOptions& options) {
  return Groups{{"Output", {presetRow(options), savePosesRow(options)}}} + contentRows(options) +
         Groups{machineRows(options), largeRunRows(options, "the system's folder")};
}

Groups rowsOf(FuseToFilesOptions& options) {
  const OptionGroup outputs{
      "Output",
      {withLetter('o', row("output", TSDF_FIELD(options.meshes), "FILE",
                           "the mesh: .ply, .obj, .stl, .glb, .html or .vtp; a map: .yaml, or its "
                           "picture: .png; may be repeated "
                           "(default: mesh.ply, unless there is a --volume)")),
       presetRow(options),
       row("volume", TSDF_FIELD(options.volume), "FILE", "save the volume, as .tsdf"),
       savePosesRow(options),
       row("resume", TSDF_FIELD(options.resume), "FILE",
           "add the frames to this stored volume, with its settings"),
       row("preview", TSDF_FIELD(options.preview), "FILE", "a picture of the result: .png or .jpg"),
       row("draw-path", TSDF_FIELD(options.draw_path),
           "show the sensor's path in that picture (default: with --track)")}};
  OptionGroup large = largeRunRows(options, "beside the output");
  large.options.insert(
      large.options.end(),
      {row("checkpoint", TSDF_FIELD(options.checkpoint_interval_s), "SECONDS", kNotNegative,
           "save progress this often; repeating the command continues from there"),
       row("shard", TSDF_FIELD(options.shard), "I/N",
           "split the frames into N parts and fuse part I, from 0; `merge` adds them up")});
  return Groups{outputs} + contentRows(options) + modelRows(options.model) +
         Groups{within("occupancy", robotRows(options.occupancy)), machineRows(options), large};
}

Groups rowsOf(MeshOptions& options) {
  const OptionGroup outputs{
      "Output",
      {withLetter('o', row("output", TSDF_FIELD(options.meshes), "FILE",
                           "the mesh: .ply, .obj, .stl, .glb, .html or .vtp; may be repeated "
                           "(default: mesh.ply)")),
       row("preview", TSDF_FIELD(options.preview), "FILE", "a picture of it: .png or .jpg"),
       photosRow(options), presetRow(options)}};
  OptionGroup photos = datasetRows("Reading the dataset of --photos", options);
  const std::vector<Option> for_clouds = cloudRows(options).options;
  std::erase_if(photos.options, [&](const Option& option) {
    return option.name.starts_with("track") || option.name == "refine" ||
           option.name == "balance-colors" ||
           std::ranges::count(for_clouds, option.name, &Option::name) > 0;
  });
  return Groups{outputs} + modelRows(options.model) + Groups{photos};
}

Groups rowsOf(MergeOptions& options) {
  return {{"Merging",
           {withLetter('o', row("output", TSDF_FIELD(options.volume), "FILE",
                                "the result; it may be one of the inputs")),
            row("subtract", TSDF_FIELD(options.subtract), "FILE",
                "take this volume's frames out; may be repeated"),
            scratchRow(options, "beside the output")}}};
}

Groups rowsOf(CompareOptions& options) {
  return {within("limits", limitRows(options.limits)),
          {"Output",
           {row("diff", TSDF_FIELD(options.diff), "FILE",
                "a picture or a mesh coloured by the difference, or A - B as .vti or .npz"),
            row("junit", TSDF_FIELD(options.junit), "FILE", "the result as JUnit XML"),
            maxVoxelsRow(options)}}};
}

Groups rowsOf(SuiteOptions& options) {
  return {
      {"Suite",
       {row("accept", TSDF_FIELD(options.accept), "make or renew the references from the results"),
        row("data", TSDF_FIELD(options.data), "DIR",
            "where the datasets and true surfaces are (default: the suite's folder)"),
        row("junit", TSDF_FIELD(options.junit), "FILE", "the results as JUnit XML"),
        row("report", TSDF_FIELD(options.report), "FILE",
            "one HTML page with the figures and warnings, and the cause and pictures of each "
            "failure"),
        row("list", TSDF_FIELD(options.list), "only print the names of the cases"),
        scratchRow(options, "the system's folder")}},
      machineRows(options)};
}

OptionGroup scoringRows(EvaluateOptions& options) {
  return {
      "Evaluation",
      {repeatable(row("threshold", TSDF_FIELD(options.scoring.thresholds_m), "M,...", kPositive,
                      "the distance for precision and recall (default: by the scene, 0.02 in a "
                      "room; 0.05 between samples)")),
       row("align", TSDF_FIELD(options.scoring.align), "rigid|similar",
           "first move the mesh onto the reference, or each frame onto the mesh; similar scales "
           "the mesh too"),
       row("distances", TSDF_FIELD(options.scoring.distances), "surface|replica|scannet",
           "measure to the other mesh's triangles, or between samples as those benchmarks do"),
       row("cull", TSDF_FIELD(options.cull), "reference|both",
           "which meshes lose the parts that were not seen"),
       row("samples", TSDF_FIELD(options.scoring.samples), "N", {1, 1e8}, "points on each surface"),
       row("seed", TSDF_FIELD(options.scoring.seed), "N", {0, UINT32_MAX},
           "the random seed for those points")}};
}

Groups rowsOf(EvaluateOptions& options) {
  return {{"Files",
           {withLetter('o', row("output", TSDF_FIELD(options.error_mesh), "FILE",
                                "the mesh, coloured by its error")),
            row("visible-from", TSDF_FIELD(options.visible_from), "DIR",
                "score only the parts that this dataset saw")}},
          scoringRows(options),
          datasetRows("Reading the dataset of --against or --visible-from", options)};
}

Groups rowsOf(ExportOptions& options) {
  OptionGroup map = within("occupancy", robotRows(options.occupancy));
  map.options.push_back(row("up", TSDF_FIELD(options.occupancy.up), kUpValue, kUpHelp));
  return {{"Output",
           {withLetter('o', row("output", TSDF_FIELD(options.file), "FILE",
                                "a grid: .npz, .vti or .bin; points: .ply or .pcd; a map: .yaml, "
                                "or its picture: .png")),
            row("bounds", TSDF_FIELD(options.bounds), kBoxValue,
                "keep only what lies in this box, in metres"),
            maxVoxelsRow(options),
            row("min-weight", TSDF_FIELD(options.min_weight), "N", kNotNegative,
                "leave out voxels that fewer frames saw")}},
          clearanceRows(options.distance_field, options.clearance),
          map};
}

Groups rowsOf(RenderOptions& options) {
  constexpr Range kSide{1, kMaxPictureSide};
  OptionGroup machine = machineRows(options);
  machine.options.push_back(row("repeat", TSDF_FIELD(options.repeat), "N", {1, 10000},
                                "cast N times, and report the median time"));
  return {
      {"Picture",
       {withLetter('o', row("output", TSDF_FIELD(options.picture), "FILE", ".png or .jpg")),
        row("mode", TSDF_FIELD(options.mode), "NAME",
            "shaded, height, plain, color, normal or depth (default: shaded, or with no colour "
            "height)"),
        row("slice", TSDF_FIELD(options.slice), "AXIS=M",
            "show the distances in that plane, such as z=1.2"),
        row("width", TSDF_FIELD(options.width), "PIXELS", kSide,
            "up to 8192 (default: 960, or with --pose the fused camera's)"),
        row("height", TSDF_FIELD(options.height), "PIXELS", kSide,
            "up to 8192 (default: 3/4 of the width)"),
        row("samples", TSDF_FIELD(options.samples), "N", {1, 4},
            "N x N rays a pixel, 1 to 4 (default: 2 where the picture has detail; 1 for depth and "
            "normal)"),
        row("depth-scale", TSDF_FIELD(options.depth_scale), "N", kPositive,
            "depth units per metre"),
        photosRow(options)}},
      within("model", shapeRows(options.model)),
      clearanceRows(options.distance_field, options.clearance),
      {"View (default: one that shows the whole scene)",
       {row("pose", TSDF_FIELD(options.pose), "FILE", "a camera-to-world pose"),
        row("eye", TSDF_FIELD(options.eye_m), "X,Y,Z", "where the camera is"),
        row("target", TSDF_FIELD(options.target_m), "X,Y,Z", "what it faces"),
        row("up", TSDF_FIELD(options.up), kUpValue, kUpHelp),
        row("intrinsics", TSDF_FIELD(options.intrinsics), "FILE|fx,fy,cx,cy",
            "the camera, in pixels")}},
      machine};
}

Groups rowsOf(DescribeOptions& options) {
  return Groups{
             {"Output",
              {row("list-frames", TSDF_FIELD(options.list_frames), "add a line for each frame")}}} +
         contentRows(options);
}

Groups rowsOf(DemoOptions& options) {
  return {{"Simulation",
           {row("scene", TSDF_FIELD(options.scene), "room|street",
                "a depth camera in a room, or a LiDAR in a street"),
            row("views", TSDF_FIELD(options.views), "N", {1, 100000},
                "frames to simulate (default: 160 or 30)"),
            row("width", TSDF_FIELD(options.width), "N", {16, 4096},
                "columns of an image or a sweep (default: 480 or 1024)")}},
          volumeRows(options),
          machineRows(options)};
}

/// Tells of the default, unless the help does, or the default only stands for "not set".
void addDefault(const Option& usual, Option& option) {
  const OptionValues values = usual.values();
  if (option.value_name.empty() || values.empty() ||
      option.help.find("(default") != std::string::npos)
    return;
  option.help += concat(" (default: ", textOf(values[0]), ")");
}

template <typename Options>
OptionTable tableFrom(Options& options) {
  Options defaults;
  Groups groups = rowsOf(options) + Groups{generalRows(options)};
  const Groups usual = rowsOf(defaults) + Groups{generalRows(defaults)};
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const std::string_view name : checkChanged(groups[i].options, usual[i].options)) {
      if (!options.given.has(name)) options.given.add(name);
    }
    for (size_t j = 0; j < groups[i].options.size(); ++j)
      addDefault(usual[i].options[j], groups[i].options[j]);
  }
  return {std::move(groups), options.given};
}

}  // namespace

OptionGroup volumeRows(VolumeOptions& options) {
  OptionGroup group{"Volume", settingRows(options)};
  group.options.push_back(row("carve", TSDF_FIELD(options.carve),
                              "in a second pass, clear what the frames saw through"));
  group.options.push_back(
      row("find-object", TSDF_FIELD(options.find_object),
          "choose the region and the voxel for the thing that the cameras circle"));
  return group;
}

OptionGroup clearanceRows(bool& distance_field, ClearanceOptions& clearance) {
  OptionGroup group =
      within("clearance",
             {"Distances for planning",
              {row("max-distance", TSDF_FIELD(clearance.max_distance_m), "M", kPositive,
                   "the greatest distance to compute (default: 2, or 250 voxels if that is less)"),
               row("unknown-is-obstacle", TSDF_FIELD(clearance.unknown_is_obstacle),
                   "measure to unknown space too; needs --free-space")}});
  group.options.insert(group.options.begin(),
                       row("distance-field", TSDF_FIELD(distance_field),
                           "give the Euclidean distance to the nearest surface"));
  return group;
}

Option presetRow(RunOptions& options) {
  return row("preset", TSDF_FIELD(options.preset), "NAME",
             "a set of options: model, object, room, tabletop or lidar; other options override it");
}

OptionTable contentTableOf(FuseOptions& options) { return {contentRows(options), options.given}; }

OptionTable caseTableOf(FuseToFilesOptions& run, EvaluateOptions& scoring) {
  return {Groups{{"", {presetRow(run)}}} + contentRows(run) + modelRows(run.model) +
              Groups{robotRows(run.occupancy), scoringRows(scoring)},
          run.given};
}

OptionTable tableOf(FuseOptions& options) { return tableFrom(options); }
OptionTable tableOf(FuseToFilesOptions& options) { return tableFrom(options); }
OptionTable tableOf(MeshOptions& options) { return tableFrom(options); }
OptionTable tableOf(MergeOptions& options) { return tableFrom(options); }
OptionTable tableOf(CompareOptions& options) { return tableFrom(options); }
OptionTable tableOf(SuiteOptions& options) { return tableFrom(options); }
OptionTable tableOf(EvaluateOptions& options) { return tableFrom(options); }
OptionTable tableOf(ExportOptions& options) { return tableFrom(options); }
OptionTable tableOf(RenderOptions& options) { return tableFrom(options); }
OptionTable tableOf(DescribeOptions& options) { return tableFrom(options); }
OptionTable tableOf(DemoOptions& options) { return tableFrom(options); }

}  // namespace tsdf
