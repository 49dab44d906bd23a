// What goes into a volume through the library, and comes out again.

#include "api/volume_state.h"
#include "inputs.h"
#include "io/image/image_file.h"
#include "support/program.h"
#include "volume/cpu/cpu_backend.h"
#include "volume/frames/content_hash.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(LibraryFrames);

TEST_P(LibraryFrames, ImagesGiveTheProgramsVolume) {
  const Scratch scratch;
  const std::vector<Shot> shots = sphereShots();
  writeShots(scratch / "sphere", shots);
  const Outcome outcome = run(scratch / "sphere", "--voxel", 0.01, "--min-depth", 0.1,
                              "--max-depth", 3, "--volume", scratch / "program.tsdf", "--json");
  std::vector<DepthImage> images = imagesOf(shots);
  std::vector<std::string> names;
  names.reserve(images.size());
  for (DepthImage& image : images) {
    image.range = {0.1, 3};
    image.noise_m = outcome.json()["datasets"][0]["noise"];
    image.name =
        names.emplace_back(concat(names.size() < 10 ? "frame-00000" : "frame-0000", names.size()));
  }
  Volume volume = volumeOf(GetParam(), kSphereSettings);
  volume.integrate(images);
  EXPECT_EQ(volume.digest(), outcome.digest());
  EXPECT_EQ(volume.colorDigest(), outcome.json().at("color_digest").get<std::string>());
  volume.save(scratch / "library.tsdf");
  EXPECT_TRUE(contentOf(scratch / "library.tsdf") == contentOf(scratch / "program.tsdf"));

  Volume loaded = Volume::load(scratch / "program.tsdf", GetParam());
  EXPECT_EQ(loaded.backend(), GetParam());
  EXPECT_EQ(digestsOf(loaded), digestsOf(volume));
  loaded.remove(images.back());
  images.pop_back();
  volume.clear();
  volume.integrate(images);
  EXPECT_EQ(digestsOf(loaded), digestsOf(volume));
  EXPECT_EQ(loaded.frameCount(), 13);
}

TEST_P(LibraryFrames, DroppedEdgesGiveTheProgramsFrame) {
  const Scratch scratch;
  Shot shot = wallShot(2000);
  paint(shot, 20, 10, 40, 30, 1000);
  paint(shot, 50, 10, 55, 30, 0);
  writeShot(scratch.path(), 0, shot);
  // The far side of the edge is out of range, and still makes it an edge.
  const Outcome outcome = run(scratch.path(), "--voxel", 0.02, "--max-depth", 1.5, "--drop-edges",
                              "--volume", scratch / "a.tsdf", "--json");
  DepthImage image = imageOf(shot);
  image.range.max_m = 1.5;
  Volume volume = Volume::load(scratch / "a.tsdf", GetParam());
  EXPECT_THROW(volume.remove(image), InputError);
  image.drop_edges = true;
  volume.remove(image);
  volume.integrate(image);
  EXPECT_EQ(volume.digest(), outcome.digest());

  Shot inside = wallShot(0);
  paint(inside, 21, 11, 39, 29, 1000);
  EXPECT_EQ(volume.digest(),
            volumeOf(GetParam(), kWallSettings, listOf(std::move(inside))).digest());
}

TEST_P(LibraryFrames, ConfidenceAndRegionAreThoseOfTheProgram) {
  const Scratch scratch;
  const Shot shot = wallShot();
  writeShots(scratch / "in", listOf(wallShot()));
  Image shares(64, 48, ChannelType::kUint8, 1);
  for (size_t i = 0; i < shares.pixels(); ++i) shares.data<uint8_t>()[i] = static_cast<uint8_t>(i);
  writeImage(scratch / "shares/frame-000000.png", shares);
  const Outcome outcome =
      run(scratch / "in", "--voxel", 0.02, "--confidence", scratch / "shares", "--full-confidence",
          255, "--region", "0,-1,0,1,1,2", "--volume", scratch / "a.tsdf", "--json");
  DepthImage image = imageOf(shot);
  image.range.max_m = 4;
  image.confidence = shares.data<uint8_t>();
  Volume volume = Volume::load(scratch / "a.tsdf", GetParam());
  volume.remove(image);
  EXPECT_EQ(volume.digest(), volumeOf(GetParam(), kWallSettings).digest());
  volume.integrate(image);
  EXPECT_EQ(volume.digest(), outcome.digest());
}

