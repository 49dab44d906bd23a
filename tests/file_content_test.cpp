// Valid files whose numbers are easy to misread.

#include <libdeflate.h>

#include <cmath>
#include <cstdlib>
#include <map>
#include <numeric>

#include "base/binary.h"
#include "io/geometry/cloud_file.h"
#include "io/image/image_file.h"
#include "io/image/video_file.h"
#include "io/mesh/mesh_reader.h"
#include "sensor/color_registration.h"
#include "sensor/rectify.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

using namespace std::string_literals;

template <typename... Plain>
std::string packed(const Plain&... values) {
  ByteWriter out;
  out.put(values...);
  return out.bytes();
}

std::string repeated(const std::string& piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += piece;
  return text;
}

std::string reversed(const std::string& bytes) { return {bytes.rbegin(), bytes.rend()}; }

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

std::string npyFile(const std::string& type, const std::string& shape, const std::string& values) {
  const std::string header = concat("{'descr': '", type, "', 'shape': (", shape, ")}");
  return "\x93NUMPY\1\0"s + packed(static_cast<uint16_t>(header.size())) + header + values;
}

/// 64x48 signed 16-bit pixels of one value.
std::string int16Tiff(int16_t value) {
  const std::pair<uint16_t, uint32_t> tags[] = {{256, 64}, {257, 48},   {258, 16},
                                                {259, 1},  {262, 1},    {273, 8},
                                                {278, 48}, {279, 6144}, {339, 2}};
  std::string file =
      "II*\0"s + packed(8 + 6144) + repeated(packed(value), 64 * 48) + packed(uint16_t{9});
  for (const auto& [tag, number] : tags) file += packed(tag, uint16_t{4}, 1, number);
  return file + packed(0);
}

/// An uncompressed EXR file of 64x48 pixels, whose data starts `inset` pixels from the top left.
/// Each channel has one value.
std::string exrFile(const std::map<std::string, float>& channels, int inset = 0) {
  const auto attribute = [](const char* name, const char* type, const std::string& value) {
    return concat(name, '\0', type, '\0', packed(static_cast<int>(value.size())), value);
  };
  std::string list;
  std::string row;
  for (const auto& [name, value] : channels) {
    list += concat(name, '\0', packed(2, 0, 1, 1));
    row += repeated(packed(value), 64 - inset);
  }
  std::string file = "v/1\1\2\0\0\0"s + attribute("channels", "chlist", list + '\0') +
                     attribute("compression", "compression", "\0"s) +
                     attribute("dataWindow", "box2i", packed(inset, inset, 63, 47)) +
                     attribute("displayWindow", "box2i", packed(0, 0, 63, 47)) + '\0';
  const uint64_t first_row = file.size() + sizeof(uint64_t) * (48 - inset);
  for (int y = inset; y < 48; ++y) file += packed(first_row + (y - inset) * (8 + row.size()));
  for (int y = inset; y < 48; ++y) file += packed(y, static_cast<int>(row.size())) + row;
  return file;
}

/// One row of 8-bit indices.
std::string palettePng(const std::string& palette, const std::string& indices) {
  const auto big_endian = [](size_t value) {
    return reversed(packed(static_cast<uint32_t>(value)));
  };
  const auto chunk = [&](const std::string& body) {
    return big_endian(body.size() - 4) + body +
           big_endian(libdeflate_crc32(0, body.data(), body.size()));
  };
  const std::string row = '\0' + indices;
  const auto size = static_cast<uint16_t>(row.size());
  const std::string stored = "\x78\1\1" + packed(size, static_cast<uint16_t>(~size)) + row +
                             big_endian(libdeflate_adler32(1, row.data(), row.size()));
  return "\x89PNG\r\n\x1a\n" +
         chunk("IHDR" + big_endian(indices.size()) + big_endian(1) + "\x08\3\0\0\0"s) +
         chunk("PLTE" + palette) + chunk("IDAT" + stored) + chunk("IEND");
}

std::string plyHeader(const std::string& format, int points, const std::string& more) {
  return concat("ply\nformat ", format, " 1.0\nelement vertex ", points,
                "\nproperty float x\nproperty float y\nproperty float z\n", more, "end_header\n");
}

