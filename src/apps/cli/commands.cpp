// The program's commands: for each, its help and its call of the pipeline.

#include "apps/cli/command.h"

namespace tsdf {
namespace {

template <typename Input, typename Options>
std::function<Invocation()> forOnePath(Summary (*function)(const Input&, Options,
                                                           const RunObserver&)) {
  const auto call = [=](const Paths& paths, const Options& options, const RunObserver& observer) {
    return function(paths[0], options, observer);
  };
  return [=] { return invocationOf<Options>(call); };
}

Command demoCommand() {
  const auto call = [](const Paths& paths, const DemoOptions& options,
                       const RunObserver& observer) {
    return runDemo(paths.empty() ? "demo" : paths[0], options, observer);
  };
  return {"demo",
          "[DIR] [options]",
          "Simulate a scan into DIR (default: demo), and fuse it.",
          "  tsdf_fuse demo\n"
          "  tsdf_fuse demo /tmp/try --scene street\n",
          0,
          1,
          [=] { return invocationOf<DemoOptions>(call); }};
}

Command meshCommand() {
  const auto call = [](const Paths& paths, MeshOptions& options, const RunObserver& observer) {
    if (options.meshes.empty()) options.meshes = {"mesh.ply"};
    return saveMeshes(paths[0], options, observer);
  };
  return {"mesh",
          "VOLUME [-o MESH]... [options]",
          "Make a mesh from a stored volume.",
          "  tsdf_fuse mesh kitchen.tsdf -o kitchen.ply\n"
          "  tsdf_fuse mesh kitchen.tsdf --min-component 100 --decimate 0.2 -o kitchen.glb\n"
          "  tsdf_fuse mesh kitchen.tsdf --texture --photos kitchen --triangles 100000 -o "
          "kitchen.html\n",
          1,
          1,
          [=] { return invocationOf<MeshOptions>(call); },
          {"output", "preview", "preset", "min-weight", "bounds", "min-component", "largest-piece",
           "watertight", "fill-holes", "smooth", "triangles", "texture", "photos", "up", "center",
           "scale"}};
}

Command compareCommand() {
  const auto call = [](const Paths& paths, const CompareOptions& options,
                       const RunObserver& observer) {
    return compareVolumes(paths[0], paths[1], options, observer);
  };
  return {"compare",
          "A B [options]",
          "Compare two volumes or grids. If they differ, say why and exit with status 1.",
          "  tsdf_fuse compare new.tsdf reference.tsdf\n"
          "  tsdf_fuse compare new.tsdf reference.tsdf --tolerance 0.001 --diff diff.png\n"
          "  tsdf_fuse compare new.tsdf tsdf.bin --tolerance 0.01 --max-over 0.05 "
          "--max-unmatched 0.3\n",
          2,
          2,
          [=] { return invocationOf<CompareOptions>(call); }};
}

Command testCommand() {
  const auto call = [](const Paths& paths, const SuiteOptions& options,
                       const RunObserver& observer) {
    std::vector<std::string> names;
    for (const std::filesystem::path& name : std::span(paths).subspan(1)) {
      const std::u8string text = name.u8string();
      names.emplace_back(text.begin(), text.end());
    }
    return runSuite(paths[0], names, options, observer);
  };
  return {"test",
          "SUITE.yaml [NAME...] [options]",
          "Run a suite of regression tests, or its named cases. The exit status is 1 if one fails.",
          "  tsdf_fuse test suite.yaml --junit results.xml --report report.html\n"
          "  tsdf_fuse test suite.yaml --accept kitchen\n"
          "  tsdf_fuse test suite.yaml --data /mnt/recordings\n",
          1,
          SIZE_MAX,
          [=] { return invocationOf<SuiteOptions>(call); }};
}

Command mergeCommand() {
  return {"merge",
          "VOLUME... [--subtract VOLUME] -o VOLUME",
          "Add volumes, or take one out of another. Both are exact.",
          "  tsdf_fuse merge monday.tsdf tuesday.tsdf -o week.tsdf\n"
          "  tsdf_fuse merge week.tsdf --subtract monday.tsdf -o week.tsdf\n",
          1,
          SIZE_MAX,
          [] { return invocationOf<MergeOptions>(mergeFiles); }};
}

Command exportCommand() {
  return {"export",
          "VOLUME -o FILE [options]",
          "Write a volume as a dense grid, as points with normals, or as a map for a planner.",
          "  tsdf_fuse export kitchen.tsdf -o kitchen.vti\n"
          "  tsdf_fuse export kitchen.tsdf --bounds -1,-1,1,1,1,3 -o table.npz\n"
          "  tsdf_fuse export kitchen.tsdf -o kitchen.pcd\n"
          "  tsdf_fuse export room.tsdf --distance-field -o distances.npz\n"
          "  tsdf_fuse export room.tsdf --heights 0.1,0.6 --max-step 0.05 -o map.yaml\n",
          1,
          1,
          forOnePath(exportVolume)};
}

Command renderCommand() {
  return {"render",
          "VOLUME|MESH [-o IMAGE] [options]",
          "Make a picture of a volume or a mesh, or of a slice through a volume.",
          "  tsdf_fuse render kitchen.tsdf -o kitchen.png\n"
          "  tsdf_fuse render kitchen.glb -o model.png\n"
          "  tsdf_fuse render kitchen.tsdf --pose frame-000000.pose.txt --mode depth -o depth.png\n"
          "  tsdf_fuse render kitchen.tsdf --slice z=2 -o slice.png\n"
          "  tsdf_fuse render room.tsdf --slice z=0.5 --distance-field -o distances.png\n",
          1,
          1,
          forOnePath(render),
          {"output", "mode", "slice", "distance-field", "width", "pose", "eye", "target", "up",
           "min-weight", "bounds"}};
}

Invocation evaluation() {
  struct Standards {
    std::filesystem::path reference;
    std::filesystem::path against;
  };
  const auto given = std::make_shared<Standards>();
  Invocation invocation =
      invocationOf<EvaluateOptions>([=](const Paths& paths, const EvaluateOptions& options,
                                        const RunObserver& observer) -> Summary {
        if (given->reference.empty() == given->against.empty()) {
          throw InputError(
              "evaluate needs either the true surface, as --reference FILE, or frames that were "
              "not fused, as --against DATASET. To fuse a dataset and score it in one step, run "
              "`tsdf_fuse DATASET --hold-out 10`.");
        }
        if (given->reference.empty())
          return evaluateOnFrames(paths[0], given->against, options, observer);
        return evaluateMesh(paths[0], given->reference, options, observer);
      });
  invocation.table.add(
      "Files", fileOption("reference", given->reference, "the true surface, as a mesh or a cloud"));
  invocation.table.add(
      "Files", fileOption("against", given->against,
                          "a dataset to score against: all its frames, or those of --hold-out"));
  return invocation;
}

Command evaluateCommand() {
  return {"evaluate",
          "MESH --reference MESH_OR_CLOUD | --against DATASET [options]",
          "Score a mesh against the true surface, or against frames that were not fused.",
          "  tsdf_fuse evaluate room.ply --reference truth.ply --threshold 0.01\n"
          "  tsdf_fuse evaluate room.ply --reference scan.pcd --visible-from room -o errors.ply\n"
          "  tsdf_fuse evaluate room.ply --reference truth.ply --align rigid --distances replica\n"
          "  tsdf_fuse evaluate room.glb --against room --hold-out 10\n",
          1,
          1,
          evaluation,
          {"reference", "against", "hold-out", "output", "threshold", "align", "distances",
           "visible-from", "cull", "samples", "seed"}};
}

Command infoCommand() {
  return {"info",
          "VOLUME_OR_DATASET [options]",
          "Check and describe a stored volume, or show how a dataset would be read.",
          "  tsdf_fuse info kitchen.tsdf --list-frames\n"
          "  tsdf_fuse info kitchen --json\n",
          1,
          1,
          forOnePath(describe),
          {"list-frames", "frames", "poses", "intrinsics", "depth-scale", "max-depth"}};
}

}  // namespace

Command fuseCommand(Communicator* ranks) {
  const auto call = [ranks](const Paths& paths, FuseToFilesOptions& options,
                            const RunObserver& observer) {
    if (options.meshes.empty() && options.volume.empty()) options.meshes = {"mesh.ply"};
    options.ranks = ranks;
    return fuseToFiles(paths, options, observer);
  };
  return {"",
          "DATASET... [-o MESH] [--volume VOLUME] [options]",
          "Fuse depth images or clouds into a volume and a mesh. The data's layout sets defaults.",
          "  tsdf_fuse demo\n"
          "  tsdf_fuse kitchen -o kitchen.ply\n"
          "  tsdf_fuse kitchen --voxel 0.005 --max-depth 3 -o kitchen.ply --volume kitchen.tsdf\n"
          "  tsdf_fuse recording --track -o room.ply\n"
          "  tsdf_fuse recording --preset model -o room.html\n"
          "  tsdf_fuse recording --preset object -o chair.glb\n"
          "  tsdf_fuse recording.mcap -o map.yaml -o map.png\n"
          "  tsdf_fuse scans --poses poses.txt --voxel 0.1 --max-depth 50 -o street.ply\n"
          "  tsdf_fuse compare kitchen.tsdf reference.tsdf\n",
          1,
          SIZE_MAX,
          [=] { return invocationOf<FuseToFilesOptions>(call); },
          {"output", "volume", "preview", "preset", "voxel", "max-depth", "frames", "poses",
           "intrinsics", "depth-scale", "track", "refine", "carve", "texture", "triangles",
           "watertight", "up", "backend", "memory"}};
}

std::vector<Command> namedCommands() {
  return {demoCommand(),   meshCommand(),   compareCommand(),  testCommand(), mergeCommand(),
          exportCommand(), renderCommand(), evaluateCommand(), infoCommand()};
}

}  // namespace tsdf
