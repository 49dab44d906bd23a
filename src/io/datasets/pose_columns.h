#pragma once

#include <array>

#include "io/text/table.h"
#include "sensor/trajectory.h"

namespace tsdf {

/// Which fields hold what, in a table with one pose on each line.
struct PoseColumns {
  struct Time {
    size_t field = 0;
    /// If the table does not say, the size of each time does.
    std::optional<double> units_per_s{};
    /// A second field may hold the fraction of the second.
    std::optional<size_t> fraction_field{};
    double fractions_per_s = 1e9;
  };

  std::optional<Time> time;
  /// The field with the frame's name, or with its number.
  std::optional<size_t> name;
  std::optional<size_t> number;
  /// Either tx ty tz qx qy qz qw, or a matrix of 12 or 16 elements by rows.
  std::vector<size_t> pose;
  std::array<double, 3> units_per_m{1, 1, 1};
};

/// The columns that the heading names, or with no heading those that the count of fields implies.
/// The table has rows. Throws InputError unless all of them have those columns.
PoseColumns poseColumnsOf(const Table& table);

/// Throws InputError if a table of matrices, each over several lines, has a heading.
void requireNoPoseHeading(const Table& table);

ListedPose poseInRow(const Table& table, const Table::Row& row, const PoseColumns& columns);

}  // namespace tsdf