/// Sets an environment variable for its own lifetime.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) {
    if (const char* earlier = std::getenv(name)) earlier_ = earlier;
    set(value);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { set(earlier_.c_str()); }

 private:
  /// An empty value removes the variable.
  void set(const char* value) const {
#ifdef _WIN32
    _putenv_s(name_, value);
#else
    *value != 0 ? setenv(name_, value, 1) : unsetenv(name_);
#endif
  }

  const char* name_;
  std::string earlier_;
};

class FileContent : public testing::Test {
 protected:
  Image read(void (*reader)(const Path&, Image&), const std::string& content) {
    Image image;
    reader(scratch.write("image", content), image);
    return image;
  }

  Cloud cloudOf(const std::string& name, const std::string& content) {
    Cloud cloud;
    readCloud(scratch.write(name, content), cloud);
    return cloud;
  }

  template <typename... Words>
  Outcome fuse(const std::string& name, const Words&... words) {
    return run(scratch / name, "--voxel", "0.02", "-o", mesh, words...);
  }

  /// Writes scans 0.1 s apart of the wall z = 1, from a sensor that backs away at 1 m/s.
  void writeSweeps(const std::string& field, double last_time) {
    scratch.write("sweeps/poses.txt",
                  "50.0 0 0 0 0 0 0 1\n50.1 0 0 -0.1 0 0 0 1\n50.2 0 0 -0.2 0 0 0 1\n");
    for (int scan = 0; scan < 2; ++scan) {
      std::string text =
          "FIELDS x y z " + field + "\nSIZE 4 4 4 8\nTYPE F F F F\nPOINTS 961\nDATA ascii\n";
      for (int i = 0; i <= 30; ++i) {
        for (int j = 0; j <= 30; ++j) {
          const double share = i / 31.0;
          text += concat(0.01 * i, " ", 0.01 * j, " ", 1 + 0.1 * (scan + share), " ",
                         share * last_time, "\n");
        }
      }
      scratch.write(concat("sweeps/50.", scan, ".pcd"), text);
    }
  }

  Scratch scratch;
  Path mesh = scratch / "mesh.ply";
};

TEST_F(FileContent, IntegerDepthOfAnyTypeIsMillimetres) {
  const auto digest_of = [&](const std::string& name, const std::string& content) {
    scratch.write(name + "/0." + name.substr(0, 3), content);
    return fuse(name, "--intrinsics", "50,50,31.5,23.5", "--json").digest();
  };
  const auto npy_wall = [](const std::string& type, auto value) {
    return npyFile(type, "48, 64", repeated(packed(value), 64 * 48));
  };
  const std::string expected = digest_of("npy", npy_wall("<u2", uint16_t{1000}));
  EXPECT_NEAR(MeshFacts(readMeshOrCloud(mesh)).bounds.centre().z, 1, 0.001);
  EXPECT_EQ(digest_of("npy", npy_wall("<i2", int16_t{1000})), expected);
  EXPECT_EQ(digest_of("npy", npy_wall("<i4", int32_t{1000})), expected);
  EXPECT_EQ(digest_of("npy", npy_wall("<u4", uint32_t{1000})), expected);
  EXPECT_EQ(digest_of("npy", npy_wall("<i8", int64_t{1000})), expected);
  EXPECT_EQ(digest_of("tif", int16Tiff(1000)), expected);
}

TEST_F(FileContent, WideIntegerDepthLosesItsMarkersAndNoReading) {
  EXPECT_EQ(pixelsOf(read(readDepthImage, npyFile("<i4", "1, 3", packed(-1, INT32_MAX, 7)))),
            "\0\0\0\0\7\0"s);
  EXPECT_EQ(read(readDepthImage, npyFile("<i4", "1, 2", packed(7, 80000))).valueAt(1), 80000);
  EXPECT_TRUE(holdsIntegerDepth(scratch / "image"));
  EXPECT_FALSE(holdsIntegerDepth(scratch.write("f.npy", npyFile("<f4", "1, 1", packed(7.0F)))));
}

