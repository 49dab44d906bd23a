// Makes a cloud in metres of the points of a LAS or LAZ file.

#include "io/geometry/cloud_header.h"
#include "io/geometry/las_header.h"

namespace tsdf {
namespace {

/// The specification has a withheld point count as deleted, and reserves two classes for noise.
bool isRejected(const LazFormat::Point& point) {
  constexpr int kLowNoise = 7;
  constexpr int kHighNoise = 18;
  return point.is_withheld || point.classification == kLowNoise ||
         point.classification == kHighNoise;
}

/// A file with no stated unit shows degrees by its steps, which are far finer across than up.
bool isInDegrees(const LasHeader& las, const Cloud& cloud) {
  const bool has_fine_steps = las.scale.x <= 1e-6 && las.scale.z >= 100 * las.scale.x;
  if (las.units.isStated() ? !las.units.is_geographic : !has_fine_steps) return false;
  // Lengths may keep the label of the system that they came from. Either axis may be the latitude.
  const auto all_within = [&](double most_x, double most_y) {
    return std::ranges::all_of(cloud.points, [&](const Double3& point) {
      return std::fabs(point.x) <= most_x && std::fabs(point.y) <= most_y;
    });
  };
  return all_within(360, 90) || all_within(90, 180);
}

std::string unitText(double unit_m) {
  if (unit_m == 1) return "metres";
  if (unit_m == 0.3048) return "feet";
  return unit_m == 1200.0 / 3937 ? "US survey feet" : concat("units of ", unit_m, " m");
}

/// Heights with no unit of their own have that of x and y. Returns how the units were understood.
std::string convertToMetres(const SurveyUnits& units, std::vector<Double3>& points) {
  const double across_m = units.horizontal_m.value_or(1);
  const double up_m = units.vertical_m.value_or(across_m);
  if (across_m == 1 && up_m == 1)
    return units.horizontal_m ? "" : "; the file states no unit of length, so metres are assumed";
  for (Double3& point : points) point = {point.x * across_m, point.y * across_m, point.z * up_m};
  if (across_m == 1) return "; heights converted to metres from " + unitText(up_m);
  return concat("; converted to metres from ", unitText(across_m),
                up_m != across_m ? ", with heights in " + unitText(up_m) : "");
}

}  // namespace

void readLas(const Path& path, Cloud& cloud) {
  InputFile file(path);
  const LasHeader las = readLasHeader(file);
  const bool has_color = las.color_offset > 0;
  CloudHeader header{0, {{"x", 'F', 8}, {"y", 'F', 8}, {"z", 'F', 8}}, false, {}};
  if (has_color)
    header.fields.insert(header.fields.end(), {{"r", 'U', 2}, {"g", 'U', 2}, {"b", 'U', 2}});
  CloudColumns columns = wantedColumns(header);
  std::vector<std::vector<double>*> in_order;
  in_order.reserve(header.fields.size());
  for (const CloudField& field : header.fields) in_order.push_back(&columns[field.name]);

  forEachLasPoint(file, las, [&](const LazFormat::Point& point) {
    if (isRejected(point)) return;
    ++header.points;
    in_order[0]->push_back(point.steps.x * las.scale.x + las.offset.x);
    in_order[1]->push_back(point.steps.y * las.scale.y + las.offset.y);
    in_order[2]->push_back(point.steps.z * las.scale.z + las.offset.z);
    for (size_t channel = 0; has_color && channel < 3; ++channel)
      in_order[3 + channel]->push_back(point.color[channel]);
  });
  if (header.points == 0 && las.points > 0)
    throw EmptyCloud(concat(path, ": all its points are noise or withheld. Leave the file out."));
  requirePoints(header, toText(path));
  cloud = cloudOfColumns(header, columns, false);
  if (isInDegrees(las, cloud)) {
    throw InputError(
        concat(path,
               ": x and y are longitude and latitude in degrees, not lengths. Project "
               "them to their UTM zone, for example with PDAL's reprojection filter."));
  }
  cloud.reading = convertToMetres(las.units, cloud.points);
  cloud.rejected_points = las.points - header.points;
  if (cloud.rejected_points > 0) cloud.reading += "; noise and withheld points count as invalid";
}

}  // namespace tsdf
