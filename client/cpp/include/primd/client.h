// The C++ client of primd. It needs no CUDA.
//
//   absl::StatusOr<primd::Client> gpu = primd::Client::Connect("127.0.0.1:50051");
//   absl::StatusOr<primd::ScanResult> sums = gpu->Scan(std::vector{3, 1, 4});
//   sums->output.values<int64_t>();  // 3, 4, 8
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "primd/array.h"
#include "primd/operand.h"
#include "primd/operations.h"
#include "primd/run.h"
#include "primd/table.h"
#include "primd/tensor.h"

namespace primd {

namespace internal {
class ClientCore;
}

// The paths of PEM files, which are read by Connect.
struct TlsOptions {
  // Who has signed the server's certificate. By default, the system's authorities.
  std::string ca{};
  std::string cert{};  // The client's own certificate and its key, for a server that asks for one.
  std::string key{};
  // To look for in the certificate of every server. By default, the address's first host.
  std::string server_name{};
};

struct ClientOptions {
  // Calls take turns among them. More than one helps with many calls in flight.
  int connections = 1;
  // How long the unnamed arrays that this client makes outlive it, should its process die.
  std::chrono::duration<double> lease = std::chrono::minutes(1);
  // Whether calls may share a stream: all asynchronous ones, and blocking ones where that is
  // quicker. If not, each is an RPC of its own, which is several times slower, but which a proxy
  // can balance.
  bool streams = true;
  // Where this process finds the server's --shm-socket. By default, where the server says it is.
  std::string shm_socket{};
  // Sent with every call. Without TLS anyone on the way could read it, so it then goes only to
  // loopback, and not to an address that the client knows only from a handle.
  std::string token{};
  std::optional<TlsOptions> tls{};
  // How often a message is sent again, after ever longer pauses: if the server says that it changed
  // nothing and may fit later, or if the connection failed and it writes to nothing that exists.
  // Unless it is 0, calls on saved arrays also wait for a restart: until their deadline or, without
  // one, for five minutes. For attempts that meet a closing connection, see docs/security.md.
  int retries = 6;
  // Lets the token go anywhere without TLS, as behind a mesh that encrypts.
  bool insecure = false;
  // The URL of an HTTP proxy that tunnels to one server. The environment's proxies are never used.
  std::string proxy{};
  // Whether streams and large host arrays go through shared memory, if the server is on this node.
  bool local = true;
};

struct CallOptions {
  std::optional<std::chrono::nanoseconds> timeout{};
  std::stop_token stop{};  // Cancels the call.
  // Told, on the thread that waits for the call, how far a transfer in chunks has got.
  std::function<void(uint64_t done_bytes, uint64_t total_bytes)> progress{};
  // Told how each of the call's requests was run. Several threads may call it at once.
  std::function<void(const Execution&)> on_execution{};
  // A blocking call runs it on the caller's thread about every 50 ms. To interrupt the call, such
  // as for a signal, it requests the `stop`.
  std::function<void()> on_wait{};
  // The W3C trace context, which the server logs with a slow request. Any other text is left out.
  std::string traceparent{};
};

// Runs exactly once, usually on one of gRPC's threads. It may start asynchronous calls, and may
// neither block nor destroy the client.
template <typename Result>
using Callback = std::function<void(absl::StatusOr<Result>)>;

// Calls take operands and results of any size: they cut, carry and accumulate as needed, and spread
// transfers over several connections. An asynchronous call has read or copied its operands when it
// returns. The exceptions are those that own their memory, and a Reader of over 64 MiB, which must
// stay usable until the callback runs.
//
// Thread-safe. Its destructor waits for the calls in flight and their callbacks. gRPC does not
// survive fork, so in a process that was forked after a Connect, every call fails.
class Client {
 public:
  // `address` is HOST:PORT, several with commas between them, or any other gRPC target. A list, or
  // a host with several addresses, names replicas: calls without arrays are balanced among them,
  // and the others go to their arrays. Hosts are looked up now, and then every few seconds.
  // Connections open at the first call, which fails with UNAVAILABLE if no server answers.
  static absl::StatusOr<Client> Connect(const std::string& address,
                                        const ClientOptions& options = {});

