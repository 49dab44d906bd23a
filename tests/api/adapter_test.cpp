#include <gtest/gtest.h>
#include <tsdf/opencv.h>
#include <tsdf/pcl.h>
#include <tsdf/volume.h>

namespace {

using Rgb = std::array<std::uint8_t, 3>;

/// Also checks the distance 1 cm before the wall.
template <typename Input>
tsdf::TriangleMesh fuseWall(const Input& input, double wall_z_m = 1) {
  tsdf::Volume volume({0.02});
  volume.integrate(input);
  EXPECT_NEAR(volume.query({{0, 0, wall_z_m - 0.01}})[0].distance_m, 0.01, 0.001);
  return volume.mesh();
}

template <typename Point>
pcl::PointCloud<Point> wallOf(Point point) {
  pcl::PointCloud<Point> cloud;
  for (int row = -20; row < 20; ++row) {
    for (int column = -20; column < 20; ++column) {
      point.x = 0.01F * static_cast<float>(column);
      point.y = 0.01F * static_cast<float>(row);
      point.z = 1;
      cloud.push_back(point);
    }
  }
  return cloud;
}

template <typename Matrix, typename = tsdf::Transform>
constexpr bool kCompilesAsAPose = false;
template <typename Matrix>
constexpr bool kCompilesAsAPose<Matrix, decltype(tsdf::Transform::from(std::declval<Matrix>()))> =
    true;

static_assert(kCompilesAsAPose<Eigen::Matrix4f> && !kCompilesAsAPose<Eigen::Matrix3d>);
static_assert(!kCompilesAsAPose<Eigen::Matrix<double, 4, 3>> &&
              !kCompilesAsAPose<Eigen::Matrix2Xd>);
static_assert(!kCompilesAsAPose<Eigen::Isometry2d> && !kCompilesAsAPose<cv::Matx33d>);

TEST(Transform, ComesFromThreeOrFourRowsOfFour) {
  const Eigen::Isometry3d pose =
      Eigen::Translation3d(1, 2, 3) * Eigen::AngleAxisd(0.5, Eigen::Vector3d::UnitY());
  using Rows = Eigen::Matrix<double, 4, 4, Eigen::RowMajor>;
  const Rows rows = pose.matrix();
  const auto is_pose = [&](const auto& matrix) {
    const tsdf::Transform transform = tsdf::Transform::from(matrix);
    return Rows(&transform.rows[0][0]) == rows;
  };
  EXPECT_TRUE(is_pose(pose));
  EXPECT_TRUE(is_pose(Eigen::AffineCompact3d(pose)));
  EXPECT_TRUE(is_pose(rows.topRows<3>().eval()));
  EXPECT_TRUE(is_pose(Eigen::MatrixXd(rows.topRows(3))));
  EXPECT_TRUE(is_pose(cv::Matx34d(rows.data())));
  EXPECT_TRUE(is_pose(cv::Mat1d(cv::Matx44d(rows.data()))));
  EXPECT_THROW(tsdf::Transform::from(Eigen::MatrixXd(3, 3)), tsdf::InputError);
  EXPECT_THROW(tsdf::Transform::from(cv::Mat1d(5, 4)), tsdf::InputError);
}

TEST(OpenCv, PartsOfLargerMatricesAreFused) {
  const cv::Rect part(3, 5, 64, 48);
  for (const auto& [depth_type, one_metre, color_type] :
       {std::tuple{CV_16UC1, 1000, CV_8UC3}, {CV_32FC1, 1, CV_8UC4}}) {
    cv::Mat depth = cv::Mat(60, 80, depth_type, cv::Scalar(2 * one_metre))(part);
    cv::Mat colors = cv::Mat(60, 70, color_type, cv::Scalar())(part);
    depth = one_metre;
    colors = cv::Scalar(10, 20, 200);
    tsdf::DepthImage image = tsdf::fromOpenCv(depth, colors);
    image.intrinsics = {50, 50, 31.5, 23.5};
    cv::Matx44f pose = cv::Matx44f::eye();
    pose(2, 3) = 3;
    image.world_from_camera = tsdf::Transform::from(pose);
    const tsdf::TriangleMesh mesh = fuseWall(image, 4);
    ASSERT_FALSE(mesh.colors.empty());
    for (size_t i = 0; i < mesh.colors.size(); ++i) {
      ASSERT_NEAR(mesh.vertices_m[i][2], 4, 0.001);
      ASSERT_EQ(mesh.colors[i], (Rgb{200, 20, 10}));
    }
  }
}

TEST(OpenCv, OtherTypesAndSizesAreRefused) {
  const cv::Mat none;
  const cv::Mat depth(48, 64, CV_16UC1);
  const cv::Mat grey(48, 64, CV_8UC1);
  const cv::Mat larger(96, 128, CV_8UC3);
  EXPECT_THROW(tsdf::fromOpenCv(none), tsdf::InputError);
  EXPECT_THROW(tsdf::fromOpenCv(grey), tsdf::InputError);
  EXPECT_THROW(tsdf::fromOpenCv(depth, grey), tsdf::InputError);
  EXPECT_THROW(tsdf::fromOpenCv(depth, larger), tsdf::InputError);
}

TEST(Pcl, APointTypeGivesWhatItHas) {
  const auto plain = wallOf(pcl::PointXYZI());
  tsdf::PointCloud scan = tsdf::fromPcl(plain);
  EXPECT_EQ(scan.normals, nullptr);
  scan.world_from_sensor = tsdf::Transform::from(Eigen::Isometry3d(Eigen::Translation3d(0, 0, 3)));
  EXPECT_TRUE(fuseWall(scan, 4).colors.empty());

  pcl::PointXYZRGBNormal point;
  point.r = 200;
  point.g = 20;
  point.b = 10;
  point.normal_z = -1;
  const auto rich = wallOf(point);
  scan = tsdf::fromPcl(rich);
  EXPECT_EQ(scan.normals[scan.normal_stride_bytes / sizeof(float) + 2], -1);
  EXPECT_EQ(fuseWall(scan).colors.at(0), (Rgb{200, 20, 10}));

  const pcl::PointCloud<pcl::PointXYZ> empty;
  EXPECT_EQ(tsdf::fromPcl(empty).count, 0U);
}

}  // namespace
