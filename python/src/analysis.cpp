#include "analysis.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/volume_state.h"
#include "conversions.h"
#include "formats/geometry/grid_file.h"
#include "formats/mesh/mesh_reader.h"
#include "options/analysis_options.h"
#include "regression/difference_file.h"
#include "regression/field_file.h"

namespace tsdf::python {
namespace {

void observing(const nb::callable& warn, const std::function<void(const Observer&)>& body) {
  listening(warn, [&](const Listener& listener) { relayTo(listener, body); });
}

/// One side of a comparison: a volume, or else a file.
struct Side {
  explicit Side(nb::handle given) {
    if (!nb::try_cast(given, volume)) path = pathFrom(given);
  }

  const Volume* volume = nullptr;
  Path path;
};

/// Runs `body` on both sides' fields, while neither volume can change.
void withFields(const Side& a, const Side& b, const std::function<void(Field, Field)>& body) {
  if (a.volume != nullptr && b.volume != nullptr) {
    VolumeState::withBoth(*a.volume, &VolumeState::read, *b.volume,
                          [&](Map& map_a, Map& map_b) { body(fieldOf(map_a), fieldOf(map_b)); });
  } else if (a.volume != nullptr) {
    VolumeState::of(*a.volume).read([&](Map& map) { body(fieldOf(map), openField(b.path, {})); });
  } else if (b.volume != nullptr) {
    VolumeState::of(*b.volume).read([&](Map& map) { body(openField(a.path, {}), fieldOf(map)); });
  } else {
    runForCaller([&] { body(openField(a.path, {}), openField(b.path, {})); });
  }
}

nb::dict compareSides(nb::handle given_a, nb::handle given_b, const nb::dict& options,
                      const nb::callable& warn) {
  const Side side_a(given_a);
  const Side side_b(given_b);
  const OptionValues values = valuesOf(textsOf(options));
  const ComparisonOptions limits = readComparisonOptions(values);
  const std::optional<Path> diff = values.path("diff");
  if (diff) checkOutput(differenceOutput(*diff), std::array{side_a.path, side_b.path});
  Comparison result;
  observing(warn, [&](const Observer& observer) {
    withFields(side_a, side_b, [&](Field a, Field b) {
      const Verdict verdict = judge(std::move(a), std::move(b), limits, {}, asKeyword);
      if (diff) writeDifference(*diff, verdict, kDefaultMaxVoxels, {}, observer);
      result = verdict.result;
    });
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

void combine(Volume& total, const Volume& other, bool subtracts, const nb::callable& warn) {
  observing(warn, [&](const Observer& observer) {
    subtracts ? total.subtract(other) : addVolume(total, other, observer);
  });
}

template <typename Item, typename Array>
void copyRows(const Array& array, std::vector<Item>& rows) {
  rows.resize(array.shape(0));
  if (!rows.empty()) std::memcpy(rows.data(), array.data(), array.nbytes());
}

/// `given` is a path, or the arrays of vertices, normals and triangles.
Mesh surfaceOf(nb::handle given, const char* name) {
  if (nb::isinstance<nb::bytes>(given)) {
    const Path path = pathFrom(given);
    return withoutGil([&] { return readMeshOrCloud(path); });
  }
  using Rows = nb::shape<-1, 3>;
  TriangleMesh mesh;
  copyRows(nb::cast<Doubles<-1, 3>>(given[0]), mesh.vertices_m);
  copyRows(nb::cast<nb::ndarray<const float, Rows, nb::c_contig>>(given[1]), mesh.normals);
  copyRows(nb::cast<nb::ndarray<const uint32_t, Rows, nb::c_contig>>(given[2]), mesh.triangles);
  return meshOf(mesh, name);
}

nb::tuple evaluateSurface(nb::handle given, nb::handle truth, const nb::dict& options,
                          const nb::callable& warn) {
  const OptionValues values = valuesOf(textsOf(options));
  const EvaluationOptions wanted = readEvaluationOptions(values);
  Mesh mesh = surfaceOf(given, "mesh");
  const Mesh reference = surfaceOf(truth, "reference");
  CulledEvaluation result;
  observing(warn, [&](const Observer& observer) {
    FusionPlan plan;
    runForCaller([&] {
      result = evaluateMesh(mesh, reference, wanted, readCulling(values, observer, plan), observer);
    });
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

nb::tuple grid(const Volume& volume, const std::vector<double>& box_m, double max_voxels) {
  Grid dense = withoutGil([&] { return volume.grid(regionOf(box_m), max_voxels); });
  return nb::make_tuple(dense.size, dense.origin_m, arrayOf<float>(dense.distances_m),
                        arrayOf<float>(dense.weights));
}

std::string saveGrid(const Volume& volume, const nb::bytes& name, const std::vector<double>& box_m,
                     double max_voxels) {
  const Path path = pathFrom(name);
  checkOutput(gridOutput(path));
  std::string rounding;
  Gil().without([&] {
    VolumeState::of(volume).read([&](Map& map) {
      rounding = writeGrid(
          path, denseGridOf(fieldOf(map), boundsOf(regionOf(box_m)), max_voxels, {}, toText(path)));
    });
  });
  return rounding;
}

}  // namespace

void bindAnalysis(nb::module_& module) {
  module.def("compare", compareSides).def("combine", combine).def("evaluate", evaluateSurface);
  module.def("grid", grid).def("save_grid", saveGrid);
}

}  // namespace tsdf::python
