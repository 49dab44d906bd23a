// The private module tsdf_fuse._native. The package converts and checks what users pass, so that
// only the types and shapes which _native.pyi describes come here.

#include "bindings.h"
#include "tsdf/tracker.h"

namespace tsdf::python {
namespace {

void translateError(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* name, const std::string& text) {
    const nb::object type = nb::module_::import_("tsdf_fuse._errors").attr(name);
    PyErr_SetObject(type.ptr(), messageOf(text).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise("InputError", tsdf::messageOf(error, Naming::kKeywords));
  } catch (const ResourceError& error) {
    raise("ResourceError", tsdf::messageOf(error, Naming::kKeywords));
  } catch (const Error& error) {
    raise("Error", tsdf::messageOf(error, Naming::kKeywords));
  }
}

void bindTensor(nb::module_& module) {
  const auto by_axis = [](const Tensor& tensor, const auto& number) {
    nb::list numbers;
    for (size_t axis = 0; axis < tensor.array.ndim(); ++axis) numbers.append(number(axis));
    return nb::tuple(numbers);
  };
  nb::class_<Tensor>(module, "Tensor")
      .def(nb::init<nb::ndarray<nb::ro>>())
      .def_prop_ro("shape",
                   [=](const Tensor& self) {
                     return by_axis(self, [&](size_t axis) { return self.array.shape(axis); });
                   })
      .def_prop_ro("strides",
                   [=](const Tensor& self) {
                     return by_axis(self, [&](size_t axis) { return self.strideBytes(axis); });
                   })
      .def_prop_ro("itemsize", [](const Tensor& self) { return self.array.itemsize(); })
      .def_prop_ro("dtype", &Tensor::typeName);
}

std::string applyDepth(Volume& volume, bool remove, const ImageBatch& batch) {
  return withoutGil([&] {
    remove ? volume.remove(batch.images) : volume.integrate(batch.images);
    if (remove) return std::string();
    return checkFrames(volume, batch.images, batch.convention ? *batch.convention : InputOptions(),
                       Naming::kKeywords);
  });
}

/// A cloud that owns what it needs for de-skewing.
struct Scan : PointCloud {
  using PointCloud::PointCloud;

  void setSweep(const Doubles<-1>& times, double scan_time_s, const Doubles<-1>& pose_times_s,
                const Doubles<-1, 4, 4>& poses) {
    owned_times = std::make_shared<std::vector<double>>(times.data(), times.data() + times.size());
    owned_path = std::make_shared<std::vector<TimedPose>>();
    for (size_t i = 0; i < pose_times_s.size(); ++i)
      owned_path->push_back({pose_times_s(i), transformOf(&poses(i, 0, 0))});
    point_times = owned_times->data();
    time_s = scan_time_s;
    path = owned_path->data();
    path_count = owned_path->size();
  }