TEST_F(FileContent, ColourChannelsShareOneScale) {
  const auto color_of = [&](const std::string& type, const std::string& values) {
    const std::string fields =
        concat("property ", type, " red\nproperty ", type, " green\nproperty ", type, " blue\n");
    return cloudOf("a.ply", plyHeader("ascii", 1, fields) + "0 0 1 " + values).colors.at(0);
  };
  EXPECT_EQ(color_of("ushort", "65535 200 200"), makeRgba(255, 1, 1));
  EXPECT_EQ(color_of("ushort", "255 200 1"), makeRgba(255, 200, 1));
  EXPECT_EQ(color_of("float", "1.0000001 0.2 0"), makeRgba(255, 51, 0));
  EXPECT_EQ(color_of("float", "255.00002 1 0"), makeRgba(255, 1, 0));
}

TEST_F(FileContent, TriangleStripsAreFacesThatKeepTheirSide) {
  const std::string strips = "element tristrips 1\nproperty list int int vertex_indices\n";
  const std::string points = "0 0 0\n1 0 0\n0 1 0\n1 1 0\n0 2 0\n1 2 0\n";
  const std::string binary_points = packed(Float3{0, 0, 0}, Float3{1, 0, 0}, Float3{0, 1, 0},
                                           Float3{1, 1, 0}, Float3{0, 2, 0}, Float3{1, 2, 0});
  const std::string vtp = R"(<VTKFile type="PolyData"><PolyData>
    <Piece NumberOfPoints="6" NumberOfStrips="1"><Points>
    <DataArray type="Float32" NumberOfComponents="3" format="ascii">)" +
                          points + R"(</DataArray>
    </Points><Strips>
    <DataArray type="Int32" Name="connectivity" format="ascii">0 1 2 3 4 5</DataArray>
    <DataArray type="Int32" Name="offsets" format="ascii">6</DataArray>
    </Strips></Piece></PolyData></VTKFile>)";
  const std::string text = plyHeader("ascii", 6, strips) + points;
  for (const Path& file :
       {scratch.write("one.ply", text + "6 0 1 2 3 4 5\n"),
        scratch.write("joined.ply", text + "10 0 1 2 3 3 2 2 3 4 5\n"),
        scratch.write("two.ply", plyHeader("binary_little_endian", 6, strips) + binary_points +
                                     packed(13, 0, 1, 2, -1, 2, 1, 3, -1, 2, 3, 4, 5, -1)),
        scratch.write("one.vtp", vtp)}) {
    const Mesh read = readMeshOrCloud(file);
    EXPECT_EQ(read.triangles.size(), 4U) << file;
    EXPECT_NEAR(MeshFacts(read).area_m2, 2, 1e-6) << file;
    EXPECT_NEAR(MeshFacts(read).mean_facing.z, 1, 1e-6) << file;
  }
  EXPECT_TRUE(
      mentions(errorOf([&] { readMeshOrCloud(scratch.write("bad.ply", text + "3 0 1 6\n")); }),
               {"bad.ply", "vertex that is not there"}));
}

TEST_F(FileContent, ABinaryPlyMayHaveAnyTypesAndItsFacesFirst) {
  const std::string header =
      "ply\nformat binary_little_endian 1.0\nelement face 1\nproperty uchar flags\n"
      "property list ushort uint vertex_index\nelement vertex 3\nproperty short x\n"
      "property list uchar float extra\nproperty double y\nproperty int z\nend_header\n";
  std::string data = packed(uint8_t{9}, uint16_t{3}, 2, 0, 1);
  for (const int x : {-300, 0, 300})
    data += packed(static_cast<int16_t>(x), uint8_t{1}, 7.0F, 4100000.001, -70000);
  const Mesh read = readMeshOrCloud(scratch.write("a.ply", header + data));
  ASSERT_EQ(read.triangles.size(), 1U);
  EXPECT_EQ(read.triangles[0].vertices[0], 2U);
  EXPECT_EQ(read.vertices.at(0).position_m, (Double3{-300, 4100000.001, -70000}));
  EXPECT_EQ(read.vertices.at(2).position_m.x, 300);

  const auto error = [&](const std::string& content) {
    return errorOf([&] { readMeshOrCloud(scratch.write("a.ply", content)); });
  };
  for (size_t bytes = 0; bytes < data.size(); ++bytes)
    EXPECT_TRUE(mentions(error(header + data.substr(0, bytes)), {"a.ply", "cut off"})) << bytes;
  EXPECT_TRUE(mentions(error(replaced(header, "little", "middle") + data), {"a.ply", "format"}));
}

