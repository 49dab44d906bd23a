#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include "bindings.h"

namespace tsdf::python {
namespace {

ImageBatch imagesOf(const Tensor& depth, size_t row_axis, const Tensor* color,
                    const Tensor* confidence, const Tensor* mask, const Doubles<-1, 4>& intrinsics,
                    const Doubles<-1, 4, 4>& poses, double units_per_m, double min_m, double max_m,
                    bool drop_edges, double noise_m) {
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
    image.noise_m = noise_m;
  }
  return {std::move(images)};
}

void readPoses(ImageBatch& batch, const nb::dict& options) {
  batch.convention = std::make_shared<FuseOptions>(optionsOf<FuseOptions>(options));
  for (DepthImage& image : batch.images)
    image.world_from_camera = worldFromCamera(image.world_from_camera, *batch.convention);
}

Distortion distortionOf(const Doubles<8>& terms, bool is_fisheye) {
  Distortion distortion{{}, is_fisheye};
  std::copy_n(terms.data(), terms.size(), distortion.terms.begin());
  return distortion;
}

void setLens(ImageBatch& batch, const Doubles<8>& terms, bool is_fisheye, bool depth_is_range) {
  for (DepthImage& image : batch.images) {
    image.distortion = distortionOf(terms, is_fisheye);
    image.depth_is_range = depth_is_range;
  }
}

void setColorCamera(ImageBatch& batch, int height, int width, const Doubles<4>& intrinsics,
                    const Doubles<8>& terms, const Doubles<4, 4>& depth_from_color) {
  for (DepthImage& image : batch.images) {
    image.color_camera = {width, height, intrinsicsOf(intrinsics.data()),
                          distortionOf(terms, false), transformOf(depth_from_color.data())};
  }
}

void setNames(ImageBatch& batch, std::vector<std::string> names) {
  batch.names = std::make_shared<std::vector<std::string>>(std::move(names));
  for (size_t i = 0; i < batch.images.size(); ++i) batch.images[i].name = batch.names->at(i);
}

}  // namespace

void bindImages(nb::module_& module) {
  using nb::arg;
  nb::class_<ImageBatch>(module, "Images")
      .def("__len__", [](const ImageBatch& self) { return self.images.size(); })
      .def("read_poses", readPoses)
      .def("set_lens", setLens)
      .def("set_color_camera", setColorCamera)
      .def("set_names", setNames);
  module.def("images", imagesOf, arg(), arg(), arg().none(), arg().none(), arg().none(), arg(),
             arg(), arg(), arg(), arg(), arg(), arg(), nb::keep_alive<0, 1>(),
             nb::keep_alive<0, 3>(), nb::keep_alive<0, 4>(), nb::keep_alive<0, 5>());
}

}  // namespace tsdf::python
