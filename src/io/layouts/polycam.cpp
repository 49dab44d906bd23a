// Polycam's raw export: keyframes/ with depth, confidence, images and cameras, each file named by
// its time in microseconds.

#include "io/datasets/camera_file.h"
#include "io/datasets/companions.h"
#include "io/layouts/capture.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

/// Polycam stores ARKit's low, medium and high confidence as 0, 127 and 255. The other apps store
/// 0, 1 and 2, so one threshold serves all once these are converted.
class PolycamCapture final : public Capture {
 public:
  using Capture::read;
  void read(const Path& file, ImageRole role, Image& image) const override {
    Capture::read(file, role, image);
    const Path folder = file.parent_path();
    if (role != ImageRole::kMask || image.type() != ChannelType::kUint8 ||
        lowerCase(concat(folder.parent_path().filename(), "/", folder.filename())) !=
            "keyframes/confidence")
      return;
    for (uint8_t& level : std::span(image.data<uint8_t>(), image.bytes())) {
      if (level > 2) level = level == 255 ? 2 : 1;
    }
  }
};

void takePolycamCamera(const Json& json, const std::string& where, const DatasetOptions& options,
                       FrameSource& frame) {
  const auto number = [&](const std::string& key) { return json.at(key).get<double>(); };
  frame.camera = {{number("fx"), number("fy"), number("cx"), number("cy")},
                  imageSide(number("width"), where),
                  imageSide(number("height"), where),
                  {},
                  true};
  requireValid(frame.camera.intrinsics, where);
  std::array<double, 12> rows{};
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = number(concat("t_", i / 4, i % 4));
  setPhonePose(frame, poseFromMatrix(rows, where), options);
}

}  // namespace

std::optional<Dataset> readPolycam(const Path& path, const DatasetOptions& options) {
  const auto capture = std::make_shared<PolycamCapture>();
  if (!capture->open(path, [](const std::string& name) { return name == "keyframes"; }))
    return std::nullopt;
  const auto choose = [&](const char* kind, Names ends) {
    const std::string corrected = concat("keyframes/corrected_", kind);
    return capture->list(corrected, "", ends).empty() ? concat("keyframes/", kind) : corrected;
  };
  const std::string cameras = choose("cameras", {".json"});
  if (capture->list(cameras, "", {".json"}).empty()) return std::nullopt;
  const std::string photos =
      cameras == "keyframes/cameras" ? "keyframes/images" : choose("images", kPhotoEnds);
  const std::vector<Path> depths = capture->list("keyframes/depth", "", {".png"});
  if (depths.empty())
    throw InputError(concat(
        path,
        ": this Polycam capture has no depth. Capture in LiDAR mode, and export the raw data."));

  Dataset dataset;
  dataset.notes.push_back(concat("poses and intrinsics from ", cameras, ", photos from ", photos));
  std::vector<Path> used;
  for (const Path& depth : depths) {
    const std::string time = toText(depth.stem());
    const Path camera = used.emplace_back(capture->find(concat(cameras, "/", time, ".json")));
    FrameSource& frame = dataset.frames.emplace_back();
    frame.file = depth;
    frame.color = capture->find(concat(photos, "/", time), kPhotoEnds);
    frame.confidence = capture->find(concat("keyframes/confidence/", time, ".png"));
    if (const std::optional<double> time_us = parseNumber(time)) frame.time_s = *time_us / 1e6;
    if (camera.empty()) {
      frame.skip_reason = "the app has no camera for it";
      continue;
    }
    try {
      capture->readJson(camera, [&](const Json& json) {
        takePolycamCamera(json, toText(camera), options, frame);
      });
    } catch (const InputError& error) {
      rejectFrame(frame, error.message(), options);
    }
  }
  noteUnusedFiles(dataset, capture->list(cameras, "", {".json"}), std::move(used), "camera");
  noteUnusedFiles(dataset, capture->list(photos, "", kPhotoEnds), &FrameSource::color);
  noteUnusedFiles(dataset, capture->list("keyframes/confidence", "", {".png"}),
                  &FrameSource::confidence);
  return finishCapture(std::move(dataset), capture, options);
}

}  // namespace tsdf