  std::shared_ptr<std::vector<double>> owned_times;
  std::shared_ptr<std::vector<TimedPose>> owned_path;
};

Scan cloudOf(const Tensor& points, const Tensor* normals, const Tensor* color,
             const Doubles<4, 4>& pose, double min_m, double max_m) {
  Scan cloud(points.data<float>(), points.array.shape(0));
  cloud.point_stride_bytes = points.rowBytes(0);
  if (normals != nullptr) {
    cloud.normals = normals->data<float>();
    cloud.normal_stride_bytes = normals->rowBytes(0);
  }
  if (color != nullptr) {
    cloud.colors = color->data<uint8_t>();
    cloud.color_format = color->colorFormat();
    cloud.color_stride_bytes = color->rowBytes(color->array.ndim() - 2);
  }
  cloud.world_from_sensor = transformOf(pose.data());
  cloud.range = {min_m, max_m};
  cloud.memory = points.memory();
  return cloud;
}

std::string applyPoints(Volume& volume, bool remove, Scan cloud, const std::string& name) {
  cloud.name = name;
  return withoutGil([&] {
    remove ? volume.remove(cloud) : volume.integrate(cloud);
    return remove ? "" : checkFrame(cloud, Naming::kKeywords);
  });
}

/// Runs `find` without the GIL, and gives its pose by rows, whether it is lost, and its two
/// measures.
template <typename Find>
nb::tuple alignmentBy(const Find& find) {
  const Alignment found = withoutGil(find);
  return nb::make_tuple(numbersOf(found.world_from_sensor), found.is_lost, found.overlap,
                        found.agreement);
}

void bindFrames(nb::module_& module) {
  using nb::arg;

  nb::class_<Scan>(module, "Cloud").def("set_sweep", &Scan::setSweep);

  module.def("cloud", cloudOf, arg(), arg().none(), arg().none(), arg(), arg(), arg(),
             nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>(), nb::keep_alive<0, 3>());
}

std::optional<Transform> odometryOf(const Tensor* pose) {
  return pose != nullptr ? std::optional(transformOf(pose->data<double>())) : std::nullopt;
}

void bindTracker(nb::module_& module) {
  using nb::arg;
  nb::class_<Tracker>(module, "Tracker")
      .def(
          "track_depth",
          [](Tracker& self, const ImageBatch& batch, const Tensor* odometry) {
            const std::optional<Transform> guess = odometryOf(odometry);
            return alignmentBy(
                [&] { return self.track(batch.images.at(0), guess ? &*guess : nullptr); });
          },
          arg(), arg().none())
      .def(
          "track_points",
          [](Tracker& self, const Scan& cloud, const Tensor* phases, const Tensor* odometry) {
            const std::optional<Transform> guess = odometryOf(odometry);
            return alignmentBy([&] {
              return self.track(cloud, phases != nullptr ? phases->data<float>() : nullptr,
                                guess ? &*guess : nullptr);
            });
          },
          arg(), arg().none(), arg().none());
  module.def("tracker", [](const nb::dict& keywords) {
    const BackendKind backend = optionsOf<FuseOptions>(keywords).backend;
    return withoutGil([&] { return Tracker(backend); });
  });
}

void query(const Volume& volume, const Tensor& points, const Tensor& answers) {
  static_assert(sizeof(Sample) == 5 * sizeof(float), "The package takes it apart by position");
  auto* samples = const_cast<Sample*>(answers.data<Sample>());
  const size_t count = answers.array.shape(0);
  Gil().without([&] {
    if (points.array.itemsize() == sizeof(float)) {
      volume.query(points.data<float>(), count, samples, points.memory());
    } else {
      volume.query(points.data<double>(), count, samples, points.memory());
    }
  });
}

nb::tuple rayCast(const Volume& volume, const Doubles<4>& intrinsics, const Doubles<4, 4>& pose,
                  int width, int height, double min_weight) {
  RayImage image = withoutGil([&] {
    return volume.rayCast(intrinsicsOf(intrinsics.data()), transformOf(pose.data()), width, height,
                          {min_weight});
  });
  return nb::make_tuple(arrayOf<float>(image.depth_m), arrayOf<uint8_t>(image.colors),
                        arrayOf<float>(image.normals));
}

void save(const Volume& volume, const nb::bytes& name) {
  const std::filesystem::path path = pathFrom(name);
  stoppably([&] { volume.save(path); });
}

nb::dict settingsOf(const Volume& volume) {
  FuseOptions options;
  Gil().without([&] {
    static_cast<VolumeSettings&>(options) = volume.settings();
    options.backend = volume.backend();
  });
  return keywordsOf(tableOf(options));
}

/// Even a quick call may have to wait for another thread's, so none keeps the GIL.
template <auto kGetter>
auto get(const Volume& volume) {
  return withoutGil([&] { return (volume.*kGetter)(); });
}

void bindVolume(nb::module_& module) {
  nb::class_<Volume>(module, "Volume")
      .def("apply_depth", applyDepth)
      .def("apply_points", applyPoints)
      .def("align_depth",
           [](const Volume& self, const ImageBatch& batch) {
             return alignmentBy([&] { return self.align(batch.images.at(0)); });
           })
      .def("align_points",
           [](const Volume& self, const Scan& cloud) {
             return alignmentBy([&] { return self.align(cloud); });
           })
      .def("clear", [](Volume& self) { Gil().without([&] { self.clear(); }); })
      .def("query", query)
      .def("ray_cast", rayCast)

      .def("save", save)
      .def("digest", get<&Volume::digest>)
      .def("color_digest", get<&Volume::colorDigest>)
      .def("frame_count", get<&Volume::frameCount>)
      .def("block_bytes", get<&Volume::bytes>)
      .def("bounds", [](const Volume& self) { return numbersOf(get<&Volume::bounds>(self)); })
      .def("spilled_bytes", get<&Volume::spilledBytes>)
      .def("settings", settingsOf);
}

VolumeBudget budgetOf(const RunOptions& options) {
  return {options.memory_bytes, options.gpu_memory_bytes, options.scratch};
}

Volume create(const nb::dict& keywords) {
  const auto options = optionsOf<FuseOptions>(keywords);
  return withoutGil([&] { return Volume(options, options.backend, budgetOf(options)); });
}

Volume load(const nb::bytes& name, const nb::dict& keywords) {
  const auto options = optionsOf<FuseOptions>(keywords);
  const std::filesystem::path path = pathFrom(name);
  return stoppably([&] { return Volume::load(path, options.backend, budgetOf(options)); });
}

nb::tuple fuse(const nb::list& names, const nb::dict& keywords, nb::handle listener) {
  std::vector<std::filesystem::path> datasets;
  for (const nb::handle name : names) datasets.push_back(pathFrom(name));
  const auto options = optionsOf<FuseOptions>(keywords);
  FusedDatasets fused = observed(listener, [&](const RunObserver& observer) {
    return tsdf::fuse(datasets, options, observer);
  });
  return nb::make_tuple(std::move(fused.volume), FusedFrames{fused.frames});
}

void bind(nb::module_& module) {
  // A daemon thread may rightly still hold a volume when Python exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translateError);
  bindTensor(module);
  bindImages(module);
  bindFrames(module);
  bindVolume(module);
  bindTracker(module);
  bindMeshes(module);
  bindAnalysis(module);
  bindSuites(module);
  bindLive(module);
  module.def("create", create).def("load", load).def("fuse", fuse);
  module.def("keywords", keywords);
  module.attr("version") = version();
}

}  // namespace
}  // namespace tsdf::python

NB_MODULE(_native, module) { tsdf::python::bind(module); }
