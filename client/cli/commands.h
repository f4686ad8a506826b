#pragma once

#include <string>

#include "absl/status/status.h"
#include "client/cli/histogram_arguments.h"
#include "primd/client.h"

namespace primd::cli {

struct ScanArguments {
  ScanOptions options;
  // Each is a file or @NAME.
  std::string offsets;
  std::string keys;
  std::string total;
};

// The command line. Each command reads the part that it declares.
struct Arguments {
  std::string server = "127.0.0.1:50051";
  bool json = false;
  CallOptions call;

  std::string input;
  std::string dtype;
  std::string result_type;
  std::string output;
  std::string name;
  bool replace = false;

  ScanArguments scan;
  HistogramArguments histogram;
  std::string ranges_file;
};

absl::Status Info(const Client& client, const Arguments& arguments);
absl::Status Put(const Client& client, const Arguments& arguments);
absl::Status Get(const Client& client, const Arguments& arguments);
absl::Status List(const Client& client, const Arguments& arguments);
absl::Status Remove(const Client& client, const Arguments& arguments);
absl::Status Scan(const Client& client, const Arguments& arguments);
absl::Status Histogram(const Client& client, const Arguments& arguments);
absl::Status Memcpy(const Client& client, const Arguments& arguments);

}  // namespace primd::cli
