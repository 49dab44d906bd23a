#include "images.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "advice/diagnosis.h"
#include "api/volume_state.h"
#include "base/parallel.h"
#include "frames/frame_packer.h"

namespace tsdf::python {
namespace {

ImageBatch imagesOf(const Tensor& depth, size_t row_axis, const Tensor* color,
                    const Tensor* confidence, const Tensor* mask, const Doubles<-1, 4>& intrinsics,
                    const Doubles<-1, 4, 4>& poses, double units_per_m, double min_m, double max_m,
                    bool drop_edges) {
  std::vector<DepthImage> images(poses.shape(0));
  for (size_t i = 0; i < images.size(); ++i) {
    DepthImage& image = images[i];
    image.depth = depth.data<void>(i);
    image.format = depth.array.itemsize() == 2 ? DepthFormat::kUint16 : DepthFormat::kFloat32;
    image.height = static_cast<int>(depth.array.shape(row_axis));
    image.width = static_cast<int>(depth.array.shape(row_axis + 1));
    image.row_stride_bytes = depth.rowBytes(row_axis);
    image.units_per_m = units_per_m;
    if (color != nullptr) {
      image.colors = color->data<uint8_t>(i);
      image.color_format = color->colorFormat();
      image.color_row_stride_bytes = color->rowBytes(color->array.ndim() - 3);
    }
    if (confidence != nullptr) {
      image.confidence = confidence->data<uint8_t>(i);
      image.confidence_row_stride_bytes = confidence->rowBytes(row_axis);
    }
    if (mask != nullptr) {
      // One mask may serve a whole stack.
      const bool is_shared = mask->array.ndim() == 2;
      image.mask = mask->data<uint8_t>(is_shared ? 0 : i);
      image.mask_row_stride_bytes = mask->rowBytes(is_shared ? 0 : row_axis);
    }
    image.intrinsics = intrinsicsOf(&intrinsics(intrinsics.shape(0) > 1 ? i : 0, 0));
    image.world_from_camera = transformOf(&poses(i, 0, 0));
    image.range = {min_m, max_m};
    image.memory = depth.memory();
    image.drop_edges = drop_edges;
  }
  return {std::move(images), {}, {}};
}

void readPoses(ImageBatch& batch, const nb::dict& options) {
  const OptionValues values = valuesOf(textsOf(options));
  Dataset& reading = batch.reading;
  reading.options.invert_poses = values.flag("invert-poses");
  reading.mounting.metres_per_unit = values.number("pose-scale", Sign::kPositive).value_or(1);
  reading.mounting.axes = values.choice<CameraAxes>("camera-axes").value_or(CameraAxes::kOpenCv);
  for (DepthImage& image : batch.images) {
    const Pose given = checkedPose(image.world_from_camera, "world_from_camera");
    image.world_from_camera = tsdf::transformOf(
        reading.mounting.worldFromSensor(reading.options.invert_poses ? given.inverse() : given));
  }
}

void setNames(ImageBatch& batch, std::vector<std::string> names) {
  batch.names = std::make_shared<std::vector<std::string>>(std::move(names));
  for (size_t i = 0; i < batch.images.size(); ++i) batch.images[i].name = batch.names->at(i);
}

/// Copies the readings that the image's filters leave to the host.
void loadImage(DepthImage image, DeviceAccess* gpu, LoadedFrame& loaded) {
  image.colors = nullptr;
  FramePacker packer(gpu, FramePacker::Hashes::kNone);
  DepthFrame& frame = loaded.frame = packer.pack(std::span(&std::as_const(image), 1))[0];
  loaded.depth.reshape(
      frame.width, frame.height,
      frame.type == DepthType::kUint16 ? ChannelType::kUint16 : ChannelType::kFloat32, 1);
  const ByteRun depths(static_cast<const std::byte*>(frame.depth), frame.depthBytes());
  if (frame.on_device) {
    gpu->copyToHost(depths, loaded.depth.data<void>());
    gpu->finish();
  } else {
    std::ranges::copy(depths, loaded.depth.data<std::byte>());
  }
  frame.depth = loaded.depth.data<void>();
  frame.on_device = false;
  frame.confidence = nullptr;
  frame.name = {};
  frame.range = {};
}

}  // namespace

std::string warnIfViewsDisagree(const ImageBatch& batch, const Volume& volume) {
  if (batch.images.size() < 2) return {};
  std::vector<Pose> poses;
  poses.reserve(batch.images.size());
  for (const DepthImage& image : batch.images) poses.push_back(poseOf(image.world_from_camera));
  Dataset reading = batch.reading;
  reading.units_per_m = depthsOf(batch.images[0]).units_per_m;
  Message finding;
  VolumeState::of(volume).read([&](Map& map) {
    const auto load = [&](size_t i, LoadedFrame& loaded) {
      loadImage(batch.images[i], map.gpu(), loaded);
    };
    // Only one thread at a time may use the GPU.
    withThreads(1, [&] { finding = checkPoses(poses, load, reading); });
  });
  return finding.empty() ? "" : "world_from_camera: " + finding.text(asKeyword);
}

void bindImages(nb::module_& module) {
  using nb::arg;
  nb::class_<ImageBatch>(module, "Images")
      .def("__len__", [](const ImageBatch& self) { return self.images.size(); })
      .def("read_poses", readPoses)
      .def("set_names", setNames);
  module.def("images", imagesOf, arg(), arg(), arg().none(), arg().none(), arg().none(), arg(),
             arg(), arg(), arg(), arg(), arg(), nb::keep_alive<0, 1>(), nb::keep_alive<0, 3>(),
             nb::keep_alive<0, 4>(), nb::keep_alive<0, 5>());
}

}  // namespace tsdf::python
