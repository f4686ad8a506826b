// The C++ client of primd. It needs no CUDA.
//
//   absl::StatusOr<primd::Client> gpu = primd::Client::Connect("127.0.0.1:50051");
//   absl::StatusOr<primd::ScanResult> sums = gpu->Scan(std::vector{3, 1, 4});
//   sums->output.values<int64_t>();  // 3, 4, 8
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "primd/array.h"
#include "primd/operations.h"

namespace primd {

struct ClientOptions {
  // Calls take turns among them. More than one helps with many calls in flight.
  int connections = 1;
};

struct CallOptions {
  std::optional<std::chrono::nanoseconds> timeout{};
  std::stop_token stop{};  // Cancels the call.
};

// Runs exactly once, usually on one of gRPC's threads. It may start asynchronous calls, and may
// neither block nor destroy the client.
template <typename Result>
using Callback = std::function<void(absl::StatusOr<Result>)>;

// Thread-safe. Its destructor waits for the calls in flight and their callbacks.
class Client {
 public:
  // `address` is HOST:PORT, or any other gRPC target. Connections open at the first call, which
  // fails with UNAVAILABLE if no server answers.
  static absl::StatusOr<Client> Connect(const std::string& address,
                                        const ClientOptions& options = {});

  Client(Client&& other) noexcept;
  Client& operator=(Client&& other) noexcept;
  ~Client();

  absl::StatusOr<ServerInfo> GetInfo(const CallOptions& call = {}) const;

  absl::StatusOr<ScanResult> Scan(const Operand& input, const ScanOptions& options = {},
                                  const CallOptions& call = {}) const;
  absl::StatusOr<HistogramResult> Histogram(const Operand& samples, const Bins& bins,
                                            const HistogramOptions& options = {},
                                            const CallOptions& call = {}) const;
  absl::StatusOr<MemcpyResult> Memcpy(const Operand& source, const ByteRanges& ranges,
                                      const MemcpyOptions& options = {},
                                      const CallOptions& call = {}) const;

  void ScanAsync(const Operand& input, const ScanOptions& options, Callback<ScanResult> done,
                 const CallOptions& call = {}) const;
  void HistogramAsync(const Operand& samples, const Bins& bins, const HistogramOptions& options,
                      Callback<HistogramResult> done, const CallOptions& call = {}) const;
  void MemcpyAsync(const Operand& source, const ByteRanges& ranges, const MemcpyOptions& options,
                   Callback<MemcpyResult> done, const CallOptions& call = {}) const;

 private:
  class Connections;
  explicit Client(std::unique_ptr<Connections> connections);

  std::unique_ptr<Connections> connections_;
};

// The server's stable name for why a call failed, such as "QUEUE_FULL". Empty if it gave none.
std::string ReasonOf(const absl::Status& status);

}  // namespace primd