  Client(Client&& other) noexcept;
  Client& operator=(Client&& other) noexcept;
  ~Client();

  // For the calls from now on. The client keeps its arrays, so it should be the same tenant's.
  absl::Status SetToken(const std::string& token) const;

  // For before the client's end: a message that is waiting to be sent again goes at once, and none
  // is sent again after that.
  void StopRetrying() const;

  absl::StatusOr<ServerInfo> GetInfo(const CallOptions& call = {}) const;
  // Asks each replica that the address stands for. It fails only if none answers.
  absl::StatusOr<std::vector<ReplicaInfo>> GetReplicas(const CallOptions& call = {}) const;
  // Those of all the replicas that answer, and are not stopping.
  absl::StatusOr<std::vector<ServerInfo::Device>> GetDevices(const CallOptions& call = {}) const;

  absl::StatusOr<ScanResult> Scan(const Operand& input, const ScanOptions& options = {},
                                  const CallOptions& call = {}) const;
  absl::StatusOr<HistogramResult> Histogram(const Operand& samples, const Bins& bins,
                                            const HistogramOptions& options = {},
                                            const CallOptions& call = {}) const;
  absl::StatusOr<HistogramResult> Histogram(const Samples& samples, const Axes& axes,
                                            const HistogramOptions& options = {},
                                            const CallOptions& call = {}) const;
  absl::StatusOr<MemcpyResult> Memcpy(const Operand& source, const CopySelection& selection,
                                      const MemcpyOptions& options = {},
                                      const CallOptions& call = {}) const;
  absl::StatusOr<SelectResult> Select(const SelectSource& source, const SelectOptions& options,
                                      const CallOptions& call = {}) const;
  absl::StatusOr<QuantileResult> Quantile(const Operand& samples, const QuantileOptions& options,
                                          const CallOptions& call = {}) const;
  // Those of a search that is done.
  absl::StatusOr<QuantileResult> Quantile(const QuantileSearch& search,
                                          const CallOptions& call = {}) const;

  absl::StatusOr<RunResult> Execute(const Run& run, const CallOptions& call = {}) const;

  // A resident histogram of no samples yet. The bins need a `range` or a `range_of`.
  absl::StatusOr<Array> CreateAccumulator(ElementType sample_type, const Bins& bins,
                                          const NewArray& where = {},
                                          const CallOptions& call = {}) const;
  // One that starts with these samples, which may be empty. They fix what its fills must be like.
  absl::StatusOr<Array> CreateAccumulator(const Samples& samples, const Axes& axes,
                                          const NewArray& where = {},
                                          const CallOptions& call = {}) const;
  // An empty one with the same bins, beside the model.
  absl::StatusOr<Array> CreateAccumulatorLike(const Array& model,
                                              const CallOptions& call = {}) const;
  // Others see all of a fill or none, whatever its size. With an id, it is safe to retry.
  absl::StatusOr<FillResult> Fill(const Array& accumulator, const Samples& samples,
                                  const FillOptions& options = {},
                                  const CallOptions& call = {}) const;
  absl::Status Fill(const Array& accumulator, const Operand& samples,
                    const CallOptions& call = {}) const;
  // Adds an accumulator that has the same bins, as one fill.
  absl::StatusOr<FillResult> Merge(const Array& accumulator, const Array& from,
                                   const FillOptions& options = {},
                                   const CallOptions& call = {}) const;
  // The same for the results of a histogram.
  absl::StatusOr<FillResult> Add(const Array& accumulator, const HistogramContents& contents,
                                 const FillOptions& options = {},
                                 const CallOptions& call = {}) const;
  absl::StatusOr<HistogramResult> Snapshot(const Array& accumulator,
                                           const HistogramOptions& options = {},
                                           const CallOptions& call = {}) const;

