#include "sources/frame_loader.h"

#include "base/file.h"
#include "formats/image/video_file.h"
#include "rules/packing.h"
#include "sources/color_registration.h"
#include "sources/rectify.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

Camera fittedTo(const Image& image, const Camera& camera) {
  return camera.resizable && camera.hasShape(image.width(), image.height())
             ? camera.resized(image.width(), image.height())
             : camera;
}

/// Intrinsics that do not say their image size give it away by their principal point.
Message checkCameraFits(const Camera& camera, const Image& image, const char* option) {
  const auto is_central = [](double centre, int side) {
    return std::fabs(centre / side - 0.5) < 0.16;
  };
  const bool fits = camera.width > 0
                        ? camera.width == image.width() && camera.height == image.height()
                        : is_central(camera.intrinsics.cx + 0.5, image.width()) &&
                              is_central(camera.intrinsics.cy + 0.5, image.height());
  if (fits) return {};
  return Message("the intrinsics seem made for another image size: the image is ", image.width(),
                 "x", image.height(), ", and the principal point is at ", camera.intrinsics.cx,
                 ", ", camera.intrinsics.cy, ". Pass the right ones with ", Setting{option}, ".");
}

/// Reads a mask or a confidence image. The result is valid until the thread's next call.
const Image& readCompanion(const Path& file, const Dataset& dataset, CacheUse use,
                           const Image& depth) {
  thread_local Image image;
  dataset.options.cache->read(*dataset.files, file, ImageRole::kMask, use, image);
  if (Camera{{}, depth.width(), depth.height()}.hasShape(image.width(), image.height()))
    return image;
  throw InputError(concat(file, ": the image is ", image.width(), "x", image.height(),
                          ", and its depth image ", depth.width(), "x", depth.height(),
                          ". Give it the same shape."));
}

void applyMaskAndConfidence(const FrameJob& job, LoadedFrame& loaded, CacheUse use) {
  const DatasetOptions& options = job.dataset->options;
  Image& depth = loaded.depth;
  loaded.masked_pixels = 0;
  loaded.low_confidence_pixels = 0;
  loaded.confidence = {};
  if (const Path& file = job.source->mask; !file.empty())
    loaded.masked_pixels =
        clearWhereBelow(readCompanion(file, *job.dataset, use, depth), 0.5F, depth);
  if (job.source->confidence.empty()) return;
  const Image& confidence = readCompanion(job.source->confidence, *job.dataset, use, depth);
  loaded.low_confidence_pixels = clearWhereBelow(
      confidence, static_cast<float>(std::min(options.leastConfidence(), 1e30)), depth);
  if (!options.full_confidence) return;
  loaded.confidence = sharesOfFull(confidence, *options.full_confidence, depth);
  loaded.low_confidence_pixels += clearWhereBelow(loaded.confidence, 1, depth);
}

void dropEdges(Image& depth) {
  thread_local Image stored;
  stored.copyFrom(depth);
  DepthFrame frame;
  frame.depth = stored.data<void>();
  frame.type = depth.type() == ChannelType::kUint16 ? DepthType::kUint16 : DepthType::kFloat32;
  frame.width = depth.width();
  frame.height = depth.height();
  // A parallel loop here could start another frame on this thread, which would overwrite `stored`.
  const DepthView view = allReadingsOf(frame);
  for (int row = 0; row < view.height; ++row) {
    for (int column = 0; column < view.width; ++column)
      copyIfTrusted(view, true, column, row, depth.data<void>());
  }
}

