// A caller's arrays, and a caller's source, against the same data in files.

#include "tsdf/source.h"

#include "inputs.h"
#include "pipeline/demo/room.h"
#include "pipeline/demo/street.h"
#include "support/recordings.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

class ListedFrames : public Source {
 public:
  template <typename Frame>
  explicit ListedFrames(const std::vector<Frame>& frames) : frames_(frames.begin(), frames.end()) {}

  std::optional<SourceFrame> next() override {
    return read_ < frames_.size() ? std::optional(frames_[read_++]) : std::nullopt;
  }

 private:
  std::vector<SourceFrame> frames_;
  size_t read_ = 0;
};

class IndexedFrames : public IndexedSource {
 public:
  template <typename Frame>
  explicit IndexedFrames(const std::vector<Frame>& frames)
      : frames_(frames.begin(), frames.end()) {}

  [[nodiscard]] size_t size() const override { return frames_.size(); }
  SourceFrame at(size_t index) override { return frames_.at(index); }

 private:
  std::vector<SourceFrame> frames_;
};

/// A sweep of the street from `x_m`, whose points' times run over a tenth of a second.
struct TimedScan {
  explicit TimedScan(double x_m) {
    const Cloud swept = sweepLidar(street(), shiftedBy({x_m, 0, 1.8}), 1, 256);
    for (const Double3& point_m : swept.points) {
      points_m.push_back(point_m.as<float>());
      times_s.push_back(0.05 + std::atan2(point_m.y, point_m.x) / 63);
    }
  }

  [[nodiscard]] PointCloud cloud() const {
    PointCloud timed(&points_m[0].x, points_m.size());
    timed.point_times = times_s.data();
    timed.range = {1, 30};
    return timed;
  }

  [[nodiscard]] std::string pcd() const {
    std::string text = concat("FIELDS x y z t\nSIZE 4 4 4 8\nTYPE F F F F\nWIDTH ", times_s.size(),
                              "\nHEIGHT 1\nPOINTS ", times_s.size(), "\nDATA binary\n");
    for (size_t i = 0; i < times_s.size(); ++i) {
      text.append(reinterpret_cast<const char*>(&points_m[i]), sizeof(Float3));
      text.append(reinterpret_cast<const char*>(&times_s[i]), sizeof(double));
    }
    return text;
  }

  std::vector<Float3> points_m;
  std::vector<double> times_s;
};

class LiveFrames : public OnEachBackend {
 protected:
  void SetUp() override {
    OnEachBackend::SetUp();
    options.voxel_size_m = 0.05;
    options.max_depth_m = 4;
    options.noise_m = 0.003;
    options.backend = GetParam();
  }

  void useStreetOptions() {
    options.voxel_size_m = 0.4;
    options.noise_m.reset();
    options.min_depth_m = 1;
    options.max_depth_m = 30;
  }

  template <typename Frame>
  [[nodiscard]] FusedDatasets fuseLive(const std::vector<Frame>& frames) const {
    ListedFrames source(frames);
    return fuse(source, options);
  }

  Scratch scratch;
  FuseOptions options;
};
INSTANTIATE_TEST_SUITE_P(, LiveFrames, testing::Values(BackendKind::kCpu, BackendKind::kCuda),
                         backendName);

TEST_P(LiveFrames, ALensAndAColorCameraGiveTheDigestsOfFiles) {
  std::vector<Shot> shots = walkInRoom(2);
  std::vector<DepthImage> images = imagesOf(shots);
  const auto plain = digestsOf(fuseLive(images).volume);
  const ColorCamera color{
      96, 64, {70, 70, 47.5, 31.5}, {{0.05, -0.01}}, transformOf(shiftedBy({0.03, 0, 0}))};
  for (size_t i = 0; i < shots.size(); ++i) {
    shots[i].color.reshape(color.width, color.height, ChannelType::kUint8, 4);
    images[i].color_camera = color;
    images[i].distortion.terms = {-0.2, 0.05, 0.001};
    images[i].depth_is_range = images[i].drop_edges = true;
  }
  writeShots(scratch / "room", shots);
  FuseOptions for_files = options;
  for_files.distortion = {-0.2, 0.05, 0.001, 0};
  for_files.depth_is_range = for_files.drop_edges = true;
  for_files.color_intrinsics = color.intrinsics;
  for_files.color_distortion = {0.05, -0.01, 0, 0};
  for_files.color_extrinsic = color.depth_from_color;
  Volume from_files = fuse(scratch / "room", for_files).volume;

  EXPECT_EQ(digestsOf(fuseLive(images).volume), digestsOf(from_files));
  IndexedFrames indexed(images);
  EXPECT_EQ(digestsOf(fuse(indexed, options).volume), digestsOf(from_files));
  EXPECT_NE(digestsOf(from_files).first, plain.first);
  for (DepthImage& image : images) image.range.max_m = 4;
  from_files.remove(images);
  EXPECT_EQ(from_files.frameCount(), 0U);
}

