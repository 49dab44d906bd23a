// The pipeline as a C++ caller has it. The tests of the program cover the rest, since it is written
// on the same calls.

#include "tsdf/pipeline.h"

#include <set>

#include "support/program.h"
#include "support/recordings.h"
#include "support/scenes.h"
#include "tsdf/option_table.h"

namespace tsdf {
namespace {

class Pipeline : public OnEachBackend {
 protected:
  void SetUp() override {
    OnEachBackend::SetUp();
    writeShots(room, walkInRoom(6));
    options.voxel_size_m = 0.05;
    options.backend = GetParam();
  }

  template <typename... Words>
  Json summaryOfCommand(const Words&... words) const {
    return run(room, "--volume", scratch / "room.tsdf", "--json", words...).json();
  }

  Scratch scratch;
  Path room = scratch / "room";
  FuseOptions options;
};
INSTANTIATE_TEST_SUITE_P(, Pipeline, testing::Values(BackendKind::kCpu, BackendKind::kCuda),
                         backendName);

TEST_P(Pipeline, APathAloneGivesTheCommandsDigests) {
  const FusedDatasets fused = fuse(room);
  const Json summary = summaryOfCommand();
  EXPECT_EQ(fused.volume.digest(), summary.at("digest").get<std::string>());
  EXPECT_EQ(fused.volume.colorDigest(), summary.at("color_digest").get<std::string>());
  EXPECT_EQ(Json::parse(fused.json).at("frames_fused"), 6);
}

TEST_P(Pipeline, FieldsMeanWhatTheOptionsDo) {
  options.track = options.refine = options.carve = options.drop_edges = true;
  options.frames = {.start = -1, .step = -1};
  options.intrinsics = Intrinsics{121, 121, 79.5, 59.5};
  options.distortion = {0.01, 0};
  options.weighting = Weighting::kSensor;
  const FusedDatasets fused = fuse(room, options);
  EXPECT_EQ(fused.volume.backend(), GetParam());
  EXPECT_EQ(fused.volume.digest(),
            summaryOfCommand("--voxel", 0.05, "--track", "--refine", "--carve", "--drop-edges",
                             "--frames=-1::-1", "--intrinsics", "121,121,79.5,59.5", "--distortion",
                             "0.01,0", "--weighting", "sensor")
                .at("digest")
                .get<std::string>());
}

TEST_P(Pipeline, TheTrajectoryHasTheFusedFramesAndTheirPoses) {
  options.track = true;
  options.frames.start = 1;
  const Trajectory path = fuse(room, options).trajectory;
  ASSERT_EQ(path.size(), 5U);
  EXPECT_EQ(path[4].file, room / "frame-000005.depth.png");
  EXPECT_LT(gapM(poseOf(path[4].world_from_sensor), stepInRoom(5)), 0.02);
}

TEST_P(Pipeline, AFieldWinsOverThePresetWhichWinsOverTheDatasetsFile) {
  scratch.write("room/tsdf_fuse.yaml", "voxel: 0.07\nframes: ':2'\nno-color: true\n");
  EXPECT_EQ(fuse(room).volume.settings().voxel_size_m, 0.07);
  const FusedDatasets fused = fuse(room, options);
  EXPECT_EQ(fused.volume.settings().voxel_size_m, 0.05);
  EXPECT_EQ(fused.volume.frameCount(), 2U);
  EXPECT_TRUE(fused.volume.mesh().colors.empty());

  options.preset = Preset::kModel;
  options.given.add("no-color");
  const FusedDatasets again = fuse(room, options);
  EXPECT_EQ(again.volume.settings().weighting, Weighting::kSensor);
  EXPECT_FALSE(again.volume.mesh().colors.empty());
}

TEST_P(Pipeline, ErrorsAndWarningsNameTheFields) {
  const auto error_with = [&](const std::function<void(FuseOptions&)>& change) {
    FuseOptions changed = options;
    change(changed);
    return errorOf([&] { (void)fuse(room, changed); });
  };
  EXPECT_TRUE(mentions(error_with([](auto& bad) { bad.max_depth_m = -1; }), {"max_depth_m: '-1'"}));
  EXPECT_TRUE(mentions(error_with([](auto& bad) { bad.frames.step = 0; }), {"frames: "}));
  EXPECT_TRUE(
      mentions(error_with([](auto& bad) { bad.min_depth_m = 9; }), {"min_depth_m", "max_depth_m"}));

  options.sensor_position_m = {0, 0, 1};
  std::vector<std::string> heard;
  const FusedDatasets fused =
      fuse(room, options, {.warn = [&](const std::string& text) { heard.push_back(text); }});
  EXPECT_EQ(fused.warnings, heard);
  EXPECT_TRUE(mentions(join(heard, "\n"), {"sensor_position_m does nothing"}));
}

TEST_P(Pipeline, EveryStageReportsAndCanBeStoppedWithNoHarmToTheVolume) {
  const FusedDatasets fused = fuse(room, options);
  const std::string digest = fused.volume.digest();
  MeshOptions model;
  model.preset = Preset::kModel;
  model.model.triangles = 2000;
  model.fused_frames = fused.frames;
  model.meshes = {scratch / "a.glb"};
  model.preview = scratch / "a.png";

  std::set<std::string> stages;
  saveMeshes(fused.volume, model,
             {.progress = [&](const Progress& now) { stages.emplace(now.stage); }});
  for (const char* stage : {"meshing", "decimating", "texturing", "writing", "drawing"})
    EXPECT_TRUE(stages.contains(stage)) << stage;

  for (const std::string& stage : stages) {
    bool is_reached = false;
    const RunObserver observer{
        .progress = [&](const Progress& now) { is_reached |= now.stage == stage; },
        .should_stop = [&] { return is_reached; }};
    EXPECT_THROW(saveMeshes(fused.volume, model, observer), Interrupted) << stage;
  }
  EXPECT_EQ(fused.volume.digest(), digest);
  EXPECT_THROW((void)fuse(room, options, {.should_stop = [] { return true; }}), Interrupted);
}

TEST_P(Pipeline, PassesOverBlocksAndSamplesAreCountedToTheirEnd) {
  const Path stored = scratch / "a.tsdf";
  std::set<std::string> finished;
  const RunObserver observer{.progress = [&](const Progress& now) {
    EXPECT_LE(now.done, now.total);
    if (now.total > 0 && now.done == now.total) finished.emplace(now.stage);
  }};
  FuseToFilesOptions to_files;
  static_cast<FuseOptions&>(to_files) = options;
  to_files.volume = stored;
  fuseToFiles(room, to_files, observer);
  compareVolumes(stored, stored, {}, observer);
  describe(stored, {}, observer);
  MergeOptions merging;
  merging.volume = scratch / "b.tsdf";
  mergeFiles({stored, stored}, merging, observer);
  ExportOptions exporting;
  exporting.file = scratch / "a.bin";
  exportVolume(stored, exporting, observer);
  const TriangleMesh mesh = Volume::load(stored).mesh();
  EvaluateOptions scoring;
  scoring.scoring.samples = 1000;
  scoring.visible_from = {room};
  evaluateMesh(mesh, mesh, scoring, observer);
  EXPECT_EQ(finished, (std::set<std::string>{"comparing", "culling", "exporting", "fusing",
                                             "merging", "reading", "saving", "scoring"}));
}

TEST_P(Pipeline, AVolumesLongReadsCanBeStopped) {
  const Volume volume = fuse(room, options).volume;
  volume.save(scratch / "a.tsdf");
  const std::function<void()> calls[] = {[&] { volume.save(scratch / "b.tsdf"); },
                                         [&] { (void)Volume::load(scratch / "a.tsdf"); },
                                         [&] { (void)volume.mesh(); }, [&] { (void)volume.grid(); },
                                         [&] { (void)volume.clearanceGrid({0.2}); }};
  for (const auto& call : calls) EXPECT_THROW(runStoppably([] { return true; }, call), Interrupted);
  EXPECT_FALSE(std::filesystem::exists(scratch / "b.tsdf"));
  EXPECT_TRUE(volume.clearanceGrid({0.2}).distances_m ==
              Volume::load(scratch / "a.tsdf").clearanceGrid({0.2}).distances_m);
}

TEST_P(Pipeline, VolumesInMemoryAndInFilesMix) {
  const Volume whole = fuse(room, options).volume;
  options.frames.stop = 2;
  const Volume first = fuse(room, options).volume;
  options.frames = {.start = 2};
  fuse(room, options).volume.save(scratch / "rest.tsdf");

  EXPECT_EQ(merge({first, scratch / "rest.tsdf"}).digest(), whole.digest());
  EXPECT_TRUE(compareVolumes(merge({whole}, {first}), scratch / "rest.tsdf").comparison.equal);
  const ComparedVolumes different = compareVolumes(scratch / "rest.tsdf", whole);
  EXPECT_EQ(different.status, RunStatus::kDifferent);
  EXPECT_TRUE(mentions(different.text, {"frame-000000"}));
}

template <typename Options>
void expectOwnNamesAndSwitches() {
  Options options;
  OptionTable table = tableOf(options);
  std::set<std::string_view> names;
  for (const OptionGroup& group : table.groups()) {
    for (const Option& option : group.options) {
      EXPECT_TRUE(names.insert(option.name).second) << option.name;
      EXPECT_FALSE(table.given().has(option.name)) << option.name;
      if (!option.value_name.empty()) continue;
      // A switch that is bound to another's field would turn two on.
      const auto count_on = [&] {
        size_t count = 0;
        for (const OptionGroup& some : table.groups()) {
          count += std::ranges::count_if(some.options, [](const Option& other) {
            return other.values() == std::vector<OptionValue>{true};
          });
        }
        return count;
      };
      option.assign({true});
      EXPECT_EQ(count_on(), 1U) << option.name;
      option.assign({false});
    }
  }
}

TEST(OptionTables, EachNameAndSwitchIsItsOwn) {
  expectOwnNamesAndSwitches<FuseToFilesOptions>();
  expectOwnNamesAndSwitches<MeshOptions>();
  expectOwnNamesAndSwitches<CompareOptions>();
  expectOwnNamesAndSwitches<SuiteOptions>();
  expectOwnNamesAndSwitches<EvaluateOptions>();
  expectOwnNamesAndSwitches<ExportOptions>();
  expectOwnNamesAndSwitches<RenderOptions>();
  expectOwnNamesAndSwitches<DescribeOptions>();
}

}  // namespace
}  // namespace tsdf