TEST_F(FileContent, AScanWhoseColoursAreAllZeroHasNone) {
  std::string text = "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nPOINTS 400\nDATA ascii\n";
  for (int i = 0; i < 20; ++i) {
    for (int j = 0; j < 20; ++j) text += concat(0.01 * i, " ", 0.01 * j, " 1 0\n");
  }
  scratch.write("blank.pcd", text);
  EXPECT_TRUE(mentions(fuse("blank.pcd").out, {"no colour", "all zero"}));
  EXPECT_EQ(readMeshOrCloud(mesh).vertices.at(0).color, kUncoloredSurface);
  scratch.write("dark.pcd", replaced(text, " 1 0\n", " 1 1\n"));
  EXPECT_FALSE(mentions(fuse("dark.pcd").out, {"all zero"}));
  EXPECT_EQ(channelOf(readMeshOrCloud(mesh).vertices.at(0).color, 0), 0U);
}

TEST_F(FileContent, ASweepIsHeldAgainstTheTimeBetweenScans) {
  for (const auto& [field, last_time, note] : {std::tuple("stamps", 0.1, "de-skewed"),
                                               {"t", 100, "de-skewed"},
                                               {"timestamps", 1, "shares of the 0.1 s"}}) {
    writeSweeps(field, last_time);
    EXPECT_TRUE(mentions(fuse("sweeps", "--deskew").out, {note}));
    EXPECT_LT(MeshFacts(readMeshOrCloud(mesh)).bounds.size().z, 0.004) << field;
  }
  writeSweeps("t", 0);
  EXPECT_TRUE(refused(fuse("sweeps", "--deskew"), {"50.0.pcd", "every point has the time 0"}));
  writeSweeps("t", 1024);
  EXPECT_TRUE(refused(fuse("sweeps", "--deskew"), {"50.0.pcd", "0.1 s apart", "--deskew"}));
}

TEST_F(FileContent, PcdHeadersReadInAnyOrderOrSayWhichLineToMove) {
  std::vector<std::string> lines = {"VERSION .7",   "FIELDS w x y z", "SIZE 2 4 4 4",
                                    "TYPE U F F F", "COUNT 2 1 1 1",  "POINTS 2",
                                    "WIDTH 1",      "HEIGHT 2",       "VIEWPOINT 0 0 0 1 0 0 0"};
  const std::string binary = "\nDATA binary\n" + packed(0, Float3{1, 2, 3}, 0, Float3{4, 5, 6});
  // This LZF stream is one run of 32 bytes, which hold the fields one after another.
  const std::string compressed = "\nDATA binary_compressed\n" + packed(33, 32) + '\x1f' +
                                 packed(0, 0, 1.0F, 4.0F, 2.0F, 5.0F, 3.0F, 6.0F);
  const auto reads_right = [&](const std::string& body) {
    return cloudOf("a.pcd", join(lines, "\n") + body).points.at(1) == Double3{4, 5, 6};
  };
  Random random(3);
  const auto move_somewhere = [&](const std::string& key) {
    const auto line =
        std::ranges::find_if(lines, [&](const std::string& it) { return it.starts_with(key); });
    const std::string text = std::move(*line);
    lines.erase(line);
    lines.insert(lines.begin() + random.integer(0, 8), text);
  };
  for (int round = 0; round < 20; ++round) {
    for (const char* key : {"VERSION", "WIDTH", "HEIGHT", "VIEWPOINT"}) move_somewhere(key);
    ASSERT_TRUE(reads_right(compressed)) << join(lines, "\n");
  }
  for (int round = 0; round < 40; ++round) {
    for (const char* key : {"FIELDS", "SIZE", "TYPE", "COUNT", "POINTS"}) move_somewhere(key);
    ASSERT_TRUE(reads_right("\nDATA ascii\n0 0 1 2 3\n0 0 4 5 6\n"));
    ASSERT_TRUE(reads_right(binary)) << join(lines, "\n");
    const std::string error = errorOf([&] { EXPECT_TRUE(reads_right(compressed)); });
    ASSERT_TRUE(error == "(no error)" || mentions(error, {"must come before"})) << error;
  }
  lines = {"FIELDS w x y z", "POINTS 2", "SIZE 4 4 4 4", "TYPE U F F F", "COUNT 1 1 1 1"};
  EXPECT_TRUE(reads_right(compressed));
}