  // An array of zeros, and one that holds `values`, which may be on another device or replica.
  absl::StatusOr<Array> Create(ElementType type, const Shape& shape, const NewArray& where = {},
                               const CallOptions& call = {}) const;
  absl::StatusOr<Array> Put(const Operand& values, const NewArray& where = {},
                            const CallOptions& call = {}) const;
  // The values must have the type and the number of the elements that they replace. All are written
  // or none, so those that take several messages first need as much room again on the device.
  absl::Status Write(const Array& into, const Operand& values, const CallOptions& call = {}) const;
  // These fail with ABORTED if the array is written between two of their chunks.
  absl::StatusOr<HostArray> Get(const Array& array, const CallOptions& call = {}) const;
  absl::Status Read(const Array& array, const Writer& writer, const CallOptions& call = {}) const;
  absl::Status Read(const Array& array, const HostBuffer& into, const CallOptions& call = {}) const;

  // Zeros in memory that is shared with the server, which needs --shm-socket and the same node.
  // The server pins it, which is slow, so keep it for many calls.
  absl::StatusOr<SharedArray> CreateShared(ElementType type, const Shape& shape,
                                           const CallOptions& call = {}) const;
  absl::Status Read(const Array& array, const SharedArray& into,
                    const CallOptions& call = {}) const;

  // The array's own memory, which must be on this node, and writable. See docs/tensors.md.
  absl::StatusOr<Tensor> Map(const Array& array, const CallOptions& call = {}) const;
  // Gives a tensor an Array to stand for it in calls, after the work that its stream has queued.
  absl::StatusOr<StagedTensor> Stage(const Tensor& tensor, const StageOptions& options = {},
                                     const CallOptions& call = {}) const;
  // Once those calls have succeeded: gives the tensor what they wrote. Else just drop it.
  absl::Status Unstage(StagedTensor staged) const;

  // Returns the whole array that has the name afterwards.
  absl::StatusOr<Array> Name(const Array& array, const std::string& name,
                             const NameOptions& options = {}, const CallOptions& call = {}) const;
  absl::StatusOr<Array> Open(const std::string& name, const CallOptions& call = {}) const;
  absl::StatusOr<Array> Open(const ArrayHandle& handle, const CallOptions& call = {}) const;
  // Opens an unnamed array, which this client then deletes in the end, and no longer its maker.
  absl::StatusOr<Array> TakeOver(const ArrayHandle& handle, const CallOptions& call = {}) const;
  absl::StatusOr<ArrayInfo> Describe(const Array& array, const CallOptions& call = {}) const;
  absl::StatusOr<std::vector<ArrayInfo>> List(const std::string& name_prefix = "",
                                              const CallOptions& call = {}) const;
  // The same for the replicas that answer, where List fails if any does not.
  absl::StatusOr<Listing> ListAvailable(const std::string& name_prefix = "",
                                        const CallOptions& call = {}) const;
  // Lets an array that a crash has left behind be used again, as it was at its last checkpoint.
  absl::StatusOr<ArrayInfo> AcceptCheckpoint(const Array& array,
                                             const CallOptions& call = {}) const;
  absl::Status Delete(const Array& array, const CallOptions& call = {}) const;
  // Describes what it has deleted: one array, unless several that answer had the name.
  absl::StatusOr<std::vector<ArrayInfo>> DeleteNamed(const std::string& name,
                                                     const CallOptions& call = {}) const;

