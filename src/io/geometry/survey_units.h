#pragma once

// The units of a coordinate reference system, from the two ways in which surveys describe one.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace tsdf {

struct SurveyUnits {
  /// The lengths of the units, as far as they are stated.
  std::optional<double> horizontal_m;
  std::optional<double> vertical_m;
  /// Whether x and y are longitude and latitude.
  bool is_geographic = false;

  [[nodiscard]] bool isStated() const { return horizontal_m || is_geographic; }
};

/// Reads well-known text of version 1 or 2, or in Esri's dialect.
SurveyUnits unitsOfWkt(std::string_view wkt);

/// Reads a GeoTIFF key directory, with the doubles that its keys refer to. Throws InputError,
/// starting with `where`, for a unit whose length is not known here.
SurveyUnits unitsOfGeoKeys(std::span<const uint8_t> keys, std::span<const uint8_t> doubles,
                           const std::string& where);

}  // namespace tsdf
