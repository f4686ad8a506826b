// The client's asynchronous calls. One that fits a message takes no thread. A larger one is the
// blocking call on a worker, and so is the fetch of a result that has overflowed its response.

#include <functional>
#include <memory>
#include <tuple>
#include <utility>

#include "client/cpp/api/perform.h"
#include "client/cpp/requests/exchange.h"
#include "client/cpp/types/fork.h"
#include "client/cpp/types/operands.h"
#include "primd/client.h"

namespace primd::internal {
namespace {

// Whether the message was turned away for its size, unread.
bool IsTooLarge(const absl::Status& status) {
  return absl::IsResourceExhausted(status) && ReasonOf(status).empty() && !IsAbsent(status);
}

template <typename Request, typename Options, typename Result>
class AsyncCall final : public StreamedCall {
 public:
  using Blocking = std::function<absl::StatusOr<Result>(const CallSettings&)>;

  AsyncCall(ClientCore& core, Options options, Callback<Result> done, const CallOptions& call)
      : core_(core),
        exchange_(core, CallSettings(call), /*may_block=*/false),
        options_(std::move(options)),
        done_(std::move(done)) {}

  Exchange& exchange() { return exchange_; }

  // For if the server turns out to take only smaller messages.
  void KeepInReserve(Blocking blocking) { in_reserve_ = std::move(blocking); }

  void RunOnWorker(Blocking blocking) const {
    core_.workers().Run(exchange_.settings(), [blocking = std::move(blocking),
                                               settings = exchange_.settings(), done = done_] {
      const absl::Status wanted = settings.CheckWanted();
      done(wanted.ok() ? blocking(settings) : wanted);
    });
  }

  void Succeed(v1::TaggedResponse& tagged) override { Succeed(OnStream<Request>::In(tagged)); }

  void Succeed(ResponseTo<Request>& response) {
    exchange_.settings().Report(response.execution());
    if (const absl::Status concluded = exchange_.Conclude(absl::OkStatus()); !concluded.ok()) {
      done_(concluded);
      return;
    }
    if (!response.execution().overflowed()) {
      done_(exchange_.Take(response, options_));
      return;
    }
    core_.workers().Run(exchange_.settings(),
                        [exchange = exchange_, response = std::move(response), options = options_,
                         done = done_]() mutable { done(exchange.Take(response, options)); });
  }

  void Fail(const absl::Status& status) override {
    if (in_reserve_ && IsTooLarge(status)) {
      RunOnWorker(std::move(in_reserve_));
    } else {
      done_(exchange_.Conclude(status));
    }
  }

 private:
  ClientCore& core_;
  Exchange exchange_;
  const Options options_;
  const Callback<Result> done_;
  Blocking in_reserve_;
};

// The blocking call, with arguments of its own.
auto Detached(ClientCore& core, auto... arguments) {
  (Detach(arguments), ...);
  return [&core, ... arguments = std::move(arguments)](const CallSettings& settings) {
    return Perform(core, settings, arguments...);
  };
}

template <typename Request, typename Call>
void Send(ClientCore& core, const std::shared_ptr<v1::TaggedRequest>& tagged,
          std::unique_ptr<Call> call) {
  const Request& request = OnStream<Request>::In(*tagged);
  const CallSettings settings = call->exchange().settings();
  Router& router = core.router();
  if (!core.options().streams) {
    auto finish =
        [owned = std::shared_ptr(std::move(call))](absl::StatusOr<ResponseTo<Request>> response) {
          response.ok() ? owned->Succeed(*response) : owned->Fail(response.status());
        };
    Route::For(router, Footprint::Of(request))
        .Start(&Link::calls, std::shared_ptr<const Request>(tagged, &request), settings,
               std::move(finish));
  } else if (call->exchange().goes_anywhere() && !router.releases().any()) {
    router.front().streams.Start(tagged, settings, std::move(call));
  } else {
    Route::For(router, Footprint::Of(request)).StartOnStream(tagged, settings, std::move(call));
  }
}

// The arguments are those of Exchange::Set and of Perform.
template <typename Request, typename Result, typename... Arguments>
void StartCall(ClientCore& core, Callback<Result> done, const CallOptions& options,
               const Arguments&... arguments) {
  if (IsForked()) {
    done(CheckNotForked());
    return;
  }
  const auto& last = std::get<sizeof...(Arguments) - 1>(std::tie(arguments...));
  auto call = std::make_unique<AsyncCall<Request, std::decay_t<decltype(last)>, Result>>(
      core, last, std::move(done), options);
  const auto tagged = std::make_shared<v1::TaggedRequest>();
  call->exchange().Set(arguments..., OnStream<Request>::In(*tagged));

  const Sizes* sizes = core.known_sizes();
  const uint64_t bytes = call->exchange().CarriedBytes();
  if (bytes > (sizes != nullptr ? sizes->whole_bytes() : kChunksSentWhole * kChunkBytes) ||
      call->exchange().must_block()) {
    call->RunOnWorker(Detached(core, arguments...));
    return;
  }
  if (sizes == nullptr && bytes > kAlwaysFitsBytes) {
    core.LearnSizes();
    call->KeepInReserve(Detached(core, arguments...));
  }
  const absl::Status sealed = call->exchange().Seal();
  sealed.ok() ? Send<Request>(core, tagged, std::move(call)) : call->Fail(sealed);
}

}  // namespace
}  // namespace primd::internal

