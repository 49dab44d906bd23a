// Polycam's raw export: keyframes/ with depth, confidence, images and cameras, each file named by
// its time in microseconds.

#include "datasets/camera_file.h"
#include "datasets/companions.h"
#include "datasets/phones/capture.h"
#include "formats/text/text_file.h"

namespace tsdf {
namespace {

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
  const auto capture = std::make_shared<Capture>();
  if (!capture->open(path, [](const std::string& name) { return name == "keyframes"; }))
    return std::nullopt;
  const bool is_corrected = !capture->list("keyframes/corrected_cameras", "", ".json").empty();
  const std::string source = is_corrected ? "keyframes/corrected_" : "keyframes/";
  if (capture->list(source + "cameras", "", ".json").empty()) return std::nullopt;
  const std::vector<std::string> depths = capture->list("keyframes/depth", "", ".png");
  if (depths.empty())
    throw InputError(concat(
        path,
        ": this Polycam capture has no depth. Capture in LiDAR mode, and export the raw data."));

  Dataset dataset;
  dataset.notes.push_back(concat("poses and intrinsics from ", source, "cameras"));
  for (const std::string& depth : depths) {
    const std::string time = depth.substr(0, depth.size() - 4);
    const std::string camera = concat(source, "cameras/", time, ".json");
    FrameSource& frame = dataset.frames.emplace_back();
    frame.file = capture->pathOf("keyframes/depth/" + depth);
    frame.color = capture->find(concat(source, "images/", time, ".jpg"));
    frame.confidence = capture->find("keyframes/confidence/" + depth);
    if (const std::optional<double> time_us = parseNumber(time)) frame.time_s = *time_us / 1e6;
    if (!capture->has(camera)) {
      frame.skip_reason = "the app has no camera for it";
      continue;
    }
    try {
      capture->readJson(camera, [&](const Json& json) {
        takePolycamCamera(json, toText(capture->pathOf(camera)), options, frame);
      });
    } catch (const InputError& error) {
      rejectFrame(frame, error.message(), options);
    }
  }
  return finishCapture(std::move(dataset), capture, options);
}

}  // namespace tsdf
