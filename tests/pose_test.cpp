#include <Eigen/Geometry>

#include "base/hash.h"
#include "base/trigonometry.h"
#include "io/datasets/pose_file.h"
#include "rules/poses/linear_system.h"
#include "support/scenes.h"
#include "support/testing.h"
#include "volume/frames/eigen_decomposition.h"

namespace tsdf {
namespace {

Eigen::Matrix3d toEigen(const Mat3<double>& m) {
  return (Eigen::Matrix3d() << m.x.x, m.x.y, m.x.z, m.y.x, m.y.y, m.y.z, m.z.x, m.z.y, m.z.z)
      .finished();
}

/// Checks the decompositions of random matrices, and adds their bits to the hash.
template <int kSize>
void decomposeRandomMatrices(Random& random, Hasher& hasher) {
  for (int round = 0; round < 100; ++round) {
    // With fewer rows than unknowns, some eigenvalues are 0, as they are for a bare wall.
    LinearSystem<kSize> system{};
    for (int rows = round % 10; rows > 0; --rows) {
      double row[kSize];
      for (double& value : row) value = random.uniform(-1, 1);
      system.add(row, 0);
    }
    const EigenDecomposition<kSize> found = decomposeSymmetric(system.matrix);
    hasher.add(found);
    ASSERT_TRUE(std::ranges::is_sorted(found.values));
    for (int i = 0; i < kSize; ++i) {
      for (int j = 0; j <= i; ++j) {
        double rebuilt = 0;
        double product = 0;
        for (int k = 0; k < kSize; ++k) {
          rebuilt += found.values[k] * found.vectors[k][i] * found.vectors[k][j];
          product += found.vectors[i][k] * found.vectors[j][k];
        }
        ASSERT_NEAR(rebuilt, system.matrix[i][j], 1e-13);
        ASSERT_NEAR(product, i == j ? 1 : 0, 1e-14);
      }
    }
  }
}

TEST(EigenDecomposition, IsRightAndHasTheSameBitsInEveryBuild) {
  Random random(1);
  Hasher hasher;
  decomposeRandomMatrices<3>(random, hasher);
  decomposeRandomMatrices<4>(random, hasher);
  decomposeRandomMatrices<6>(random, hasher);
  EXPECT_EQ(hasher.result().text(), "795e9a1001d2f58a3edc71d0a0404f33")
      << "This compiler or version of Eigen finds poses that differ in their last bits.";
}

TEST(Pose, AgreesWithEigen) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    const Quaternion q{random.uniform(-1, 1), randomPose(random, 1).translation_m};
    const Eigen::Quaterniond from = Eigen::Quaterniond(q.w, q.xyz.x, q.xyz.y, q.xyz.z).normalized();
    const Pose a{q.rotation(), {1, 2, 3}};
    ASSERT_LT((toEigen(a.rotation) - from.toRotationMatrix()).norm(), 1e-14);

    const Pose b = randomPose(random, 5);
    const double fraction = random.uniform();
    const Eigen::Quaterniond between =
        from.slerp(fraction, Eigen::Quaterniond(toEigen(b.rotation)));
    ASSERT_LT((toEigen(interpolate(a, b, fraction).rotation) - between.toRotationMatrix()).norm(),
              1e-7);
  }
}

TEST(Pose, InverseIsTrueForARotationThatIsNotOrthonormal) {
  Random random(2);
  Pose pose = randomPose(random, 5);
  pose.rotation.x.y += 4e-4;
  EXPECT_LT(length(pose.inverse() * (pose * Double3{4, -3, 2}) - Double3{4, -3, 2}), 1e-12);
}

PoseList parsed(const std::string& text) { return parseTrajectory(Table(text, "poses.txt")); }

TEST(PoseFile, EveryFormGivesTheSamePose) {
  for (const char* text : {
           "0 -1 0 1.5 1 0 0 2 0 0 1 3",
           "0 -1 0 1.5 1 0 0 2 0 0 1 3 0 0 0 1",
           "12.5 0 -1 0 1.5 1 0 0 2 0 0 1 3",
           "0 -1 0 1.5\n1 0 0 2\n0 0 1 3\n0 0 0 1\n",
           "0,-1,0,1.5,\n1,0,0,2,\n0,0,1,3,\n0,0,0,1630577758.5,\n",
           "0\t0\t1\n0 -1 0 1.5\n1 0 0 2\n0 0 1 3\n0 0 0 1\n",
           "[[ 0. -1.  0.  1.5]\n [ 1.  0.  0.  2.]\n [ 0.  0.  1.  3.]\n [ 0.  0.  0.  1.]]",
           "1.5 2 3 0 0 0.7071 0.7071",
           "# timestamp tx ty tz qx qy qz qw\n\n12.5 +1.5e0 2 3 0 0 0.7071 0.7071 # note",
           "My poses\ntime;x;y;z;qx;qy;qz;qw\n12,5;1,5;2;3;0;0;0,7071;0,7071;;",
           "12,5\t1,5\t2\t3\t0\t0\t0,7071\t0,7071",
           "\"12,5\",\"1,5\",2,3,0,0,\"0,7071\",\"0,7071\"",
           "time,qw,qx,qy,qz,tx,ty,tz\n12.5,0.7071,0,0,0.7071,1.5,2,3",
           ("#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y "
            "[], "
            "q_RS_z [], v\n"
            "1403715524907143168,1.5,2,3,0.7071,0,0,0.7071,9"),
       }) {
    const PoseList trajectory = parsed(text);
    ASSERT_EQ(trajectory.poses.size(), 1U) << text;
    EXPECT_LT(length(trajectory.poses[0].pose * Double3{1, 0, 2} - Double3{1.5, 3, 5}), 1e-12)
        << text;
  }
}

