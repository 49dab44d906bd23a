// Record3D. A .r3d file is a zip of `metadata` and rgbd/N.depth, .conf and .jpg. The "EXR + JPG"
// export has metadata.json, depth/N.exr and rgb/N.jpg.

#include "base/binary.h"
#include "io/datasets/camera_file.h"
#include "io/datasets/folder.h"
#include "io/image/lzfse.h"
#include "io/layouts/capture.h"

namespace tsdf {
namespace {

/// Depth is floats in metres and confidence is bytes, both bare and packed with LZFSE.
class R3dCapture final : public Capture {
 public:
  using Capture::read;
  void read(const Path& file, ImageRole role, Image& image) const override {
    constexpr size_t kMostBytes = size_t{1} << 26;
    const bool is_depth = extensionOf(file) == ".depth";
    if (!is_depth && extensionOf(file) != ".conf") return Capture::read(file, role, image);
    const Bytes bytes = unpackLzfse(tsdf::bytesOf(contentOf(file)), kMostBytes, toText(file));
    // The image has the photos' shape. Older captures do not give its size.
    const size_t pixels = bytes.size() / (is_depth ? sizeof(float) : 1);
    const auto width =
        static_cast<int>(std::lround(std::sqrt(static_cast<double>(pixels) * aspect)));
    if (width > 0)
      image.reshape(width, static_cast<int>(pixels / width),
                    is_depth ? ChannelType::kFloat32 : ChannelType::kUint8, 1);
    if (width == 0 || image.bytes() != bytes.size()) {
      throw InputError(
          concat(file, ": its ", countText(pixels, "pixel"),
                 " do not make an image of the photos' shape. Export the capture again."));
    }
    std::ranges::copy(bytes, image.data<uint8_t>());
  }

  double aspect = 1;
};

Camera record3dCamera(const Json& metadata, size_t frame, const std::string& where) {
  const auto camera_of = [&](const Json& list, const std::array<size_t, 4>& places) {
    const auto at = [&](size_t i) { return list.at(places[i]).get<double>(); };
    requireValid(Intrinsics{at(0), at(1), at(2), at(3)}, where);
    return Camera{{at(0), at(1), at(2), at(3)},
                  imageSide(metadata.at("w").get<double>(), where),
                  imageSide(metadata.at("h").get<double>(), where),
                  {},
                  true};
  };
  const Json* each = findKey(metadata, "perFrameIntrinsicCoeffs");
  // K is written by columns.
  return each != nullptr && frame < each->size() ? camera_of(each->at(frame), {0, 1, 2, 3})
                                                 : camera_of(metadata.at("K"), {0, 4, 6, 7});
}

void takeRecord3dMetadata(const Json& json, const std::string& where, const DatasetOptions& options,
                          Dataset& dataset) {
  const Json* poses = findKey(json, "poses");
  const Json* times = findKey(json, "frameTimestamps");
  std::vector<bool> is_used(poses != nullptr ? poses->size() : 0);
  for (FrameSource& frame : dataset.frames) {
    const size_t number = numberInName(frame.file).value_or(SIZE_MAX);
    frame.camera = record3dCamera(json, number, where);
    if (times != nullptr && number < times->size()) frame.time_s = times->at(number).get<double>();
    if (poses == nullptr || number >= poses->size()) {
      frame.why_no_pose = "the metadata has none for it";
      continue;
    }
    is_used[number] = true;
    const auto n = [&](size_t i) { return poses->at(number).at(i).get<double>(); };
    setPhonePose(frame,
                 poseFromQuaternion({n(4), n(5), n(6)}, {n(3), {n(0), n(1), n(2)}},
                                    concat(where, ": poses[", number, "]")),
                 options);
  }
  std::vector<std::string> unused;
  for (size_t i = 0; i < is_used.size(); ++i) {
    if (!is_used[i]) unused.push_back(concat("frame ", i));
  }
  noteLackOfDepth(dataset, unused, "pose");
}

}  // namespace

std::optional<Dataset> readRecord3d(const Path& path, const DatasetOptions& options) {
  const auto capture = std::make_shared<R3dCapture>();
  if (!capture->open(path, [](const std::string& name) {
        return name == "metadata" || name == "metadata.json";
      }))
    return std::nullopt;
  const bool is_r3d = !capture->find("metadata").empty();
  const Path metadata = capture->pathOf(is_r3d ? "metadata" : "metadata.json");
  const std::vector<Path> depths =
      is_r3d ? capture->list("rgbd", "", {".depth"}) : capture->list("depth", "", {".exr"});
  // With both of these options, the export reads as any other folder of depth images.
  if (depths.empty() ||
      (!is_r3d && options.poses && options.intrinsics && capture->containers().empty()))
    return std::nullopt;

  Dataset dataset;
  dataset.units_per_m = 1;
  const std::string photos = is_r3d ? "rgbd" : "rgb";
  for (const Path& depth : depths) {
    FrameSource& frame = dataset.frames.emplace_back();
    frame.file = depth;
    frame.color = capture->find(concat(photos, "/", depth.stem()), kPhotoEnds);
    frame.confidence = capture->find(concat("rgbd/", depth.stem(), ".conf"));
  }
  noteUnusedFiles(dataset, capture->list(photos, "", kPhotoEnds), &FrameSource::color);
  noteUnusedFiles(dataset, capture->list("rgbd", "", {".conf"}), &FrameSource::confidence);
  bool is_record3d = true;
  capture->readJson(metadata, [&](const Json& json) {
    // Other programs write a metadata.json too.
    is_record3d = is_r3d || (findKey(json, "K") != nullptr && findKey(json, "initPose") != nullptr);
    if (is_record3d) takeRecord3dMetadata(json, toText(metadata), options, dataset);
  });
  if (!is_record3d) return std::nullopt;
  capture->aspect =
      static_cast<double>(dataset.frames[0].camera.width) / dataset.frames[0].camera.height;
  return finishCapture(std::move(dataset), capture, options);
}

}  // namespace tsdf
