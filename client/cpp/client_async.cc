// The client's asynchronous calls.

#include <memory>
#include <utility>

#include "exchange.h"
#include "primd/client.h"
#include "session.h"

namespace primd {
namespace {

using internal::Exchange;
using internal::Method;
using internal::Rpc;
using internal::Session;
using internal::Terms;

// How an operation travels: as an RPC of its own, or on a stream.
template <typename Request, typename Response>
struct Route {
  Method<Request, Response> method;
  Request* (v1::TaggedRequest::*request)();
  Response* (v1::TaggedResponse::*response)();
};

constexpr Route<v1::ScanRequest, v1::ScanResponse> kScan{
    &Rpc::Scan, &v1::TaggedRequest::mutable_scan, &v1::TaggedResponse::mutable_scan};
constexpr Route<v1::HistogramRequest, v1::HistogramResponse> kHistogram{
    &Rpc::Histogram, &v1::TaggedRequest::mutable_histogram, &v1::TaggedResponse::mutable_histogram};
constexpr Route<v1::MemcpyRequest, v1::MemcpyResponse> kMemcpy{
    &Rpc::Memcpy, &v1::TaggedRequest::mutable_memcpy, &v1::TaggedResponse::mutable_memcpy};
constexpr Route<v1::RunRequest, v1::RunResponse> kRun{&Rpc::Run, &v1::TaggedRequest::mutable_run,
                                                      &v1::TaggedResponse::mutable_run};

template <typename Request, typename Response, typename Options, typename Result>
class AsyncCall final : public internal::TaggedCall {
 public:
  AsyncCall(Session& session, const Route<Request, Response>& route, Options options,
            Callback<Result> done, const CallOptions& call)
      : route_(route),
        exchange_(session, Terms(call), /*may_block=*/false),
        options_(std::move(options)),
        done_(std::move(done)) {}

  Exchange& exchange() { return exchange_; }

  void Succeed(v1::TaggedResponse& tagged) override { Succeed(*(tagged.*route_.response)()); }
  void Succeed(Response& response) { done_(exchange_.Take(response, options_)); }
  void Fail(const absl::Status& status) override { done_(status); }

 private:
  const Route<Request, Response>& route_;
  Exchange exchange_;
  const Options options_;
  const Callback<Result> done_;
};

// `fill(exchange, request)` describes the call. Its operands have been read when this returns.
template <typename Request, typename Response, typename Options, typename Result, typename Fill>
void StartCall(Session& session, const Route<Request, Response>& route, const Options& options,
               Callback<Result> done, const CallOptions& call_options, Fill fill) {
  auto call = std::make_unique<AsyncCall<Request, Response, Options, Result>>(
      session, route, options, std::move(done), call_options);
  auto tagged = std::make_shared<v1::TaggedRequest>();
  Request& request = *(tagged.get()->*route.request)();
  fill(call->exchange(), request);
  const Terms& terms = call->exchange().terms();
  if (const absl::Status sealed = call->exchange().Seal(); !sealed.ok()) {
    call->Fail(sealed);
  } else if (session.options().streams) {
    session.streams().Start(std::move(tagged), terms, std::move(call));
  } else {
    auto finish = [owned = std::shared_ptr(std::move(call))](absl::StatusOr<Response> response) {
      response.ok() ? owned->Succeed(*response) : owned->Fail(response.status());
    };
    session.calls().Start(route.method, std::move(request), terms, std::move(finish));
  }
}

}  // namespace

void Client::ScanAsync(const Operand& input, const ScanOptions& options, Callback<ScanResult> done,
                       const CallOptions& call) const {
  StartCall(
      *session_, kScan, options, std::move(done), call,
      [&](Exchange& exchange, v1::ScanRequest& request) { exchange.Set(input, options, request); });
}

void Client::HistogramAsync(const Operand& samples, const Bins& bins,
                            const HistogramOptions& options, Callback<HistogramResult> done,
                            const CallOptions& call) const {
  HistogramAsync(Samples{samples}, Axes{bins}, options, std::move(done), call);
}

void Client::HistogramAsync(const Samples& samples, const Axes& axes,
                            const HistogramOptions& options, Callback<HistogramResult> done,
                            const CallOptions& call) const {
  StartCall(*session_, kHistogram, options, std::move(done), call,
            [&](Exchange& exchange, v1::HistogramRequest& request) {
              exchange.Set(samples, axes, options, request);
            });
}

void Client::MemcpyAsync(const Operand& source, const CopySelection& selection,
                         const MemcpyOptions& options, Callback<MemcpyResult> done,
                         const CallOptions& call) const {
  StartCall(*session_, kMemcpy, options, std::move(done), call,
            [&](Exchange& exchange, v1::MemcpyRequest& request) {
              exchange.Set(source, selection, options, request);
            });
}

void Client::ExecuteAsync(const Run& run, Callback<RunResult> done, const CallOptions& call) const {
  StartCall(*session_, kRun, run, std::move(done), call,
            [&](Exchange& exchange, v1::RunRequest& request) { exchange.Set(run, request); });
}

}  // namespace primd