TEST_F(FileContent, APaletteMaskKeepsEveryLabelButTheBackground) {
  const auto kept = [&](const std::string& palette, const std::string& indices) {
    const Image mask = read(readImage, palettePng(palette, indices));
    std::string text;
    for (size_t pixel = 0; pixel < mask.pixels(); ++pixel)
      text += mask.valueAt(pixel) > 0 ? 'y' : 'n';
    return text;
  };
  EXPECT_EQ(kept("\0\0\0\x80\0\0\0\x80\0"s, "\0\1\2"s), "nyy");
  EXPECT_EQ(kept("\x44\1\x54\0\0\xff"s, "\0\1"s), "ny");
  EXPECT_EQ(kept("\0\0\0\0\0\0"s, "\0\1"s), "ny");
  // An optimiser may put white before black.
  EXPECT_EQ(kept("\xff\xff\xff\0\0\0"s, "\0\1"s), "yn");
  EXPECT_EQ(read(readColorImage, palettePng("\1\2\3", "\0"s)).data<Rgba>()[0], makeRgba(1, 2, 3));
}

TEST_F(FileContent, ArchivesAreTheSameInEveryTimeZone) {
  const auto archive_in = [](const char* zone) {
    const Variable variable("TZ", zone);
    tzset();
    return zipArchives().pack({{"a.npy", "content"}}, {});
  };
  const std::string expected = archive_in("UTC0");
  EXPECT_EQ(expected.substr(10, 4), "\0\x60\x21\x28"s);
  EXPECT_EQ(archive_in("EAST-13"), expected);
  EXPECT_EQ(archive_in("WEST8"), expected);
  tzset();
}

TEST_F(FileContent, JpegWarningsAreErrorsOnlyWherePixelsAreLost) {
  writeImage(scratch / "c.jpg", sphereShots()[0].color);
  const std::string good = contentOf(scratch / "c.jpg");
  const std::string unended = good.substr(0, good.size() - 2);
  const std::string odd_version = replaced(good, "JFIF\0\1"s, "JFIF\0\3"s);
  for (const std::string& harmless : {unended + std::string(100, '\0') + "\xFF\xD9", unended,
                                      odd_version, replaced(good, "\xFF\xDB", "stray\xFF\xDB")}) {
    EXPECT_TRUE(pixelsOf(read(readColorImage, harmless)) == pixelsOf(read(readColorImage, good)));
  }
  for (const std::string& harmful : {odd_version.substr(0, good.size() - 200) + "\xFF\xD9",
                                     unended + repeated("left over", 9) + "\xFF\xD9"}) {
    EXPECT_TRUE(mentions(errorOf([&] { read(readColorImage, harmful); }), {"damaged or cut off"}));
  }
}

TEST_F(FileContent, PfmAndExrNeedNoTemporaryFolder) {
  const Variable variable("OPENCV_TEMP_PATH", toText(scratch.path() / "missing").c_str());
  const std::string expected = packed(2.0F, 1.0F);
  EXPECT_EQ(pixelsOf(read(readDepthImage, "Pf\n1 2\n-1.0\n" + packed(1.0F, 2.0F))), expected);
  EXPECT_EQ(pixelsOf(read(readDepthImage, "Pf\r\n1 2\r\n1\r\n" + reversed(expected))), expected);
  EXPECT_EQ(read(readColorImage, "PF 1 1 -1\n" + packed(1.0F, 0.2F, 0.0F)).data<Rgba>()[0],
            makeRgba(255, 51, 0));
  EXPECT_TRUE(mentions(errorOf([&] { read(readDepthImage, "Pf\n9 9\n-1\nabcd"); }), {"cut off"}));
  EXPECT_EQ(read(readDepthImage, exrFile({{"Y", 2}})).valueAt(0), 2);
}