TEST_P(LibraryFrames, AScanThatTheProgramFusedCanBeRemoved) {
  const Scratch scratch;
  const std::vector<WidePoint> points = planePoints();
  scratch.write("scans/0.bin", [&] {
    std::string kitti;
    for (const WidePoint& point : points) kitti.append(reinterpret_cast<const char*>(&point), 16);
    return kitti;
  }());
  const Pose pose = lookAt({3, 2, 1}, {}, {0, 0, 1});
  const Outcome outcome =
      run(scratch / "scans", "--poses", scratch.write("poses.txt", matrixText(pose)), "--voxel",
          0.02, "--min-depth", 0, "--max-depth", 50, "--volume", scratch / "map.tsdf", "--json");
  PointCloud cloud = cloudOf(points.data(), points.size());
  cloud.normals = nullptr;
  cloud.colors = nullptr;
  cloud.world_from_sensor = transformOf(pose);
  Volume volume = volumeOf(GetParam(), kWallSettings);
  const std::string empty = volume.digest();
  volume.integrate(cloud);
  EXPECT_EQ(volume.digest(), outcome.digest());

  Volume loaded = Volume::load(scratch / "map.tsdf", GetParam());
  loaded.remove(cloud);
  EXPECT_EQ(loaded.digest(), empty);
}

TEST_P(LibraryFrames, TheLayoutOfAnImageDoesNotMatter) {
  const std::vector<Shot> shots = sphereShots();
  const DepthImage plain = imageOf(shots[0]);
  Volume volume = volumeOf(GetParam(), kSphereSettings);
  volume.integrate(plain);
  const auto expected = digestsOf(volume);

  constexpr size_t kPaddedWidth = 167;
  for (const auto& [format, size, red] : {std::tuple{ColorFormat::kRgb, 3, 0},
                                          {ColorFormat::kBgr, 3, 2},
                                          {ColorFormat::kRgba, 4, 0},
                                          {ColorFormat::kBgra, 4, 2}}) {
    std::vector<uint16_t> depth_mm(kPaddedWidth * plain.height, 500);
    std::vector<uint8_t> colors(depth_mm.size() * size);
    for (int pixel = 0; pixel < plain.width * plain.height; ++pixel) {
      const size_t at = pixel / plain.width * kPaddedWidth + pixel % plain.width;
      depth_mm[at] = shots[0].depth_mm.data<uint16_t>()[pixel];
      for (int i = 0; i < 3; ++i)
        colors[at * size + std::abs(red - i)] = plain.colors[4 * pixel + i];
    }
    DepthImage padded = plain;
    padded.depth = depth_mm.data();
    padded.row_stride_bytes = kPaddedWidth * 2;
    padded.colors = colors.data();
    padded.color_format = format;
    padded.color_row_stride_bytes = kPaddedWidth * size;
    volume.remove(plain);
    volume.integrate(padded);
    EXPECT_EQ(digestsOf(volume), expected);
  }
}

TEST_P(LibraryFrames, FloatsAreMetresAndBadOnesAreNoReadings) {
  std::vector<float> depth_m(64 * 48, 1);
  Shot shot = wallShot();
  const float bad[] = {0, -1, NAN, INFINITY};
  for (int i = 0; i < 4; ++i) std::fill_n(&depth_m[64 * (10 + i)], 64, bad[i]);
  paint(shot, 0, 10, 64, 14, 0);
  DepthImage image(depth_m.data(), 64, 48);
  image.intrinsics = kWallCamera.intrinsics;
  Volume volume = volumeOf(GetParam(), kWallSettings);
  volume.integrate(image);
  EXPECT_EQ(volume.mesh().triangles,
            volumeOf(GetParam(), kWallSettings, listOf(std::move(shot))).mesh().triangles);
  EXPECT_NEAR(volume.query({{0, 0.1, 0.97}})[0].distance_m, 0.03, 1e-4);
}

TEST_P(LibraryFrames, StridedPointsEqualPackedOnesWithoutTheStrays) {
  const std::vector<WidePoint> points = planePoints();
  Volume volume = volumeOf(GetParam(), kWallSettings);
  const auto empty = digestsOf(volume);
  volume.integrate({cloudOf(points.data(), points.size()), PointCloud()});
  EXPECT_NEAR(volume.query({{0.1, 0.1, 0.99}})[0].distance_m, 0.01, 5e-4);
  EXPECT_EQ(volume.mesh().colors.at(0), (std::array<uint8_t, 3>{200, 20, 10}));

  std::vector<Float3> positions_m;
  std::vector<uint8_t> rgb;
  for (size_t i = 0; i < points.size(); ++i) {
    if (i % 7 == 3) continue;
    positions_m.push_back(points[i].position_m);
    rgb.insert(rgb.end(), {200, 20, 10});
  }
  const std::vector<Float3> normals(positions_m.size(), {0, 0, -1});
  PointCloud packed(&positions_m[0].x, positions_m.size());
  packed.normals = &normals[0].x;
  packed.colors = rgb.data();
  packed.range.max_m = 50;
  volume.remove(packed);
  EXPECT_EQ(digestsOf(volume), empty);
}