TEST_P(LiveFrames, PointTimesAndAPathGiveTheDigestOfFiles) {
  useStreetOptions();
  const TimedScan scan(0);
  scratch.write("moving/50.0.pcd", scan.pcd());
  scratch.write("moving/poses.txt", "50.0 0 0 0 0 0 0 1\n50.1 0.5 0.25 0 0 0 0 1\n");
  const std::vector<TimedPose> path = {{50.0}, {50.1, transformOf(shiftedBy({0.5, 0.25, 0}))}};
  std::vector<PointCloud> clouds = {scan.cloud()};
  const std::string skewed = fuseLive(clouds).volume.digest();
  clouds[0].time_s = 50;
  clouds[0].path = path.data();
  clouds[0].path_count = path.size();
  const std::string deskewed = fuseLive(clouds).volume.digest();

  IndexedFrames indexed(clouds);
  EXPECT_EQ(fuse(indexed, options).volume.digest(), deskewed);
  EXPECT_NE(deskewed, skewed);
  EXPECT_EQ(skewed, fuse(scratch / "moving", options).volume.digest());
  options.deskew = true;
  EXPECT_EQ(deskewed, fuse(scratch / "moving", options).volume.digest());
}

TEST_P(LiveFrames, AnIndexedSourceIsTrackedRefinedCarvedAndTexturedAsItsFilesAre) {
  const std::vector<Shot> shots = walkInRoom(4);
  writeShots(scratch / "room", shots);
  IndexedFrames source(imagesOf(shots));
  options.track = options.refine = options.carve = true;
  const FusedDatasets indexed = fuse(source, options);
  const FusedDatasets files = fuse(scratch / "room", options);
  EXPECT_EQ(digestsOf(indexed.volume), digestsOf(files.volume));

  const auto texture_of = [](const FusedDatasets& fused) {
    MeshOptions model;
    model.model.texture = true;
    model.fused_frames = fused.frames;
    return makeModel(fused.volume, model).texture().pages.at(0).colors;
  };
  EXPECT_TRUE(texture_of(indexed) == texture_of(files));
}

TEST_P(LiveFrames, AnIndexedSourcesPhotosMayEachHaveAPoseOfTheirOwn) {
  const std::vector<Shot> shots = walkInRoom(4);
  const std::vector<Shot> photos =
      shotsOf(furnishedRoom(), {stepInRoom(0), stepInRoom(1.5), stepInRoom(1.5), stepInRoom(3.7)});
  const auto texture_of = [&](const std::vector<DepthImage>& images) {
    IndexedFrames source(images);
    const FusedDatasets fused = fuse(source, options);
    MeshOptions model;
    model.model.texture = true;
    model.model.texel_m = 0.03;
    model.fused_frames = fused.frames;
    return makeModel(fused.volume, model).texture().pages.at(0).colors;
  };
  std::vector<DepthImage> images = imagesOf(shots);
  const auto in_step = texture_of(images);
  // Photos from other places also cover other texels, whatever their poses. The median leaves those
  // out.
  const auto difference = [&] {
    const auto colors = texture_of(images);
    std::vector<int> levels(in_step.size());
    for (size_t i = 0; i < levels.size(); ++i)
      levels[i] = std::abs(colors.at(i)[0] - in_step[i][0]);
    std::ranges::sort(levels);
    return levels[levels.size() / 2];
  };
  for (size_t i = 0; i < images.size(); ++i) images[i].colors = imageOf(photos[i]).colors;
  const double misplaced = difference();
  for (size_t i = 0; i < images.size(); ++i) {
    const Pose depth_from_color =
        shots[i].world_from_camera.inverse() * photos[i].world_from_camera;
    images[i].color_camera = {
        images[i].width, images[i].height, {}, {}, transformOf(depth_from_color)};
  }
  EXPECT_LT(difference(), 0.5 * misplaced);
}

TEST_P(LiveFrames, AnIndexedSourceGetsAVoxelSizeAndItsFaultsAreNamed) {
  const std::vector<Shot> shots = walkInRoom(2);
  std::vector<DepthImage> images = imagesOf(shots);
  options.voxel_size_m = 0;
  const auto voxel_m = [&] {
    IndexedFrames source(images);
    return fuse(source, options).volume.settings().voxel_size_m;
  };
  EXPECT_NEAR(voxel_m(), 0.0125, 0.008);
  images[1].depth = nullptr;
  EXPECT_TRUE(mentions(errorOf(voxel_m), {"frame 1 of the source", "null"}));
  images[1].range.max_m = 2;
  EXPECT_TRUE(mentions(errorOf(voxel_m), {"frame 1 of the source", "range"}));
  images.clear();
  EXPECT_TRUE(mentions(errorOf(voxel_m), {"no frames"}));
}