namespace primd {

using internal::StartCall;

void Client::ScanAsync(const Operand& input, const ScanOptions& options, Callback<ScanResult> done,
                       const CallOptions& call) const {
  StartCall<v1::ScanRequest>(*core_, std::move(done), call, input, options);
}

void Client::HistogramAsync(const Operand& samples, const Bins& bins,
                            const HistogramOptions& options, Callback<HistogramResult> done,
                            const CallOptions& call) const {
  HistogramAsync(Samples{samples}, Axes{bins}, options, std::move(done), call);
}

void Client::HistogramAsync(const Samples& samples, const Axes& axes,
                            const HistogramOptions& options, Callback<HistogramResult> done,
                            const CallOptions& call) const {
  StartCall<v1::HistogramRequest>(*core_, std::move(done), call, samples, axes, options);
}

void Client::MemcpyAsync(const Operand& source, const CopySelection& selection,
                         const MemcpyOptions& options, Callback<MemcpyResult> done,
                         const CallOptions& call) const {
  StartCall<v1::MemcpyRequest>(*core_, std::move(done), call, source, selection, options);
}

void Client::SelectAsync(const SelectSource& source, const SelectOptions& options,
                         Callback<SelectResult> done, const CallOptions& call) const {
  StartCall<v1::SelectRequest>(*core_, std::move(done), call, source, options);
}

void Client::QuantileAsync(const Operand& samples, const QuantileOptions& options,
                           Callback<QuantileResult> done, const CallOptions& call) const {
  StartCall<v1::QuantileRequest>(*core_, std::move(done), call, samples, options);
}

void Client::ExecuteAsync(const Run& run, Callback<RunResult> done, const CallOptions& call) const {
  StartCall<v1::RunRequest>(*core_, std::move(done), call, run);
}

void Client::FillAsync(const Array& accumulator, const Samples& samples, const FillOptions& options,
                       Callback<FillResult> done, const CallOptions& call) const {
  StartCall<v1::HistogramRequest>(*core_, std::move(done), call, accumulator, samples, options);
}

void Client::MergeAsync(const Array& accumulator, const Array& from, const FillOptions& options,
                        Callback<FillResult> done, const CallOptions& call) const {
  StartCall<v1::HistogramRequest>(*core_, std::move(done), call, accumulator, from, options);
}

void Client::SnapshotAsync(const Array& accumulator, const HistogramOptions& options,
                           Callback<HistogramResult> done, const CallOptions& call) const {
  StartCall<v1::HistogramRequest>(*core_, std::move(done), call, accumulator, options);
}

void Client::GetAsync(const Array& array, Callback<HostArray> done, const CallOptions& call) const {
  StartCall<v1::ReadArrayRequest>(*core_, std::move(done), call, array);
}

void Client::WriteAsync(const Array& into, const Operand& values, Callback<Array> done,
                        const CallOptions& call) const {
  StartCall<v1::WriteArrayRequest>(*core_, std::move(done), call, values, into);
}

}  // namespace primd
