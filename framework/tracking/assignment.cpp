#include "framework/tracking/assignment.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace fovea {
namespace {

constexpr double infinite = std::numeric_limits<double>::infinity();

// Columns have prices, and each row holds the column that leaves it the most profit, or none if none leaves any. A new
// row takes the cheapest chain of displacements, which ends at a free column or at a row that gives up.
class Market {
 public:
  Market(int rows, int columns, std::span<const Pairing> candidates)
      : candidates_(candidates), starts_(rows + 1), held_(rows, unmatched), profits_(rows), columns_(columns) {
    for (const Pairing& each : candidates) ++starts_[each.row + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  std::vector<int> settle() && {
    for (int row = 0; row < std::ssize(held_); ++row) add(row);
    return std::move(held_);
  }

 private:
  struct Column {
    double price = 0;
    int holder = unmatched;
    double cost = infinite;  // of the chain that reaches it, during a search
    int wanted_by = unmatched;
    bool settled = false;
  };

  // Where the cheapest chain so far ends: `row` takes `column`, or gives up.
  struct End {
    double cost = infinite;
    int row = unmatched;
    int column = unmatched;
  };

  void explore(int row, double cost, End& end) {
    cost += profits_[row];
    if (cost < end.cost) end = {cost, row, unmatched};
    for (const Pairing& each : candidates_.subspan(starts_[row], starts_[row + 1] - starts_[row])) {
      Column& column = columns_[each.column];
      const double through = cost + column.price - each.gain;
      if (column.settled || through >= std::min(column.cost, end.cost)) continue;
      if (column.holder == unmatched) {
        end = {through, row, each.column};
        continue;
      }
      if (column.cost == infinite) touched_.push_back(each.column);
      column.cost = through;
      column.wanted_by = row;
      heap_.emplace_back(-through, each.column);
      std::ranges::push_heap(heap_);
    }
  }

  void add(int row) {
    End end;
    explore(row, 0, end);
    while (!heap_.empty() && -heap_.front().first < end.cost) {
      std::ranges::pop_heap(heap_);
      Column& column = columns_[heap_.back().second];
      heap_.pop_back();
      if (!std::exchange(column.settled, true)) explore(column.holder, column.cost, end);
    }
    heap_.clear();
    profits_[row] = -end.cost;
    for (const int index : touched_) {
      Column& column = columns_[index];
      const double rise = std::exchange(column.settled, false) ? end.cost - column.cost : 0;
      column.price += rise;
      profits_[column.holder] -= rise;
      column.cost = infinite;
    }
    touched_.clear();
    for (int taker = end.row, taken = end.column;; taker = columns_[taken].wanted_by) {
      if (taken != unmatched) columns_[taken].holder = taker;
      std::swap(held_[taker], taken);
      if (taker == row) break;
    }
  }

  std::span<const Pairing> candidates_;
  std::vector<size_t> starts_;
  std::vector<int> held_;
  std::vector<double> profits_;
  std::vector<Column> columns_;
  std::vector<int> touched_;
  std::vector<std::pair<double, int>> heap_;
};

}  // namespace

std::vector<int> best_matching(int rows, int columns, std::span<const Pairing> candidates) {
  return Market(rows, columns, candidates).settle();
}

}  // namespace fovea