  // Uploads a table, a batch at a time. To publish it, give its array() to Name.
  absl::StatusOr<Table> PutTable(Owned<ArrowArrayStream> stream, const TableOptions& options = {},
                                 const CallOptions& call = {}) const;
  absl::StatusOr<Table> PutTable(const std::vector<NewColumn>& columns, const NewArray& where = {},
                                 const CallOptions& call = {}) const;
  absl::StatusOr<Table> OpenTable(const std::string& name, const CallOptions& call = {}) const;
  // Each of these two makes a resident table.
  absl::StatusOr<Table> TakeRows(const Table& table, const Operand& indices,
                                 const CallOptions& call = {}) const;
  absl::StatusOr<Table> SelectRows(const Table& table, SelectOptions options,
                                   const CallOptions& call = {}) const;
  // A histogram for each view, with its edges, under all the filters but its own column's.
  absl::StatusOr<std::vector<HistogramResult>> Crossfilter(const Table& table,
                                                           const std::vector<View>& views,
                                                           const NamedFilters& where = {},
                                                           const CallOptions& call = {}) const;
  // Filters and bins in a column's own terms. They may fetch its labels or its range, once.
  absl::StatusOr<Filter> Between(const Array& column, const ScalarRange& range,
                                 const CallOptions& call = {}) const;
  absl::StatusOr<Filter> Among(const Array& column, const std::vector<Scalar>& values,
                               const CallOptions& call = {}) const;
  absl::StatusOr<Bins> BinsOf(const Array& column, const ColumnBins& bins,
                              const CallOptions& call = {}) const;
  // The labels that these of a column's elements stand for. By default, those from 1 on.
  absl::StatusOr<LabelList> Labels(const Array& column, const std::optional<Operand>& codes = {},
                                   const CallOptions& call = {}) const;
  // With the type that SchemaOf gives. A table becomes one batch.
  absl::StatusOr<Owned<ArrowArray>> ReadArrow(const Array& column,
                                              const CallOptions& call = {}) const;
  absl::StatusOr<Owned<ArrowArray>> ReadArrow(const Table& table,
                                              const CallOptions& call = {}) const;

  void ScanAsync(const Operand& input, const ScanOptions& options, Callback<ScanResult> done,
                 const CallOptions& call = {}) const;
  void HistogramAsync(const Operand& samples, const Bins& bins, const HistogramOptions& options,
                      Callback<HistogramResult> done, const CallOptions& call = {}) const;
  void HistogramAsync(const Samples& samples, const Axes& axes, const HistogramOptions& options,
                      Callback<HistogramResult> done, const CallOptions& call = {}) const;
  void MemcpyAsync(const Operand& source, const CopySelection& selection,
                   const MemcpyOptions& options, Callback<MemcpyResult> done,
                   const CallOptions& call = {}) const;
  void SelectAsync(const SelectSource& source, const SelectOptions& options,
                   Callback<SelectResult> done, const CallOptions& call = {}) const;
  void QuantileAsync(const Operand& samples, const QuantileOptions& options,
                     Callback<QuantileResult> done, const CallOptions& call = {}) const;
  void ExecuteAsync(const Run& run, Callback<RunResult> done, const CallOptions& call = {}) const;
  void FillAsync(const Array& accumulator, const Samples& samples, const FillOptions& options,
                 Callback<FillResult> done, const CallOptions& call = {}) const;
  void MergeAsync(const Array& accumulator, const Array& from, const FillOptions& options,
                  Callback<FillResult> done, const CallOptions& call = {}) const;
  void SnapshotAsync(const Array& accumulator, const HistogramOptions& options,
                     Callback<HistogramResult> done, const CallOptions& call = {}) const;
  void GetAsync(const Array& array, Callback<HostArray> done, const CallOptions& call = {}) const;
  // The callback gets `into`.
  void WriteAsync(const Array& into, const Operand& values, Callback<Array> done,
                  const CallOptions& call = {}) const;

 private:
  explicit Client(std::unique_ptr<internal::ClientCore> core);

  std::unique_ptr<internal::ClientCore> core_;
};

// The server's stable name for why a call failed, such as "QUEUE_FULL". Empty if it gave none.
std::string ReasonOf(const absl::Status& status);
// The id of the request that the server refused, or nothing.
std::string RequestIdOf(const absl::Status& status);
// Set if the server said that the refused message changed nothing, and may succeed after so long.
std::optional<std::chrono::milliseconds> RetryHintOf(const absl::Status& status);

}  // namespace primd
