#include "slam/block_system.h"

#include <ranges>
#include <set>

#include "base/stopping.h"
#include "volume/cpu/wide_vectors.h"

namespace tsdf {
namespace {

constexpr size_t kMostDegree = 40;
/// The next Gauss-Newton step takes up what conjugate gradients leave.
constexpr int kMostIterations = 100;
constexpr double kTolerance = 1e-3;

}  // namespace

void BlockSystem::add(size_t a, size_t b, const Matrix6& from_a, const Quadratic& cost) {
  const Matrix6 mixed = from_a.transposed() * cost.information;
  rows_[a].diagonal = rows_[a].diagonal + mixed * from_a;
  rows_[a].right = rows_[a].right + cost.pull * from_a;
  rows_[b].diagonal = rows_[b].diagonal + cost.information;
  rows_[b].right = rows_[b].right - cost.pull;
  addToBlock(a, b, mixed * -1);
}

void BlockSystem::pin(size_t a) { rows_[a].diagonal = rows_[a].diagonal * 2; }

void BlockSystem::addToBlock(uint32_t row, uint32_t column, const Matrix6& block) {
  const auto [first, second] = std::minmax(row, column);
  std::vector<Block>& later = rows_[first].later;
  auto entry = rows_[first].placeOf(second);
  if (entry == later.end() || entry->column != second) {
    entry = later.insert(entry, {second, {}});
    rows_[second].earlier.push_back(first);
    ++blocks_;
  }
  entry->values = entry->values + (row < column ? block : block.transposed());
}

BlockSystem::Elimination BlockSystem::eliminate(uint32_t row) {
  Row own = std::exchange(rows_[row], {});
  rows_[row].is_eliminated = true;
  blocks_ -= own.degree();
  std::vector<Block> blocks;
  blocks.reserve(own.degree());
  std::ranges::sort(own.earlier);
  for (const uint32_t column : own.earlier) {
    const auto block = rows_[column].placeOf(row);
    blocks.push_back({column, block->values.transposed()});
    rows_[column].later.erase(block);
  }
  for (const Block& block : own.later) {
    blocks.push_back(block);
    std::erase(rows_[block.column].earlier, row);
  }

  // A pose that nothing holds stays where it is.
  const Matrix6 inverse = own.diagonal.inverse().value_or(Matrix6{});
  Elimination done{row, inverse * own.right, blocks};
  for (auto& [column, gain] : done.gains) gain = inverse * gain;
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Matrix6 back = blocks[i].values.transposed() * -1;
    Row& other = rows_[blocks[i].column];
    other.right = other.right + back * done.alone;
    other.diagonal = other.diagonal + back * done.gains[i].values;
    for (size_t j = i + 1; j < blocks.size(); ++j)
      addToBlock(blocks[i].column, blocks[j].column, back * done.gains[j].values);
  }
  return done;
}

/// Conjugate gradients, preconditioned by the diagonal's blocks.
std::vector<Twist> BlockSystem::solveTheRest() const {
  struct Unknown {
    uint32_t row;
    Matrix6 inverse;
    Twist residual;
    Twist preconditioned{};
  };
  std::vector<Unknown> unknowns;
  for (uint32_t i = 0; i < rows_.size(); ++i) {
    if (!rows_[i].is_eliminated)
      unknowns.push_back({i, rows_[i].diagonal.inverse().value_or(Matrix6{}), rows_[i].right});
  }
  std::vector<Twist> x(rows_.size());
  std::vector<Twist> way(rows_.size());
  std::vector<Twist> product(rows_.size());
  double first_size = 0;
  double last_size = 0;
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    throwIfStopped();
    double size = 0;
    for (Unknown& u : unknowns) size += dot(u.preconditioned = u.inverse * u.residual, u.residual);
    if (iteration == 0) first_size = last_size = size;
    if (!(size > kTolerance * kTolerance * first_size)) break;
    for (const Unknown& u : unknowns) {
      way[u.row] = u.preconditioned + way[u.row] * (size / last_size);
      product[u.row] = way[u.row] * rows_[u.row].diagonal;
    }
    double curvature = 0;
    for (const Unknown& u : unknowns) {
      for (const auto& [column, block] : rows_[u.row].later) {
        product[u.row] = product[u.row] + block * way[column];
        product[column] = product[column] + way[u.row] * block;
      }
      curvature += dot(way[u.row], product[u.row]);
    }
    if (!(curvature > 0)) break;
    for (Unknown& u : unknowns) {
      x[u.row] = x[u.row] + way[u.row] * (size / curvature);
      u.residual = u.residual - product[u.row] * (size / curvature);
    }
    last_size = size;
  }
  return x;
}

std::vector<Twist> BlockSystem::solve() && {
  std::set<std::pair<size_t, uint32_t>> by_degree;
  for (uint32_t i = 0; i < rows_.size(); ++i) by_degree.emplace(rows_[i].degree(), i);
  const size_t most_blocks = blocks_ * 5 / 4 + kMostDegree * kMostDegree;
  std::vector<Elimination> eliminations;
  while (!by_degree.empty() && by_degree.begin()->first <= kMostDegree && blocks_ <= most_blocks) {
    const auto [degree, row] = by_degree.extract(by_degree.begin()).value();
    // A row is entered again whenever its degree changes, so this entry may be stale.
    if (rows_[row].is_eliminated || degree != rows_[row].degree()) continue;
    eliminations.push_back(withWideVectors([this, row = row] { return eliminate(row); }));
    for (const auto& [other, gain] : eliminations.back().gains)
      by_degree.emplace(rows_[other].degree(), other);
  }
  std::vector<Twist> x = withWideVectors([&] { return solveTheRest(); });
  for (const Elimination& done : eliminations | std::views::reverse) {
    x[done.row] = done.alone;
    for (const auto& [other, gain] : done.gains) x[done.row] = x[done.row] - gain * x[other];
  }
  return x;
}

}  // namespace tsdf