/// `depth_camera` is that of the depth image as it was stored.
void loadColor(const FrameJob& job, const Camera& depth_camera, LoadedFrame& loaded, CacheUse use) {
  const Dataset& dataset = *job.dataset;
  const Path& file = job.source->color;
  // An unregistered image may be far larger than its place in a batch, so it is decoded into
  // `stored`. The thread's last frame predicts whether this one is registered.
  thread_local Image stored;
  thread_local bool was_registered = true;
  Image& decoded = was_registered ? loaded.color : stored;
  if (!job.source->video_frame) {
    dataset.options.cache->read(*dataset.files, file, ImageRole::kColor, use, decoded);
  } else if (job.purpose == Purpose::kPhoto
                 ? !dataset.video->readWhole(*job.source->video_frame, decoded)
                 : !dataset.video->read(*job.source->video_frame, depth_camera.width,
                                        depth_camera.height, decoded)) {
    loaded.warning =
        concat(file.filename(), " ends before this frame, so from here on there is no colour");
    return;
  }
  const int width = decoded.width();
  const int height = decoded.height();
  loaded.stored_color_bytes = decoded.bytes();
  Camera camera = depth_camera;
  if (dataset.color_camera) {
    camera = fittedTo(decoded, *dataset.color_camera);
    if (loaded.warning.empty())
      loaded.warning = checkCameraFits(camera, decoded, "color-intrinsics");
    camera.width = width;
    camera.height = height;
  } else if (camera.hasShape(width, height)) {
    camera = camera.resized(width, height);
  } else {
    throw InputError(
        Message(file, ": the colour image is ", width, "x", height, ", and its depth image ",
                camera.width, "x", camera.height,
                ", so they show different views. Pass {color-intrinsics}, or {no-color}."));
  }
  loaded.color_camera = camera;
  if (job.purpose == Purpose::kPhoto) {
    if (!was_registered) loaded.color.copyFrom(stored);
    return;
  }
  const Pose& offset = dataset.color_from_depth;
  const bool is_registered = width == loaded.frame.width && height == loaded.frame.height &&
                             camera.intrinsics == loaded.frame.intrinsics &&
                             camera.lens == Lens{} && offset.translation_m == Double3{} &&
                             offset.rotation.x.x == 1 && offset.rotation.y.y == 1;
  if (is_registered && !was_registered) loaded.color.copyFrom(stored);
  if (!is_registered && was_registered) {
    stored.copyFrom(loaded.color);
    loaded.color = {};
  }
  if (!is_registered)
    registerColor(loaded.frame, depth_camera, stored, camera, offset, loaded.color);
  was_registered = is_registered;
  loaded.frame.colors = loaded.color.data<Rgba>();
}

void loadDepth(const FrameJob& job, LoadedFrame& loaded, CacheUse use) {
  const FrameSource& source = *job.source;
  const DatasetOptions& options = job.dataset->options;
  options.cache->read(*job.dataset->files, source.file, ImageRole::kDepth, use, loaded.depth);
  Camera camera = fittedTo(loaded.depth, source.camera);
  const Message misfit = checkCameraFits(camera, loaded.depth, "intrinsics");
  camera.width = loaded.depth.width();
  camera.height = loaded.depth.height();
  if (options.drop_edges) dropEdges(loaded.depth);
  applyMaskAndConfidence(job, loaded, use);
  const bool has_confidence = loaded.confidence.pixels() > 0;
  if (has_confidence && camera.lens != Lens{}) undistort(camera, loaded.confidence);
  const Intrinsics pinhole =
      camera.lens != Lens{} ? undistort(camera, loaded.depth) : camera.intrinsics;
  if (options.depth_is_range) rangeToDepth(pinhole, loaded.depth);

  DepthFrame& frame = loaded.frame;
  frame.depth = loaded.depth.data<void>();
  frame.type =
      loaded.depth.type() == ChannelType::kUint16 ? DepthType::kUint16 : DepthType::kFloat32;
  frame.width = loaded.depth.width();
  frame.height = loaded.depth.height();
  frame.units_per_m = job.dataset->units_per_m;
  if (has_confidence) frame.confidence = loaded.confidence.data<uint8_t>();
  frame.intrinsics = pinhole;
  frame.world_from_camera = source.world_from_sensor;
  loaded.is_empty = !hasReading(readingsOf(frame));
  frame.range = job.range;
  if (!loaded.is_empty) {
    loaded.warning = misfit;
  } else if (loaded.masked_pixels + loaded.low_confidence_pixels > 0) {
    loaded.warning = "its mask or its confidence leaves no readings, so it adds nothing";
  } else {
    loaded.warning = "the depth image has no readings, so it adds nothing";
  }
  if (job.color && !source.color.empty()) loadColor(job, camera, loaded, use);
  frame.hashContent();
}

}  // namespace

void loadFrame(const FrameJob& job, LoadedFrame& loaded, CacheUse use) {
  loaded.number = job.number;
  loaded.name = toText(job.source->file);
  const Path stem = job.source->file.stem();
  loaded.label = toText(extensionOf(stem) == ".depth" ? stem.stem() : stem);
  loaded.warning = {};
  loaded.frame = {};
  loaded.scan.reset();
  loaded.failure = {};
  loaded.stored_color_bytes = 0;
  try {
    (job.dataset->scans ? loadScan : loadDepth)(job, loaded, use);
  } catch (const InputError& error) {
    if (!job.dataset->options.skip_bad_frames) throw;
    loaded.scan.reset();
    loaded.failure = error.message();
  }
}

}  // namespace tsdf
