#include "io/geometry/survey_units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "base/binary.h"
#include "io/geometry/epsg_systems.h"
#include "io/text/heading.h"
#include "io/text/text_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

constexpr double kFootM = 0.3048;
constexpr double kUsSurveyFootM = 1200.0 / 3937;

/// A length that cannot be a unit's counts as not stated. Writers round the US survey foot to
/// different digits, which would move a far coordinate by centimetres.
std::optional<double> asUnit(double length_m) {
  if (std::fabs(length_m - kUsSurveyFootM) < 1e-7) return kUsSurveyFootM;
  return length_m >= 1e-6 && length_m <= 1e4 ? std::optional(length_m) : std::nullopt;
}

/// `arguments` is what follows UNIT[, as in: "foot",0.3048]
std::optional<double> lengthOfWktUnit(std::string_view arguments) {
  arguments = arguments.substr(0, 200);
  const size_t comma = arguments.find(',', arguments.find('"', arguments.find('"') + 1));
  if (comma == std::string_view::npos) return std::nullopt;
  const std::string name = lowerCase(std::string(arguments.substr(0, comma)));
  const std::string_view rest = arguments.substr(comma + 1);
  const double length_m =
      parseNumber(trimmed(rest.substr(0, rest.find_first_of(",])")))).value_or(0);
  // There are files that name the foot as their unit of height, and give its length as 1.
  if (length_m == 1 && name.find("foot") != std::string::npos)
    return name.find("us") != std::string::npos ? kUsSurveyFootM : kFootM;
  return asUnit(length_m);
}

/// `keywords` are those of the nodes around the unit, from the outermost, and then its own.
void takeWktUnit(std::span<const std::string> keywords, std::string_view arguments,
                 SurveyUnits& units) {
  const bool is_angle = keywords.back() == "angleunit";
  const bool is_length = keywords.back() == "lengthunit";
  keywords = keywords.first(keywords.size() - 1);
  if (!keywords.empty() && keywords.back() == "axis")
    keywords = keywords.first(keywords.size() - 1);
  if (keywords.empty() || std::ranges::count(keywords, "targetcrs") > 0) return;
  const std::string& system = keywords.back();
  const auto is_projected = [](const std::string& keyword) {
    return isAmong(keyword, "projcs projcrs projectedcrs");
  };
  if (isAmong(system, "vert_cs vertcs vertcrs verticalcrs")) {
    units.vertical_m = lengthOfWktUnit(arguments);
  } else if (units.isStated()) {
    return;
  } else if (is_projected(system) || isAmong(system, "local_cs engcrs engineeringcrs geoccs")) {
    units.horizontal_m = lengthOfWktUnit(arguments);
  } else if (std::ranges::none_of(keywords, is_projected)) {
    // A geodetic system is geographic or geocentric, as its first axis shows.
    const bool is_geodetic = isAmong(system, "geodcrs geodeticcrs");
    units.is_geographic =
        isAmong(system, "geogcs geogcrs geographiccrs") || (is_geodetic && is_angle);
    if (is_geodetic && is_length) units.horizontal_m = lengthOfWktUnit(arguments);
  }
}

/// `ranges` is like "2222-2224 2251 ".
bool isInRanges(int code, std::string_view ranges) {
  const char* const end = ranges.data() + ranges.size();
  for (const char* at = ranges.data(); at != end; ++at) {
    int first = 0;
    at = std::from_chars(at, end, first).ptr;
    int last = first;
    if (*at == '-') at = std::from_chars(at + 1, end, last).ptr;
    if (code >= first && code <= last) return true;
  }
  return false;
}

class GeoKeys {
 public:
  /// The directory has four 16-bit numbers for itself, and four for each key: its number, the
  /// record that holds its value or 0, a count, and the value or its index in that record.
  GeoKeys(std::span<const uint8_t> keys, std::span<const uint8_t> doubles, std::string where)
      : where_(std::move(where)) {
    constexpr uint16_t kInDoubles = 34736;
    using Entry = std::array<uint16_t, 4>;
    ByteReader in(keys.subspan(std::min(keys.size(), sizeof(Entry))), "");
    while (in.left() >= sizeof(Entry)) {
      const auto [key, record, count, value] = in.get<Entry>();
      if (record == 0) codes_.emplace(key, value);
      if (record == kInDoubles && value < doubles.size() / sizeof(double))
        numbers_.emplace(key,
                         ByteReader(doubles.subspan(value * sizeof(double)), "").get<double>());
    }
  }

