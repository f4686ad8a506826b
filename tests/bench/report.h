#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace primd::bench {

// One measurement, beside the peer's and the limit from the same run. Zero means not measured.
struct Cell {
  std::string name;
  double ours = 0;
  double peer = 0;
  double limit = 0;
  std::string unit;
  bool floor_met = false;
};

// Chooses the cells to run, and prints each as it comes in.
class Report {
 public:
  // Runs the cells whose names contain one of `filters`, or all if there are none.
  explicit Report(std::vector<std::string> filters) : filters_(std::move(filters)) {}

  bool Wants(std::string_view name) const;
  void Begin(std::string device);
  void Add(Cell cell);
  // Adds the cell that `measure` gives, under this name, if it is wanted.
  absl::Status Measure(const std::string& name,
                       const std::function<absl::StatusOr<Cell>()>& measure);

  bool empty() const { return cells_.empty(); }
  absl::Status WriteJson(const std::string& path) const;

 private:
  std::vector<std::string> filters_;
  std::string device_;
  std::vector<Cell> cells_;
};

}  // namespace primd::bench