TEST(PoseFile, BadPosesAreRefusedByLineAndCause) {
  const std::string good = "1 0 0 0 0 1 0 0 0 0 1 0\n";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {good + "2 0 0 0 0 2 0 0 0 0 2 0", "not a rotation"},
           {good + "-1 0 0 0 0 1 0 0 0 0 1 0", "mirrored"},
           {good + "1 0 0 0 0 1 0 0 0 0 1", "11 fields"},
           {good + "1 0 0 0 0 1 0 0 0 0 1 O", "'O'"},
           {good + "1,0,0,,0,1,0,0,0,0,1,0", "empty"},
           {"1 0 0 0 0 0 0 1\n2 0 0 0 0 0 0 0", "quaternion"},
           {"#\n1 0 0 0 0 1 0 0 0 0 1 0 5 6 7 1", "transpose"},
           {"#\n1 0 0 0\n0 1 0 0\n", "ends inside"},
           {"#\n1x 0 0 0 0 0 0 1\n2 0 0 0 0 0 0 1", "'1x'"},
       }) {
    EXPECT_TRUE(
        mentions(errorOf([&, text = text] { parsed(text); }), {"poses.txt, line 2", cause}));
  }
  EXPECT_TRUE(parsed("1 0.0004 0 0 0 1 0 0 0 0 1 0").poses[0].valid);
  EXPECT_FALSE(
      parsed("-inf -inf -inf -inf -inf -inf -inf -inf -inf -inf -inf -inf").poses[0].valid);
}

TEST(PoseFile, AHeadingMayPutTheColumnsInAnyOrder) {
  const Table table("qw,qz,qy,qx,tz,ty,tx,time\n0.8,0,0.6,0,3,2,1,7", "a.csv");
  const ListedPose listed = parseTrajectory(table).poses.at(0);
  EXPECT_TRUE((listed.pose.translation_m == Double3{1, 2, 3}));
  EXPECT_NEAR(listed.pose.rotation.x.z, 0.96, 1e-12);
  EXPECT_EQ(listed.time_s, 7);
}

TEST(PoseFile, ASpreadsheetsFailedCellIsNoComment) {
  const Table table("#N/A,0,0,0,0,0,1\n1,0,0,0,0,0,1", "a.csv");
  EXPECT_TRUE(mentions(errorOf([&] { parseTrajectory(table); }), {"line 1", "#N/A"}));
}

TEST(Timeline, InterpolatesWithinGapsButNeverBeyond) {
  const Timeline timeline(
      parsed("1305031200.2 2 0 0 0 0 0 1\n1305031200.0 0 0 0 0 0 0 1\n1305031201 9 0 0 0 0 0 1"),
      0.25);
  const auto x_at = [&](double time_s) {
    return timeline.at(1305031200 + time_s).pose.value_or(shiftedBy({-1, 0, 0})).translation_m.x;
  };
  EXPECT_NEAR(x_at(0.05), 0.5, 1e-5);
  EXPECT_EQ(x_at(1), 9);
  EXPECT_EQ(x_at(0.5), -1);
  EXPECT_TRUE(
      mentions(timeline.at(1305031200.5).obstacle.text(asFlag), {"gap of 0.8", "--max-time-gap"}));
  EXPECT_TRUE(mentions(timeline.at(1305031199).obstacle.text(asFlag), {"1 s before the first"}));
  EXPECT_TRUE(mentions(timeline.at(1305031203).obstacle.text(asFlag), {"2 s after the last"}));
}

TEST(Trigonometry, TheSeriesAgreeWithTheLibrary) {
  for (int step = -400; step <= 400; ++step) {
    const double x = 0.037 * step;
    EXPECT_NEAR(cosineAndSine(x).cosine, std::cos(x), 1e-14);
    EXPECT_NEAR(cosineAndSine(x).sine, std::sin(x), 1e-14);
    EXPECT_NEAR(arcTangent(x), std::atan(x), 1e-12);
  }
}

}  // namespace
}  // namespace tsdf