TEST_P(LiveFrames, ImagesAreTrackedAsTheyCome) {
  const std::vector<Shot> shots = walkInRoom(4);
  std::vector<DepthImage> images = imagesOf(shots);
  for (size_t i = 1; i < images.size(); ++i) images[i].world_from_camera = {};
  options.track = true;
  const FusedDatasets live = fuseLive(images);
  ASSERT_EQ(live.trajectory.size(), shots.size());
  EXPECT_LT(gapM(poseOf(live.trajectory[3].world_from_sensor), shots[3].world_from_camera), 0.012);
  for (size_t i = 0; i < images.size(); ++i)
    images[i].world_from_camera = live.trajectory[i].world_from_sensor;
  options.track = false;
  EXPECT_EQ(digestsOf(live.volume), digestsOf(fuseLive(images).volume));
}

TEST_P(LiveFrames, TrackedSweepsAreDeskewedAsFilesAre) {
  useStreetOptions();
  options.track = true;
  const std::vector<TimedScan> scans = {TimedScan(0), TimedScan(0.4), TimedScan(0.9)};
  std::vector<PointCloud> clouds;
  for (const TimedScan& scan : scans) {
    scratch.write(concat("street/scan_", clouds.size(), ".pcd"), scan.pcd());
    clouds.push_back(scan.cloud());
  }
  const FusedDatasets live = fuseLive(clouds);
  std::string poses;
  for (const auto& frame : live.trajectory) poses += matrixText(poseOf(frame.world_from_sensor));
  options.track = false;
  options.deskew = true;
  options.poses = scratch.write("live.txt", poses);
  const FusedDatasets from_files = fuse(scratch / "street", options);
  EXPECT_TRUE(mentions(from_files.text, {"de-skewed"}));
  EXPECT_EQ(live.volume.frameCount(), scans.size());
  EXPECT_EQ(live.volume.digest(), from_files.volume.digest());
}

TEST_P(LiveFrames, BadFramesAndOptionsAreNamed) {
  const auto error_of = [&](const auto& frame) {
    return errorOf([&] { std::ignore = fuseLive(std::vector{frame}); });
  };
  const Shot wall = wallShot();
  DepthImage image = imageOf(wall);
  image.distortion = {{0, 0, 0, 0, 0.1}, true};
  EXPECT_TRUE(mentions(error_of(image), {"frame 0", "distortion", "k1,k2,k3,k4"}));
  const std::vector<uint8_t> photo(size_t{4} * 64 * 16);
  image = imageOf(wall);
  image.colors = photo.data();
  image.color_camera = {64, 16};
  EXPECT_TRUE(mentions(error_of(image), {"64x16", "intrinsics"}));
  image.color_camera = {-64, 16};
  EXPECT_TRUE(mentions(error_of(image), {"-64x16"}));

  const std::vector<float> xyz_m = {0, 0, 1, 0, 1, 1};
  const std::vector<double> times = {0.5, 0.5};
  const std::vector<TimedPose> path = {{0.0}, {1.0}};
  PointCloud cloud(xyz_m.data(), 2);
  cloud.path = path.data();
  cloud.path_count = path.size();
  EXPECT_TRUE(mentions(error_of(cloud), {"point_times"}));
  cloud.point_times = times.data();
  EXPECT_TRUE(mentions(error_of(cloud), {"every point has the time", "the points' times"}));
  cloud.time_s = 9;
  EXPECT_TRUE(mentions(error_of(cloud), {"no poses around", "9"}));

  EXPECT_TRUE(mentions(errorOf([&] { std::ignore = fuseLive(std::vector<DepthImage>()); }),
                       {"nothing was fused"}));
  options.refine = true;
  EXPECT_TRUE(mentions(error_of(imageOf(wall)), {"refine", "read once"}));
  options.voxel_size_m = 0;
  EXPECT_TRUE(mentions(error_of(imageOf(wall)), {"voxel_size_m"}));
}

TEST_P(LiveFrames, TheObserverStopsASource) {
  const Shot wall = wallShot();
  ListedFrames source(std::vector(3, imageOf(wall)));
  EXPECT_THROW(std::ignore = fuse(source, options, {.should_stop = [] { return true; }}),
               Interrupted);
  EXPECT_TRUE(source.next());
}

}  // namespace
}  // namespace tsdf