TEST_P(LibraryFrames, AFrameThatDiffersInOnePixelCannotBeRemoved) {
  Volume volume = volumeOf(GetParam(), kWallSettings, listOf(wallShot()));
  const std::string before = volume.digest();
  Shot other = wallShot();
  paint(other, 63, 47, 64, 48, 1001);
  EXPECT_TRUE(mentions(errorOf([&] { volume.remove(imageOf(other)); }), {"not in the volume"}));
  EXPECT_EQ(volume.digest(), before);
}

TEST_P(LibraryFrames, ALoadedVolumeGoesOnAsIfItHadNeverStopped) {
  const Scratch scratch;
  const std::vector<Shot> shots = sphereShots({500000.5, 4000000.2, 10});
  const std::vector<DepthImage> images = imagesOf(shots);
  const VolumeSettings settings{0.01, 0.05, Weighting::kSensor};
  Volume first = volumeOf(BackendKind::kCpu, settings);
  first.integrate(std::vector(images.begin(), images.begin() + 6));
  first.save(scratch / "part.tsdf");
  Volume resumed = Volume::load(scratch / "part.tsdf", GetParam());
  for (size_t i = 6; i < images.size(); ++i) resumed.integrate(images[i]);
  EXPECT_EQ(digestsOf(resumed), digestsOf(volumeOf(BackendKind::kCpu, settings, shots)));
  EXPECT_EQ(resumed.settings().truncation_m, 0.05);
}

TEST_P(LibraryFrames, AnAdoptedVolumeAnswersLikeAnyOther) {
  const std::vector<Shot> shots = sphereShots();
  auto map = std::make_unique<Map>(kSphereSettings, MapOptions{GetParam()});
  map->integrate(framesOf(shots));
  map->finish();
  const Volume volume = VolumeState::wrap(std::move(map));
  const Points points_m = pointsAround(kSphereCentreM, 0.35, 1000);
  const Volume expected = volumeOf(BackendKind::kCpu, kSphereSettings, shots);
  EXPECT_TRUE(sameBits(volume.query(points_m), expected.query(points_m)));
  EXPECT_EQ(volume.backend(), GetParam());
  EXPECT_EQ(digestsOf(volume), digestsOf(expected));
  EXPECT_EQ(volume.frameCount(), shots.size());
}

TEST_P(LibraryFrames, AddedBlocksAreSummedWhileTheTableGrows) {
  const std::vector<Shot> shots = sphereShots();
  const VolumeSettings settings{0.005};
  const SparseVolume once = fused(BackendKind::kCpu, settings, shots);
  SparseVolume twice = fused(BackendKind::kCpu, settings, shots);
  twice.integrate(framesOf(shots));
  SparseVolume sum = emptyVolume(GetParam(), settings, {.initial_blocks = 16});
  sum.add(once.header(), *once.blocks());
  EXPECT_EQ(digestsOf(sum), digestsOf(once));
  sum.add(once.header(), *once.blocks());
  EXPECT_EQ(digestsOf(sum), digestsOf(twice));
  EXPECT_TRUE(sum.header().ledger == twice.header().ledger);
}

TEST_P(LibraryFrames, AddedBlocksCountTowardOverflow) {
  const std::vector<Shot> wall = listOf(wallShot());
  const SparseVolume once = fused(BackendKind::kCpu, kConstantWallSettings, wall);
  SparseVolume sum(kConstantWallSettings, makeBackend(GetParam()), 2 * kFullWeight);
  for (int i = 0; i < 2; ++i) sum.add(once.header(), *once.blocks());
  EXPECT_THROW(sum.integrate(framesOf(wall)), WeightOverflow);
  EXPECT_THROW(sum.add(once.header(), *once.blocks()), WeightOverflow);
}

TEST(LongHash, EqualsTheXxHashLibrarys) {
  Random random(1);
  std::vector<uint64_t> words(420);
  for (uint64_t& word : words) word = random.bits();
  const LongHash& rule = longHashRule();
  for (size_t bytes = LongHash::kLeastBytes; bytes <= 8 * words.size(); ++bytes) {
    HashLanes lanes = rule.start;
    for (int lane = 0; lane < HashLanes::kCount; ++lane) {
      uint64_t& state = lanes.of[lane];
      for (size_t chunk = 0; chunk < LongHash::wholeChunks(bytes); ++chunk) {
        state = rule.afterChunk(state, rule.chunkSum(words.data(), chunk, lane), lane);
      }
      state += rule.tailSum(words.data(), bytes, lane);
    }
    ASSERT_EQ(rule.finish(lanes, bytes), hashBytes(words.data(), bytes)) << bytes << " bytes";
  }
}

}  // namespace
}  // namespace tsdf