  /// Returns 0 if the key is not there.
  [[nodiscard]] int code(int key) const { return codes_.contains(key) ? codes_.at(key) : 0; }

  [[nodiscard]] std::optional<double> length(int key) const {
    return numbers_.contains(key) ? asUnit(numbers_.at(key)) : std::nullopt;
  }

  /// The unit whose EPSG code the key holds. Some writers put a system's code there instead.
  [[nodiscard]] std::optional<double> unit(int key) const {
    constexpr std::pair<int, double> kUnits[] = {
        {9001, 1},    {9002, kFootM}, {9003, kUsSurveyFootM},
        {9036, 1000}, {1025, 0.001},  {1033, 0.01}};
    for (const auto& [unit_code, length_m] : kUnits) {
      if (code(key) == unit_code) return length_m;
    }
    if (code(key) > 9000 && code(key) < 9100) refuse("unit", key);
    return std::nullopt;
  }

  /// The unit of the system whose EPSG code the key holds.
  [[nodiscard]] std::optional<double> unitOfSystem(int key) const {
    constexpr int kUserDefined = 32767;
    if (code(key) < 1024 || code(key) >= kUserDefined) return std::nullopt;
    if (isInRanges(code(key), kEpsgInRareUnits)) refuse("system", key);
    if (isInRanges(code(key), kEpsgInUsSurveyFeet)) return kUsSurveyFootM;
    return isInRanges(code(key), kEpsgInFeet) ? kFootM : 1;
  }

 private:
  [[noreturn]] void refuse(std::string_view kind, int key) const {
    throw InputError(concat(where_, ": its coordinates are in the ", kind, " EPSG:", code(key),
                            ", which is in neither metres nor feet. Convert them to metres with "
                            "PDAL's reprojection filter."));
  }

  std::map<int, int> codes_;
  std::map<int, double> numbers_;
  std::string where_;
};

}  // namespace

SurveyUnits unitsOfWkt(std::string_view wkt) {
  constexpr size_t kMostLevels = 16;
  SurveyUnits units;
  std::vector<std::string> keywords;
  size_t word_start = 0;
  for (size_t at = 0; at < wkt.size() && keywords.size() <= kMostLevels; ++at) {
    if (wkt[at] == '"') {
      at = std::min(wkt.find('"', at + 1), wkt.size());
    } else if (wkt[at] == '[' || wkt[at] == '(') {
      std::string keyword = lowerCase(std::string(wkt.substr(word_start, at - word_start)));
      std::erase_if(keyword, [](char letter) { return static_cast<uint8_t>(letter) <= ' '; });
      keywords.push_back(std::move(keyword));
      if (isAmong(keywords.back(), "unit lengthunit angleunit"))
        takeWktUnit(keywords, wkt.substr(at + 1), units);
    } else if ((wkt[at] == ']' || wkt[at] == ')') && !keywords.empty()) {
      keywords.pop_back();
    } else if (wkt[at] != ',') {
      continue;
    }
    word_start = at + 1;
  }
  return units;
}

SurveyUnits unitsOfGeoKeys(std::span<const uint8_t> keys, std::span<const uint8_t> doubles,
                           const std::string& where) {
  constexpr int kModelType = 1024;
  constexpr int kGeographicModel = 2;
  constexpr int kGeographicSystem = 2048;
  constexpr int kProjectedSystem = 3072;
  constexpr int kProjectedUnit = 3076;
  constexpr int kProjectedUnitLength = 3077;
  constexpr int kVerticalSystem = 4096;
  constexpr int kVerticalUnit = 4099;
  // GeoTIFF 1.0 has codes under this for ellipsoids and datums, which have no unit.
  constexpr int kFirstVerticalSystem = 5600;

  const GeoKeys geo(keys, doubles, where);
  SurveyUnits units;
  units.is_geographic = geo.code(kProjectedSystem) == 0 &&
                        (geo.code(kModelType) == kGeographicModel ||
                         (geo.code(kModelType) == 0 && geo.code(kGeographicSystem) != 0));
  units.horizontal_m = geo.length(kProjectedUnitLength);
  if (!units.horizontal_m) units.horizontal_m = geo.unit(kProjectedUnit);
  if (!units.horizontal_m) units.horizontal_m = geo.unitOfSystem(kProjectedSystem);
  units.vertical_m = geo.unit(kVerticalUnit);
  if (!units.vertical_m && geo.code(kVerticalSystem) >= kFirstVerticalSystem)
    units.vertical_m = geo.unitOfSystem(kVerticalSystem);
  return units;
}

}  // namespace tsdf
