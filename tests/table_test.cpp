// A heading is used if it is understood, and is an error if it is not.

#include <algorithm>

#include "io/datasets/camera_file.h"
#include "io/datasets/pose_file.h"
#include "support/scenes.h"
#include "support/testing.h"

namespace tsdf {
namespace {

using Texts = std::vector<std::string>;

PoseList posesOf(const std::string& text) { return parseTrajectory(Table(text, "poses.csv")); }
Camera cameraIn(const std::string& text) { return cameraOf(Table(text, "camera.csv")); }

template <typename Item>
Item oneOf(Random& random, const std::vector<Item>& items) {
  return items[random.bits() % items.size()];
}

struct Cell {
  std::string name;
  double value;
};

/// A heading and a row, in a random order and style, with some columns of no use among them.
std::string shuffledTable(Random& random, std::vector<Cell> cells) {
  for (const char* name : {"latency", "quality", "std", "max", "vx", "velocity.x", "position_std_z",
                           "exposure_time", "yaw", "lost"}) {
    if (random.integer(0, 3) == 0) cells.push_back({name, random.uniform(2, 9)});
  }
  for (size_t i = cells.size(); i > 1; --i) std::swap(cells[i - 1], cells[random.bits() % i]);
  Texts names;
  Texts values;
  for (const Cell& cell : cells) {
    names.push_back(cell.name);
    values.push_back(exactText(cell.value));
  }
  const auto separator = oneOf<std::string>(random, {",", ", ", ";", "\t", " "});
  return concat(oneOf<std::string>(random, {"", "Run 7\n", "# taken in the lab\n"}),
                oneOf<std::string>(random, {"", "# ", "%", "# Columns: "}), join(names, separator),
                oneOf<std::string>(random, {"\n", "\n# ------\n", "\n\n# a remark\n"}),
                join(values, separator), "\n");
}

std::string withUnit(Random& random, const std::string& name, const std::string& unit) {
  if (unit.empty()) return name;
  return name + oneOf<std::string>(
                    random, {" [" + unit + "]", " (" + unit + ")", "[" + unit + "]", "_" + unit});
}

TEST(Heading, PosesAreReadInAnyOrderSpellingAndUnit) {
  using Unit = std::pair<std::string, double>;
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const Pose pose = randomPose(random, 5);
    const auto [w, q] = quaternionOf(pose.rotation);
    const double time_s = random.uniform(0, 100);
    const auto [time_unit, per_s] =
        oneOf<Unit>(random, {{"", 1}, {"sec", 1}, {"ms", 1e3}, {"us", 1e6}, {"ns", 1e9}});
    const auto [length_unit, per_m] =
        oneOf<Unit>(random, {{"", 1}, {"m", 1}, {"cm", 100}, {"mm", 1000}});
    const auto time = oneOf<std::string>(random, {"t", "Time", "timestamp", "header.stamp"});
    const auto position = oneOf<std::string>(
        random, {"", "t", "P", "pos_", "pose.position.", "p_RS_R_", "Translation_", "cam_"});
    const auto rotation = oneOf<std::string>(
        random, {"q", "Q_", "quat", "pose.rotation.", "orientation_", "q_RS_", "rot_", "r"});
    std::vector<Cell> cells{{withUnit(random, time, time_unit), time_s * per_s},
                            {rotation + "w", w}};
    for (int axis = 0; axis < 3; ++axis) {
      const Double3 along = unitVector<double>(axis);
      cells.push_back({withUnit(random, position + "xyz"[axis], length_unit),
                       dot(pose.translation_m, along) * per_m});
      cells.push_back({rotation + "xyz"[axis], dot(q, along)});
    }
    const std::string text = shuffledTable(random, cells);
    SCOPED_TRACE(text);
    const ListedPose listed = posesOf(text).poses.at(0);
    ASSERT_LT(length(listed.pose * Double3{1, 2, 3} - pose * Double3{1, 2, 3}), 1e-12);
    ASSERT_NEAR(listed.time_s.value_or(-1), time_s, 1e-12);

    // Without one of the pose's names, no column may be taken by its place.
    cells[static_cast<size_t>(random.integer(1, 7))].name = "mystery";
    const std::string spoiled = shuffledTable(random, cells);
    ASSERT_TRUE(mentions(errorOf([&] { posesOf(spoiled); }), {"heading", "has no column"}))
        << spoiled;
  }
}

TEST(Heading, IntrinsicsAreReadInAnyOrderAndSpelling) {
  Random random(2);
  for (int round = 0; round < 500; ++round) {
    const auto names = oneOf<Texts>(random, {{"fx", "fy", "cx", "cy"},
                                             {"f_x", "f_y", "c_x", "c_y"},
                                             {"FX [px]", "FY [px]", "PPX [px]", "PPY [px]"},
                                             {"camera.fu", "camera.fv", "camera.cu", "camera.cv"}});
    const std::string text =
        shuffledTable(random, {{names[0], 500}, {names[1], 510}, {names[2], 320}, {names[3], 240}});
    SCOPED_TRACE(text);
    ASSERT_TRUE((cameraIn(text).intrinsics == Intrinsics{500, 510, 320, 240}));
  }
}

TEST(Heading, UsualFormsGiveTheSamePoseAndTime) {
  std::string covariances;
  for (int i = 0; i < 78; ++i) covariances += ",0.0";
  for (const std::string& text : Texts{
           "time [sec],x,y,z,qw,qx,qy,qz\n7.5,1,2,3,0.8,0,0.6,0",
           "Time (ms),x,y,z,qx,qy,qz,qw,std\n7500,1,2,3,0,0.6,0,0.8,9",
           "time,x,y,z,q0,q1,q2,q3\n7.5,1,2,3,0.8,0,0.6,0",
           "time,x,y,z,qx,qy,qz,qw,note\n7.5,1,2,3,0,0.6,0,0.8,",
           "time,x,y,z,qx,qy,qz,qw\nms,mm,mm,mm,,,,\n7500,1000,2000,3000,0,0.6,0,0.8",
           "# time x y z qx qy qz qw\n# ms cm cm cm - - - -\n7500 100 200 300 0 0.6 0 0.8",
           "# time x y z [mm] qx qy qz qw\n7.5 1000 2000 3000 0 0.6 0 0.8",
           "# t x y z qw qx qy qz (camera to world)\n7.5 1 2 3 0.8 0 0.6 0",
           "# timestamp position(x y z) quaternion(w x y z)\n7.5 1 2 3 0.8 0 0.6 0",
           "# t x y z qw qx qy qz as our tracker gave them\n7.5 1 2 3 0.8 0 0.6 0",
           "# time [x y z] [qw qx qy qz]\n7.5 1 2 3 0.8 0 0.6 0",
           "# ground truth trajectory\n7.5 1 2 3 0 0.6 0 0.8",
           "# poses of the camera in our second run\n7.5 1 2 3 0 0.6 0 0.8",
           "# x right, y down, z forward\n7.5 1 2 3 0 0.6 0 0.8",
           ",time,x,y,z,qx,qy,qz,qw\n4,7.5,1,2,3,0,0.6,0,0.8",
           ",time,x,y,z,qx,qy,qz,qw\n,7.5,1,2,3,0,0.6,0,0.8",
           ",0,1,2,3,4,5,6,7\n0,7.5,1,2,3,0,0.6,0,0.8",
           "time x y z qw qx qy qz\n1 7.5 1 2 3 0.8 0 0.6 0\n2 8 0 0 0 1 0 0 0",
           "sec,nsec,x,y,z,qx,qy,qz,qw\n7,500000000,1,2,3,0,0.6,0,0.8",
           "stamp.sec,stamp.nanosec,x,y,z,qx,qy,qz,qw\n7,500000000,1,2,3,0,0.6,0,0.8",
           "%time,field.header.stamp,x,y,z,qx,qy,qz,qw\n7600000000,7500000000,1,2,3,0,0.6,0,0.8",
           "7,500000000,odom,base_link,1,2,3,0,0.6,0,0.8" + covariances,
           "7,500000000,map,1,2,3,0,0.6,0,0.8",
           "t,r11,r12,r13,r21,r22,r23,r31,r32,r33,x,y,z\n7.5,.28,0,.96,0,1,0,-.96,0,.28,1,2,3",
       }) {
    SCOPED_TRACE(text);
    ListedPose listed;
    EXPECT_EQ(errorOf([&] { listed = posesOf(text).poses.at(0); }), "(no error)");
    EXPECT_LT(length(listed.pose * Double3{0, 0, 1} - Double3{1.96, 2, 3.28}), 1e-12);
    EXPECT_EQ(listed.time_s, 7.5);
  }
}

TEST(Heading, OneThatIsNotUnderstoodIsShown) {
  for (const std::string heading :
       {"a,b,c,d,e,f,g,h", "a b c d e f g h", "# a,b,c,d,e,f,g,h", "time,x,y,z,q1,q2,q3,q4",
        "# time x y z roll pitch yaw speed", "time,x [ft],y [ft],z [ft],qx,qy,qz,qw",
        "time,x_ft,y_ft,z_ft,qx,qy,qz,qw", "time [min],x,y,z,qx,qy,qz,qw", "time,x,y,z,x,y,z,w",
        "time,x,y,z,qw,qx,qy,qz,std", "# x y z qw qx qy qz", "Zeit,x,y,z,qx,qy,qz,qw",
        "time,position,orientation", "# t x y z qx qy qz qw all in mm",
        "# the columns are time x y z qw qx qy qz"}) {
    const auto read = [&] { posesOf(heading + "\n7.5,1,2,3,0,0.6,0,0.8\n8.5,1,2,3,0,0.6,0,0.8"); };
    EXPECT_TRUE(mentions(errorOf(read), {"poses.csv, line 1", heading.substr(2)}));
  }
  for (const std::string heading : {"a,b,c,d", "fx [mm],fy [mm],cx,cy", "# fx fy a b", "fx,cx,fy"})
    EXPECT_TRUE(mentions(errorOf([&] { cameraIn(heading + "\n5,6,7,8"); }), {heading.substr(2)}));
}

TEST(Heading, ShiftedRowsAndAChangeOfOrderAreRefused) {
  const std::string start = "time,x,y,z,qx,qy,qz,qw,std\n1,0,0,0,0,0,0,1,0\n";
  EXPECT_TRUE(mentions(errorOf([&] { posesOf(start + "2,0,0,0,0,0,0,1"); }), {"line 3 has 8"}));
  EXPECT_TRUE(mentions(errorOf([&] { posesOf(start + ",0,0,0,0,0,0,1,0"); }), {"line 3", "empty"}));
  EXPECT_TRUE(mentions(errorOf([&] { posesOf(start + "#time,x,y,z,qw,qx,qy,qz,std"); }),
                       {"differs", "line 3"}));
  EXPECT_TRUE(mentions(errorOf([] { posesOf("time,x,y,z\n1,0,0,0\n2,0,1,0\n3,0,0,1"); }),
                       {"'time,x,y,z'"}));
}

TEST(Heading, ACamerasSizeAndLensAreUsed) {
  const Camera camera = cameraIn("fx,cx,fy,cy,width,height,k1,p2\n50,31,51,23,64,48,0.1,0.2");
  EXPECT_TRUE((camera.intrinsics == Intrinsics{50, 51, 31, 23}));
  EXPECT_EQ(camera.height, 48);
  EXPECT_TRUE((camera.lens == Lens{false, {0.1, 0, 0, 0}, {}, {0, 0.2}}));
  EXPECT_EQ(cameraIn("# fx cx fy cy\n50\n31\n51\n23").intrinsics.fy, 51);
  EXPECT_EQ(cameraIn("Our depth camera\n50 0 31\n0 51 23\n0 0 1").intrinsics.fy, 51);
  EXPECT_TRUE(
      mentions(errorOf([] { cameraIn("fx,fy,cx,cy,depth_scale\n5,6,7,8,5000"); }), {"column 5"}));
}

}  // namespace
}  // namespace tsdf
