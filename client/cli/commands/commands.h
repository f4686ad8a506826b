#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/commands/histogram_arguments.h"
#include "client/cli/formats/array_sink.h"
#include "client/cli/formats/input.h"
#include "loadgen/task.h"
#include "primd/client.h"

namespace primd::cli {

struct FilterArguments {
  // A set of `values`, or else a range. What those mean shows once the column is open.
  struct Condition {
    std::string column;
    std::optional<std::vector<std::string>> values{};
    std::optional<std::string> lo{};
    std::optional<std::string> hi{};
    bool lo_open = false;
    bool hi_open = false;
    bool negated = false;
  };

  std::string mask;
  std::vector<std::vector<Condition>> where;  // A sample must meet one of each list.

  bool Given() const { return !mask.empty() || !where.empty(); }
};

struct SelectArguments {
  bool indices = false;
  std::optional<uint64_t> limit;
};

struct QuantileArguments {
  QuantileOptions options{.q = {0.5}};
  bool rows = false;
};

struct ScanArguments {
  ScanOptions options;
  // Each is a file or @NAME.
  std::string offsets;
  std::string keys;
  std::string total;
};

struct MemcpyArguments {
  std::string ranges_file;
  std::optional<uint64_t> item_bytes;
  std::string offsets_type;
  bool unique = false;
  // Each is a file or @NAME.
  std::string indices;
  std::string offsets;
  std::string destination;
  std::string destination_indices;
  std::string destination_offsets;
  std::string new_offsets;
};

struct BenchArguments {
  loadgen::Task::Operation operation = loadgen::Task::Operation::kScan;
  loadgen::Task::Data data = loadgen::Task::Data::kInline;
  std::vector<uint64_t> sizes = {4 << 10, 64 << 10, 1 << 20};
  std::vector<uint64_t> concurrencies = {1, 16, 256};
  std::chrono::duration<double> duration{1};  // Of each row.
};

// The command line. Each command reads the part that it declares.
struct Arguments {
  std::string server = "127.0.0.1:50051";
  bool json = false;
  ClientOptions client;
  CallOptions call;

  std::string input;
  std::string dtype;
  ReadOptions read;
  std::string result_type;
  std::string output;
  std::optional<OutputFormat> output_format;
  std::string name;
  bool replace = false;

  FilterArguments filters;
  SelectArguments select;
  QuantileArguments quantile;
  ScanArguments scan;
  HistogramArguments histogram;
  MemcpyArguments memcpy;
  BenchArguments bench;

  OutputOptions Output() const { return {output, output_format, json}; }
};

absl::Status Info(const Client& client, const Arguments& arguments);
absl::Status Put(const Client& client, const Arguments& arguments);
absl::Status Get(const Client& client, const Arguments& arguments);
absl::Status List(const Client& client, const Arguments& arguments);
absl::Status Remove(const Client& client, const Arguments& arguments);
absl::Status Accept(const Client& client, const Arguments& arguments);
absl::Status Scan(const Client& client, const Arguments& arguments);
absl::Status Histogram(const Client& client, const Arguments& arguments);
absl::Status Memcpy(const Client& client, const Arguments& arguments);
absl::Status Select(const Client& client, const Arguments& arguments);
absl::Status Quantile(const Client& client, const Arguments& arguments);
absl::Status Bench(const Client& client, const Arguments& arguments);

}  // namespace primd::cli