TEST_F(FileContent, ExrDepthIsFoundByItsName) {
  for (const auto& channels : std::vector<std::map<std::string, float>>{
           {{"Z", 2}},
           {{"V", 2}},
           {{"Y", 0.5F}, {"Z", 2}},
           {{"R", 0.5F}, {"G", 0.5F}, {"B", 0.5F}, {"A", 1}, {"Z", 2}},
           {{"R", 2}, {"G", 2}, {"B", 2}, {"A", 1}},
           {{"Layer.Normal.X", 0},
            {"Layer.Normal.Z", 1},
            {"Layer.Mist.Z", 1},
            {"Layer.Depth.Z", 2}}}) {
    EXPECT_EQ(read(readDepthImage, exrFile(channels)).valueAt(100), 2) << channels.begin()->first;
  }
  const auto error_for = [&](const std::string& file) {
    return errorOf([&] { read(readDepthImage, file); });
  };
  EXPECT_TRUE(mentions(error_for(exrFile({{"U", 1}, {"V", 2}})), {"V, U", "Save depth as Z"}));
  EXPECT_TRUE(mentions(error_for(exrFile({{"R", 1}, {"G", 2}, {"B", 2}})), {"one channel"}));
  const std::string whole = exrFile({{"Z", 2}});
  for (const size_t size : {size_t{20}, size_t{200}, whole.size() - 1})
    EXPECT_TRUE(mentions(error_for(whole.substr(0, size)), {"cut off"})) << size;
}

TEST_F(FileContent, ExrDataLiesInTheDisplayWindowAndItsColourBecomesSrgb) {
  const Image depth = read(readDepthImage, exrFile({{"Z", 2}}, 8));
  ASSERT_EQ(std::pair(depth.width(), depth.height()), std::pair(64, 48));
  for (size_t pixel = 0; pixel < depth.pixels(); ++pixel)
    ASSERT_EQ(depth.valueAt(pixel), pixel % 64 >= 8 && pixel / 64 >= 8 ? 2 : 0);
  EXPECT_EQ(pixelsOf(read(readDepthImage, exrFile({{"Z", 2}}, -8))),
            repeated(packed(2.0F), 64 * 48));
  const std::string picture = exrFile({{"R", 7}, {"G", 0.5F}, {"B", 0.002F}, {"Z", 2}});
  EXPECT_EQ(read(readColorImage, picture).data<Rgba>()[0], makeRgba(255, 188, 7));
}

TEST_F(FileContent, VideoColoursFollowTheTagAndNoFrameIsHidden) {
  // The file has no tag. Frame N has red 200, green 15 N and blue 50 by BT.601.
  const std::string plain = contentOf(sourcePath("data/ramp.mp4"));
  const auto first_color = [&](const std::string& content) {
    Image image;
    EXPECT_TRUE(VideoFile(scratch.write("rgb.mp4", content)).read(0, 8, 6, image));
    return Float3{image.valueAt(0, 0), image.valueAt(0, 1), image.valueAt(0, 2)};
  };
  // A colour box takes the place of the box of bit rates.
  const auto tagged = [&](char matrix, char range) {
    return std::string(plain).replace(plain.find("btrt"), 15,
                                      concat("colrnclx\0\1\0\1\0"s, matrix, range));
  };
  EXPECT_LT(length(first_color(plain) - Float3{200, 0, 50}), 3);
  EXPECT_LT(length(first_color(tagged(1, 0)) - Float3{217, 22, 49}), 3);
  EXPECT_LT(length(first_color(tagged(6, '\x80')) - Float3{190, 14, 58}), 3);
  EXPECT_TRUE(mentions(errorOf([&] { first_color(tagged(8, 0)); }), {"rgb.mp4", "BT.709"}));

  // The edit list now starts one frame later, as Stray Scanner's does.
  std::string edited = plain;
  ++edited[plain.find("elst") + 18];
  EXPECT_TRUE(first_color(edited) == first_color(plain));
}

