// The parts that tracking is made of.

#include <set>

#include "pipeline/demo/room.h"
#include "slam/block_system.h"
#include "slam/path_error.h"
#include "slam/pose_graph.h"
#include "support/recordings.h"
#include "support/testing.h"

namespace tsdf {
namespace {

Twist randomTwist(Random& random, double size) {
  Twist twist{};
  for (double& value : twist) value = size * random.noise();
  return twist;
}

TEST(BlockSystems, FindTheTwistsThatFitInSparseAndDenseGraphs) {
  constexpr size_t kSize = 150;
  for (const int links : {1, 3, 40}) {
    Random random(links);
    std::vector<Twist> truth(kSize);
    for (size_t i = 1; i < kSize; ++i) truth[i] = randomTwist(random, 1);
    BlockSystem system(kSize);
    for (size_t i = 1; i < kSize; ++i) {
      for (int link = 0; link < links; ++link) {
        const size_t other = link == 0 ? i - 1 : random.bits() % i;
        const Matrix6 adjoint = adjointOf(randomPose(random, 0.3));
        const Matrix6 information = Matrix6::diagonal(random.uniform(1, 9), random.uniform(1, 9));
        system.add(i, other, adjoint,
                   {information, information * (adjoint * truth[i] - truth[other])});
      }
    }
    system.pin(0);
    const std::vector<Twist> found = std::move(system).solve();
    for (size_t i = 0; i < kSize; ++i)
      ASSERT_LT(dot(found[i] - truth[i], found[i] - truth[i]), 1e-3) << links;
  }
}

TEST(PoseGraphs, SpreadDriftAlongALoopAndDropAnEdgeThatOthersOutvote) {
  Random random(5);
  std::vector<Pose> truth(90);
  std::vector<Edge> edges;
  const auto link = [&](size_t source, size_t target, const Pose& error) {
    edges.push_back(
        Edge::assumed(source, target, error * motionBetween(truth, source, target), 0.01, 2));
  };
  for (size_t i = 0; i < truth.size(); ++i) truth[i] = stepInRoom(static_cast<double>(i));
  for (size_t i = 1; i < truth.size(); ++i)
    link(i, i - 1, motionOf(randomTwist(random, 0.002)) * shiftedBy({0, 0.003, 0}));
  const double drift_m = errorBetween(posesAlongTree(truth.size(), edges), truth).position_m;
  for (size_t i = 0; i < 5; ++i) link(85 + i, i, i == 2 ? shiftedBy({0.6, 0, 0}) : Pose{});
  const size_t all = edges.size();
  EXPECT_LT(errorBetween(solveGraph(truth.size(), edges), truth).position_m, drift_m / 3);
  EXPECT_EQ(edges.size(), all - 1);
  EXPECT_EQ(std::ranges::count(edges, 87U, &Edge::source), 1);
}

TEST(Features, MatchAcrossAQuarterTurnAndAStepCloser) {
  const Camera camera{{240, 240, 159.5, 119.5}, 320, 240};
  const Pose first = lookAt({0.3, -0.6, 1.4}, {-0.5, 1.5, 0.8}, {0, 0, 1});
  const Pose moved{Quaternion{1, {0, 0, 1}}.rotation(), {0.1, 0, 0.5}};
  const auto frame_at = [&](const Pose& pose) {
    const Shot shot = takeShot(furnishedRoom(), camera, pose, 1);
    return slamFrameOf(shot.frame(), photoIn(shot.frame()));
  };
  const Edge edge = findEdge({frame_at(first * moved), frame_at(first)}, {}, Search::kFeatures);
  EXPECT_TRUE(edge.isSure());
  EXPECT_LT(gapM(edge.target_from_source, moved), 0.01);
}

TEST(SlamFrames, TakeJunkDepthsForNoReadings) {
  Random random(3);
  const Shot shot = takeShot(furnishedRoom(), {{240, 240, 159.5, 119.5}, 320, 240}, stepInRoom(0));
  const float junk[] = {std::nanf(""), -1.0F, std::numeric_limits<float>::infinity(), 0};
  std::vector<float> clean(shot.depth_mm.pixels());
  std::vector<float> dirty(clean.size());
  for (size_t i = 0; i < clean.size(); ++i) {
    const bool is_junk = random.integer(0, 20) == 0;
    clean[i] = is_junk ? 0 : shot.depth_mm.valueAt(i);
    dirty[i] = is_junk ? junk[random.integer(0, 3)] : clean[i];
  }
  const auto points_of = [&](const std::vector<float>& depths) {
    DepthFrame frame = shot.frame();
    frame.depth = depths.data();
    frame.type = DepthType::kFloat32;
    const SlamFrame made = slamFrameOf(frame, {});
    EXPECT_FALSE(made.empty());
    return hashBytes(made.points.data(), std::span(made.points).size_bytes());
  };
  EXPECT_EQ(points_of(dirty), points_of(clean));
}

TEST(PathErrors, IgnoreARigidMotionOfTheWholePath) {
  Random random(1);
  const Pose moved = randomPose(random, 100);
  std::vector<Pose> given;
  std::vector<Pose> found;
  for (int i = 0; i < 400; ++i) {
    given.push_back(randomPose(random, 5));
    const double side = i % 2 == 0 ? 1 : -1;
    found.push_back(moved * given.back() *
                    Pose{smallRotation({0, 0.01 * side, 0}), {0.02 * side, 0, 0}});
  }
  const PathError error = errorBetween(found, given);
  EXPECT_NEAR(error.position_m, 0.02, 0.0003);
  EXPECT_NEAR(error.rotation_deg, 0.573, 0.005);
}

TEST(RepeatableQuaternions, GiveTheirOwnBitsAgain) {
  Random random(2);
  for (int i = 0; i < 20000; ++i) {
    const Pose given = randomPose(random, 1);
    const Pose once{repeatableQuaternionOf(given.rotation).rotation(), given.translation_m};
    const Mat3<double> twice = repeatableQuaternionOf(once.rotation).rotation();
    ASSERT_TRUE(twice.x == once.rotation.x && twice.y == once.rotation.y &&
                twice.z == once.rotation.z);
    ASSERT_LT(gapM(once, given), 1e-9);
  }
}

}  // namespace
}  // namespace tsdf
