#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include "bindings.h"

namespace tsdf::python {
namespace {

void clearance(const Volume& volume, const Tensor& points, const Tensor& room,
               const ClearanceOptions& options) {
  static_assert(sizeof(Clearance) == 5 * sizeof(float), "The package takes it apart by position");
  auto* answers = const_cast<Clearance*>(room.data<Clearance>());
  const size_t count = room.array.shape(0);
  Gil().without([&] {
    if (points.array.itemsize() == sizeof(float)) {
      volume.clearance(points.data<float>(), count, answers, options, points.memory());
    } else {
      volume.clearance(points.data<double>(), count, answers, options, points.memory());
    }
  });
}

nb::tuple clearanceGrid(const Volume& volume, const ClearanceOptions& options,
                        const std::vector<double>& box_m, double max_voxels) {
  Grid dense =
      stoppably([&] { return volume.clearanceGrid(options, regionOf(box_m), max_voxels); });
  return nb::make_tuple(dense.size, dense.origin_m, arrayOf<float>(dense.distances_m),
                        arrayOf<float>(dense.weights));
}

/// All changed patches in one set of arrays, with a row of key and counts for each.
nb::tuple meshUpdates(Volume& volume, double min_weight) {
  std::vector<std::array<int, 5>> rows;
  std::vector<std::array<int, 3>> vanished;
  TriangleMesh all;
  Gil().without([&] {
    MeshUpdates updates = volume.meshUpdates({min_weight});
    vanished = std::move(updates.vanished);
    for (const MeshPatch& patch : updates.changed) {
      rows.push_back({patch.key[0], patch.key[1], patch.key[2],
                      static_cast<int>(patch.vertex_count),
                      static_cast<int>(patch.triangle_count)});
      for (const auto& [position_m, normal, color] :
           std::span(patch.vertices, patch.vertex_count)) {
        all.vertices_m.push_back(position_m);
        all.normals.push_back(normal);
        all.colors.push_back({color[0], color[1], color[2]});
      }
      for (const auto& [a, b, c] : std::span(patch.triangles, patch.triangle_count))
        all.triangles.push_back({a, b, c});
    }
  });
  return nb::make_tuple(rows, vanished, arrayOf<double>(all.vertices_m),
                        arrayOf<float>(all.normals), arrayOf<uint8_t>(all.colors),
                        arrayOf<int32_t>(all.triangles));
}

nb::tuple occupancyMap(const Volume& volume, const nb::dict& keywords) {
  auto options = optionsOf<ExportOptions>(keywords);
  options.occupancy.min_weight = options.min_weight;
  options.occupancy.bounds = options.bounds;
  OccupancyMap map = withoutGil([&] { return volume.occupancyMap(options.occupancy); });
  std::vector<double> map_from_world;
  for (const auto& row : map.map_from_world.rows)
    map_from_world.insert(map_from_world.end(), row, row + 4);
  return nb::make_tuple(map.width, map.origin_m, arrayOf<int32_t>(map.cells),
                        arrayOf<float>(map.ground_m), map_from_world);
}

using CellRows = nb::ndarray<const int32_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

OccupancyMap mapOf(const CellRows& cells, double resolution_m) {
  OccupancyMap map{
      static_cast<int>(cells.shape(1)), static_cast<int>(cells.shape(0)), resolution_m, {}, {}};
  for (const int32_t cell : std::span(cells.data(), cells.size()))
    map.cells.push_back(static_cast<Occupancy>(cell));
  return map;
}

auto mapDistances(const CellRows& cells, double resolution_m, double max_distance_m,
                  bool unknown_is_obstacle) {
  const OccupancyMap map = mapOf(cells, resolution_m);
  std::vector<float> distances_m =
      withoutGil([&] { return map.distances({max_distance_m, unknown_is_obstacle}); });
  return arrayOf<float>(distances_m);
}

void saveOccupancy(const nb::bytes& name, const CellRows& cells, double resolution_m,
                   const std::array<double, 2>& origin_m,
                   const std::array<double, 16>& map_from_world) {
  OccupancyMap map = mapOf(cells, resolution_m);
  map.origin_m = origin_m;
  for (size_t i = 0; i < map_from_world.size(); ++i)
    map.map_from_world.rows[i / 4][i % 4] = map_from_world[i];
  map.save(pathFrom(name));
}

template <void (Volume::*kScale)(double)>
void scaleWeights(Volume& volume, double number) {
  Gil().without([&] { (volume.*kScale)(number); });
}

template <void (Volume::*kDrop)(const Region&)>
void dropVoxels(Volume& volume, const std::array<double, 6>& box_m) {
  Gil().without(
      [&] { (volume.*kDrop)({{box_m[0], box_m[1], box_m[2]}, {box_m[3], box_m[4], box_m[5]}}); });
}

}  // namespace

void bindLive(nb::module_& module) {
  nb::class_<ClearanceOptions>(module, "ClearanceOptions").def(nb::init<double, bool, double>());
  module.def("limit_weight", scaleWeights<&Volume::limitWeight>)
      .def("fade", scaleWeights<&Volume::fade>);
  module.def("crop", dropVoxels<&Volume::crop>).def("erase", dropVoxels<&Volume::erase>);
  module.def("clearance", clearance)
      .def("clearance_grid", clearanceGrid)
      .def("mesh_updates", meshUpdates);
  module.def("occupancy_map", occupancyMap)
      .def("map_distances", mapDistances)
      .def("save_occupancy", saveOccupancy);
}

}  // namespace tsdf::python