/// The share of a camera's pixels that are still there after undistorting.
double keptShare(const Camera& camera, Image& depth) {
  depth.reshape(camera.width, camera.height, ChannelType::kFloat32, 1);
  std::vector<bool> is_kept(depth.pixels() + 1);
  for (size_t pixel = 0; pixel < depth.pixels(); ++pixel)
    depth.setValue(pixel, static_cast<float>(pixel + 1));
  undistort(camera, depth);
  for (size_t pixel = 0; pixel < depth.pixels(); ++pixel)
    is_kept[static_cast<size_t>(depth.valueAt(pixel))] = true;
  return static_cast<double>(std::count(is_kept.begin() + 1, is_kept.end(), true)) /
         (camera.width * camera.height);
}

TEST(ColorRegistration, ALaterFrameGetsTheColoursOfTheFirst) {
  Random random(4);
  const Camera depth_camera{{60, 60, 32, 24}, 64, 48};
  std::vector<uint16_t> depth_mm(size_t{64} * 48);
  for (uint16_t& depth : depth_mm)
    depth = static_cast<uint16_t>(std::max(0.0, 1500 + 2000 * random.noise()));
  DepthFrame frame;
  frame.depth = depth_mm.data();
  frame.width = 64;
  frame.height = 48;
  frame.intrinsics = depth_camera.intrinsics;
  Image stored(128, 96, ChannelType::kUint8, 4);
  for (uint32_t i = 0; i < stored.pixels(); ++i) stored.data<Rgba>()[i] = makeRgba(0, 0, 0) | i;
  // With the last two, some or all of the rays fall exactly between two pixels.
  const Camera cameras[] = {
      {{130, 125, 60, 50}, 128, 96, Lens::of(std::vector{0.1, -0.2, 0.01}, false, "")},
      {{121, 120, 64.2, 48}, 128, 96},
      {{122, 120, 64.5, 48}, 128, 96},
      depth_camera.resized(128, 96)};
  for (const Pose& turn : {Pose{}, lookAt({}, {0.1, 0.05, 1}, {0, -1, 0})}) {
    for (const Camera& camera : cameras) {
      std::array<Image, 2> colors;
      for (Image& color : colors) registerColor(frame, depth_camera, stored, camera, turn, color);
      const std::span first(colors[0].data<Rgba>(), frame.pixels());
      EXPECT_GT(std::ranges::count_if(first, isColor), 1000);
      EXPECT_TRUE(std::ranges::equal(first, std::span(colors[1].data<Rgba>(), frame.pixels())));
    }
  }
}

/// The rule of registerColor() in doubles, one pixel at a time.
std::vector<Rgba> plainlyRegistered(const DepthFrame& frame, const Image& stored,
                                    const Camera& camera, const Pose& color_from_depth) {
  const Projector fine(camera);
  const Projector coarse(camera.resized((frame.width + 1) / 2, (frame.height + 1) / 2));
  std::vector<Double3> points_m;
  std::map<int, double> nearest_m;
  for (int i = 0; i < static_cast<int>(frame.pixels()); ++i) {
    const double depth_m = static_cast<const uint16_t*>(frame.depth)[i] / frame.units_per_m;
    const int row = i / frame.width;
    const Double3 ray = rayOf(frame.intrinsics, i % frame.width, row);
    const Double3 point_m =
        points_m.emplace_back(depth_m > 0 ? color_from_depth * (ray * depth_m) : Double3{});
    double& least_m = nearest_m.emplace(coarse.pixelOf(point_m), point_m.z).first->second;
    least_m = std::min(least_m, point_m.z);
  }
  nearest_m[-1] = INFINITY;
  std::vector<Rgba> colors;
  for (const Double3 point_m : points_m) {
    const int pixel = fine.pixelOf(point_m);
    const bool is_seen = pixel >= 0 && point_m.z <= 1.1 * nearest_m[coarse.pixelOf(point_m)];
    colors.push_back(is_seen ? stored.data<Rgba>()[pixel] : 0);
  }
  return colors;
}

