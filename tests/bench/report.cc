#include "tests/bench/report.h"

#include <algorithm>
#include <fstream>
#include <iostream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "base/version.h"

namespace primd::bench {
namespace {

std::string OrElse(double value, const std::string& text, const char* absent) {
  return value == 0 ? absent : text;
}

std::string Json(double value) { return OrElse(value, absl::StrCat(value), "null"); }

}  // namespace

bool Report::Wants(std::string_view name) const {
  return filters_.empty() || std::ranges::any_of(filters_, [name](const std::string& filter) {
           return name.find(filter) != std::string_view::npos;
         });
}

void Report::Begin(std::string device) {
  device_ = std::move(device);
  std::cout << device_ << ", commit " << Commit() << "\n"
            << absl::StrFormat("%-46s %9s %9s %9s %-5s %7s %8s  %s\n", "cell", "ours", "peer",
                               "limit", "unit", "of peer", "of limit", "floor");
}

void Report::Add(Cell cell) {
  const auto beside = [](double figure) {
    return OrElse(figure, absl::StrFormat("%.1f", figure), "-");
  };
  std::cout << absl::StrFormat(
                   "%-46s %9.1f %9s %9s %-5s %7s %8s  %s\n", cell.name, cell.ours,
                   beside(cell.peer), beside(cell.limit), cell.unit,
                   OrElse(cell.peer, absl::StrFormat("%.2fx", cell.ours / cell.peer), "-"),
                   OrElse(cell.limit, absl::StrFormat("%.0f%%", 100 * cell.ours / cell.limit), "-"),
                   cell.floor_met ? "met" : "MISSED")
            << std::flush;
  cells_.push_back(std::move(cell));
}

absl::Status Report::Measure(const std::string& name,
                             const std::function<absl::StatusOr<Cell>()>& measure) {
  if (!Wants(name)) return absl::OkStatus();
  PRIMD_ASSIGN_OR_RETURN(Cell cell, measure());
  cell.name = name;
  Add(std::move(cell));
  return absl::OkStatus();
}

absl::Status Report::WriteJson(const std::string& path) const {
  const auto format_cell = [](std::string* out, const Cell& cell) {
    absl::StrAppendFormat(
        out,
        R"(  {"name": "%s", "ours": %s, "peer": %s, "limit": %s, "unit": "%s", "floor_met": %s})",
        cell.name, absl::StrCat(cell.ours), Json(cell.peer), Json(cell.limit), cell.unit,
        cell.floor_met ? "true" : "false");
  };
  std::ofstream file(path);
  file << absl::StrFormat(R"({"device": "%s", "commit": "%s", "cells": [)", device_, Commit())
       << "\n"
       << absl::StrJoin(cells_, ",\n", format_cell) << "\n]}\n";
  file.close();
  return file ? absl::OkStatus() : absl::UnavailableError("cannot write " + path);
}

}  // namespace primd::bench
