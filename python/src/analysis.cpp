#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include "bindings.h"

namespace tsdf::python {
namespace {

nb::dict compareSides(nb::handle given_a, nb::handle given_b, const nb::dict& keywords,
                      nb::handle listener) {
  const VolumeOrFile a = volumeOrFileOf(given_a);
  const VolumeOrFile b = volumeOrFileOf(given_b);
  const auto options = optionsOf<CompareOptions>(keywords);
  const Comparison result = observed(listener, [&](const RunObserver& observer) {
    return compareVolumes(a, b, options, observer).comparison;
  });

  nb::list causes;
  for (const std::string& cause : result.causes) causes.append(messageOf(cause));
  nb::list worst;
  for (const VoxelDifference& voxel : result.worst)
    worst.append(nb::tuple(nb::cast(voxel.centre_m)));
  nb::dict fields;
  fields["passed"] = result.passed;
  fields["equal"] = result.equal;
  fields["failure"] = result.failure;
  fields["causes"] = causes;
  fields["voxels_in_both"] = result.in_both;
  fields["only_in_a"] = result.only_in_a;
  fields["only_in_b"] = result.only_in_b;
  fields["changed"] = result.changed;
  fields["over_tolerance"] = result.over_tolerance;
  fields["changed_weights"] = result.changed_weights;
  fields["changed_colors"] = result.changed_colors;
  fields["max"] = result.max_m;
  fields["rms"] = result.rms_m;
  fields["median"] = result.median_m;
  fields["p95"] = result.p95_m;
  fields["p99"] = result.p99_m;
  fields["worst"] = worst;
  return fields;
}

Volume mergeVolumes(const nb::list& added, const nb::list& subtracted, const nb::dict& keywords,
                    nb::handle listener) {
  const auto all_of = [](const nb::list& given) {
    std::vector<VolumeOrFile> volumes;
    for (const nb::handle volume : given) volumes.push_back(volumeOrFileOf(volume));
    return volumes;
  };
  const std::vector<VolumeOrFile> volumes = all_of(added);
  const std::vector<VolumeOrFile> less = all_of(subtracted);
  const auto options = optionsOf<FuseOptions>(keywords);
  return observed(listener, [&](const RunObserver& observer) {
    return merge(volumes, less, options, observer);
  });
}

template <typename Item, typename Array>
void copyRows(const Array& array, std::vector<Item>& rows) {
  rows.resize(array.shape(0));
  if (!rows.empty()) std::memcpy(rows.data(), array.data(), array.nbytes());
}

/// `given` is a path, or the arrays of vertices, normals, triangles and colours, which go into
/// `mesh`.
MeshOrFile surfaceOf(nb::handle given, TriangleMesh& mesh) {
  if (nb::isinstance<nb::bytes>(given)) return pathFrom(given);
  using Rows = nb::shape<-1, 3>;
  copyRows(nb::cast<Doubles<-1, 3>>(given[0]), mesh.vertices_m);
  copyRows(nb::cast<nb::ndarray<const float, Rows, nb::c_contig>>(given[1]), mesh.normals);
  copyRows(nb::cast<nb::ndarray<const uint32_t, Rows, nb::c_contig>>(given[2]), mesh.triangles);
  copyRows(nb::cast<nb::ndarray<const uint8_t, Rows, nb::c_contig>>(given[3]), mesh.colors);
  return mesh;
}

nb::tuple evaluateSurface(nb::handle given, nb::handle truth, const nb::dict& keywords,
                          nb::handle listener) {
  std::array<TriangleMesh, 2> arrays;
  const MeshOrFile mesh = surfaceOf(given, arrays[0]);
  const MeshOrFile reference = surfaceOf(truth, arrays[1]);
  const auto options = optionsOf<EvaluateOptions>(keywords);
  const Evaluation result = observed(listener, [&](const RunObserver& observer) {
    return evaluateMesh(mesh, reference, options, observer).evaluation;
  });

  const auto tuple_of = [](const Evaluation::Distances& side) {
    return nb::make_tuple(side.mean_m, side.median_m, side.p95_m, side.samples);
  };
  nb::list scores;
  for (const auto& [threshold_m, precision, recall, f_score] : result.scores)
    scores.append(nb::make_tuple(threshold_m, precision, recall, f_score));
  return nb::make_tuple(tuple_of(result.accuracy), tuple_of(result.completeness), result.chamfer_m,
                        result.normal_consistency, scores, numbersOf(result.reference_from_mesh));
}

nb::dict scoreOnFrames(nb::handle given, const nb::list& given_datasets, const nb::dict& keywords,
                       nb::handle listener) {
  TriangleMesh arrays;
  const MeshOrFile mesh = surfaceOf(given, arrays);
  std::vector<std::filesystem::path> datasets;
  for (const nb::handle path : given_datasets) datasets.push_back(pathFrom(path));
  const auto options = optionsOf<EvaluateOptions>(keywords);
  const FrameScores scores = observed(listener, [&](const RunObserver& observer) {
    return evaluateOnFrames(mesh, datasets, options, observer).scores;
  });

  nb::dict fields;
  fields["frames"] = scores.frames;
  fields["threshold"] = scores.threshold_m;
  if (const auto& depth = scores.depth) {
    fields["within"] = depth->within;
    fields["small"] = depth->within_on_small;
    fields["floaters"] = depth->floaters;
    fields["hit"] = depth->hit;
    fields["median"] = depth->median_m;
  }
  if (const auto& scans = scores.scans) {
    fields["precision"] = scans->precision;
    fields["recall"] = scans->recall;
  }
  if (const auto& photos = scores.photos) {
    fields["detail"] = photos->detail;
    fields["psnr"] = photos->psnr_db;
  }
  return fields;
}

nb::tuple grid(const Volume& volume, const std::vector<double>& box_m, double max_voxels) {
  Grid dense = stoppably([&] { return volume.grid(regionOf(box_m), max_voxels); });
  return nb::make_tuple(dense.size, dense.origin_m, arrayOf<float>(dense.distances_m),
                        arrayOf<float>(dense.weights));
}

void saveGrid(const Volume& volume, const nb::dict& keywords, nb::handle listener) {
  const auto options = optionsOf<ExportOptions>(keywords);
  observe(listener, [&](const RunObserver& observer) { exportVolume(volume, options, observer); });
}

}  // namespace

void bindAnalysis(nb::module_& module) {
  module.def("compare", compareSides).def("merge", mergeVolumes).def("evaluate", evaluateSurface);
  module.def("evaluate_on_frames", scoreOnFrames).def("grid", grid).def("save_grid", saveGrid);
}

}  // namespace tsdf::python
