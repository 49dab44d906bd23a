// 3D Scanner App's "All Data": depth_N.png, conf_N.png and frame_N.json, and for some frame_N.jpg.

#include "io/datasets/companions.h"
#include "io/layouts/capture.h"

namespace tsdf {

std::optional<Dataset> readScannerApp(const Path& path, const DatasetOptions& options) {
  const auto capture = std::make_shared<Capture>();
  if (!capture->open(path, [](const std::string& name) {
        return name.starts_with("frame_") && name.ends_with(".json");
      }))
    return std::nullopt;
  const std::vector<Path> depths = capture->list("", "depth_", {".png"});
  // With both of these options, the folder reads as any other of depth images.
  if (depths.empty() || (options.poses && options.intrinsics && capture->containers().empty()))
    return std::nullopt;

  Dataset dataset;
  std::vector<Path> used;
  for (const Path& depth : depths) {
    const std::string number = toText(depth.stem()).substr(6);
    const Path facts = used.emplace_back(capture->pathOf(concat("frame_", number, ".json")));
    const std::string where = toText(facts);
    FrameSource& frame = dataset.frames.emplace_back();
    frame.file = depth;
    frame.color = capture->find("frame_" + number, kPhotoEnds);
    frame.confidence = capture->find(concat("conf_", number, ".png"));
    try {
      capture->readJson(facts, [&](const Json& json) {
        const Json& k = json.at("intrinsics");
        // The intrinsics are those of the photos, which show the same view as the depth.
        frame.camera = {{k.at(0).get<double>(), k.at(4).get<double>(), k.at(2).get<double>(),
                         k.at(5).get<double>()},
                        1920,
                        1440,
                        {},
                        true};
        requireValid(frame.camera.intrinsics, where);
        if (const Json* time = findKey(json, "time")) frame.time_s = time->get<double>();
        setPhonePose(frame, poseFromMatrix(numbersIn(json.at("cameraPoseARFrame")), where),
                     options);
      });
    } catch (const InputError& error) {
      rejectFrame(frame, error.message(), options);
    }
  }
  noteUnusedFiles(dataset, capture->list("", "frame_", {".json"}), std::move(used), "camera");
  noteUnusedFiles(dataset, capture->list("", "frame_", kPhotoEnds), &FrameSource::color);
  noteUnusedFiles(dataset, capture->list("", "conf_", {".png"}), &FrameSource::confidence);
  return finishCapture(std::move(dataset), capture, options);
}

}  // namespace tsdf