TEST(ColorRegistration, ACameraThatStandsApartGivesWhatDoublesGiveEvenOnBorders) {
  Random random(5);
  const Camera depth_camera{{70, 70, 41, 30}, 83, 61};
  // Many of these depths are exactly a tenth behind others.
  std::vector<uint16_t> depths;
  while (depths.size() < size_t{83} * 61)
    depths.resize(depths.size() + random.integer(1, 40),
                  std::array<uint16_t, 5>{0, 1000, 1100, 1210, 1643}[random.integer(0, 4)]);
  DepthFrame frame;
  frame.depth = depths.data();
  frame.width = depth_camera.width;
  frame.height = depth_camera.height;
  frame.intrinsics = depth_camera.intrinsics;
  // At twice the size, each row of depths falls on the border of two rows of the photo.
  for (const Camera& camera :
       {depth_camera.resized(166, 122), Camera{{1500, 1490, 950, 540}, 1920, 1080},
        Camera{{75, 75, 40, 30}, 80, 60, Lens::of(std::vector{0.1}, false, "")}}) {
    Image stored;
    stored.reshape(camera.width, camera.height, ChannelType::kUint8, 4);
    std::iota(stored.data<Rgba>(), stored.data<Rgba>() + stored.pixels(), makeRgba(0, 0, 0));
    for (int tilt = 0; tilt < 12; ++tilt) {
      const Pose color_from_depth{Quaternion{1, Double3{0.002, 0.01, 0.004} * tilt}.rotation(),
                                  {0.05, 0.001 * tilt, -0.01 * tilt}};
      Image color;
      registerColor(frame, depth_camera, stored, camera, color_from_depth, color);
      const std::vector<Rgba> expected = plainlyRegistered(frame, stored, camera, color_from_depth);
      EXPECT_GT(std::ranges::count_if(expected, isColor), 300);
      EXPECT_TRUE(std::ranges::equal(expected, std::span(color.data<Rgba>(), color.pixels())))
          << camera.width << " wide, tilt " << tilt;
    }
  }
}

TEST(Undistort, AWideLensKeepsItsReadingsAndAMildOneItsSize) {
  Image depth;
  for (const Lens& wide :
       {Lens::of(std::vector{0.0}, true, ""), Lens::of(std::vector{-0.25, 0.06}, false, ""),
        Lens::of(std::vector{0.0, 0.0, 0.0, 0.0, 0.0, 0.1}, false, "")}) {
    EXPECT_GT(keptShare({{153, 153, 159.5, 119.5}, 320, 240, wide}, depth), 0.99);
  }
  for (const double k1 : {-0.05, 0.2}) {
    EXPECT_GT(keptShare({{250, 250, 159.5, 119.5}, 320, 240, Lens::of(std::vector{k1}, false, "")},
                        depth),
              0.8);
    EXPECT_EQ(std::pair(depth.width(), depth.height()), std::pair(320, 240));
  }
}

TEST_F(FileContent, AWideLensMeshesItsWholeViewWithColoursInPlace) {
  // The lens sees 60 degrees to each side. Its picture changes colour 45 degrees to the right.
  Shot shot = wallShot(1000, {}, {{76.4, 76.4, 79.5, 19.5}, 160, 40});
  shot.color.reshape(160, 40, ChannelType::kUint8, 4);
  for (size_t pixel = 0; pixel < shot.color.pixels(); ++pixel)
    shot.color.data<Rgba>()[pixel] = makeRgba(pixel % 160 < 140 ? 255 : 0, 0, 0);
  writeShots(scratch / "wide", listOf(std::move(shot)));
  ASSERT_EQ(fuse("wide", "--fisheye", "0,0,0,0").err, "");
  const Mesh wall = readMeshOrCloud(mesh);
  EXPECT_GT(MeshFacts(wall).bounds.size().x, 3.4);
  EXPECT_NEAR(MeshFacts(wall).bounds.centre().x, 0, 0.02);
  for (const auto& [at_m, normal, color] : wall.vertices) {
    if (std::fabs(at_m.y) > 0.1 || std::fabs(at_m.x - 1) < 0.05) continue;
    ASSERT_EQ(color, makeRgba(at_m.x < 1 ? 255 : 0, 0, 0)) << at_m.x;
  }
}

}  // namespace
}  // namespace tsdf
